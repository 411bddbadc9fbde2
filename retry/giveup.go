package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/ratelimit"
	"github.com/cloudretry/cloudretry/retry/internal/inflight"
)

// crowdedRetryAfter is when to come back to a full cap on calls in flight, which
// frees at no known time.
const crowdedRetryAfter = time.Second

// turnedAway ends a call whose next attempt could not start.
func (c *call) turnedAway(refusal error) error {
	var refused *ratelimit.RefusedError
	var v classify.Verdict
	switch {
	case c.ctx.Err() != nil:
		return c.interrupted(nil)
	case errors.As(refusal, &refused):
		v = classify.Verdict{Reason: classify.Rate, RetryAfter: refused.RetryAfter, Rule: "limiter"}
	case errors.Is(refusal, inflight.ErrFull):
		v = classify.Verdict{Reason: classify.Concurrency, RetryAfter: crowdedRetryAfter, Rule: "calls in flight"}
	default:
		v = classify.Verdict{Reason: classify.Invalid, Rule: "limiter"}
	}
	stop := StopRefused
	if c.restraints.noWait {
		stop = StopNoWait
	} else if refused != nil && refused.Cause == ratelimit.TooLate {
		stop = c.deadlineStop()
	}
	if c.history != nil {
		v.Code, v.Status = c.history.last.verdict.Code, c.history.last.verdict.Status
	}
	return c.giveUp(stop, v.RetryAfter, &failure{err: refusal, verdict: v})
}

// interrupted ends a call whose context has ended. cut is the attempt that it
// ended, if there was one.
func (c *call) interrupted(cut *failure) error {
	err, cause := c.ctx.Err(), context.Cause(c.ctx)
	if cut != nil && cut.verdict.Reason != classify.Canceled && !errors.Is(cut.err, err) && !errors.Is(cut.err, cause) {
		// The attempt has news of its own.
		c.remember(cut)
		if _, due := c.planFor(cut); !due && cut.verdict.Reason != classify.Unknown {
			return c.giveUp(StopFinal, 0, nil)
		}
		cut = nil
	}
	ended := &failure{err: err, verdict: classify.Verdict{Reason: classify.Canceled, Rule: "context"}}
	if cut != nil {
		ended.err, ended.marks = including(cut.err, err), cut.marks
	}
	ended.err = including(ended.err, cause)

	if !errors.Is(ended.err, context.DeadlineExceeded) {
		return c.giveUp(StopCanceled, 0, ended)
	}
	// Time ran out. What it ran out on tells a caller more than that it did.
	if c.history != nil {
		ended.verdict = c.history.last.verdict
	} else if c.timeout.Expired() {
		ended.verdict = classify.Verdict{Reason: classify.Network, Rule: "timeout"}
	}
	return c.giveUp(c.deadlineStop(), 0, ended)
}

// deadlineStop says whose deadline is the nearest.
func (c *call) deadlineStop() Stop {
	if c.timeout != nil && c.timeout.Binds() {
		return StopTimeout
	}
	return StopDeadline
}

// giveUp makes the call's error, and tells the enclosing attempt and the hooks.
// obstacle is what stopped the call, if that was not its last failure.
func (c *call) giveUp(stop Stop, unserved time.Duration, obstacle *failure) error {
	e := &loopError{outcome: Outcome{Stop: stop, Attempts: c.attempts, RetryAfter: unserved}}
	var marks uint32
	if h := c.history; h != nil {
		e.err, e.verdict, marks = h.last.err, h.last.verdict, h.last.marks
		if h.quota != nil && e.verdict.Class() == classify.Throttled {
			e.quota = h.quota
		}
	}
	if obstacle != nil {
		e.obstacle, e.verdict = obstacle.err, obstacle.verdict
		marks |= obstacle.marks
	} else if (stop == StopDeadline || stop == StopTimeout && c.timeout != nil) && !errors.Is(e.err, context.DeadlineExceeded) {
		e.obstacle = context.DeadlineExceeded
	}
	err := e.orBare()

	if c.enclosing != nil {
		marks = marks&(innerGaveUp|innerUnsafe) | innerFailed
		if e.outcome.gaveUp() && (c.ctx.Err() == nil || c.attempts > 1) {
			marks |= innerGaveUp
		}
		if c.restraints.unsafe && c.attempts > 0 && stop != StopFinal {
			marks |= innerGaveUp | innerUnsafe
		}
		c.enclosing.marks.Or(marks)
	}
	c.emit(Event{Kind: GaveUp, Verdict: e.verdict, Err: err, Delay: unserved, Stop: stop})
	return err
}

// including returns an error that matches both err and other.
func including(err, other error) error {
	if errors.Is(err, other) {
		return err
	}
	return &pairError{err, other}
}

type pairError struct{ first, second error }

func (e *pairError) Error() string   { return e.first.Error() + ": " + e.second.Error() }
func (e *pairError) Unwrap() []error { return []error{e.first, e.second} }
