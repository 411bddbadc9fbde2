package retry_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/ratelimit"
	"github.com/cloudretry/cloudretry/retry"
)

func flatten(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("deleting: " + err.Error())
}

func TestAnErrorWithNoRetryDueComesBackUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		err error
		opt retry.Option
	}{
		"terminal":                {errInvalid, retry.WithAttempts(9)},
		"terminal, with no funds": {errInvalid, fixedBudget(t, 0)},
		"one attempt":             {errServer, retry.WithAttempts(1)},
		"a schedule of one":       {errServer, retry.WithSchedule(classify.Server, retry.Schedule{Attempts: 1})},
		"unsafe":                  {errServer, retry.UnsafeToRepeat()},
	} {
		t.Run(name, func(t *testing.T) {
			err := newRetrier(t, c.opt).Do(t.Context(), replies(c.err).op)
			wantUnchanged(t, err, c.err)
			if o, ok := retry.OutcomeOf(err); ok {
				t.Errorf("OutcomeOf = %+v, want none", o)
			}
		})
	}
}

func TestEveryOtherExitHasOneShape(t *testing.T) {
	for _, c := range []struct {
		stop     retry.Stop
		attempts int
		opt      retry.Option
		replies  []error
	}{
		{retry.StopFinal, 2, retry.WithAttempts(2), []error{errServer, errInvalid}},
		{retry.StopAttempts, 2, retry.WithAttempts(2), []error{errServer}},
		{retry.StopTimeout, 1, retry.WithTimeout(time.Millisecond), []error{errServer}},
		{retry.StopDeadline, 1, constantly(2 * time.Hour), []error{errServer}},
		{retry.StopBudget, 1, fixedBudget(t, 0), []error{errServer}},
		{retry.StopRetryAfter, 1, retry.WithMaxRetryAfter(time.Second), []error{hinted(classify.Rate, time.Minute)}},
		{retry.StopNoWait, 1, retry.NoWait(), []error{errThrottle}},
		{retry.StopUnsafe, 2, retry.UnsafeToRepeat(), []error{errThrottle, errServer}},
	} {
		virtually(t, c.stop.String(), func(t *testing.T) {
			last := c.replies[len(c.replies)-1]
			s := replies(c.replies...)
			err := newRetrier(t, c.opt).Do(withDeadline(t, time.Hour), func(ctx context.Context) error {
				return fmt.Errorf("the operation's words: %w", s.op(ctx))
			})
			err = fmt.Errorf("the caller's words: %w", err)

			wantStop(t, err, c.stop, c.attempts)
			var api *apiError
			if !errors.As(err, &api) {
				t.Fatalf("errors.As finds no API error in %v", err)
			}
			wantUnchanged(t, api, last)
			if !strings.Contains(err.Error(), "the operation's words: "+last.Error()) {
				t.Errorf("the text lacks the last error: %v", err)
			}
			want := classify.Of(last)
			for _, got := range []classify.Verdict{classify.Of(err), classify.Of(flatten(err))} {
				if got.Reason != want.Reason || got.RetryAfter != want.RetryAfter {
					t.Errorf("verdict = %v, want %v", got, want)
				}
			}
		})
	}
}

func TestCancellationHidesNeitherTheFailureNorItsCause(t *testing.T) {
	errShutdown := errors.New("shutting down")
	cancelAfter := func(t *testing.T, d time.Duration) context.Context {
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(d, func() { cancel(errShutdown) })
		return ctx
	}
	check := func(t *testing.T, err error, attempts int) {
		t.Helper()
		wantStop(t, err, retry.StopCanceled, attempts)
		wantIs(t, err, errServer, context.Canceled, errShutdown)
		wantReason(t, err, classify.Canceled)
	}
	virtually(t, "asleep", func(t *testing.T) {
		start := time.Now()
		check(t, newRetrier(t, constantly(time.Hour)).Do(cancelAfter(t, time.Second), replies(errServer).op), 1)
		wantWithin(t, "call", time.Since(start), time.Second, time.Second)
	})
	virtually(t, "queued", func(t *testing.T) {
		check(t, newRetrier(t, cappedAt(t, 0.1)).Do(cancelAfter(t, time.Second), replies(errServer).op), 1)
	})
	virtually(t, "in an attempt that fails by itself", func(t *testing.T) {
		s := replies(errServer)
		s.latency = time.Minute
		check(t, newRetrier(t).Do(cancelAfter(t, time.Second), s.op), 1)
	})
	virtually(t, "in an attempt that it ends", func(t *testing.T) {
		check(t, newRetrier(t).Do(cancelAfter(t, time.Second), failThenHang()), 2)
	})
	virtually(t, "in the first attempt", func(t *testing.T) {
		wantIs(t, newRetrier(t).Do(cancelAfter(t, time.Second), hang), context.Canceled, errShutdown)
	})
}

func failThenHang() func(context.Context) error {
	failed := false
	return func(ctx context.Context) error {
		if failed {
			return hang(ctx)
		}
		failed = true
		return errServer
	}
}

func TestADeadlineNamesWhatTheTimeWasSpentOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := newRetrier(t).Do(withDeadline(t, time.Minute), failThenHang())
		wantStop(t, err, retry.StopDeadline, 2)
		wantIs(t, err, errServer, context.DeadlineExceeded)
		wantReason(t, err, classify.Server)
	})
}

func TestAThrottleDoesNotHideAnEarlierQuotaError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRetrier(t, retry.WithSchedule(classify.Quota, retry.Schedule{For: time.Hour}))
		err := r.Do(t.Context(), replies(errQuota, errThrottle).op, retry.WithAttempts(3))
		wantIs(t, err, errThrottle, errQuota)
		const want = "retry: gave up after 3 attempts (attempts) [Throttled/rate]: api error rate; earlier: api error quota"
		if err.Error() != want {
			t.Errorf("error = %q, want %q", err, want)
		}
	})
}

func TestAFullQueueRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRetrier(t, cappedAt(t, 1, ratelimit.WithMaxQueue(1)))
		must(t, r.Do(t.Context(), succeed))
		queued := make(chan error)
		go func() { queued <- r.Do(t.Context(), succeed) }()
		synctest.Wait()

		err := r.Do(t.Context(), succeed)
		wantStop(t, err, retry.StopRefused, 0)
		if refused := new(ratelimit.RefusedError); !errors.As(err, &refused) || refused.Cause != ratelimit.Overloaded {
			t.Errorf("error = %v, want the limiter's refusal", err)
		}
		must(t, <-queued)
	})
}

// An errgroup cancels its context with the first task's error.
func TestACauseIsNotTakenForTheCallsOwnError(t *testing.T) {
	echo := func(ctx context.Context) error { // as net/http does
		<-ctx.Done()
		return context.Cause(ctx)
	}
	for name, first := range map[string]*script{
		"plain":   replies(tagged(classify.NotFound)),
		"retried": replies(errThrottle, tagged(classify.NotFound)),
	} {
		virtually(t, name, func(t *testing.T) {
			r := newRetrier(t)
			cause := r.Do(t.Context(), first.op)
			cancelled := func(op func(context.Context) error, after time.Duration, attempts int) error {
				ctx, cancel := context.WithCancelCause(t.Context())
				time.AfterFunc(after, func() { cancel(cause) })
				synctest.Wait()
				err := r.Do(ctx, op)
				wantStop(t, err, retry.StopCanceled, attempts)
				wantIs(t, err, context.Canceled, cause)
				wantReason(t, err, classify.Canceled)
				wantReason(t, flatten(err), classify.Canceled)
				return err
			}
			for _, err := range []error{cancelled(hang, 0, 0), cancelled(hang, time.Second, 1)} {
				if other := new(apiError); errors.As(err, &other) {
					t.Errorf("errors.As finds the other call's %q", other)
				}
			}
			wantIs(t, cancelled(echo, time.Second, 1), cause)
		})
	}
}

func TestAnAttemptThatTimedOutSaysSo(t *testing.T) {
	derived := func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return hang(ctx)
	}
	for name, c := range map[string]struct {
		op       func(context.Context) error
		opt      retry.Option
		stop     retry.Stop
		attempts int
	}{
		"the only one":               {hang, retry.WithAttempts(1), retry.StopAttempts, 1},
		"of an unsafe call":          {hang, retry.UnsafeToRepeat(), retry.StopUnsafe, 1},
		"through a derived context":  {derived, retry.WithAttempts(2), retry.StopAttempts, 2},
		"or the whole call, derived": {derived, retry.WithTimeout(time.Millisecond), retry.StopTimeout, 1},
	} {
		virtually(t, name, func(t *testing.T) {
			err := newRetrier(t, retry.WithAttemptTimeout(time.Second)).Do(t.Context(), c.op, c.opt)
			wantStop(t, err, c.stop, c.attempts)
			wantIs(t, err, context.DeadlineExceeded)
			wantReason(t, err, classify.Network)
			wantReason(t, flatten(err), classify.Network)
		})
	}
}

func TestTypedNilErrorsAreFailures(t *testing.T) {
	var typedNil *url.Error // its Error and Unwrap both panic
	for name, mistake := range map[string]error{"bare": typedNil, "wrapped": fmt.Errorf("get: %w", typedNil)} {
		virtually(t, name, func(t *testing.T) {
			r := newRetrier(t)
			wantUnchanged(t, r.Do(t.Context(), replies(mistake).op), mistake)
			if o, ok := retry.OutcomeOf(mistake); ok {
				t.Errorf("OutcomeOf = %+v, want none", o)
			}

			err := r.Do(t.Context(), replies(errServer, mistake).op)
			wantStop(t, err, retry.StopFinal, 2)
			wantReason(t, flatten(err), classify.Unknown)

			slow := replies(mistake)
			slow.latency = time.Minute
			wantStop(t, r.Do(withDeadline(t, time.Second), slow.op), retry.StopDeadline, 1)
			wantStop(t, r.Do(t.Context(), slow.op, retry.WithAttemptTimeout(time.Second), retry.UnsafeToRepeat()), retry.StopUnsafe, 1)
		})
	}
}
