package ratelimit_test

import (
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/cloudretry/cloudretry/ratelimit"
)

// A provider answers one request. It is called under a lock.
type provider func(since time.Duration) ratelimit.Result

func answer(ok bool) ratelimit.Result {
	if ok {
		return accepted
	}
	return throttled
}

func tokenBucket(burst int, refill float64) provider {
	tokens := rate.NewLimiter(rate.Limit(refill), burst)
	return func(time.Duration) ratelimit.Result { return answer(tokens.Allow()) }
}

func counted(burst int, refill float64) provider {
	tokens := rate.NewLimiter(rate.Limit(refill), burst)
	return func(time.Duration) ratelimit.Result {
		r := answer(tokens.Allow())
		r.Remaining = []ratelimit.Count{{Bucket: key, Left: int(tokens.Tokens())}}
		return r
	}
}

// hinting is a bucket that says, in whole seconds, when it will have a token.
func hinting(burst int, refill float64) provider {
	tokens := rate.NewLimiter(rate.Limit(refill), burst)
	return func(time.Duration) ratelimit.Result {
		if tokens.Allow() {
			return accepted
		}
		return hinted(time.Duration(math.Ceil((1-tokens.Tokens())/refill)) * time.Second)
	}
}

// penalising adds the same hint to each of p's throttles.
func penalising(p provider, hint time.Duration) provider {
	return func(since time.Duration) ratelimit.Result {
		if r := p(since); r.Signal == ratelimit.Accepted {
			return r
		}
		return hinted(hint)
	}
}

func fixedWindow(size int, length time.Duration) provider {
	used := map[time.Duration]int{}
	return func(since time.Duration) ratelimit.Result {
		if used[since/length]++; used[since/length] <= size {
			return accepted
		}
		return hinted(length - since%length)
	}
}

// after switches providers at the given time.
func after(at time.Duration, first, then provider) provider {
	return func(since time.Duration) ratelimit.Result {
		if since < at {
			return first(since)
		}
		return then(since)
	}
}

func lottery(share float64) provider {
	rng := rand.New(rand.NewPCG(7, 7))
	return func(time.Duration) ratelimit.Result { return answer(rng.Float64() >= share) }
}

// The benchmarks judge the limiter through real SDK clients. These are other
// limits than theirs, with looser bounds, to show that the rule is general.
func TestTheLimiterFindsTheRate(t *testing.T) {
	const roundTrip = 80 * time.Millisecond
	for name, tc := range map[string]struct {
		provider         func() provider
		guess            ratelimit.Limit
		calls, workers   int
		work             time.Duration // what an accepted request takes, beyond its round trip
		throttles, limit float64       // the most for 100 calls, and the most seconds
	}{
		"undocumented": {
			provider: func() provider { return tokenBucket(30, 15) },
			calls:    1530, workers: 500, throttles: 4, limit: 103,
		},
		"as documented": {
			provider: func() provider { return tokenBucket(80, 8) }, guess: ratelimit.Limit{Rate: 8, Burst: 80},
			calls: 880, workers: 500, throttles: 1.5, limit: 103,
		},
		"raised tenfold": {
			provider: func() provider { return tokenBucket(300, 30) }, guess: ratelimit.Limit{Rate: 3, Burst: 30},
			calls: 2100, workers: 200, throttles: 6, limit: 63,
		},
		"crowded": {
			provider: func() provider { return tokenBucket(10, 2) }, guess: ratelimit.Limit{Rate: 20, Burst: 100},
			calls: 410, workers: 100, throttles: 12, limit: 210,
		},
		"rising": {
			provider: func() provider {
				return after(time.Minute, tokenBucket(20, 5), tokenBucket(200, 100))
			},
			calls: 6520, workers: 100, throttles: 4, limit: 145,
		},
		"with a remaining count": {
			provider: func() provider { return counted(150, 12) },
			calls:    1350, workers: 500, throttles: 0, limit: 103,
		},
		"with a hint on every throttle": {
			provider: func() provider { return hinting(120, 4) },
			calls:    720, workers: 50, throttles: 12, limit: 155,
		},
		"slow to work and quick to throttle": {
			provider: func() provider { return tokenBucket(50, 15) }, work: 4 * time.Second,
			calls: 1250, workers: 500, throttles: 8, limit: 110,
		},
		"with a pause for every throttle": {
			provider: func() provider { return penalising(tokenBucket(30, 120), 4*time.Second) },
			calls:    18000, workers: 50, throttles: 2, limit: 240,
		},
		"with a long pause for every throttle": {
			provider: func() provider { return penalising(tokenBucket(20, 10), 30*time.Second) },
			calls:    10000, workers: 100, throttles: 2, limit: 2500,
		},
		"in windows that always ask for a whole one": {
			provider: func() provider { return penalising(fixedWindow(100, time.Minute), time.Minute) },
			calls:    600, workers: 100, throttles: 7, limit: 460,
		},
		"in windows of two minutes": {
			provider: func() provider { return fixedWindow(300, 2*time.Minute) },
			calls:    1200, workers: 30, throttles: 4, limit: 500,
		},
		"throttled at random": {
			provider: func() provider { return lottery(0.07) },
			calls:    8000, workers: 20, throttles: 9, limit: 150,
		},
		"throttled at random after a real limit": {
			provider: func() provider { return after(10*time.Second, tokenBucket(50, 100), lottery(0.08)) },
			calls:    8000, workers: 20, throttles: 10, limit: 400,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, l *ratelimit.Limiter) {
				start, reply := time.Now(), tc.provider()
				rng := rand.New(rand.NewPCG(1, 2))
				var mu sync.Mutex
				var throttles, next atomic.Int64
				send := func() bool {
					ticket := admitted(t, l, key, ratelimit.Bucket{Key: key, Guess: tc.guess})
					mu.Lock()
					half := time.Duration((0.5 + rng.Float64()) * float64(roundTrip/2))
					mu.Unlock()
					time.Sleep(half)
					mu.Lock()
					r := reply(time.Since(start))
					mu.Unlock()
					if time.Sleep(half); r.Signal == ratelimit.Accepted {
						time.Sleep(tc.work)
					}
					ticket.Done(r)
					time.Sleep(r.RetryAfter)
					return r.Signal == ratelimit.Accepted || t.Failed()
				}
				var wg sync.WaitGroup
				for range tc.workers {
					wg.Go(func() {
						for next.Add(1) <= int64(tc.calls) {
							for !send() {
								throttles.Add(1)
							}
						}
					})
				}
				wg.Wait()
				share, took := 100*float64(throttles.Load())/float64(tc.calls), time.Since(start).Seconds()
				t.Logf("%.1f throttles for 100 calls, in %.0f s", share, took)
				if share > tc.throttles || took > tc.limit {
					t.Errorf("want at most %v, in %v s", tc.throttles, tc.limit)
				}
			})
		})
	}
}
