package ratelimit

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cloudretry/cloudretry/internal/link"
)

// A Limiter decides when each request may go. Make one with [New] and share
// it: it is safe for use by many goroutines, starts none of its own, and needs
// no closing.
type Limiter struct {
	config
	born time.Time

	mu      sync.Mutex // guards the fields below, and all that they point to
	link    *link.Link // nil without a store
	lanes   index
	latest  *lane // the last one looked up
	buckets map[Key]*bucket
	sweep   list.List // of *lane, in the order in which eviction looks at them
}

// New returns a Limiter. With no options it has no caps, and learns each
// bucket's rate from the results that it is told.
func New(opts ...Option) (*Limiter, error) {
	l := &Limiter{
		config:  config{maxQueue: defaultMaxQueue, maxKeys: defaultMaxKeys},
		born:    time.Now(),
		lanes:   newIndex(),
		buckets: make(map[Key]*bucket),
	}
	for _, opt := range opts {
		if opt == nil {
			return nil, errors.New("ratelimit: nil Option")
		}
		if err := opt(&l.config); err != nil {
			return nil, fmt.Errorf("ratelimit: %w", err)
		}
	}
	return l, nil
}

var errNotMade = errors.New("ratelimit: the Limiter is nil or was not made by New")

func (l *Limiter) made() bool { return l != nil && l.maxKeys > 0 }

// Wait blocks until a request may go. Requests with the same key go in the
// order in which they came, except that until the provider throttles, one with a
// deadline to meet may pass the others. Keys that share a bucket take turns. The
// caller must end the ticket with [Ticket.Done].
//
// The buckets are those that the request draws on, narrowest first, each inside
// the next. They are read when a key is first seen. With none, the key is its
// own bucket, inside one for the same key without its Resource.
//
// Wait returns the context's error if that ends first, and a [*RefusedError] as
// soon as it is clear that waiting is of no use.
func (l *Limiter) Wait(ctx context.Context, key Key, buckets ...Bucket) (Ticket, error) {
	if !l.made() {
		return Ticket{}, errNotMade
	}
	if ctx == nil {
		return Ticket{}, errors.New("ratelimit: nil Context")
	}
	if err := ctx.Err(); err != nil {
		return Ticket{}, err
	}
	l.mu.Lock()
	ln, err := l.laneLocked(&key, buckets)
	if err != nil {
		l.mu.Unlock()
		return Ticket{}, err
	}
	if ln.admitCalmly() {
		sent := ln.usedAt
		l.mu.Unlock()
		return Ticket{limiter: l, lane: ln, sent: sent}, nil
	}
	now := l.nowLocked()
	ln.usedAt = now
	deadline, _ := ctx.Deadline()
	if ln.free(now, hurried(hurryTime(deadline, now), now)) && ln.claimed(now) {
		t := l.admitLocked(ln, now)
		l.mu.Unlock()
		return t, nil
	}
	w, err := l.enqueueLocked(ln, deadline, now)
	l.mu.Unlock()
	if err != nil {
		return Ticket{}, err
	}
	return l.await(ctx, w)
}

// Allow is [Limiter.Wait] for callers that must not sleep. It admits the
// request at once, or returns a [*RefusedError] that says when to come back.
func (l *Limiter) Allow(key Key, buckets ...Bucket) (Ticket, error) {
	if !l.made() {
		return Ticket{}, errNotMade
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	ln, err := l.laneLocked(&key, buckets)
	if err != nil {
		return Ticket{}, err
	}
	now := l.nowLocked()
	ln.usedAt = now
	if ln.shared != nil {
		return l.allowSharedLocked(ln, now)
	}
	if ln.free(now, false) {
		return l.admitLocked(ln, now), nil
	}
	return Ticket{}, refuse(key, NotNow, ln.likelyWait(now))
}

// nowLocked reads the clock. Doing so under the lock keeps time from running
// backwards for a bucket, which would refill it twice. Since reads only the
// monotonic clock, at half the cost of Now.
func (l *Limiter) nowLocked() time.Time { return l.born.Add(time.Since(l.born)) }

// admitLocked takes a token from every cap and bucket of ln at once.
func (l *Limiter) admitLocked(ln *lane, now time.Time) Ticket {
	t := Ticket{limiter: l, lane: ln, sent: now, timed: true}
	ln.inFlight++
	for _, c := range ln.caps {
		c.take(now)
	}
	for i, b := range ln.buckets {
		t.probes[i] = b.take(now)
	}
	return t
}
