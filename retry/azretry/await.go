package azretry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/cenkalti/backoff/v4"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/internal/azreply"
	"github.com/cloudretry/cloudretry/retry"
)

// Await starts a long-running operation with begin, polls it on the schedule s,
// and returns its result. It takes the place of PollUntilDone, and never starts
// an operation again that Azure has acknowledged, unless that has failed. A
// request to begin that gets no reply is repeated like any other;
// [retry.UnsafeToRepeat] prevents that, and any second begin.
//
//   - A poll that is throttled or meets a passing fault counts as "not yet", and
//     so does such a request for the result. No poll comes sooner than the reply
//     before it asked with Retry-After; for begin's reply, that takes [Install].
//   - When the operation itself fails, or begin does, the error is handled as in
//     [retry.Retrier.Do]: begin is called again if a schedule retries the reason.
//     s then starts afresh.
//   - When s runs out, the error matches [retry.ErrNotReady], and the operation
//     goes on in Azure.
//
// The options are those of that Do, in which one attempt is one operation. So
// [retry.WithTimeout] bounds the whole of Await, also when it is the Retrier's,
// and [retry.WithMaxInFlight] caps the operations in progress for a key. The
// Retrier's [retry.WithAttemptTimeout] still bounds each request only.
//
// A reconciler that must not sleep has no use for Await: it should keep the
// poller's resume token.
func Await[T any](ctx context.Context, r *retry.Retrier, s retry.Schedule, begin func(context.Context) (*runtime.Poller[T], error), opts ...retry.Option) (T, error) {
	o := operation[T]{retrier: r, schedule: s, begin: begin}
	if err := o.validate(); err != nil {
		return o.result, err
	}
	err := r.Do(ctx, o.attempt, append([]retry.Option{untimed()}, opts...)...)
	if o.lost != nil {
		err = o.lost
	}
	return o.result, err
}

// untimed lifts the Retrier's attempt timeout, which is meant for requests.
func untimed() retry.Option { return retry.WithAttemptTimeout(365 * 24 * time.Hour) }

// An operation is the state of one Await.
type operation[T any] struct {
	retrier  *retry.Retrier
	schedule retry.Schedule
	begin    func(context.Context) (*runtime.Poller[T], error)

	poller  *runtime.Poller[T] // nil unless an operation may be running, or has succeeded
	paced   bool               // whether its client is installed
	notYet  time.Duration      // the wait that begin's reply asked for, until it is served
	setback error              // the passing failure of the latest poll, or nil

	// One of these is set when polling is over.
	result T
	failed error // the operation's own failure
	lost   error // the end of the schedule, or a failure that hides its fate or its result
}

var (
	errNoBegin  = errors.New("azretry: nil begin function")
	errNoPoller = errors.New("azretry: begin returned neither a poller nor an error")
)

// validate finds mistakes before anything is submitted.
func (o *operation[T]) validate() error {
	if o.begin == nil {
		return errNoBegin
	}
	if _, err := retry.New(retry.WithSchedule(classify.Dependency, o.schedule)); err != nil {
		return fmt.Errorf("azretry: the Schedule of Await: %w", err)
	}
	return nil
}

// attempt follows one operation to its end. If the attempt before it left one
// running, that is the one.
func (o *operation[T]) attempt(ctx context.Context) error {
	if o.poller == nil {
		var seen begun
		poller, err := o.begin(context.WithValue(ctx, beginKey{}, &seen))
		if err != nil {
			return err
		}
		if poller == nil {
			return errNoPoller
		}
		o.poller, o.failed, o.paced = poller, nil, seen.installed.Load()
		if !poller.Done() {
			o.notYet = time.Duration(seen.hint.Load())
		}
	}
	s := o.schedule
	if o.notYet > 0 && s.Attempts > 0 && s.Attempts < retry.Unlimited {
		s.Attempts++ // the first only waits
	}
	opts := []retry.Option{untimed()}
	if o.paced {
		opts = append(opts, retry.WithLimiter(nil)) // each request takes its own turn
	}
	// Even a failed operation is a success to this loop, whose giving up would
	// keep the one around it from beginning again.
	_, err := retry.Poll(ctx, o.retrier, s, o.check, opts...)
	if err != nil && o.setback != nil {
		err = fmt.Errorf("%w; last poll: %w", err, o.setback)
	}
	if errors.Is(err, retry.ErrNotReady) && ctx.Err() == nil {
		o.lost = err
	}
	switch {
	case o.lost != nil:
		// A schedule could only outstay s, or wait for the poller to repeat itself.
		return backoff.Permanent(o.lost)
	case err != nil:
		return err
	case o.failed != nil:
		o.poller = nil
	}
	return o.failed
}

// A begun is what an installed client tells Await of begin's request.
type begun struct {
	installed atomic.Bool
	hint      atomic.Int64
}

// beginKey finds the begun in the context of Await's begin.
type beginKey struct{}

// noteBegun passes on the wait that an accepted request asks for, which a poller
// does not show.
func noteBegun(ctx context.Context, h http.Header) {
	if seen, ok := ctx.Value(beginKey{}).(*begun); ok {
		seen.installed.Store(true)
		seen.hint.Store(int64(waitHint(h)))
	}
}

// check is poll in the form that [retry.Poll] takes.
func (o *operation[T]) check(ctx context.Context) (_ struct{}, over bool, err error) {
	return struct{}{}, true, o.poll(ctx)
}

// poll returns nil once the poller has nothing more to tell.
func (o *operation[T]) poll(ctx context.Context) error {
	if wait := o.notYet; wait > 0 {
		o.notYet = 0
		return notYetError{wait}
	}
	resp, err := o.poller.Poll(ctx)
	switch {
	case err != nil:
		return o.excuse(err)
	case o.poller.Done():
		return o.conclude(ctx, resp)
	case resp == nil:
		return retry.ErrNotReady
	case resp.StatusCode >= http.StatusBadRequest:
		o.setback = responseError(resp) // a Location poller passes over these in silence
	default:
		o.setback = nil
	}
	return notYetError{waitHint(resp.Header)}
}

// conclude fetches the result of an operation whose end was reported in last.
func (o *operation[T]) conclude(ctx context.Context, last *http.Response) error {
	result, err := o.poller.Result(ctx)
	var reply *azcore.ResponseError
	switch {
	case err == nil:
		o.result = result
	case !errors.As(err, &reply):
		return o.excuse(err)
	case reply.RawResponse == last && reportsFailure(reply.StatusCode):
		// The client may have given up on this poll, but nobody has yet on the operation.
		azreply.Detach(last)
		o.failed = err
	case reply.RawResponse != last && resumable(reply.StatusCode):
		o.setback = err
		return notYetError{classify.Of(err).RetryAfter}
	default:
		o.lost = err
	}
	return nil
}

// excuse turns a request's failure into "not yet" if it will pass.
func (o *operation[T]) excuse(err error) error {
	v := classify.Of(err)
	// If the deadline was the caller's, the loop sees that for itself.
	if v.Class() != classify.Retryable && v.Class() != classify.Throttled && !errors.Is(err, context.DeadlineExceeded) {
		o.setback = nil
		return err
	}
	o.setback = err
	return notYetError{v.RetryAfter}
}

// reportsFailure reports whether a last poll with this status tells of the
// operation. A Location poller takes nearly any refusal for the operation's
// failure, even that of an expired token or a gateway.
func reportsFailure(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return false
	default:
		return status <= http.StatusInternalServerError
	}
}

// resumable reports whether a poller asks for the result again after this
// status. After any other it repeats the error that it has.
func resumable(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	default:
		return false
	}
}

// A notYetError is [retry.ErrNotReady] with the provider's wait hint.
type notYetError struct{ wait time.Duration }

func (notYetError) Error() string { return retry.ErrNotReady.Error() }
func (notYetError) Unwrap() error { return retry.ErrNotReady }

// Verdict is what classify.Of honours.
func (e notYetError) Verdict() classify.Verdict {
	v := classify.Of(retry.ErrNotReady)
	v.RetryAfter = e.wait
	return v
}
