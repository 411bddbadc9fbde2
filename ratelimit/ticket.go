package ratelimit

import "time"

// A Signal is what a reply says about the provider's limit.
type Signal uint8

const (
	// Silent is the zero Signal: no reply came, or it says nothing of the rate.
	Silent Signal = iota
	// Accepted means that the provider let the request through its rate limit,
	// whether or not it then succeeded.
	Accepted
	// Throttled means that the provider refused the request for its rate.
	Throttled
)

// A Result is what became of a request. The zero Result teaches nothing.
type Result struct {
	// Signal says whether the request was throttled.
	Signal Signal
	// RetryAfter is the provider's wait hint, or 0. It pauses the whole bucket,
	// for ten minutes at most, once a second throttle or a remaining count of
	// zero bears it out.
	RetryAfter time.Duration
	// Remaining holds the provider's own counts, if it sent any.
	Remaining []Count
}

// A Count is how many requests the provider says are left in a bucket.
type Count struct {
	// Bucket is the key of one of the request's buckets. Any other is ignored.
	Bucket Key
	// Left is the count. A negative one is ignored.
	Left int
}

func (r Result) left(bucket Key) (n int, ok bool) {
	for _, c := range r.Remaining {
		if c.Bucket == bucket && c.Left >= 0 {
			return c.Left, true
		}
	}
	return 0, false
}

func (r Result) emptied(b *bucket) bool {
	left, ok := r.left(b.key)
	return ok && left == 0
}

// A Ticket stands for an admitted request. It belongs to one goroutine, and
// must not be copied once Done has been called. The zero Ticket is done already.
type Ticket struct {
	limiter *Limiter
	lane    *lane
	sent    time.Time // or a time before that, unless timed
	timed   bool
	probes  [maxBuckets]bool // at which buckets it went beyond the guess
}

// Done tells the limiter what became of the request. Only the first call
// counts, so a deferred Done(Result{}) is a safe guard against a panic.
func (t *Ticket) Done(r Result) {
	l, ln := t.limiter, t.lane
	if l == nil {
		return
	}
	t.limiter = nil
	l.mu.Lock()
	ln.inFlight--
	if !t.timed && r.Signal == Accepted && len(r.Remaining) == 0 && ln.calm() {
		for _, b := range ln.buckets {
			b.inFlight--
			b.tally()
		}
	} else {
		t.finishLocked(r, l.nowLocked())
		if ln.shared != nil {
			l.reportLocked(ln, r.Signal)
		}
	}
	l.mu.Unlock()
}

func (t *Ticket) finishLocked(r Result, now time.Time) {
	for i, b := range t.lane.buckets {
		b.finish(t, now, r.Signal, t.probes[i])
		if left, ok := r.left(b.key); ok {
			b.count(left, r.RetryAfter, now)
		}
		b.queue.wakeFirst()
	}
	if r.Signal == Throttled {
		t.blame(r, now)
	}
}
