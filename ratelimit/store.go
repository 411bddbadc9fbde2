package ratelimit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/cloudretry/cloudretry/fleet"
	"github.com/cloudretry/cloudretry/internal/link"
)

const (
	// hastyTimeout is the least that an exchange is given, however near the caller's
	// deadline. Any less, and a busy machine would pass for a failed store.
	hastyTimeout = 100 * time.Millisecond
	// maxRounds bounds the exchanges that publish one cut: one to catch up, one
	// that may lose to another member's, and one more if that had a shorter pause.
	maxRounds = 3
)

// Share is retry.WithStore for a Limiter that is used alone. It shares hard caps,
// learned rates and pauses with every process that uses the same store, which must
// not be nil. Call it before the first request.
//
// [Limiter.Wait], [Limiter.Allow] and [Ticket.Done] may then wait for the store,
// a second at most for the first exchange and a quarter for each after it. None
// returns its errors.
func (l *Limiter) Share(store fleet.Store) error {
	if !l.made() {
		return errNotMade
	}
	to, err := link.To(store)
	if err != nil {
		return fmt.Errorf("ratelimit: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.link != nil && !l.link.SameStore(to):
		return errors.New("ratelimit: the limiter has another store")
	case l.link == nil && l.lanes.len > 0:
		return errors.New("ratelimit: the limiter is in use already")
	}
	l.link = cmp.Or(l.link, to)
	return nil
}

// shareLocked ties the buckets and caps of a new lane to the store.
func (l *Limiter) shareLocked(ln *lane) {
	ln.shared = new(sharedLane)
	for _, b := range ln.buckets {
		if b.shared == nil {
			b.shared = newSharedBucket(l.link, b)
		}
	}
	if l.keyCap != (Limit{}) {
		ln.shared.caps = append(ln.shared.caps, newSharedCap(l.link, "keycap:"+recordName(ln.key), l.keyCap))
	}
	for i := range l.rules {
		r := &l.rules[i]
		if !slices.Contains(ln.caps, r.hardCap) {
			continue
		}
		if r.shared == nil {
			r.shared = newSharedCap(l.link, ruleName(l.rules[:i+1]), r.limit)
		}
		ln.shared.caps = append(ln.shared.caps, r.shared)
	}
	// A token ages while its request waits at the next cap, so the quickest is last.
	slices.SortStableFunc(ln.shared.caps, func(a, b *sharedCap) int { return cmp.Compare(a.limit.Rate, b.limit.Rate) })
}

// recordName spells a key so that no other has the same spelling.
func recordName(k Key) string {
	return url.PathEscape(k.Service) + "/" + url.PathEscape(k.Scope) + "/" + url.PathEscape(k.Operation) + "/" + url.PathEscape(k.Resource)
}

// ruleName names the record of the last of the rules. The limit is no part of it,
// so that old and new processes keep one cap while a change of it rolls out.
func ruleName(rules []ruleCap) string {
	name := func(r ruleCap) string { return folded(r.service) + ":" + r.operations.String() }
	last, twins := name(rules[len(rules)-1]), 0
	for _, r := range rules {
		if name(r) == last {
			twins++
		}
	}
	return "rule:" + strconv.Itoa(twins) + ":" + last
}

// A gate is a bucket or a cap whose tokens are in the store.
type gate interface {
	// check returns how long until a request may pass, or that the store must be
	// asked. Patience is how far ahead the caller would book a token.
	check(patience time.Duration, now time.Time) (wait time.Duration, ask bool)
	request(d demand, now time.Time) fleet.Request
	hear(r fleet.Request, reply fleet.Reply, now time.Time)
	parts() (*share, *queue)
}

// A demand is what an exchange is to get tokens for. The zero demand gets none.
type demand struct {
	waiting  int
	patience time.Duration
}

// exchangeLocked makes an exchange for g, which must have none under way, and
// more while g has a cut to publish. It lets go of the lock for each.
func (l *Limiter) exchangeLocked(ctx context.Context, g gate, d demand) {
	s, waiters := g.parts()
	s.talking = make(chan struct{})
	defer func() {
		close(s.talking)
		s.talking = nil
		waiters.wakeFirst()
	}()
	for range maxRounds {
		r := g.request(d, l.nowLocked())
		reply, err := l.sendLocked(ctx, r)
		if err != nil {
			return // the link is down now, and every gate goes by its share
		}
		g.hear(r, reply, l.nowLocked())
		if b, ok := g.(*sharedBucket); !ok || b.cuts == b.published || l.link.Health() == link.Down {
			return
		}
	}
}

// sendLocked leaves the caller half of its time for the request itself. It does
// not end with ctx: others depend on the reply, or on knowing that none comes.
func (l *Limiter) sendLocked(ctx context.Context, r fleet.Request) (fleet.Reply, error) {
	to := l.link
	l.mu.Unlock()
	defer l.mu.Lock()
	timeout := link.FirstTimeout
	// While rejoining, the first in a long queue is always near its deadline. Its
	// haste would take a distant store down again.
	if deadline, ok := ctx.Deadline(); ok && to.Health() == link.Up {
		timeout = max(hastyTimeout, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	return to.Exchange(ctx, r)
}

// reportLocked tells the store what a request's end has taught.
func (l *Limiter) reportLocked(ln *lane, signal Signal) {
	for _, b := range ln.buckets {
		if s := b.shared; s.talking == nil && s.hasNews(signal, l.nowLocked()) && l.link.Health() != link.Down {
			l.exchangeLocked(context.Background(), s, demand{})
		}
	}
}
