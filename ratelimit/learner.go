package ratelimit

import (
	"math"
	"time"
)

// The steady cycle.
const (
	// cycleSeconds is the time from one throttle to the next at one request a
	// second. Longer costs fewer throttles, and notices a raised limit later.
	cycleSeconds = 13.0
	// cycleShrink shortens the cycle as this power of the rate. At 0 slow keys
	// would be throttled too often; at 1 they would never catch up with fast
	// rivals for the same bucket.
	cycleShrink = 0.28
	// cycleRoundTrips is the shortest cycle: a change takes a round trip to show.
	cycleRoundTrips = 12.0
	// cyclePauses is the shortest cycle where a throttle costs a pause, in such pauses.
	cyclePauses = 6.0
	// patience lengthens the cycle when the estimate bears out the documented rate,
	// since that is unlikely to move.
	patience = 3.0
	// nearGuess is how close, as a share, counts as bearing it out.
	nearGuess = 0.125
	// dipRequests over the requests in a cycle is how far below the estimate it
	// starts. That leaves the provider's bucket a spare token at mid-cycle.
	dipRequests = 5.0
	// minDip is the least such share: more than the estimate's usual error.
	minDip = 0.1
	// maxDip is the most, since a provider that keeps no bucket wastes what is left.
	maxDip = 0.33
	// overdueGain is how fast growth itself grows, as e to this power for each
	// cycle that passes with no throttle. A small error is then mended gently, and
	// a raised limit still found within two cycles.
	overdueGain = 2.5
	// late is how far through its cycle a throttle must come, after at least
	// lateAccepted acceptances, to suggest that the provider's bucket overflowed on
	// the way, which makes the measure too low.
	late         = 1.5
	lateAccepted = 8
	// haste shortens the next cycle then, so that the estimate soon catches up.
	haste = 3.0
)

// The search for a rate that is unknown, or has moved.
const (
	// searchDoublings is how often the rate doubles in the time of one cycle.
	searchDoublings = 12.0
	// searchRoundTrips is the shortest doubling. It bounds how far the search
	// overshoots before the throttle comes back.
	searchRoundTrips = 3.5
	// firstCut divides the rate at which the first wave was sent, which says more
	// about the round trip than the limit. Starting low loses nothing: the
	// provider's bucket fills meanwhile.
	firstCut = 20.0
	// burstSeconds is how many seconds of refill a bucket is taken to hold, so that
	// a small one starts lower still.
	burstSeconds = 2.0
	// minRate keeps a request going every five seconds, to notice a recovery.
	minRate = 0.2
)

// The measure.
const (
	// spanSeconds and spanTokens are the least that a measure covers. Throttles
	// closer together are one event: the end of a fixed one-second window, or a
	// rival's burst.
	spanSeconds = 0.8
	spanTokens  = 3.0
	// spanAccepted is how many acceptances make a measure good, however short.
	spanAccepted = 30
	// partToken stands for the refill that a throttle cannot see, less than a whole
	// token. It also keeps a measure from being zero.
	partToken = 0.6
	// brakeTokens is how long a throttle stops the bucket, doubled for each further
	// one in the same event.
	brakeTokens = 0.6
	// longPause is a hinted pause that marks a fixed window of minutes, rather than
	// a bucket that refills.
	longPause = 20 * time.Second
	// outgrown is how far a measure must exceed a window's rate to show that there
	// is no window. A span that ends early in one can hold two windows' worth.
	outgrown = 2.0
)

// A learner finds the rate at which a provider's bucket refills. It is a pure
// state machine, driven by replies, with no clock, lock or queue.
//
// A throttle dates an empty bucket, so the requests accepted between two
// throttles, over the time between them, are the refill rate. Each cycle starts
// a little below that estimate and ends as far above it, where the next throttle
// is due. If none comes, growth speeds up until it is a search.
type learner struct {
	guess    Limit
	rate     float64 // the pace now
	estimate float64
	progress float64       // through the cycle: a throttle is due at 1
	period   time.Duration // the provider's fixed window, if it has shown one
	rested   time.Duration // the pause before the running measure
	penalty  time.Duration // a pause that has proved to be no window

	searching bool
	relapsed  bool // a throttle came too soon after a pause to give a measure
	hasty     bool // the last throttle was late
	underused bool // the pace went unused, so the running measure is too low

	cutAt   time.Time // throttles of requests sent before this are old news
	span    span      // the running measure
	before  span      // the one that the last throttle ended
	strikes int       // further throttles in the present event
}

// A span counts acceptances from some moment on.
type span struct {
	from     time.Time
	accepted int
}

// A wave is what was seen of a bucket before its first throttle.
type wave struct {
	span
	inFlight  int
	slow      int // requests long unanswered, and so most likely accepted
	roundTrip time.Duration
	drawn     float64 // how much of the guess's burst was used: 1 is all
}

func (w wave) rate() float64 {
	return float64(w.inFlight) / max(w.roundTrip, time.Millisecond).Seconds()
}

func newLearner(guess Limit, first wave, now time.Time) *learner {
	l := &learner{guess: guess, cutAt: now, span: span{from: now}, before: first.span}
	switch {
	case guess.Rate == 0:
		l.search(min(first.rate()/firstCut, float64(max(first.accepted, first.slow)+1)/burstSeconds))
	case math.Abs(first.drawn-1) < nearGuess:
		l.settle(guess.Rate, first.roundTrip)
	default:
		// The account is raised or crowded. Scale the guess likewise, within reason,
		// and search from half of that.
		l.search(guess.Rate * min(max(first.drawn, 0.5), 4) / 2)
	}
	return l
}

// limit returns the pace, with a burst of what the provider has surely saved up
// while it went unused.
func (l *learner) limit() Limit {
	burst := max(1, int(min(l.rate, math.MaxInt32)))
	if l.documented() {
		burst = max(burst, l.guess.Burst/2)
	}
	return Limit{Rate: l.rate, Burst: burst}
}

// accept records an acceptance, and reports whether the pace changed. It grows
// only if pressed, which means that it held a request back.
func (l *learner) accept(sent time.Time, pressed bool, roundTrip time.Duration) bool {
	l.span.accepted++
	if !pressed || l.stale(sent) {
		return false
	}
	doubling := max(cycleAt(l.rate)/searchDoublings, searchRoundTrips*roundTrip.Seconds())
	growth := min(1, math.Ln2/(l.rate*doubling))
	if !l.searching {
		requests := l.cycle(roundTrip)
		step := 1 / requests
		if l.hasty {
			step = 1 / max(requests/haste, cycleRoundTrips*roundTrip.Seconds()*l.estimate)
		}
		l.progress += step
		gentle := 2 * dip(requests) * step * math.Exp(overdueGain*max(0, l.progress-1))
		l.searching = l.progress > 1 && gentle > growth
		growth = min(growth, gentle)
	}
	l.rate *= 1 + growth
	return true
}

// stale reports whether a request was sent before the last cut.
func (l *learner) stale(sent time.Time) bool { return !sent.After(l.cutAt) }

// stillEmpty records a stale throttle, which only dates the empty bucket anew.
func (l *learner) stillEmpty(now time.Time) {
	if l.strikes == 0 && now.After(l.span.from) {
		l.span = span{from: now}
	}
}

// throttle records a throttle that is news, and reports whether it gave a new
// estimate.
func (l *learner) throttle(now time.Time, roundTrip time.Duration) bool {
	l.cutAt = now
	elapsed := now.Sub(l.span.from).Seconds()
	if elapsed < max(spanSeconds, spanTokens/l.rate) && l.span.accepted < spanAccepted {
		if l.rested == 0 || l.span.accepted == 0 || !l.relapsed {
			l.relapsed = l.rested > 0
			l.strikes++
			return false
		}
		// What got through is what the provider saved up during the pause.
		elapsed += l.rested.Seconds()
	}
	measured := (float64(l.span.accepted) + partToken) / (max(0, elapsed) + partToken/l.rate)
	if l.underused {
		measured = max(measured, l.estimate)
	}
	if l.period > 0 && measured > outgrown*l.estimate {
		l.penalty = l.rested
	}
	l.period, l.rested, l.relapsed = 0, 0, false
	l.hasty = l.span.accepted > lateAccepted && (l.searching || l.progress > late)
	if measured = min(measured, l.rate); l.span.accepted == 0 {
		l.search(measured) // nothing gets through, so be quick when something does
	} else {
		l.settle(measured, roundTrip)
	}
	l.before, l.span, l.strikes, l.underused = l.span, span{from: now}, 0, false
	return true
}

// brake returns how long to stop after a throttle.
func (l *learner) brake() time.Duration {
	return seconds(brakeTokens * math.Exp2(float64(l.strikes)) / l.rate)
}

// paused records that the provider will take nothing until the given time.
func (l *learner) paused(now, until time.Time) {
	if l.strikes > 0 {
		l.before.accepted += l.span.accepted
	}
	l.span, l.strikes, l.rested = span{from: until}, 0, until.Sub(now)
	// Hints are in whole seconds, and a window's vary with the time that it has left.
	if wait := l.rested; wait > longPause && l.before.accepted > 0 && (wait-l.penalty).Abs() >= time.Second {
		// A search would spend the next window at once, and end in another wave of
		// throttles. Spread over it what the last one took.
		window := until.Sub(l.before.from)
		l.period, l.hasty = min(window, 2*wait), false
		l.settle(float64(l.before.accepted)/window.Seconds(), 0)
	}
}

// doubt records that the estimate may be too low, through no fault of the measure.
func (l *learner) doubt() { l.searching, l.underused = true, true }

func (l *learner) search(from float64) {
	l.estimate, l.progress, l.searching = l.floored(from), 0, true
	l.rate = l.estimate
}

func (l *learner) settle(estimate float64, roundTrip time.Duration) {
	l.estimate, l.progress, l.searching = l.floored(estimate), 0, false
	l.rate = l.estimate * (1 - dip(l.cycle(roundTrip)))
}

func (l *learner) floored(rate float64) float64 {
	if l.guess.Rate > 0 {
		return max(rate, min(minRate, l.guess.Rate/2))
	}
	return max(rate, minRate)
}

func (l *learner) documented() bool {
	return math.Abs(l.estimate-l.guess.Rate) < nearGuess*l.guess.Rate
}

// cycle returns the number of requests in a cycle.
func (l *learner) cycle(roundTrip time.Duration) float64 {
	length := max(cycleAt(l.estimate), cycleRoundTrips*roundTrip.Seconds())
	if l.documented() {
		length *= patience
	}
	if l.period == 0 {
		length = max(length, cyclePauses*l.rested.Seconds())
	}
	return max(length, l.period.Seconds()) * l.estimate
}

func cycleAt(rate float64) float64 { return cycleSeconds / math.Pow(rate, cycleShrink) }

func dip(requests float64) float64 { return min(max(dipRequests/requests, minDip), maxDip) }
