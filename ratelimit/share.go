package ratelimit

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/cloudretry/cloudretry/fleet"
	"github.com/cloudretry/cloudretry/internal/link"
)

// askEvery is how long the store's "not yet" is believed. The rate may have grown
// since, or the store failed.
const askEvery = time.Second

// A share is this process's part in one of the fleet's token buckets. It takes
// tokens by lease while the store works, and at an even share of the rate while
// it does not. The Limiter's lock guards it.
type share struct {
	link    *link.Link
	key     string
	version int64
	members int
	heardAt time.Time
	talking chan struct{} // nil unless an exchange is under way; closed after it

	lease  lease
	alone  *rate.Limiter // nil while the store is trusted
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
		s.alone = fullTokens(limit.among(s.members))
		if !s.usedAt.IsZero() {
			s.alone.AllowN(s.usedAt, s.alone.Burst())
		}
	}
	limit = limit.among(s.members)
	s.alone.SetLimitAt(now, rate.Limit(limit.Rate))
	s.alone.SetBurstAt(now, limit.Burst)
	return untilTokens(s.alone, 1, now)
}

// among returns an even share of l.
func (l Limit) among(members int) Limit {
	return Limit{Rate: l.Rate / float64(members), Burst: max(1, l.Burst/members)}
}

// take uses the token for which delay returned 0.
func (s *share) take(now time.Time) {
	s.usedAt = now
	s.lease.take()
	if s.alone != nil {
		s.alone.AllowN(now, 1)
	}
}

// book adds to r a request for the next lease, if one is needed.
func (s *share) book(r *fleet.Request, d demand, now time.Time) {
	if d.waiting > 0 && s.lease.left == 0 {
		r.Take = s.lease.batch(d.waiting, r.Rate, now)
		r.Floor = -r.Rate * d.patience.Seconds()
	}
}

// granted takes the lease out of the reply to r.
func (s *share) granted(r fleet.Request, reply fleet.Reply, life time.Duration, now time.Time) {
	if r.Take > 0 {
		s.lease = lease{left: reply.Taken, grantedAt: now, level: reply.Level, rate: r.Rate, life: life}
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
