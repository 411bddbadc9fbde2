package ratelimit

import "time"

// optimism divides a wait that is forecast from a learned rate, before a
// request is refused for it. The rate may be at the bottom of a search, and a
// refusal cannot be taken back.
const optimism = 4

// timeEvery is how often a calm lane still times a request, to know its latency.
const timeEvery = 16

// A lane holds the requests of one Key. Only its first waiter competes for
// caps and buckets, so the keys that share one take turns at it.
type lane struct {
	key      Key
	next     *lane     // in its chain of the index
	buckets  []*bucket // narrowest first
	caps     []*hardCap
	shared   *sharedLane // nil without a store
	queue    queue
	inFlight int
	admitted uint
	inline   [3]*bucket // backs buckets, to spare a cache miss
	usedAt   time.Time  // when the clock was last read for it
}

// free reports whether a request may go now. It passes nobody, except that a
// hurried one passes those whom only caution holds.
func (ln *lane) free(now time.Time, hurried bool) bool {
	if !ln.queue.empty() && (!hurried || len(ln.caps) > 0) {
		return false
	}
	for _, c := range ln.caps {
		if !c.queue.empty() || c.delay(now) > 0 {
			return false
		}
	}
	for _, b := range ln.buckets {
		if b.delay(now, hurried) > 0 {
			return false
		}
		if (!b.queue.empty() || !ln.queue.empty()) && (!hurried || !b.cautious(now)) {
			return false
		}
	}
	return true
}

// admitCalmly admits a request without reading the clock, which would be half of
// the cost, if no answer could depend on the time.
func (ln *lane) admitCalmly() bool {
	ln.admitted++
	if ln.admitted%timeEvery == 1 || len(ln.caps) > 0 || ln.shared != nil || !ln.queue.empty() || !ln.calm() {
		return false
	}
	ln.inFlight++
	for _, b := range ln.buckets {
		b.inFlight++
	}
	return true
}

func (ln *lane) calm() bool {
	for _, b := range ln.buckets {
		if !b.calm() {
			return false
		}
	}
	return true
}

// group returns the bucket that counts towards the bound on waiters: the
// narrowest that is not of a single resource.
func (ln *lane) group() *bucket {
	for _, b := range ln.buckets {
		if b.key.Resource == "" {
			return b
		}
	}
	return ln.buckets[len(ln.buckets)-1]
}

// leastWait returns a time that a request joining the lane now is all but sure
// to wait.
func (ln *lane) leastWait(now time.Time) time.Duration {
	var wait time.Duration
	place := ln.queue.len() + 1
	for _, c := range ln.caps {
		wait = max(wait, untilTokens(c.tokens, place, now))
	}
	for _, b := range ln.buckets {
		wait = max(wait, b.pause.left(now))
		if b.learner != nil {
			wait = max(wait, untilTokens(b.tokens, place, now)/optimism)
		}
	}
	return wait
}

// likelyWait returns how long a request joining the lane now would wait if
// nothing changed.
func (ln *lane) likelyWait(now time.Time) time.Duration {
	wait := ln.leastWait(now)
	for _, b := range ln.buckets {
		wait = max(wait, b.delay(now, false))
		if b.tokens != nil {
			wait = max(wait, untilTokens(b.tokens, b.waiting+1, now))
		}
	}
	return wait
}
