// Package timeout bounds a call without cutting off the stream that it returns.
//
// With context.WithTimeout there is no good moment to cancel: on return kills a
// download that is still being read, and never leaves the context registered
// with its parent.
package timeout

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A Context ends when its time is up, or else once it has been stopped and
// nothing holds it. It is safe for use by many goroutines.
type Context struct {
	context.Context
	cancel  context.CancelCauseFunc
	expired atomic.Bool
	holds   atomic.Int32
	outer   *Context // held for as long as this one lives
	movable bool

	mu       sync.Mutex // guards the fields below; deadline only if it is movable
	deadline time.Time
	timer    *time.Timer
	pauses   int
	pausedAt time.Time // zero unless a pause has stopped the timer
}

type key struct{}

// Start returns a Context that expires after d. The caller must stop it.
func Start(parent context.Context, d time.Duration) *Context {
	c := &Context{deadline: time.Now().Add(d), outer: hold(parent)}
	c.Context, c.cancel = context.WithCancelCause(parent)
	c.holds.Store(1)
	c.timer = time.AfterFunc(d, func() {
		if c.Context.Err() == nil {
			c.expired.Store(true)
			c.cancel(context.DeadlineExceeded)
		}
	})
	return c
}

// StartMovable is Start for a Context that may be paused. It keeps its deadline to
// itself: a context made from it with a later one would set no timer of its own.
func StartMovable(parent context.Context, d time.Duration) *Context {
	c := Start(parent, d)
	c.movable = true
	return c
}

// Stop disarms the timeout. Call it once.
func (c *Context) Stop() {
	c.mu.Lock()
	c.timer.Stop()
	c.pausedAt = time.Time{}
	c.mu.Unlock()
	c.release()
}

// Pause stops the clock of a movable Context, until as many calls of Resume.
func (c *Context) Pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.timer.Stop() {
		c.pausedAt = time.Now()
	}
}

// Resume undoes one Pause.
func (c *Context) Resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses--; c.pauses == 0 && !c.pausedAt.IsZero() {
		c.deadline, c.pausedAt = c.deadline.Add(time.Since(c.pausedAt)), time.Time{}
		c.timer.Reset(time.Until(c.deadline))
	}
}

// Expired reports whether the time ran out. It is false for a nil Context.
func (c *Context) Expired() bool { return c != nil && c.expired.Load() }

// Active reports whether ctx is under a Context, and so whether Hold matters.
func Active(ctx context.Context) bool { return ctx.Value(key{}) != nil }

// Hold keeps the Contexts above ctx from ending when they are stopped, until
// release is called. Further calls of release do nothing.
func Hold(ctx context.Context) (release func()) { return sync.OnceFunc(hold(ctx).release) }

func hold(ctx context.Context) *Context {
	c, _ := ctx.Value(key{}).(*Context)
	for c != nil {
		n := c.holds.Load()
		if n == 0 {
			return nil // it has ended
		}
		if c.holds.CompareAndSwap(n, n+1) {
			break
		}
	}
	return c
}

func (c *Context) release() {
	for ; c != nil && c.holds.Add(-1) == 0; c = c.outer {
		c.cancel(nil)
	}
}

// Deadline implements context.Context.
func (c *Context) Deadline() (time.Time, bool) {
	if outer, ok := c.Context.Deadline(); c.movable || ok && outer.Before(c.deadline) {
		return outer, ok
	}
	return c.deadline, true
}

// Err implements context.Context.
func (c *Context) Err() error {
	err := c.Context.Err()
	if err != nil && c.Expired() {
		return context.DeadlineExceeded
	}
	return err
}

// Value implements context.Context.
func (c *Context) Value(k any) any {
	if k == (key{}) {
		return c
	}
	return c.Context.Value(k)
}

// Binds reports whether ctx has its deadline from a Context, or was ended by one.
func Binds(ctx context.Context) bool {
	deadline, _ := ctx.Deadline()
	for c, _ := ctx.Value(key{}).(*Context); c != nil; c = c.outer {
		if c.Expired() || !c.movable && deadline.Equal(c.deadline) {
			return true
		}
	}
	return false
}
