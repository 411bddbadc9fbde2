package ratelimit

import (
	"time"

	"github.com/cloudretry/cloudretry/fleet"
	"github.com/cloudretry/cloudretry/internal/link"
)

// What a bucket's [fleet.Counts] stand for: the replies that move its learner and
// its noise without closing it. Members of different versions must agree on them.
const (
	countAccepted = iota
	countHeld     // accepted after the pace had held it back
	countForgiven // throttled, and put down to chance
	countStale    // throttled, and old news
)

const (
	// maxReplay bounds the work of catching up with the fleet under the lock.
	maxReplay = 100_000
	// countLag multiplies the others' acceptances in a first wave. It is over so
	// soon that about half of them are not known yet.
	countLag = 2
)

// accept counts one of this member's acceptances.
func (s *sharedBucket) accept(held bool, now time.Time) {
	one := fleet.Counts{countAccepted: 1}
	if held {
		one[countHeld] = 1
	}
	s.add(one, now)
	s.tally(1, 0)
}

// add counts replies that the bucket has seen for itself. s may be nil.
func (s *sharedBucket) add(c fleet.Counts, now time.Time) {
	switch {
	case s == nil:
	case s.dormant(now):
		s.inStep = false
	case s.link.Health() == link.Down:
		// The learner stays the fleet's, so take it that the others fare the same.
		for i := range c {
			c[i] *= int64(s.members - 1)
		}
		s.replay(c, now)
		s.inStep, s.unreported = false, fleet.Counts{}
	default:
		s.counted, s.unreported = plus(s.counted, c), plus(s.unreported, c)
	}
}

// replay tells the bucket of the other members' replies.
func (s *sharedBucket) replay(c fleet.Counts, now time.Time) {
	b := s.b
	if b.learner != nil {
		// A member that has not heard of the first cut still forgives its part of the wave.
		for range min(c[countStale]+c[countForgiven], maxReplay) {
			b.noise.stale()
		}
	}
	b.noise.credit -= float64(c[countForgiven])
	for i := range min(c[countAccepted], maxReplay) {
		b.noise.accept()
		if b.learner != nil {
			b.learner.accept(now, i < c[countHeld], b.roundTrip())
		}
	}
	b.noise.credit = max(0, b.noise.credit)
	if c[countHeld] > 0 {
		s.heldAt = now
	}
	if c[countAccepted] > 0 {
		s.tally(0, c[countAccepted])
		b.failingSince = time.Time{}
		b.retune(now)
	}
}

// tally counts acceptances towards the window's busy spell.
func (s *sharedBucket) tally(own, others int64) {
	if from := s.b.window.span.from; !from.Equal(s.spell) {
		s.spell, s.own, s.others = from, 0, 0
	}
	s.own, s.others = s.own+own, s.others+others
}

// crowd returns how many times this member's traffic the fleet's is.
func (s *sharedBucket) crowd() float64 {
	return min(1+countLag*float64(s.others)/float64(max(1, s.own)), float64(s.members))
}

// widen turns this member's first wave into the fleet's.
func (s *sharedBucket) widen(w wave) wave {
	crowd := s.crowd()
	w.accepted, w.inFlight = int(crowd*float64(w.accepted)), int(crowd*float64(w.inFlight))
	w.drawn *= crowd / float64(s.members)
	return w
}

func plus(a, b fleet.Counts) fleet.Counts {
	for i := range a {
		a[i] += b[i]
	}
	return a
}

// since returns how far counts have risen from an earlier reading.
func since(earlier, counts fleet.Counts) fleet.Counts {
	for i := range counts {
		counts[i] = max(0, counts[i]-earlier[i])
	}
	return counts
}
