package ratelimit

import (
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/cloudretry/cloudretry/fleet"
	"github.com/cloudretry/cloudretry/internal/link"
)

const (
	// askEvery is how long the store's "not yet" is believed. The rate may have grown
	// since, or the store failed.
	askEvery = time.Second
	// debtMargin is how many times a bucket's debt may exceed what its pause and a
	// full lease for each member explain. More is damage, and would stop it for good.
	debtMargin = 4
	// useMemory is over how long a member's use of a cap is averaged.
	useMemory = 10 * time.Second
)

// A share is this process's part in one of the fleet's token buckets. It takes
// tokens by lease while the store works, and at its part of the rate while it
// does not. The Limiter's lock guards it.
type share struct {
	link    *link.Link
	key     string
	version int64
	members int
	isCap   bool
	heardAt time.Time
	talking chan struct{} // nil unless an exchange is under way; closed after it

	lease  lease
	damage float64       // a debt that is to be written off
	alone  *rate.Limiter // nil while the store is trusted
	part   float64       // of the limit, for alone
	used   float64       // tokens leased, each fading over useMemory
	usedAt time.Time
}

// size returns among how many processes the limit is divided.
func (s *share) size(now time.Time) int {
	if now.Sub(s.heardAt) > fleet.MemberFor {
		return s.link.Members()
	}
	return s.members
}

// delay returns how long until there is a token, or that the store must be asked.
// Patience is how far ahead the caller would book one.
func (s *share) delay(limit Limit, patience time.Duration, now time.Time) (wait time.Duration, ask bool) {
	if health := s.link.Health(); health == link.Up {
		s.alone = nil
	} else if wait := s.delayAlone(limit, now); wait > 0 || health == link.Down {
		return wait, false
	}
	s.lease.expire(now)
	s.lease.follow(limit.Rate, now)
	wait = max(0, s.lease.next().Sub(now))
	if s.lease.left > 0 || wait > patience && now.Sub(s.lease.grantedAt) < askEvery {
		return wait, false
	}
	return 0, true
}

func (s *share) delayAlone(limit Limit, now time.Time) time.Duration {
	if s.alone == nil {
		// The members cannot all start with a burst: they were using the same one.
		s.members = s.size(now)
		s.part = s.lastPart(limit, now)
		s.alone = fullTokens(limit.times(s.part))
		if !s.usedAt.IsZero() {
			s.alone.AllowN(s.usedAt, s.alone.Burst())
		}
	}
	if !s.isCap {
		s.part = s.lastPart(limit, now) // a rejoining store may have counted more
	}
	limit = limit.times(s.part)
	s.alone.SetLimitAt(now, rate.Limit(limit.Rate))
	s.alone.SetBurstAt(now, limit.Burst)
	return untilTokens(s.alone, 1, now)
}

// lastPart returns how much of limit this member keeps while the store is away.
// Of a cap that is what it has been using, topped up towards an even part. If one
// member had it all, the top-ups of the others come to half of it.
func (s *share) lastPart(limit Limit, now time.Time) float64 {
	even := 1 / float64(s.members)
	switch {
	case s.isCap && !s.link.Counted():
		return min(even, 1.0/assumedMembers)
	case !s.isCap || s.members == 1:
		return even
	}
	used := min(1, s.usedBy(now)/(float64(limit.Burst)+limit.Rate*useMemory.Seconds()))
	return max(used, min(even, used+0.5/float64(s.members-1)))
}

func (s *share) usedBy(now time.Time) float64 {
	return s.used * math.Exp(-now.Sub(s.usedAt).Seconds()/useMemory.Seconds())
}

// times returns a part of l.
func (l Limit) times(part float64) Limit {
	return Limit{Rate: l.Rate * part, Burst: max(1, int(float64(l.Burst)*part))}
}

// take uses the token for which delay returned 0.
func (s *share) take(now time.Time) {
	s.used, s.usedAt = s.usedBy(now), now
	s.lease.take()
	if s.alone != nil {
		s.alone.AllowN(now, 1)
	} else {
		s.used++
	}
}

// book adds to r a request for the next lease, if one is needed. It covers no more
// than the given time of refill.
func (s *share) book(r *fleet.Request, d demand, refill time.Duration, now time.Time) {
	r.Give, s.damage = s.damage, 0
	if d.waiting > 0 && s.lease.left == 0 {
		r.Take = s.lease.batch(d.waiting, r.Rate*refill.Seconds(), now)
		r.Floor = -r.Rate * d.patience.Seconds()
	}
}

// granted takes the lease out of the reply to r.
func (s *share) granted(r fleet.Request, reply fleet.Reply, life time.Duration, now time.Time) {
	if explained := float64(maxBatch*reply.Members) - min(0, r.Opening); -reply.Level > debtMargin*explained {
		s.damage = -reply.Level
		s.link.Fail(s.key, fmt.Errorf("the level of %q is corrupt: %v", s.key, reply.Level))
	} else if r.Take > 0 {
		s.lease = lease{left: reply.Taken, grantedAt: now, level: reply.Level, levelAt: now, rate: r.Rate, life: life}
	}
}

// heard takes note of what every reply holds. Blank is whether the record looks
// as if it were new.
func (s *share) heard(reply fleet.Reply, blank bool, now time.Time) {
	if blank && s.version != 0 && s.version != reply.Version {
		s.link.Forgotten(s.key, s.heardAt)
	}
	// A store that has just come back has not met all of its members yet.
	if reply.Members > s.members || s.link.Health() == link.Up {
		s.members = reply.Members
	}
	s.version, s.heardAt = reply.Version, now
}
