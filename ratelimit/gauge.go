package ratelimit

import "time"

const (
	// gaugeLow is the share of the highest count below which a count matters.
	// Above it the bucket is not draining, however fast requests go.
	gaugeLow = 0.5
	// gaugeHorizon is the least time over which what is left gets spread.
	gaugeHorizon = time.Second
	// gaugeRoundTrips is that time in round trips, if longer. A count is a round
	// trip old, and with less than e of them the pace would swing.
	gaugeRoundTrips = 3
	// gaugeMemory is how long a count is believed: the bucket refills unseen.
	gaugeMemory = 10 * time.Second
)

// A gauge turns the provider's remaining count into a pace. It spends what is
// left over a fixed horizon, so the pace falls with the count until it equals
// the refill, which it need not know. The zero value sets no pace.
type gauge struct {
	highest int
	pace    float64 // 0 while the count is high
	readAt  time.Time
}

func (g *gauge) read(left, inFlight int, roundTrip time.Duration, now time.Time) {
	g.highest, g.readAt, g.pace = max(g.highest, left), now, 0
	if float64(left) <= gaugeLow*float64(g.highest) {
		// Half a token keeps requests going, since only a reply brings a new count.
		spare := max(0.5, float64(left-inFlight))
		g.pace = spare / max(gaugeHorizon, gaugeRoundTrips*roundTrip).Seconds()
	}
}

// limit returns the pace, with a burst that spends a quarter of what is left.
func (g *gauge) limit() Limit { return Limit{Rate: g.pace, Burst: max(1, int(g.pace/4))} }

// expire drops a count that is too old, and reports whether it did.
func (g *gauge) expire(now time.Time) bool {
	if g.pace == 0 || now.Sub(g.readAt) <= gaugeMemory {
		return false
	}
	g.pace = 0
	return true
}
