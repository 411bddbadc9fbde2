package ratelimit

import (
	"time"

	"github.com/cloudretry/cloudretry/fleet"
	"github.com/cloudretry/cloudretry/internal/link"
)

// A token of a cap may be used up to its life late. So that this adds nothing to
// the burst, the store's bucket is smaller by what refills in that time.
const (
	// lifeShare is the share of the burst that is given up for it.
	lifeShare = 0.25
	// minCapLife outlasts a late timer, and makes a batch of 30 at 1,000 calls a
	// second. It holds even if the burst is too small to pay for it.
	minCapLife = 40 * time.Millisecond
	// maxCapLife keeps a slow cap from giving up more than it can use.
	maxCapLife = 250 * time.Millisecond
)

// assumedMembers divides a cap when the store fails before it has counted the
// fleet. Few run more replicas, and a cap that is overrun does more harm than one
// that goes unused.
const assumedMembers = 8

// A sharedCap is a hard cap that the whole fleet keeps. It is the last thing that
// a request waits for, so that its token is still good when the request goes.
type sharedCap struct {
	share
	limit Limit
	life  time.Duration
	queue queue
}

func newSharedCap(to *link.Link, key string, limit Limit) *sharedCap {
	life := seconds(lifeShare * float64(limit.Burst) / limit.Rate)
	return &sharedCap{share: share{link: to, key: key, isCap: true}, limit: limit, life: min(max(life, minCapLife), maxCapLife)}
}

func (c *sharedCap) check(patience time.Duration, now time.Time) (time.Duration, bool) {
	return c.delay(c.limit, patience, now)
}

func (c *sharedCap) request(d demand, now time.Time) fleet.Request {
	burst := max(1, float64(c.limit.Burst)-c.limit.Rate*c.life.Seconds())
	r := fleet.Request{Key: c.key, Version: c.version, Rate: c.limit.Rate, Burst: burst, Opening: burst}
	c.book(&r, d, batchTime, now)
	return r
}

func (c *sharedCap) hear(r fleet.Request, reply fleet.Reply, now time.Time) {
	c.heard(reply, true, now)
	c.granted(r, reply, c.life, now)
}

func (c *sharedCap) parts() (*share, *queue) { return &c.share, &c.queue }
