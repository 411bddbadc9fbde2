package ratelimit

import (
	"fmt"
	"slices"
	"time"
)

const (
	// maxBuckets bounds the buckets of one request. The deepest known chain is
	// Azure's three: resource, provider, subscription.
	maxBuckets = 7
	// idleAfter is when an unused key is dropped although there is room. It is
	// the period of a slow controller's resync.
	idleAfter = 10 * time.Minute
	// sweepStep is how many keys are considered for eviction with each new one.
	// More than one lets the table shrink.
	sweepStep = 2
	// sweepLimit is how many are considered when the table is full. It bounds
	// the time for which the lock is held.
	sweepLimit = 256
)

// laneLocked returns the lane of key, which it makes if need be.
func (l *Limiter) laneLocked(key *Key, buckets []Bucket) (*lane, error) {
	// Requests come in runs of one kind, and comparing a key is cheaper than hashing it.
	if ln := l.latest; ln != nil && ln.key == *key {
		return ln, nil
	}
	if l.latest = l.lanes.find(key); l.latest != nil {
		return l.latest, nil
	}
	return l.addLaneLocked(*key, buckets, l.nowLocked())
}

func (l *Limiter) addLaneLocked(key Key, buckets []Bucket, now time.Time) (*lane, error) {
	if l.evictLocked(now); l.lanes.len >= l.maxKeys {
		return nil, refuse(key, Overloaded, time.Second)
	}
	if len(buckets) == 0 {
		buckets = []Bucket{{Key: key}}
		if parent := key; parent.Resource != "" {
			parent.Resource = ""
			buckets = append(buckets, Bucket{Key: parent})
		}
	}
	if err := l.checkLocked(buckets); err != nil {
		return nil, fmt.Errorf("ratelimit: %v: %w", key, err)
	}

	ln := &lane{key: key, usedAt: now}
	ln.buckets = slices.Grow(ln.inline[:0], len(buckets))[:len(buckets)]
	var parent *bucket
	for i, spec := range slices.Backward(buckets) {
		b := l.buckets[spec.Key]
		if b == nil {
			b = newBucket(spec, parent, now)
			l.buckets[spec.Key] = b
		}
		b.lanes++
		ln.buckets[i], parent = b, b
	}
	if l.keyCap != (Limit{}) {
		ln.caps = append(ln.caps, newHardCap(l.keyCap))
	}
	for _, r := range l.rules {
		if r.matches(key) {
			ln.caps = append(ln.caps, r.hardCap)
		}
	}
	if l.link != nil {
		l.shareLocked(ln)
	}
	l.lanes.add(ln)
	l.sweep.PushBack(ln)
	return ln, nil
}

// checkLocked makes sure that the buckets stay a tree. A waiter keeps its place
// at each bucket while it waits at the next, so a cycle would be a deadlock.
func (l *Limiter) checkLocked(buckets []Bucket) error {
	if len(buckets) > maxBuckets {
		return fmt.Errorf("%d buckets, at most %d are allowed", len(buckets), maxBuckets)
	}
	for i, spec := range buckets {
		if spec.Guess != (Limit{}) {
			if err := spec.Guess.validate(); err != nil {
				return fmt.Errorf("guess for bucket %v: %w", spec.Key, err)
			}
		}
		wider := buckets[i+1:]
		if slices.ContainsFunc(wider, func(b Bucket) bool { return b.Key == spec.Key }) {
			return fmt.Errorf("bucket %v is listed twice", spec.Key)
		}
		known := l.buckets[spec.Key]
		if known == nil || known.parent == nil && len(wider) == 0 {
			continue
		}
		if known.parent == nil || len(wider) == 0 || known.parent.key != wider[0].Key {
			return fmt.Errorf("bucket %v was listed before with other buckets after it", spec.Key)
		}
	}
	return nil
}

// evictLocked drops a few keys that have long been idle, and makes room for one
// more if it can.
func (l *Limiter) evictLocked(now time.Time) {
	for i := range min(l.sweep.Len(), sweepLimit) {
		full := l.lanes.len >= l.maxKeys
		if !full && i >= sweepStep {
			return
		}
		front := l.sweep.Front()
		ln, _ := front.Value.(*lane)
		if (full || now.Sub(ln.usedAt) > idleAfter) && l.forgettableLocked(ln, now) {
			l.sweep.Remove(front)
			l.dropLocked(ln)
		} else {
			l.sweep.MoveToBack(front)
		}
	}
}

// forgettableLocked reports whether a new lane would allow no more than ln does.
func (l *Limiter) forgettableLocked(ln *lane, now time.Time) bool {
	if ln.inFlight > 0 || !ln.queue.empty() {
		return false
	}
	if l.keyCap != (Limit{}) && !full(ln.caps[0].tokens, now) {
		return false
	}
	return !slices.ContainsFunc(ln.buckets, func(b *bucket) bool { return b.lanes == 1 && !b.rested(now) })
}

func (l *Limiter) dropLocked(ln *lane) {
	l.lanes.remove(ln)
	l.latest = nil
	for _, b := range ln.buckets {
		if b.lanes--; b.lanes == 0 {
			delete(l.buckets, b.key)
		}
	}
}
