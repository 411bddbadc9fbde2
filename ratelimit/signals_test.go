package ratelimit_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cloudretry/cloudretry/fleet"
	"github.com/cloudretry/cloudretry/ratelimit"
)

func TestTheWindowGrowsOnlyWhileFullAndThenFades(t *testing.T) {
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		for range 500 {
			ticket := admitted(t, l, key)
			time.Sleep(time.Second)
			ticket.Done(accepted)
		}
		var got []int
		for range 4 {
			got = append(got, wave(l, key, accepted))
		}
		time.Sleep(time.Minute)
		got = append(got, wave(l, key, accepted))
		if diff := cmp.Diff([]int{12, 15, 18, 23, 12}, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestSlowRequestsDoNotHoldTheWindow(t *testing.T) {
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		start := time.Now()
		for range 200 {
			admitted(t, l, key)
		}
		if took := time.Since(start); took > 3*time.Second {
			t.Errorf("the last started after %v", took)
		}
	})
}

func TestCautionNeverCostsACallItsDeadline(t *testing.T) {
	guessed := ratelimit.Bucket{Key: key, Guess: ratelimit.Limit{Rate: 0.01, Burst: 1}}
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		allowed(l, key, guessed)
		for _, tc := range []struct{ deadline, want time.Duration }{{time.Second, 0}, {8 * time.Second, 2 * time.Second}} {
			start := time.Now()
			if _, err := l.Wait(within(t, tc.deadline), key, guessed); err != nil || time.Since(start) != tc.want {
				t.Errorf("with %v: got %v after %v, want a ticket after %v", tc.deadline, err, time.Since(start), tc.want)
			}
		}
	})
}

func TestAWaiterInAHurryPassesThoseWhomOnlyCautionHolds(t *testing.T) {
	for name, store := range map[string]fleet.Store{"alone": nil, "in a fleet": newStore()} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := members(t, 1, store)[0]
				guessed := ratelimit.Bucket{Key: key, Guess: ratelimit.Limit{Rate: 0.01, Burst: 1}}
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				for range 10 {
					go func() { _, _ = l.Wait(ctx, key, guessed) }()
				}
				synctest.Wait()
				start := time.Now()
				_, err := l.Wait(within(t, 20*time.Second), key, guessed)
				if took := time.Since(start); err != nil || took < 5*time.Second || took > 6*time.Second {
					t.Errorf("got %v after %v, want a ticket after a quarter of its time", err, took)
				}
				cancel()
				time.Sleep(time.Second) // for an exchange under way
			})
		})
	}
}

func TestThoseInAHurryStarveNobody(t *testing.T) {
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		allowed(l, key) // and never answered
		var wg sync.WaitGroup
		wg.Go(func() {
			for range 1000 {
				if _, err := l.Wait(within(t, time.Second), key); err != nil {
					t.Error(err)
				}
				time.Sleep(10 * time.Millisecond)
			}
		})
		start := time.Now()
		if admitted(t, l, key); time.Since(start) > 2*time.Second {
			t.Errorf("a request with no deadline waited %v", time.Since(start))
		}
		wg.Wait()
	})
}

func TestAGuessIsProbedWithOneRequest(t *testing.T) {
	guessed := ratelimit.Bucket{Key: key, Guess: ratelimit.Limit{Rate: 1, Burst: 10}}
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		tickets := allowed(l, key, guessed)
		if len(tickets) != 11 {
			t.Fatalf("%d went, want the burst and one probe", len(tickets))
		}
		time.Sleep(100 * time.Millisecond)
		finish(tickets[:10], accepted)
		tickets[10].Done(throttled)
		if s := stateOf(l, key); !s.Learned || s.Rate < 0.8 || s.Rate > 1 {
			t.Errorf("got %+v, want just under the guess", s)
		}
	})
}

func TestOneHintStopsNobody(t *testing.T) {
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		for range 3 {
			admitted(t, l, key).Done(hinted(10 * time.Minute))
			for range 100 {
				time.Sleep(time.Millisecond)
				admitted(t, l, key).Done(accepted)
			}
		}
		if diff := cmp.Diff(ratelimit.State{Key: key}, stateOf(l, key)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestTwoHintsPauseForAsLongAsTheyAgree(t *testing.T) {
	for _, tc := range []struct{ first, second, want time.Duration }{
		{time.Minute, 5 * time.Second, 5 * time.Second},
		{5 * time.Second, time.Minute, 5 * time.Second},
		{1<<63 - 1, 1<<63 - 1, 10 * time.Minute},
	} {
		inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
			first, second := admitted(t, l, key), admitted(t, l, key)
			first.Done(hinted(tc.first))
			second.Done(hinted(tc.second))
			if got := stateOf(l, key).Paused; got != tc.want {
				t.Errorf("%v and %v paused for %v, want %v", tc.first, tc.second, got, tc.want)
			}
		})
	}
}

func TestAPauseReachesWaitersAndReleasesThemOneByOne(t *testing.T) {
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		start := time.Now()
		first := allowed(l, key)
		went := make(chan time.Duration, 10)
		for range cap(went) {
			go func() {
				admitted(t, l, key)
				went <- time.Since(start)
			}()
		}
		time.Sleep(100 * time.Millisecond)
		finish(first, hinted(5*time.Second))
		last := 5 * time.Second
		for range cap(went) {
			at := <-went
			if at <= last {
				t.Fatalf("a waiter went at %v, after one at %v", at, last)
			}
			last = at
		}
	})
}

func TestACountOfZeroNamesTheBucketAndBearsOutItsHint(t *testing.T) {
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		r := hinted(7 * time.Second)
		r.Remaining = []ratelimit.Count{{Bucket: key, Left: 0}}
		admitted(t, l, resource("vm")).Done(r)
		if parent, vm := stateOf(l, key), stateOf(l, resource("vm")); parent.Paused != 7*time.Second || vm.Learned {
			t.Errorf("got %+v and %+v", parent, vm)
		}
	})
}

func TestAThrottleIsChargedToTheNarrowestBucket(t *testing.T) {
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		for range 100 {
			wave(l, resource("hot"), throttled)
		}
		if hot, parent := stateOf(l, resource("hot")), stateOf(l, key); !hot.Learned || parent.Learned {
			t.Fatalf("one hot resource: got %+v and %+v", hot, parent)
		}
		cleared := ratelimit.Result{Signal: ratelimit.Throttled, Remaining: []ratelimit.Count{{Bucket: key, Left: 500}}}
		for i := range 5 {
			admitted(t, l, resource("counted"+strconv.Itoa(i))).Done(cleared)
		}
		if stateOf(l, key).Learned {
			t.Fatal("the parent slowed although its count is high")
		}
		for i := range 3 {
			admitted(t, l, resource(strconv.Itoa(i))).Done(throttled)
		}
		if !stateOf(l, key).Learned {
			t.Error("the parent did not slow when several resources throttled")
		}
	})
}

func TestWhatWasLearnedFades(t *testing.T) {
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		wave(l, key, throttled)
		time.Sleep(30 * time.Second)
		if !stateOf(l, key).Learned {
			t.Fatal("forgotten within half a minute")
		}
		time.Sleep(time.Minute)
		if n := len(allowed(l, key)); n != 12 || stateOf(l, key).Learned {
			t.Errorf("%d allowed and %+v, want a fresh window", n, stateOf(l, key))
		}
	})
}

func TestAnOldThrottleBlocksNobody(t *testing.T) {
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		admitted(t, l, key).Done(throttled)
		time.Sleep(5 * time.Minute)
		var wg sync.WaitGroup
		for range 200 {
			wg.Go(func() {
				ticket := admitted(t, l, key)
				time.Sleep(2 * time.Second)
				ticket.Done(accepted)
			})
		}
		wg.Wait()
	})
}

func TestABlockedKeyRefusesItsWaitersAndRecovers(t *testing.T) {
	inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
		start := time.Now()
		errs := make([]error, 300)
		var wg sync.WaitGroup
		for i := range errs {
			wg.Go(func() {
				for errs[i] == nil {
					var ticket ratelimit.Ticket
					if ticket, errs[i] = l.Wait(context.Background(), key); errs[i] == nil {
						time.Sleep(100 * time.Millisecond)
						ticket.Done(throttled)
					}
				}
			})
		}
		wg.Wait()
		if took := time.Since(start); took < 2*time.Minute || took > 130*time.Second {
			t.Errorf("all were refused after %v, want two minutes", took)
		}
		time.Sleep(refusal(t, errs[0], ratelimit.Blocked).RetryAfter)

		start = time.Now()
		for range 200 {
			ticket := admitted(t, l, key)
			synctest.Wait()
			ticket.Done(accepted)
		}
		if took := time.Since(start); took > 30*time.Second {
			t.Errorf("200 requests took %v once the provider was back", took)
		}
	})
}
