package ratelimit

import "time"

const (
	// firstWindow is how many requests go before any reply is in. Each may be
	// throttled, so it is small; but most tools' worker pools fit in it.
	firstWindow = 12
	// windowGrowth is added for each acceptance while the window is full. When
	// the provider's bucket runs out, a whole window is throttled: this share of
	// what the bucket held.
	windowGrowth = 0.25
	// windowSilence is how long a full window waits for any reply before it takes
	// its requests for slow ones. Most calls are answered sooner.
	windowSilence = 800 * time.Millisecond
	// silenceGrowth multiplies the window then. It lets 300 long polls start
	// within three seconds.
	silenceGrowth = 3
	// windowMemory is how long a window stays wider than its use. The room that a
	// busy spell proved says little about the next.
	windowMemory = 10 * time.Second
)

// A window bounds the requests in flight until the first throttle shows a rate.
// Without it, every goroutine would have sent before that throttle came back.
type window struct {
	span     span // since the present busy spell began
	size     float64
	first    float64   // what it starts at: firstWindow, or this process's part of that
	activeAt time.Time // the last admission or reply
	fullAt   time.Time
	slow     int // the requests in flight when silence last widened it
}

func newWindow(now time.Time) window {
	return window{size: firstWindow, first: firstWindow, activeAt: now, fullAt: now.Add(-time.Nanosecond), span: span{from: now}}
}

// delay returns 0 if there is room, and otherwise how long until silence makes
// some. A reply may make it sooner.
func (w *window) delay(inFlight int, now time.Time) time.Duration {
	if (w.size != w.first || w.full(inFlight)) && now.Sub(w.fullAt) > windowMemory {
		w.size = max(w.first, min(w.size, w.first+float64(inFlight)))
		w.fullAt, w.slow = now, 0
		if now.Sub(w.span.from) > maxPause {
			w.span = span{from: now} // no fixed window reaches that far back
		}
	}
	if !w.full(inFlight) {
		return 0
	}
	w.fullAt = now
	if wait := windowSilence - now.Sub(w.activeAt); wait > 0 {
		return wait
	}
	w.size, w.activeAt, w.slow = float64(inFlight*silenceGrowth), now, inFlight
	return 0
}

// divide leaves w one member's part of the first window, and what it has grown.
func (w *window) divide(members int) {
	first := max(1, firstWindow/float64(members))
	w.size, w.first = max(1, w.size-w.first+first), first
}

func (w *window) full(inFlight int) bool { return float64(inFlight+1) > w.size }

// accept records an acceptance of a request sent at the given time.
func (w *window) accept(sent time.Time) {
	if !w.fullAt.Before(sent) {
		w.size += windowGrowth
	}
}

// throttle takes away the throttled request's place, so that nothing more is
// sent on the strength of it.
func (w *window) throttle() { w.size = max(1, w.size-1) }
