package ratelimit

import (
	"fmt"
	"time"

	"github.com/cloudretry/cloudretry/fleet"
	"github.com/cloudretry/cloudretry/internal/link"
)

const (
	// freshFor is how long news of a paced bucket is good. A request that goes on
	// older news may be throttled for a cut that another member has made already.
	freshFor = 50 * time.Millisecond
	// quietFor is how long news of an open bucket is good, once its members have
	// stopped changing. It starts at freshFor, and doubles.
	quietFor = time.Second
	// paceLife is how long a token of a paced bucket is good. It outlasts the
	// exchange that confirms it.
	paceLife = 2 * link.Timeout
	// bookAhead is how far ahead a new waiter books a paced bucket's token. Slots
	// further off would be kept long after a search has raised the rate. The reach
	// grows as the waiter waits, so no member starves.
	bookAhead = time.Second
	// promptBelow is the rate below which each acceptance is reported as it comes.
	// A measure then has few, and those that members sat on would be missed.
	promptBelow = 40
	// maxReplay bounds the work of catching up with the fleet under the lock.
	maxReplay = 100_000
)

// A sharedBucket keeps a bucket in step with those of the other members.
//
// Each runs the same learner on the acceptances of all, so their rates grow
// alike, and takes tokens at that rate from the store. The member that sees a
// throttle publishes its learner as a note. The store takes one note for each
// version, so a congestion event counts once, however many members it hit.
type sharedBucket struct {
	share
	b *bucket

	counted    fleet.Counts // the fleet's, as far as the learner has been told
	unreported fleet.Counts // this member's, that the store has not
	inStep     bool         // whether counted goes by the record as it is now
	heldAt     time.Time    // when another member was last known to be held back
	quiet      time.Duration

	cuts      int // every change that voids the tokens taken before it
	published int // how many of those the store knows of
	asked     int // cuts, when the exchange under way began

	spell       time.Time // the start of the window's busy spell
	own, others int64     // acceptances in it
}

func newSharedBucket(to *link.Link, b *bucket) *sharedBucket {
	return &sharedBucket{share: share{link: to, key: "bucket:" + recordName(b.key), members: 1}, b: b}
}

// dormant reports whether the bucket is a resource's that has had no trouble.
// There may be thousands of those, so they cost no exchange.
func (s *sharedBucket) dormant(now time.Time) bool {
	return s.b.key.Resource != "" && s.b.learner == nil && !s.b.closed.After(now)
}

// listen reports whether an open bucket needs news, and otherwise for how long it
// needs none. It also divides the first window, lest each member send a whole one.
func (s *sharedBucket) listen(now time.Time) (left time.Duration, ask bool) {
	if s.dormant(now) {
		return forever, false
	}
	if s.link.Health() == link.Down {
		s.b.window.divide(s.size(now))
		return forever, false
	}
	if now.Sub(s.heardAt) > fleet.MemberFor {
		s.quiet = 0
	}
	if s.quiet > freshFor {
		s.b.window.divide(s.members)
	} else {
		// Members that start together have not all been counted yet.
		s.b.window.divide(firstWindow)
	}
	if s.quiet > 0 && s.talking != nil {
		return freshFor, false
	}
	left = s.quiet - now.Sub(s.heardAt)
	return left, left <= 0
}

func (s *sharedBucket) check(patience time.Duration, now time.Time) (wait time.Duration, ask bool) {
	if s.b.learner == nil {
		_, ask = s.listen(now)
		return 0, ask
	}
	if wait, ask = s.delay(s.b.learner.limit(), patience, now); wait > 0 {
		s.b.pressedAt = now.Add(wait)
		return wait, false
	}
	return 0, ask || now.Sub(s.heardAt) > freshFor && s.link.Health() != link.Down
}

// local returns what the bucket's own tokens are to follow. The store meters a
// learned rate; any other is divided evenly.
func (s *sharedBucket) local(limit Limit) Limit {
	if limit == (Limit{}) || s.b.learner != nil && limit.Rate == s.b.learner.rate {
		return limit
	}
	return limit.among(s.members)
}

// accept counts one of this member's acceptances, which the learner has seen.
func (s *sharedBucket) accept(held bool, now time.Time) {
	one := fleet.Counts{Accepted: 1}
	if held {
		one.Held = 1
	}
	switch {
	case s.dormant(now):
		s.inStep = false
	case s.link.Health() == link.Down:
		// The learner stays the fleet's, so take it that the others fare the same.
		others := int64(s.members - 1)
		s.replay(fleet.Counts{Accepted: others, Held: others * one.Held}, now)
		s.inStep, s.unreported = false, fleet.Counts{}
	default:
		s.counted, s.unreported = plus(s.counted, one), plus(s.unreported, one)
	}
	s.tally(1, 0)
}

// replay tells the bucket of other members' acceptances.
func (s *sharedBucket) replay(c fleet.Counts, now time.Time) {
	if c.Accepted <= 0 {
		return
	}
	b, accepted := s.b, int(min(c.Accepted, maxReplay))
	s.tally(0, c.Accepted)
	b.failingSince = time.Time{}
	b.noise.accepted += accepted
	if c.Held > 0 {
		s.heldAt = now
	}
	if b.learner != nil {
		for i := range accepted {
			b.learner.accept(now, int64(i) < c.Held, b.latency.mean)
		}
		b.retune(now)
	}
}

func (s *sharedBucket) tally(own, others int64) {
	if from := s.b.window.span.from; !from.Equal(s.spell) {
		s.spell, s.own, s.others = from, 0, 0
	}
	s.own, s.others = s.own+own, s.others+others
}

// crowd returns how many times this member's traffic the fleet's is.
func (s *sharedBucket) crowd() float64 {
	return min(1+float64(s.others)/float64(max(1, s.own)), float64(s.members))
}

// widen turns this member's first wave into the fleet's.
func (s *sharedBucket) widen(w wave) wave {
	crowd := s.crowd()
	w.accepted, w.inFlight, w.drawn = int(crowd*float64(w.accepted)), int(crowd*float64(w.inFlight)), crowd*w.drawn
	return w
}

// unused returns how long the pace has held back no member, given how long it has
// not held back this one. Silence from the store proves nothing before it fades.
func (s *sharedBucket) unused(own time.Duration, now time.Time) time.Duration {
	unused := min(own, now.Sub(s.heldAt))
	if s.inStep && unused <= fadeAfter {
		unused -= now.Sub(s.heardAt)
	}
	return unused
}

// cut records that the bucket has closed, which is news for the other members.
func (s *sharedBucket) cut() {
	s.cuts++
	s.lease = lease{}
}

// hasNews reports whether the store should hear of a request that has just ended.
func (s *sharedBucket) hasNews(signal Signal, now time.Time) bool {
	switch l := s.b.learner; {
	case s.cuts != s.published:
		return true
	case s.dormant(now) || now.Sub(s.heardAt) <= freshFor:
		return false
	default:
		return signal == Throttled || l != nil && l.rate < promptBelow && s.unreported.Accepted > 0
	}
}

func (s *sharedBucket) request(d demand, now time.Time) fleet.Request {
	r := fleet.Request{Key: s.key, Version: s.version, Counts: s.unreported}
	s.unreported, s.asked = fleet.Counts{}, s.cuts
	if s.cuts != s.published && s.inStep {
		r.Note = writeNote(s.b, s.counted, now)
	}
	if l := s.b.learner; l != nil {
		limit := l.limit()
		r.Rate, r.Burst = limit.Rate, float64(limit.Burst)
		// The first token comes when the bucket opens again.
		r.Opening = 1 - limit.Rate*max(0, s.b.closed.Sub(now)).Seconds()
		s.book(&r, d, now)
	}
	return r
}

func (s *sharedBucket) hear(r fleet.Request, reply fleet.Reply, now time.Time) {
	total := plus(reply.Counts, s.unreported)
	ours := r.Note != "" && reply.Note == r.Note
	changed := reply.Version != s.version && !ours
	if !s.inStep || changed && reply.Note == "" {
		s.counted = total
	}
	switch {
	case ours:
		s.published = s.asked
	case reply.Note != "" && (changed || s.b.learner == nil && total.Held > s.counted.Held):
		s.read(reply, total, now)
	case changed && s.b.learner != nil:
		s.published = s.cuts - 1 // the record is new, and must be told
	}
	if s.cuts == s.asked && !changed {
		s.granted(r, reply, paceLife, now)
	}
	s.replay(minus(total, s.counted), now)
	s.counted, s.inStep = total, true

	members := s.members
	s.heard(reply, reply.Note == "", now)
	s.quiet = min(max(2*s.quiet, freshFor), quietFor)
	if s.members != members {
		s.quiet = min(s.quiet, 2*freshFor)
		s.b.retune(now)
	}
}

// read adopts another member's note, unless it has faded.
func (s *sharedBucket) read(reply fleet.Reply, total fleet.Counts, now time.Time) {
	n, err := readNote(reply.Note)
	if err != nil {
		s.link.Fail(s.key, fmt.Errorf("the note of %q is corrupt: %w", s.key, err))
		s.cut() // so as to replace it
		return
	}
	written := now.Add(-reply.Age)
	if now.Sub(n.Closed.after(written)) > fadeAfter && total.Held <= s.counted.Held {
		return
	}
	longer := s.b.pause.until.Sub(n.Paused.after(written)) > link.Timeout && s.b.pause.left(now) > 0
	s.adopt(n, written, now)
	s.counted = fleet.Counts{Accepted: n.Accepted, Held: n.Held}
	if !longer {
		s.published = s.cuts
	}
}

func (s *sharedBucket) adopt(n note, written, now time.Time) {
	b := s.b
	if next := n.Learner.restore(b.guess, written); next != nil {
		switch was := b.learner; {
		case was == nil:
			b.noise = pacedNoise(b.firstWave(now))
		case next.estimate != was.estimate && s.cuts == s.published:
			// The writer has drawn the conclusion; this only keeps the evidence.
			b.noise.cut(next.estimate, was.progress)
		}
		b.learner = next
	}
	if until := n.Paused.after(written); n.Paused > 0 && until.After(b.pause.until) {
		b.pause.until = until
	}
	if until := n.Hinted.after(written); n.Hinted > 0 && until.After(b.pause.hintedUntil) {
		b.pause.hintedAt, b.pause.hintedUntil = written, until
	}
	b.closeUntil(n.Closed.after(written), now)
}

func (s *sharedBucket) parts() (*share, *queue) { return &s.share, &s.b.queue }

func plus(a, b fleet.Counts) fleet.Counts {
	return fleet.Counts{Accepted: a.Accepted + b.Accepted, Held: a.Held + b.Held}
}

func minus(a, b fleet.Counts) fleet.Counts {
	return fleet.Counts{Accepted: a.Accepted - b.Accepted, Held: a.Held - b.Held}
}
