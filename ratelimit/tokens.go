package ratelimit

import (
	"math"
	"time"

	"golang.org/x/time/rate"
)

// forever is a wait that stands for any longer one, and can still be added to
// a time.
const forever = 100 * 365 * 24 * time.Hour

// seconds converts to a Duration. It rounds up, since a wait that came out as
// zero would spin under testing/synctest.
func seconds(s float64) time.Duration {
	return time.Duration(math.Ceil(min(s*float64(time.Second), float64(forever))))
}

// untilTokens returns how long it takes for tokens to hold n.
func untilTokens(tokens *rate.Limiter, n int, now time.Time) time.Duration {
	missing := float64(n) - tokens.TokensAt(now)
	if missing <= 0 {
		return 0
	}
	return seconds(missing / float64(tokens.Limit()))
}

// oneToken returns a bucket that holds a single token at the given time.
func oneToken(limit Limit, at time.Time) *rate.Limiter {
	tokens := fullTokens(Limit{Rate: limit.Rate, Burst: 1})
	tokens.SetBurstAt(at, limit.Burst)
	return tokens
}

func fullTokens(limit Limit) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(limit.Rate), limit.Burst)
}

func full(tokens *rate.Limiter, now time.Time) bool {
	return untilTokens(tokens, tokens.Burst(), now) == 0
}
