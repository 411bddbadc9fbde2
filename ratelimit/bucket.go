package ratelimit

import (
	"time"

	"golang.org/x/time/rate"
)

var (
	probeGrowth = 1.0 / 6
)

const (
	fadeAfter    = time.Minute
	blockedAfter = 2 * time.Minute
	freshAfter   = 10 * time.Second
	several      = 2.5
	acquittal    = 0.05
)

// A bucket is the limiter's model of one of the provider's.
type bucket struct {
	queue     queue
	inFlight  int
	tokens    *rate.Limiter
	learner   *learner
	window    window
	latency   latency
	noise     noise
	accepted  int
	suspicion float64
	pause     pause
	gauge     gauge

	key     Key
	guess   Limit
	parent  *bucket
	lanes   int
	waiting int

	overdrafts, overdrawn                int
	openedAt                             time.Time
	pressedAt, throttledAt, failingSince time.Time
}

func newBucket(spec Bucket, parent *bucket, now time.Time) *bucket {
	b := &bucket{key: spec.Key, guess: spec.Guess, parent: parent}
	b.gauge.highest = spec.Guess.Burst
	b.open(now)
	return b
}

func (b *bucket) open(now time.Time) {
	b.learner, b.tokens, b.window, b.noise = nil, nil, newWindow(now), newNoise()
	b.accepted, b.overdrafts, b.openedAt, b.pressedAt, b.failingSince = 0, 0, now, now, time.Time{}
	b.retune(now)
}

func (b *bucket) fade(now time.Time) {
	if b.gauge.expire(now) {
		b.retune(now)
	}
	if (b.learner != nil || b.overdrafts > 0) && now.Sub(b.pressedAt) > fadeAfter && now.Sub(b.pause.until) > fadeAfter {
		b.open(now)
	}
}

func (b *bucket) limit() Limit {
	limit := b.guess
	if b.learner != nil {
		limit = b.learner.limit()
	}
	if pace := b.gauge.pace; pace > 0 && (b.learner == nil || pace < limit.Rate) {
		limit = Limit{Rate: pace, Burst: max(1, int(pace/4))}
	}
	return limit
}

func (b *bucket) retune(now time.Time) {
	switch limit := b.limit(); {
	case limit == Limit{}:
		b.tokens = nil
	case b.tokens == nil:
		b.tokens = fullTokens(limit)
	case b.pause.left(now) > 0:
		b.tokens = newTokens(limit, b.pause.until)
	default:
		b.tokens.SetLimitAt(now, rate.Limit(limit.Rate))
		b.tokens.SetBurstAt(now, limit.Burst)
	}
}

func (b *bucket) cautious(now time.Time) bool {
	return b.learner == nil && b.gauge.pace == 0 && b.pause.left(now) == 0
}

func (b *bucket) delay(now time.Time, hurried bool) time.Duration {
	b.fade(now)
	if wait := b.pause.left(now); wait > 0 {
		return wait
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
		if b.learner != nil && b.tokens.TokensAt(now) >= float64(b.tokens.Burst()) && now.Sub(b.pressedAt) > seconds(2/b.learner.rate)+time.Second && now.Sub(b.pause.until) > time.Second {
			b.learner.idle()
		}
		return 0
	}
	b.pressedAt = now
	if b.cautious(now) && (hurried || float64(b.overdrawn) <= float64(b.overdrafts)*probeGrowth) {
		return 0
	}
	return wait
}

func (b *bucket) take(now time.Time) (overdrawn bool) {
	b.inFlight++
	b.window.activeAt = now
	if b.tokens == nil || b.tokens.AllowN(now, 1) {
		return false
	}
	b.overdrawn++
	return true
}

func (b *bucket) finish(sent, now time.Time, signal Signal, overdrawn bool) {
	b.inFlight--
	if overdrawn {
		b.overdrawn--
	}
	if signal != Accepted && signal != Throttled {
		return
	}
	b.window.activeAt = now
	b.latency.observe(now.Sub(sent))
	if signal == Throttled {
		return
	}
	b.failingSince = time.Time{}
	b.pause.accept(sent)
	b.noise.accept()
	if b.suspicion > 0 {
		b.suspicion -= acquittal
	}
	if b.learner == nil {
		b.accepted++
		b.window.accept(sent)
		if overdrawn {
			b.overdrafts++
		}
		return
	}
	pressed := sent.Sub(b.pressedAt) <= seconds(1.5/b.learner.rate) && float64(b.tokens.Limit()) >= b.learner.rate
	if b.learner.accept(sent, pressed, b.latency.mean) {
		b.retune(now)
	}
}

func (b *bucket) count(left int, wait time.Duration, now time.Time) {
	was := b.gauge.pace
	b.gauge.read(left, b.inFlight, b.latency.mean, now)
	paused := left == 0 && wait > 0 && b.pause.hint(wait, true, now)
	if paused || b.gauge.pace != was {
		b.retune(now)
	}
}

func (b *bucket) throttle(sent, now time.Time, hint time.Duration, certain bool) {
	b.throttledAt = now
	paused := hint > 0 && b.pause.hint(hint, false, now)
	if b.failingSince.IsZero() {
		b.failingSince = now
	}
	switch {
	case b.learner == nil:
		b.window.throttle()
		if b.noise.forgive() && !certain && !paused {
			return
		}
		b.noise = noise{}
		b.learner = newLearner(opening{
			guess: b.guess, accepted: b.accepted, elapsed: now.Sub(b.openedAt),
			inFlight: b.inFlight + 1, roundTrip: b.latency.mean,
		}, now)
	case b.learner.stale(sent, now):
		if !paused {
			return
		}
	case b.noise.forgive() && !certain && !paused:
		return
	default:
		b.learner.throttle(now, b.latency.mean, &b.noise)
	}
	b.pressedAt = now
	if b.pause.left(now) > 0 {
		b.learner.paused(now, b.pause.until)
		b.tokens = newTokens(b.limit(), b.pause.until)
		return
	}
	b.tokens = newTokens(b.limit(), now)
	b.tokens.AllowN(now, 1)
}

func (b *bucket) fresh(now time.Time) bool { return now.Sub(b.throttledAt) > freshAfter }

func (b *bucket) suspect(overdrawn bool) bool {
	b.suspicion = min(b.suspicion+1, several+1)
	return b.learner != nil || b.suspicion >= several
}

func (b *bucket) blocked(now time.Time) bool {
	return !b.failingSince.IsZero() && now.Sub(b.failingSince) > blockedAfter && now.Sub(b.pause.until) > blockedAfter
}

func (b *bucket) rested(now time.Time) bool {
	b.fade(now)
	return b.cautious(now) && (b.tokens == nil || untilTokens(b.tokens, b.tokens.Burst(), now) == 0)
}
