package ratelimit

const (
	// openTolerance is the share of throttles that is put down to chance before any
	// rate is known. Pacing itself would draw nearly as many.
	openTolerance = 0.05
	// maxTolerance is the largest share that is ever put down to chance.
	maxTolerance = 0.25
	// toleranceMargin is the tolerance over the share that was seen, so that chance
	// alone seldom uses up the credit.
	toleranceMargin = 3.0
	// toleranceDecay shrinks the tolerance whenever the credit does run out, so that
	// a wrong diagnosis does not last.
	toleranceDecay = 0.7
	// openCredit is how many are forgiven before any credit has been earned.
	openCredit = 3.0
	// maxCredit is the longest run of throttles that is forgiven.
	maxCredit = 8.0
	// onTime is how far through its cycle a throttle must come to look like that of
	// a real bucket. Chance has no reason to wait that long.
	onTime = 0.8
	// sparse is the least acceptances for each throttle that can pass for chance.
	sparse = 4
	// wideWave is how many requests in flight make a first wave worth judging, and
	// wallShare is the share of them that, throttled, shows a real limit.
	wideWave  = 5
	wallShare = 1.0 / 3
)

// A proof is how far the rate must fall, over how many early throttles, to show
// that slowing down does not help.
type proof struct {
	fall      float64
	throttles int
}

// noise decides which throttles to ignore. Some providers throttle a few
// requests at any rate, as does an account that others keep full. Slowing down
// for those would only end at a standstill.
//
// Each acceptance earns a little credit, and a throttle that the credit covers is
// forgiven. Once a rate is being learned none is earned, until slowing down has
// been seen to fail. The zero value forgives nothing.
type noise struct {
	tolerance float64 // credit for each acceptance
	credit    float64

	wave, waveThrottled int  // the requests in flight at the first cut
	measured            bool // whether that wave is over

	// The present run of early throttles, and the rate from which it began.
	peak                float64
	accepted, throttles int
	// fromWave means that peak is the rate of a first wave that met no wall. Far
	// below that, any throttle is suspect, early or not.
	fromWave bool
}

// openNoise forgives the first few throttles, which show no rate yet. In a
// stampede that costs nothing, since each also narrows the window.
func openNoise() noise { return noise{tolerance: openTolerance, credit: openCredit} }

func pacedNoise(first wave) noise {
	n := noise{wave: first.inFlight}
	if first.inFlight >= wideWave {
		n.peak, n.fromWave = first.rate(), true
	}
	return n
}

func (n *noise) accept() {
	n.accepted++
	if n.credit < maxCredit {
		n.credit += n.tolerance
	}
}

func (n *noise) forgive() bool {
	if n.credit < 1 {
		return false
	}
	n.credit--
	return true
}

// stale records a throttle of a request sent before the last cut.
func (n *noise) stale() {
	if n.measured {
		return
	}
	if n.waveThrottled++; n.walled() {
		n.peak, n.fromWave = 0, false // falling from the first wave's rate was right
	}
}

func (n *noise) walled() bool { return float64(n.waveThrottled) > wallShare*float64(n.wave) }

// cut records a new estimate, and how far its cycle had got. It reports whether
// the cuts have now proved to be in vain.
func (n *noise) cut(estimate, progress float64) (vain bool) {
	n.measured = true
	n.tolerance *= toleranceDecay
	n.throttles++
	need := proof{fall: 0.5, throttles: 4}
	if n.walled() {
		// Rivals for a real bucket also throttle early, and must be given way to.
		need = proof{fall: 0.1, throttles: 8}
	}
	if n.fromWave || estimate < n.peak && progress < onTime {
		if estimate > need.fall*n.peak || n.throttles < need.throttles {
			return false
		}
		if vain = n.accepted >= sparse*n.throttles; vain {
			n.tolerance = min(maxTolerance, toleranceMargin*float64(n.throttles)/float64(n.accepted))
			n.credit = maxCredit
		}
	}
	n.peak, n.fromWave, n.accepted, n.throttles = estimate, false, 0, 0
	return vain
}
