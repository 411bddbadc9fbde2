package ratelimit

import (
	"slices"
	"time"

	"github.com/cloudretry/cloudretry/fleet"
)

const (
	// blockedAfter is how long every request must be throttled before waiters are
	// refused. It outlasts a limit that refills by the minute.
	blockedAfter = 2 * time.Minute
	// blockedStreak is how many throttles that must be, for a waiter that is alone.
	// It holds nobody up, so its own count of attempts may as well end it.
	blockedStreak = 16
	// freshAfter is how long a bucket must have gone without a throttle for the next
	// to count against its parent. One hot table is no news, however often it says so.
	freshAfter = 10 * time.Second
	// several is the suspicion at which a parent takes the blame: that of three of
	// its buckets throttled in close succession.
	several = 2.5
	// acquittal is how much suspicion each acceptance clears. It builds up only while
	// more than this share of the parent's requests are fresh throttles.
	acquittal = 0.05
)

// blame charges a throttle to the bucket whose count is zero, or else to the
// narrowest. It goes on to a wider one only when several within that throttle,
// and its own count does not clear it.
func (t *Ticket) blame(r Result, now time.Time) {
	buckets := t.lane.buckets
	if i := slices.IndexFunc(buckets, r.emptied); i >= 0 {
		buckets[i].throttle(t.sent, now, r.RetryAfter, true)
		return
	}
	certain := t.probes[0]
	for _, b := range buckets {
		fresh := b.learner == nil && now.Sub(b.throttledAt) > freshAfter
		b.throttle(t.sent, now, r.RetryAfter, certain)
		if !fresh || b.parent == nil {
			return
		}
		if _, counted := r.left(b.parent.key); counted || !b.parent.suspect() {
			return
		}
		certain = b.parent.learner == nil
	}
}

// suspect records a fresh throttle within b, and reports whether b is to blame.
// One that is being paced is at its limit already.
func (b *bucket) suspect() bool {
	b.suspicion = min(b.suspicion+1, several+1)
	return b.learner != nil || b.suspicion >= several
}

// throttle charges b with a throttle. One that is certain to be b's own is never
// put down to chance.
func (b *bucket) throttle(sent, now time.Time, hint time.Duration, certain bool) {
	if b.failingSince.IsZero() || now.Sub(b.throttledAt) > blockedAfter {
		b.failingSince, b.failures = now, 0
	}
	b.throttledAt = now
	b.failures++
	if hint > 0 {
		b.pause.hint(hint, false, now)
	}
	paused := b.pause.left(now) > 0
	forgiven := func() bool {
		if certain || paused || !b.noise.forgive() {
			return false
		}
		b.shared.add(fleet.Counts{countForgiven: 1}, now)
		return true
	}

	switch l := b.learner; {
	case l == nil:
		if b.window.throttle(); forgiven() {
			return
		}
		first := b.firstWave(now)
		b.learner, b.noise = newLearner(b.guess, first, now), pacedNoise(first)
		b.shared.add(fleet.Counts{countStale: 1}, now) // as it is if another member has cut first
	case l.stale(sent):
		l.stillEmpty(now)
		b.shared.add(fleet.Counts{countStale: 1}, now)
		if b.noise.stale(); !paused {
			return
		}
	case forgiven():
		return
	default:
		progress := l.progress
		if l.throttle(now, b.roundTrip()) && b.noise.cut(l.estimate, progress) {
			l.doubt()
		}
	}
	if paused {
		b.learner.paused(now, b.pause.until)
	}
	b.closeUntil(now.Add(b.learner.brake()), now)
}

func (b *bucket) firstWave(now time.Time) wave {
	w := wave{span: b.window.span, inFlight: b.inFlight + 1, roundTrip: b.latency.mean, slow: b.window.slow}
	if b.guess.Burst > 0 {
		burst := b.guess.Burst
		if b.shared != nil {
			burst = b.shared.local(b.guess).Burst
		}
		w.drawn = (float64(burst) - b.tokens.TokensAt(now) + float64(b.overdrafts-b.inFlight/2)) / float64(burst)
	}
	if b.shared != nil {
		return b.shared.widen(w)
	}
	return w
}

// blocked reports whether the provider has long taken nothing, and not said when
// it will.
func (b *bucket) blocked(now time.Time) bool {
	if b.failingSince.IsZero() || now.Sub(b.throttledAt) > blockedAfter || b.waiting == 1 && b.failures < blockedStreak {
		return false
	}
	return now.Sub(b.failingSince) > blockedAfter && now.Sub(b.pause.until) > blockedAfter
}
