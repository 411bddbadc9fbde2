package ratelimit

import (
	"time"

	"golang.org/x/time/rate"
)

// A hardCap is a rate that the user set.
//
// Caps cut across the tree of buckets, so a waiter that stayed first in line at
// a cap while it waited for a slow bucket would hold up unrelated requests.
// Instead it moves on with the promise of a token, and takes that on admission.
type hardCap struct {
	tokens   *rate.Limiter
	promised int
	queue    queue
}

// A ruleCap is the cap that the requests matching a rule share.
type ruleCap struct {
	rule
	*hardCap
	shared *sharedCap // nil without a store, and until a request matches
}

func newHardCap(limit Limit) *hardCap { return &hardCap{tokens: fullTokens(limit)} }

// delay returns how long until there is a token that is promised to nobody.
func (c *hardCap) delay(now time.Time) time.Duration {
	return untilTokens(c.tokens, c.promised+1, now)
}

func (c *hardCap) take(now time.Time) { c.tokens.AllowN(now, 1) }
