package ratelimit

import (
	"time"

	"golang.org/x/time/rate"
)

const (
	// fadeAfter is how long a bucket may hold nothing back before it forgets what it
	// learned. By then the provider's has refilled, and rivals have come or gone.
	fadeAfter = time.Minute
	// timerSlack is how late a timer may fire on a busy machine.
	timerSlack = 10 * time.Millisecond
	// probeGrowth is how many more requests may be in flight beyond the guess, for
	// each such that was accepted. It starts at one, so that a right guess costs a
	// single throttle.
	probeGrowth = 0.2
	// rebuffMargin allows for the few throttles that there are to time.
	rebuffMargin = 2
)

// A bucket is the limiter's model of one of the provider's. It starts open: a
// window and perhaps a guess hold it, out of mere caution. Throttles give it a
// learner, which paces it until that fades. The Limiter's lock guards it.
type bucket struct {
	// What a calm request touches comes first, to span few cache lines.
	waiting      int
	inFlight     int
	tokens       *rate.Limiter // nil while there is no pace
	suspicion    float64
	failingSince time.Time // the first throttle since the last acceptance
	noise        noise
	window       window

	queue   queue
	learner *learner  // nil while open
	closed  time.Time // until when a pause or a throttle stops it, or zero
	latency latency
	pause   pause
	gauge   gauge
	shared  *sharedBucket // nil without a store

	rebuff      latency // of throttles alone
	failures    int     // the throttles since failingSince
	throttledAt time.Time
	pressedAt   time.Time // until when it last held a request back

	probes     int // requests in flight beyond the guess
	overdrafts int // and those that were accepted

	key    Key
	guess  Limit
	parent *bucket
	lanes  int
}

func newBucket(spec Bucket, parent *bucket, now time.Time) *bucket {
	b := &bucket{key: spec.Key, guess: spec.Guess, parent: parent, gauge: gauge{highest: spec.Guess.Burst}}
	b.open(now)
	return b
}

func (b *bucket) open(now time.Time) {
	b.learner, b.tokens, b.window, b.noise = nil, nil, newWindow(now), openNoise()
	b.overdrafts, b.closed, b.failingSince = 0, time.Time{}, time.Time{}
	b.retune(now)
}

// fade forgets what is too old to trust.
func (b *bucket) fade(now time.Time) {
	if b.gauge.expire(now) {
		b.retune(now)
	}
	if b.learner == nil && b.overdrafts == 0 {
		return
	}
	unused := now.Sub(b.pressedAt)
	if b.shared != nil {
		unused = b.shared.unused(unused, now)
	}
	switch {
	case unused > fadeAfter:
		b.open(now)
	case b.learner != nil && unused > seconds(float64(b.tokens.Burst()+2)/b.learner.rate):
		b.learner.doubt()
	}
}

// limit returns the pace to keep, or zero for none.
func (b *bucket) limit() Limit {
	limit := b.guess
	if b.learner != nil {
		limit = b.learner.limit()
	}
	if counted := b.gauge.limit(); counted.Rate > 0 && (b.learner == nil || counted.Rate < limit.Rate) {
		return counted
	}
	return limit
}

// retune makes the tokens follow the limit.
func (b *bucket) retune(now time.Time) {
	limit := b.limit()
	if b.shared != nil {
		limit = b.shared.local(limit)
	}
	switch {
	case limit == Limit{}:
		b.tokens = nil
	case b.closed.After(now):
		// Nothing is saved up meanwhile, so the waiters leave one by one.
		b.tokens = oneToken(limit, b.closed)
	case b.tokens == nil:
		b.tokens = fullTokens(limit)
	default:
		b.tokens.SetLimitAt(now, rate.Limit(limit.Rate))
		b.tokens.SetBurstAt(now, limit.Burst)
	}
}

// closeUntil stops the bucket until the given time, or the end of its pause.
func (b *bucket) closeUntil(until, now time.Time) {
	if b.pause.until.After(until) {
		until = b.pause.until
	}
	b.closed, b.pressedAt = until, until
	if b.shared != nil {
		b.shared.cut()
	}
	b.retune(now)
}

// cautious reports whether nothing from the provider holds the bucket back.
func (b *bucket) cautious(now time.Time) bool {
	return b.learner == nil && b.gauge.pace == 0 && !b.closed.After(now)
}

// calm reports whether nothing paces the bucket, and its window is far from full.
func (b *bucket) calm() bool {
	return b.tokens == nil && b.waiting == 0 && b.inFlight < firstWindow/2 && b.window.size >= firstWindow && b.failingSince.IsZero()
}

// delay returns how long until a request may go, if no reply comes first.
func (b *bucket) delay(now time.Time, hurried bool) time.Duration {
	b.fade(now)
	if !b.closed.IsZero() && b.closed.After(now) {
		return b.closed.Sub(now)
	}
	if b.learner == nil {
		if wait := b.window.delay(b.inFlight, now); wait > 0 && !hurried {
			return wait
		}
	}
	if b.tokens == nil {
		return 0
	}
	wait := untilTokens(b.tokens, 1, now)
	if wait == 0 {
		return 0
	}
	b.pressedAt = now.Add(wait)
	if b.cautious(now) && (hurried || float64(b.probes) <= float64(b.overdrafts)*probeGrowth) {
		return 0
	}
	return wait
}

// take admits a request, and reports whether it is a probe beyond the guess.
func (b *bucket) take(now time.Time) (probe bool) {
	if !b.window.full(b.inFlight) {
		b.window.activeAt = now // those who pass it in a hurry must not keep it shut for the rest
	}
	b.inFlight++
	if b.tokens == nil || b.tokens.AllowN(now, 1) {
		return false
	}
	b.probes++
	return true
}

// finish ends a request. A throttle is charged separately, to the bucket that is
// to blame.
func (b *bucket) finish(t *Ticket, now time.Time, signal Signal, probe bool) {
	b.inFlight--
	if probe {
		b.probes--
	}
	if signal == Accepted || signal == Throttled {
		b.window.activeAt = now
		if t.timed {
			b.latency.observe(now.Sub(t.sent))
			if signal == Throttled {
				b.rebuff.observe(now.Sub(t.sent))
			}
		}
	}
	if signal == Accepted {
		if held := b.accept(t.sent, now, probe); b.shared != nil {
			b.shared.accept(held, now)
		}
	}
}

// roundTrip returns how long too high a pace takes to show. A provider may work
// for seconds on a request that it accepts, and still throttle one at once.
func (b *bucket) roundTrip() time.Duration {
	if b.rebuff.mean == 0 {
		return b.latency.mean
	}
	return min(b.latency.mean, rebuffMargin*b.rebuff.mean)
}

// tally counts an acceptance. It is all that a calm bucket needs to know of one.
func (b *bucket) tally() {
	b.window.span.accepted++
	b.noise.accept()
	if b.suspicion > 0 {
		b.suspicion -= acquittal
	}
}

// accept records an acceptance, and reports whether the pace had held it back.
func (b *bucket) accept(sent, now time.Time, probe bool) (held bool) {
	b.failingSince = time.Time{}
	b.pause.accept(sent)
	b.tally()
	if b.learner == nil {
		b.window.accept(sent)
		if probe {
			b.overdrafts++
		}
		return false
	}
	pressed := sent.Sub(b.pressedAt) <= seconds(1/b.learner.rate)+timerSlack && b.limit().Rate == b.learner.rate
	if held = b.learner.accept(sent, pressed, b.roundTrip()); held {
		b.retune(now)
	}
	return held
}

// count records the provider's remaining count, and the wait hint beside it.
func (b *bucket) count(left int, hint time.Duration, now time.Time) {
	was, inFlight := b.gauge.pace, b.inFlight
	if b.shared != nil {
		inFlight = int(b.shared.crowd() * float64(inFlight))
	}
	b.gauge.read(left, inFlight, b.latency.mean, now)
	if left == 0 && hint > 0 && b.pause.hint(hint, true, now) {
		b.closeUntil(now, now)
	} else if b.gauge.pace != was {
		b.retune(now)
	}
}

// rested reports whether a new bucket would allow no more than b does.
func (b *bucket) rested(now time.Time) bool {
	b.fade(now)
	return b.cautious(now) && (b.tokens == nil || full(b.tokens, now))
}
