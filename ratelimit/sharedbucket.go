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
	// promptBelow is the rate below which each acceptance is reported as it comes.
	// A measure then has few, and those that members sat on would be missed.
	promptBelow = 40
	// roundTime is the most refill that the members' leases cover together. A change
	// of rate takes that long to show, and the learner overshoots meanwhile.
	roundTime = 100 * time.Millisecond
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
	goodFor := freshFor
	if wait, ask = s.delay(s.b.learner.limit(), patience, now); wait > 0 {
		// Nobody should sleep long for a token that a cut has made void.
		s.b.pressedAt, goodFor = now.Add(wait), askEvery
	}
	if ask || now.Sub(s.heardAt) >= goodFor && s.link.Health() != link.Down {
		return 0, true
	}
	return wait, false
}

// reach returns how far ahead a waiter books when it comes to the bucket: a turn
// for every member. A search would have left such slots behind before they came.
// The reach grows as the waiter waits, so no member starves.
func (s *sharedBucket) reach() time.Duration {
	if s.b.learner.searching {
		return roundTime
	}
	return roundTime + seconds(float64(s.members)/s.b.learner.rate)
}

// local returns what the bucket's own tokens are to follow. The store meters a
// learned rate; any other is divided evenly.
func (s *sharedBucket) local(limit Limit) Limit {
	if limit == (Limit{}) || s.b.learner != nil && limit.Rate == s.b.learner.rate {
		return limit
	}
	return limit.times(1 / float64(s.members))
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
		return signal == Throttled || l != nil && l.rate < promptBelow && s.unreported[countAccepted] > 0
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
		s.book(&r, d, min(batchTime, roundTime/time.Duration(s.members)), now)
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
	case reply.Note != "" && (changed || s.b.learner == nil && total[countHeld] > s.counted[countHeld]):
		s.read(reply, total, now)
	case changed && s.b.learner != nil:
		s.published = s.cuts - 1 // the record is new, and must be told
	}
	if s.cuts == s.asked && !changed {
		s.granted(r, reply, paceLife, now)
	}
	s.replay(since(s.counted, total), now)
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
	if now.Sub(n.Closed.after(written)) > fadeAfter && total[countHeld] <= s.counted[countHeld] {
		return
	}
	longer := s.b.pause.until.Sub(n.Paused.after(written)) > link.Timeout && s.b.pause.left(now) > 0
	s.adopt(n, written, now)
	s.counted = n.Counts
	if !longer {
		s.published = s.cuts
	}
}

func (s *sharedBucket) adopt(n note, written, now time.Time) {
	b := s.b
	if next := n.Learner.restore(b.guess, written); next != nil {
		// Whatever this member has sent so far, it sent before it knew of the cut.
		next.cutAt = now.Add(-time.Nanosecond)
		b.learner, b.noise = next, n.Noise.restore()
	}
	if until := n.Paused.after(written); n.Paused > 0 && until.After(b.pause.until) {
		b.pause.until = until
	}
	if until := n.Hinted.after(written); n.Hinted > 0 && until.After(b.pause.hintedUntil) {
		b.pause.hintedAt, b.pause.hintedUntil = written, until
	}
	pressedAt := b.pressedAt
	if b.closeUntil(n.Closed.after(written), now); pressedAt.After(b.pressedAt) {
		b.pressedAt = pressedAt
	}
}

func (s *sharedBucket) parts() (*share, *queue) { return &s.share, &s.b.queue }
