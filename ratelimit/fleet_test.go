package ratelimit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cloudretry/cloudretry/fleet"
	"github.com/cloudretry/cloudretry/internal/fleettest"
	"github.com/cloudretry/cloudretry/ratelimit"
)

const cloudRoundTrip = 100 * time.Millisecond

func TestAFleetKeepsOneCap(t *testing.T) {
	for _, tc := range []struct {
		rate           float64
		burst, members int
	}{{0.5, 2, 8}, {20, 20, 8}, {100, 10, 3}, {1000, 100, 8}} {
		t.Run(fmt.Sprint(tc), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls := max(80, int(tc.rate*10))
				limiters := members(t, tc.members, newStore(), withRules(t, fmt.Sprintf("ec2:Delete=%v:%d", tc.rate, tc.burst)))
				got := load{calls: calls, workers: tc.members * max(8, int(tc.rate/40)), roundTrip: cloudRoundTrip}.run(t, limiters)
				if burst := got.burst(tc.rate); burst > float64(tc.burst) {
					t.Errorf("a burst of %.1f passed", burst)
				}
				if most := float64(calls)/tc.rate + 2; got.took.Seconds() > most {
					t.Errorf("took %v, want at most %.1f s", got.took, most)
				}
				if slices.Min(got.byMember)*tc.members < calls*3/4 {
					t.Errorf("the members got %v", got.byMember)
				}
			})
		})
	}
}

func TestLeasedTokensCannotBeSavedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiters := members(t, 8, newStore(), ratelimit.WithKeyCap(ratelimit.Limit{Rate: 1000, Burst: 200}))
		load{calls: 2000, workers: 64, roundTrip: cloudRoundTrip}.run(t, limiters)
		time.Sleep(time.Second)
		if burst := (load{calls: 800, workers: 800}).run(t, limiters).burst(1000); burst > 200 || burst < 100 {
			t.Errorf("after a rest the burst was %.1f, want most of 200 and no more", burst)
		}
	})
}

func TestEveryMatchingCapHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore()
		limiters := members(t, 4, store, withRules(t, "ec2:.*=50:20, ec2:.*=10:40, s3:.*=1:1"), ratelimit.WithKeyCap(ratelimit.Limit{Rate: 30, Burst: 30}))
		got := load{calls: 200, workers: 32, roundTrip: cloudRoundTrip}.run(t, limiters)
		if got.burst(50) > 20 || got.burst(10) > 40 || got.burst(30) > 30 || got.took > 18*time.Second {
			t.Errorf("bursts of %.1f, %.1f and %.1f in %v", got.burst(50), got.burst(10), got.burst(30), got.took)
		}
		want := []string{"bucket:EC2/eu-west-1/DeleteVolume/", "keycap:EC2/eu-west-1/DeleteVolume/", "rule:1:ec2:.*", "rule:2:ec2:.*"}
		if diff := cmp.Diff(want, store.Keys()); diff != "" {
			t.Errorf("records (-want +got):\n%s", diff)
		}
	})
}

func TestAFleetLearnsLikeOneProcess(t *testing.T) {
	for name, tc := range map[string]struct {
		provider func() provider
		calls    int
	}{
		"slow":      {func() provider { return tokenBucket(5, 1) }, 300},
		"usual":     {func() provider { return tokenBucket(40, 20) }, 1200},
		"fast":      {func() provider { return tokenBucket(200, 100) }, 4000},
		"counted":   {func() provider { return counted(200, 10) }, 600},
		"windows":   {func() provider { return fixedWindow(300, 2*time.Minute) }, 900},
		"at random": {func() provider { return lottery(0.02) }, 3000},
	} {
		t.Run(name, func(t *testing.T) {
			const seeds = 5
			median := func(n int, store func() fleet.Store) (throttles int, took time.Duration) {
				var counts []int
				var times []time.Duration
				for seed := range uint64(seeds) {
					synctest.Test(t, func(t *testing.T) {
						ld := load{provider: tc.provider(), calls: tc.calls, workers: 128, roundTrip: cloudRoundTrip, seed: seed}
						got := ld.run(t, members(t, n, store()))
						if slices.Min(got.byMember)*n < tc.calls/2 {
							t.Errorf("the members got %v", got.byMember)
						}
						counts, times = append(counts, got.throttles), append(times, got.took)
					})
				}
				return slices.Sorted(slices.Values(counts))[seeds/2], slices.Sorted(slices.Values(times))[seeds/2]
			}
			one, oneTook := median(1, func() fleet.Store { return nil })
			eight, eightTook := median(8, func() fleet.Store { return newStore() })
			t.Logf("one process: %d throttles in %.1f s; eight that share: %d in %.1f s", one, oneTook.Seconds(), eight, eightTook.Seconds())
			if 2*eight > 3*one || eightTook > oneTook*11/10+time.Second {
				t.Error("want at most 1.5 times the throttles, in about the same time")
			}
		})
	}
}

func TestMembersDivideADocumentedBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ld := load{provider: tokenBucket(100, 5), guess: ratelimit.Limit{Rate: 5, Burst: 100}, calls: 400, workers: 128, roundTrip: cloudRoundTrip}
		if got := ld.run(t, members(t, 8, newStore())); got.throttles > 45 || got.took > 66*time.Second {
			t.Errorf("%d throttles in %v, want at most 45 in 66 s", got.throttles, got.took)
		}
	})
}

func TestANewcomerStartsAtTheFleetsRateUnlessThatHasFaded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiters := members(t, 3, newStore())
		load{provider: tokenBucket(20, 10), calls: 400, workers: 32, roundTrip: cloudRoundTrip}.run(t, limiters[:1])
		want := stateOf(limiters[0], key).Rate

		admitted(t, limiters[1], key).Done(ratelimit.Result{})
		if got := stateOf(limiters[1], key); !got.Learned || got.Rate < 0.9*want || got.Rate > 1.1*want {
			t.Errorf("a newcomer has %+v, want about %.1f a second", got, want)
		}
		time.Sleep(2 * time.Minute)
		for i, l := range limiters {
			if admitted(t, l, key).Done(accepted); stateOf(l, key).Learned {
				t.Errorf("member %d is still paced after two idle minutes", i)
			}
		}
	})
}

func TestAPauseStopsEveryMember(t *testing.T) {
	emptied := ratelimit.Result{Signal: ratelimit.Accepted, RetryAfter: time.Minute, Remaining: []ratelimit.Count{{Bucket: key}}}
	for name, results := range map[string][]ratelimit.Result{
		"from a count of zero": {emptied},
		"from two hints":       {hinted(time.Minute), hinted(time.Minute)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limiters, start := members(t, 2, newStore()), time.Now()
				var tickets []*ratelimit.Ticket
				for range results {
					tickets = append(tickets, admitted(t, limiters[0], key))
				}
				for i, ticket := range tickets {
					ticket.Done(results[i])
				}
				_, err := limiters[1].Allow(key)
				if wait := refusal(t, err, ratelimit.NotNow).RetryAfter; wait < 59*time.Second {
					t.Errorf("another member is told to come back in %v", wait)
				}
				if admitted(t, limiters[1], key); time.Since(start).Round(time.Second) != time.Minute {
					t.Errorf("another member went after %v, want a minute", time.Since(start))
				}
			})
		})
	}
}

func TestAThousandCallsASecondMakeFewExchanges(t *testing.T) {
	for name, tc := range map[string]struct {
		rules    string
		provider func() provider
		workers  int
	}{
		"unlimited":    {workers: 20},
		"under a cap":  {rules: "ec2:.*=5000:100", workers: 20},
		"at a cap":     {rules: "ec2:.*=1000:100", workers: 40},
		"at its limit": {provider: func() provider { return tokenBucket(1000, 1000) }, workers: 40},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, ld := newStore(), load{calls: 10_000, workers: tc.workers, roundTrip: 20 * time.Millisecond}
				if tc.provider != nil {
					ld.provider = tc.provider()
				}
				got := ld.run(t, members(t, 1, store, withRules(t, tc.rules)))
				t.Logf("%d calls in %v made %d exchanges", ld.calls, got.took, store.Exchanges())
				if store.Exchanges() > ld.calls/10 || got.took > 11*time.Second {
					t.Error("want at most one for 10 calls, in 11 s")
				}
			})
		})
	}
}

func TestAResourceCostsNoExchangeUntilItIsThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore()
		limiters := members(t, 2, store)
		for i := range 1000 {
			admitted(t, limiters[0], resource(strconv.Itoa(i))).Done(accepted)
		}
		if store.Exchanges() > 2 {
			t.Errorf("1,000 resources cost %d exchanges", store.Exchanges())
		}
		for range 6 {
			admitted(t, limiters[0], resource("hot")).Done(throttled)
		}
		want := []string{"bucket:EC2/eu-west-1/DeleteVolume/", "bucket:EC2/eu-west-1/DeleteVolume/hot"}
		if diff := cmp.Diff(want, store.Keys()); diff != "" {
			t.Errorf("records (-want +got):\n%s", diff)
		}
	})
}

func TestAllowAsksTheStoreButNeverSleeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newStore()
		limiters := members(t, 4, store, ratelimit.WithKeyCap(ratelimit.Limit{Rate: 0.1, Burst: 6}))
		var wg sync.WaitGroup
		errs, start := make([]error, 20), time.Now()
		for i := range errs {
			wg.Go(func() {
				ticket, err := limiters[i%len(limiters)].Allow(key)
				ticket.Done(accepted)
				errs[i] = err
			})
		}
		wg.Wait()
		refused := slices.DeleteFunc(errs, func(err error) bool { return err == nil })
		if len(refused) != 15 || time.Since(start) > 20*store.RoundTrip {
			t.Errorf("%d of 20 refused in %v; want all but the 5 whole tokens of the store's bucket, at once", len(refused), time.Since(start))
		}
		time.Sleep(refusal(t, refused[0], ratelimit.NotNow).RetryAfter + 10*time.Millisecond)
		if _, err := limiters[0].Allow(key); err != nil {
			t.Errorf("after the wait that was named: %v", err)
		}
	})
}

func TestWaitingAtASharedCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiters := members(t, 2, newStore(), withRules(t, "ec2:Delete=0.1:1"))
		account := ratelimit.Bucket{Key: operation("")}
		admitted(t, limiters[0], key, account).Done(accepted)
		l, start := limiters[1], time.Now()

		_, err := l.Wait(within(t, 5*time.Second), key, account)
		if wait := refusal(t, err, ratelimit.TooLate).RetryAfter; wait < 9*time.Second || time.Since(start) > time.Second {
			t.Errorf("refused after %v for %v, want at once for 10 s", time.Since(start), wait)
		}

		time.Sleep(10 * time.Second)
		admitted(t, limiters[0], key, account).Done(accepted)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			time.Sleep(time.Second)
			start := time.Now()
			if admitted(t, l, operation("Describe"), account).Done(accepted); time.Since(start) > 10*time.Millisecond {
				t.Errorf("another key of the bucket was held up for %v", time.Since(start))
			}
		}()
		if _, err := l.Wait(ctx, key, account); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the cancellation", err)
		}
		if got := stateOf(l, account.Key); got.InFlight != 0 || got.Waiting != 0 {
			t.Errorf("left behind: %+v", got)
		}
	})
}

func TestShareRefusesWhatItCannotShare(t *testing.T) {
	store := new(fleettest.Memory)
	used := members(t, 1, nil)[0]
	admitted(t, used, key).Done(accepted)
	sharing := members(t, 1, store)[0]
	admitted(t, sharing, key).Done(accepted)
	for want, err := range map[string]error{
		"ratelimit: nil Store":                     sharing.Share(nil),
		"ratelimit: the limiter is in use already": used.Share(store),
		"ratelimit: the limiter has another store": sharing.Share(new(fleettest.Memory)),
		"<nil>": sharing.Share(store),
	} {
		if got := fmt.Sprint(err); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
