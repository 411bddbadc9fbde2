package ratelimit

import (
	"context"
	"time"
)

// The first window and a documented guess are mere caution, and must not fail a
// call that the provider would have taken. A request in a hurry skips them.
const (
	// hurryWithin is how near a deadline puts it in a hurry at once. They clear in
	// about this time.
	hurryWithin = 2 * time.Second
	// cautionShare divides the time of any other, to give the longest that they may
	// hold it. Nothing is known yet of how long the call itself takes.
	cautionShare = 4
)

// hurryTime returns when a request that arrives now is in a hurry, or zero for
// never.
func hurryTime(deadline, now time.Time) time.Time {
	if deadline.IsZero() {
		return time.Time{}
	}
	left := deadline.Sub(now)
	return now.Add(min(left/cautionShare, max(left, 0)-hurryWithin))
}

func hurried(hurryAt, now time.Time) bool { return !hurryAt.IsZero() && !now.Before(hurryAt) }

// A waiter is a request on its way through the lane, then each cap, then each
// bucket from the narrowest. Only the first in line waits for a token by a timer.
type waiter struct {
	lane     *lane
	hurryAt  time.Time // zero if it has no deadline
	latest   time.Time // when it must go, to be answered by the deadline
	wake     chan struct{}
	inLane   place
	atCap    place
	promises int // how many of the lane's caps have promised it a token
	atBucket []place
	trip     *trip // nil without a store
}

func (l *Limiter) enqueueLocked(ln *lane, deadline, now time.Time) (*waiter, error) {
	if ln.group().waiting >= l.maxQueue {
		return nil, refuse(ln.key, Overloaded, ln.likelyWait(now))
	}
	var latest time.Time
	if !deadline.IsZero() {
		// A key's calls may differ widely in length, so the usual length is never
		// trusted with more than half of this one's time.
		latest = deadline.Add(-min(ln.buckets[0].latency.long(), deadline.Sub(now)/2))
		if now.Add(ln.leastWait(now)).After(latest) {
			return nil, refuse(ln.key, TooLate, ln.likelyWait(now))
		}
	}
	wake := make(chan struct{}, 1)
	w := &waiter{
		lane: ln, hurryAt: hurryTime(deadline, now), latest: latest, wake: wake,
		inLane: place{wake: wake}, atCap: place{wake: wake}, atBucket: make([]place, len(ln.buckets)),
	}
	for i, b := range ln.buckets {
		w.atBucket[i].wake = wake
		b.waiting++
	}
	if ln.shared != nil {
		w.trip = new(trip)
	}
	ln.queue.join(&w.inLane)
	return w, nil
}

// await sleeps until w is admitted, refused or cancelled.
func (l *Limiter) await(ctx context.Context, w *waiter) (Ticket, error) {
	var timer *time.Timer
	for {
		calmFor := time.Until(w.hurryAt) // read first, so that the moment is not missed
		t, wait, err := l.step(ctx, w)
		if wait == 0 {
			return t, err
		}
		if calmFor > 0 {
			wait = min(wait, calmFor)
		}
		var due <-chan time.Time
		if wait != forever {
			if timer == nil {
				timer = time.NewTimer(wait)
				defer timer.Stop()
			} else {
				timer.Reset(wait)
			}
			due = timer.C
		}
		select {
		case <-w.wake:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// step moves w on. It returns how long to sleep, or 0 once w has left the
// queues with a ticket or an error.
func (l *Limiter) step(ctx context.Context, w *waiter) (Ticket, time.Duration, error) {
	err := ctx.Err()
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.nowLocked()
	if err == nil && w.overtakes(now) {
		w.leave()
		return l.admitLocked(w.lane, now), 0, nil
	}
	if w.trip != nil {
		return l.stepSharedLocked(ctx, w, err, now)
	}
	if err == nil {
		wait, cause := w.advance(now)
		if cause != 0 {
			err = refuse(w.lane.key, cause, w.lane.likelyWait(now))
		} else if wait > 0 {
			return Ticket{}, wait, nil
		}
	}
	w.leave()
	if err != nil {
		return Ticket{}, 0, err
	}
	return l.admitLocked(w.lane, now), 0, nil
}

// overtakes reports whether w has come to be in a hurry, and may pass the others
// as it would have if it had arrived so.
func (w *waiter) overtakes(now time.Time) bool {
	if !hurried(w.hurryAt, now) || w.trip != nil && w.trip.admitted {
		return false
	}
	return w.lane.free(now, true) && w.lane.claimed(now)
}

// advance takes w as far as it can go. It returns 0 if that is all the way,
// forever if w stands behind someone, and otherwise how long to sleep or why to
// give up.
func (w *waiter) advance(now time.Time) (time.Duration, Cause) {
	ln := w.lane
	if !ln.queue.join(&w.inLane) {
		return forever, 0
	}
	for _, c := range ln.caps[w.promises:] {
		if !c.queue.join(&w.atCap) {
			return forever, 0
		}
		if wait := c.delay(now); wait > 0 {
			return w.sleep(wait, now)
		}
		c.promised++
		w.promises++
		w.atCap.leave()
	}
	hurry := hurried(w.hurryAt, now)
	for i, b := range ln.buckets {
		if !b.queue.join(&w.atBucket[i]) {
			return forever, 0
		}
		wait := b.delay(now, hurry)
		if w.trip != nil {
			if wait = w.consult(i, wait, now); wait == forever {
				return forever, 0
			}
		}
		if wait == 0 {
			continue
		}
		// If b closed while w was further on, w must not hold up the wider buckets.
		for j := i + 1; j < len(w.atBucket); j++ {
			w.atBucket[j].leave()
		}
		if b.blocked(now) {
			return 0, Blocked
		}
		if !hurry && b.cautious(now) {
			return wait, 0 // it will hurry before it is too late
		}
		return w.sleep(wait, now)
	}
	return 0, 0
}

func (w *waiter) sleep(wait time.Duration, now time.Time) (time.Duration, Cause) {
	if !w.latest.IsZero() && now.Add(wait).After(w.latest) {
		return 0, TooLate
	}
	return wait, 0
}

// leave gives up every place and promise that w holds.
func (w *waiter) leave() {
	w.inLane.leave()
	w.release()
}

// release gives up all but w's place in its lane.
func (w *waiter) release() {
	w.atCap.leave()
	for _, c := range w.lane.caps[:w.promises] {
		c.promised--
		c.queue.wakeFirst()
	}
	for i, b := range w.lane.buckets {
		w.atBucket[i].leave()
		b.waiting--
	}
}
