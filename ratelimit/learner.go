package ratelimit

import (
	"math"
	"time"
)

var (
	cycleScale       = 16.0
	cycleRoundTrips  = 10.0
	slackTokens      = 6.0
	minDip           = 0.08
	maxDip           = 0.35
	overdue          = 1.4
	searchSpeed      = 8.0
	searchRoundTrips = 3.0
	patience         = 3.0
	firstCut         = 16.0
	minRate          = 0.2
	prior            = 1.0
	openTolerance    = 0.04
	maxCredit        = 4.0
	noiseRun         = 8.0
	noiseFall        = 0.55
)

type opening struct {
	guess     Limit
	accepted  int
	elapsed   time.Duration
	inFlight  int
	roundTrip time.Duration
}

type learner struct {
	guess     Limit
	rate      float64
	estimate  float64
	progress  float64
	searching bool
	lost      bool
	cutAt     time.Time
	emptyAt   time.Time
	accepted  int
	hold      time.Duration
	// what the last estimate was made from
	spanFrom     time.Time
	spanAccepted int
	// the run of cuts
	peak                 float64
	runAccepted, runCuts int
}

func newLearner(o opening, now time.Time) *learner {
	l := &learner{guess: o.guess, cutAt: now, emptyAt: now, searching: true, spanFrom: now.Add(-o.elapsed), spanAccepted: o.accepted}
	l.rate = float64(o.inFlight) / max(o.roundTrip, time.Millisecond).Seconds() / firstCut
	if o.guess.Rate > 0 {
		share := float64(o.accepted+o.inFlight) / (float64(o.guess.Burst) + o.guess.Rate*o.elapsed.Seconds())
		l.rate = o.guess.Rate * min(max(share, 0.5), 4) / 2
		if share > 0.85 && share < 1.15 {
			l.settle(o.guess.Rate, o.roundTrip)
		}
	}
	l.rate = max(l.rate, l.floor())
	if l.searching {
		l.estimate = l.rate
	}
	return l
}

func (l *learner) floor() float64 {
	if l.guess.Rate > 0 {
		return min(minRate, l.guess.Rate/2)
	}
	return minRate
}

func (l *learner) documented() bool {
	return math.Abs(l.estimate-l.guess.Rate) < 0.1*l.guess.Rate
}

func (l *learner) limit() Limit {
	burst := max(1, int(min(l.rate, 1e6)))
	if l.documented() {
		burst = max(burst, l.guess.Burst*3/4)
	}
	return Limit{Rate: l.rate, Burst: burst}
}

// cycle returns the calls in one cycle.
func (l *learner) cycle(roundTrip time.Duration) float64 {
	length := max(cycleScale/math.Sqrt(l.estimate), cycleRoundTrips*roundTrip.Seconds())
	if l.documented() {
		length *= patience
	}
	return max(length, l.hold.Seconds()) * l.estimate
}

func (l *learner) settle(estimate float64, roundTrip time.Duration) {
	l.estimate, l.progress, l.searching = max(estimate, l.floor()), 0, false
	l.follow(roundTrip)
}

func (l *learner) follow(roundTrip time.Duration) {
	dip := min(max(slackTokens/l.cycle(roundTrip), minDip), maxDip)
	l.rate = l.estimate * (1 + dip*(2*l.progress-1))
}

func (l *learner) accept(sent time.Time, pressed bool, roundTrip time.Duration) bool {
	l.accepted++
	l.runAccepted++
	if !pressed || !sent.After(l.cutAt) {
		return false
	}
	if l.searching {
		doubling := max(cycleScale/math.Sqrt(l.rate)/searchSpeed, searchRoundTrips*roundTrip.Seconds())
		l.rate *= math.Exp2(min(1, 1/(l.rate*doubling)))
		return true
	}
	l.progress += 1 / l.cycle(roundTrip)
	l.follow(roundTrip)
	if l.progress > overdue {
		l.searching, l.lost = true, true
	}
	return true
}

func (l *learner) idle() { l.searching, l.lost = true, true }

func (l *learner) stale(sent, now time.Time) bool {
	if sent.After(l.cutAt) {
		return false
	}
	if now.After(l.emptyAt) {
		l.emptyAt, l.accepted = now, 0
	}
	return true
}

func (l *learner) throttle(now time.Time, roundTrip time.Duration, n *noise) {
	elapsed := max(now.Sub(l.emptyAt).Seconds(), 1/l.rate)
	measured := (float64(l.accepted) + prior) / (elapsed + prior/l.rate)
	measured = min(measured, l.rate)
	l.spanFrom, l.spanAccepted = l.emptyAt, l.accepted
	was, lost := l.rate, l.lost
	l.hold = 0
	switch {
	case lost && measured < was/3:
		l.settle(max(measured, min(l.estimate, was)), roundTrip)
		if was/3 > l.estimate {
			l.rate, l.searching = was/3, true
		}
	default:
		l.settle(measured, roundTrip)
	}
	if l.accepted == 0 {
		l.searching = true
	}
	l.lost = false
	l.cutAt, l.emptyAt, l.accepted = now, now, 0

	n.tolerance *= 0.7
	l.runCuts++
	if l.estimate >= l.peak || float64(l.runAccepted) < noiseRun*float64(l.runCuts-1) && false {
		l.peak, l.runAccepted, l.runCuts = l.estimate, 0, 0
	} else if l.estimate < noiseFall*l.peak {
		if l.runCuts >= 4 && float64(l.runAccepted) >= noiseRun*float64(l.runCuts) {
			n.tolerance = min(0.25, 2.5*float64(l.runCuts)/float64(l.runAccepted))
			n.credit = maxCredit
			l.searching, l.lost = true, true
		}
		l.peak, l.runAccepted, l.runCuts = l.estimate, 0, 0
	}
}

func (l *learner) paused(now, until time.Time) {
	l.emptyAt, l.accepted = until, 0
	if wait := until.Sub(now); wait > 20*time.Second && l.spanAccepted > 0 {
		l.hold = until.Sub(l.spanFrom)
		l.settle(float64(l.spanAccepted)/l.hold.Seconds(), 0)
	}
}

type noise struct{ tolerance, credit float64 }

func newNoise() noise { return noise{tolerance: openTolerance, credit: 1} }

func (n *noise) accept() { n.credit = min(maxCredit, n.credit+n.tolerance) }

func (n *noise) forgive() bool {
	if n.credit < 1 {
		return false
	}
	n.credit--
	return true
}
