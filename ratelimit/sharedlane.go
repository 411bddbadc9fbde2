package ratelimit

import (
	"context"
	"time"

	"github.com/cloudretry/cloudretry/internal/link"
)

// A sharedLane is what a lane has in addition when its limiter has a store. Its
// buckets have their own part; its local caps stay in front of the shared ones.
type sharedLane struct {
	caps []*sharedCap // slowest first
}

// claim takes a token at each of the lane's gates, if all have one at hand.
// Otherwise it takes none, and returns the first that has not, with the wait for
// it: 0 if the store must be asked.
func (ln *lane) claim(now time.Time) (gate, time.Duration) {
	for _, b := range ln.buckets {
		if b.learner == nil && !b.queue.empty() {
			continue // its first waiter keeps up with the news
		}
		if wait, ask := b.shared.check(0, now); wait > 0 || ask {
			return b.shared, wait
		}
	}
	for _, c := range ln.shared.caps {
		if !c.queue.empty() && c.talking == nil {
			return c, max(c.lease.next().Sub(now), seconds(1/c.limit.Rate))
		}
		if wait, ask := c.check(0, now); wait > 0 || ask {
			return c, wait
		}
	}
	for _, b := range ln.buckets {
		if b.learner != nil {
			b.shared.take(now)
		}
	}
	for _, c := range ln.shared.caps {
		c.take(now)
	}
	return nil, 0
}

// claimed reports whether the store, if there is one, lets a request go now.
func (ln *lane) claimed(now time.Time) bool {
	if ln.shared == nil {
		return true
	}
	g, _ := ln.claim(now)
	return g == nil
}

// allowSharedLocked is Allow with a store. It waits for exchanges, but never for
// a token.
func (l *Limiter) allowSharedLocked(ln *lane, now time.Time) (Ticket, error) {
	// The lane must not be evicted while the lock is free.
	ln.inFlight++
	defer func() { ln.inFlight-- }()
	// Others may take each lease first, and a slow store's news be old on arrival.
	giveUp := now.Add(link.FirstTimeout)
	for ; ; now = l.nowLocked() {
		g, wait := ln.uninformed(now), time.Duration(0)
		if g == nil {
			if !ln.free(now, false) {
				return Ticket{}, refuse(ln.key, NotNow, ln.likelyWait(now))
			}
			if g, wait = ln.claim(now); g == nil {
				return l.admitLocked(ln, now), nil
			}
		}
		if wait > 0 || now.After(giveUp) {
			return Ticket{}, refuse(ln.key, NotNow, wait)
		}
		if s, _ := g.parts(); s.talking != nil {
			talking := s.talking
			l.mu.Unlock()
			<-talking
			l.mu.Lock()
		} else {
			l.exchangeLocked(context.Background(), g, demand{waiting: 1})
		}
	}
}

// uninformed returns an open bucket whose window may be too narrow for lack of
// news, or nil. A first waiter would fetch that, but Allow leaves none.
func (ln *lane) uninformed(now time.Time) gate {
	for _, b := range ln.buckets {
		if b.learner != nil || !b.queue.empty() || !b.window.full(b.inFlight) {
			continue
		}
		if _, ask := b.shared.listen(now); ask {
			return b.shared
		}
	}
	return nil
}

// A trip is a waiter's progress through the gates: each bucket's as it comes to
// that bucket, and the caps' once it has been admitted to all else.
type trip struct {
	told     [maxBuckets]bool // the open buckets that it has passed
	paid     [maxBuckets]int  // for each paced one, 1 + its cuts when the token was taken
	ticket   Ticket
	admitted bool
	caps     int // how many it has passed

	since    time.Time     // when it came to the paced bucket at which it waits
	nap      time.Duration // the longest that it may sleep before it looks again
	expected time.Duration // the last wait that a gate named
	errand   gate          // one that must ask the store before w goes on
	demand   demand
}

// stepSharedLocked is step with a store.
func (l *Limiter) stepSharedLocked(ctx context.Context, w *waiter, err error, now time.Time) (Ticket, time.Duration, error) {
	t := w.trip
	if err == nil {
		t.nap = askEvery
		wait, cause := l.travelLocked(w, now)
		switch {
		case cause != 0:
			err = refuse(w.lane.key, cause, max(t.expected, w.lane.likelyWait(now)))
		case t.errand != nil:
			// This wakes w again, which is first in line there.
			l.exchangeLocked(ctx, t.errand, t.demand)
			t.errand = nil
			return Ticket{}, forever, nil
		case wait == forever:
			return Ticket{}, forever, nil
		case wait > 0:
			return Ticket{}, min(wait, t.nap), nil
		}
	}
	if !t.admitted {
		w.leave()
		return Ticket{}, 0, err
	}
	w.inLane.leave()
	w.atCap.leave()
	if err != nil {
		w.lane.inFlight--
		t.ticket.finishLocked(Result{}, now)
		return Ticket{}, 0, err
	}
	t.ticket.sent = now
	return t.ticket, 0, nil
}

// travelLocked is advance, and then the shared caps. At those w still holds up its
// lane, but no bucket: a slow cap must not stop the other keys.
func (l *Limiter) travelLocked(w *waiter, now time.Time) (time.Duration, Cause) {
	t, ln := w.trip, w.lane
	if !t.admitted {
		if wait, cause := w.advance(now); wait > 0 || cause != 0 {
			return wait, cause
		}
		w.release()
		t.ticket, t.admitted = l.admitLocked(ln, now), true
	}
	for _, c := range ln.shared.caps[t.caps:] {
		if !c.queue.join(&w.atCap) {
			return forever, 0
		}
		switch wait := w.pass(c, demand{ln.queue.len() + c.queue.len() - 1, forever}, now); wait {
		case 0:
			w.atCap.leave()
			t.caps++
		case forever:
			return forever, 0
		default:
			return w.sleep(wait, now)
		}
	}
	return 0, 0
}

// consult adds the fleet's say to wait, which is that of w's i-th bucket.
func (w *waiter) consult(i int, wait time.Duration, now time.Time) time.Duration {
	b, t := w.lane.buckets[i], w.trip
	s := b.shared
	if b.learner == nil {
		left, ask := s.listen(now)
		if ask && (wait > 0 || !t.told[i]) {
			return w.ask(s, demand{})
		}
		// The window may have changed, and the next news may widen it.
		if wait = b.delay(now, hurried(w.hurryAt, now)); wait == 0 {
			t.told[i] = true
		} else if b.cautious(now) {
			wait = min(wait, left)
		}
		return wait
	}
	if wait > 0 || t.paid[i] == s.cuts+1 {
		return wait
	}
	if t.since.IsZero() {
		t.since = now
	}
	reach := s.reach() + now.Sub(t.since)
	switch wait = w.pass(s, demand{b.waiting, reach}, now); {
	case wait == 0:
		t.paid[i], t.since = s.cuts+1, time.Time{}
	case wait != forever && wait > reach && s.lease.left == 0:
		// The token comes nearer as fast as the reach grows.
		t.nap = (wait-reach)/2 + time.Millisecond
	}
	return wait
}

// pass takes a token at g and returns 0, or else returns how long to wait for one:
// forever if that depends on an exchange.
func (w *waiter) pass(g gate, d demand, now time.Time) time.Duration {
	if !w.latest.IsZero() {
		d.patience = max(0, min(d.patience, w.latest.Sub(now)))
	}
	wait, ask := g.check(d.patience, now)
	if ask {
		return w.ask(g, d)
	}
	if w.trip.expected = wait; wait == 0 {
		s, _ := g.parts()
		s.take(now)
	}
	return min(wait, forever-1)
}

// ask has w make an exchange for g, or wait for the one that is under way.
func (w *waiter) ask(g gate, d demand) time.Duration {
	if s, _ := g.parts(); s.talking == nil {
		w.trip.errand, w.trip.demand = g, d
	}
	return forever
}
