package retry_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/retry"
)

// errPending makes a script's check report "not yet".
var errPending = errors.New("pending")

// check is the script as a check, whose result is the number of its attempt.
func (s *script) check(ctx context.Context) (int, bool, error) {
	switch err := s.op(ctx); {
	case errors.Is(err, errPending):
		return len(s.starts), false, nil
	case err != nil:
		return 0, false, err
	}
	return len(s.starts), true, nil
}

var hourly = retry.Schedule{For: time.Hour, Max: 15 * time.Second}

func TestPollWaitsThroughWhatWillPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRetrier(t, fixedBudget(t, 1), retry.WithAttempts(2))
		s := replies(errPending, errDependency, failure(classify.Propagation), failure(classify.Busy), errServer, errPending, errServer, nil)
		if got, err := retry.Poll(t.Context(), r, hourly, s.check); got != 8 || err != nil {
			t.Errorf("Poll = %v, %v; want 8, nil", got, err)
		}
		wantBalance(t, r, 1)
	})
}

func TestPollStopsAtAFinalErrorWithTheLastResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, err := retry.Poll(t.Context(), newRetrier(t), hourly, replies(errPending, errPending, errInvalid).check)
		wantStop(t, err, retry.StopFinal, 3)
		if got != 2 {
			t.Errorf("result = %v, want that of the second check", got)
		}
	})
}

func TestPollIsBounded(t *testing.T) {
	lastTry := func(s *script) time.Duration { return s.starts[len(s.starts)-1].Sub(s.starts[0]) }
	virtually(t, "by For", func(t *testing.T) {
		s := replies(errPending)
		_, err := retry.Poll(t.Context(), newRetrier(t), hourly, s.check)
		wantStop(t, err, retry.StopTimeout, len(s.starts))
		wantIs(t, err, retry.ErrNotReady)
		wantReason(t, flatten(err), classify.Dependency)
		wantWithin(t, "last try", lastTry(s), time.Hour, time.Hour)
		for _, d := range s.delays()[10 : len(s.starts)-2] {
			wantWithin(t, "delay", d, 5*time.Second, 15*time.Second)
		}
	})
	virtually(t, "by For, whatever other schedules say", func(t *testing.T) {
		s := replies(errPending, errQuota)
		_, err := retry.Poll(t.Context(), newRetrier(t), hourly, s.check, retry.WithSchedule(classify.Quota, retry.Schedule{Attempts: retry.Unlimited}))
		wantStop(t, err, retry.StopTimeout, len(s.starts))
		wantWithin(t, "last try", lastTry(s), time.Hour, time.Hour)
	})
	virtually(t, "by Attempts", func(t *testing.T) {
		_, err := retry.Poll(t.Context(), newRetrier(t), retry.Schedule{Attempts: 5}, replies(errPending).check)
		wantStop(t, err, retry.StopAttempts, 5)
	})
	virtually(t, "by the deadline, with time for a last try", func(t *testing.T) {
		s, ctx := replies(errPending), withDeadline(t, time.Minute)
		s.latency = time.Second
		_, err := retry.Poll(ctx, newRetrier(t), hourly, s.check)
		wantStop(t, err, retry.StopDeadline, len(s.starts))
		wantIs(t, err, retry.ErrNotReady, context.DeadlineExceeded)
		wantWithin(t, "last try", lastTry(s), 57*time.Second, 59*time.Second)
	})
	virtually(t, "by a very short deadline", func(t *testing.T) {
		s := replies(errPending, errPending, errPending, nil)
		_, err := retry.Poll(withDeadline(t, 50*time.Millisecond), newRetrier(t), retry.Schedule{For: time.Hour, Max: 5 * time.Millisecond}, s.check)
		must(t, err)
	})
	virtually(t, "by NoWait", func(t *testing.T) {
		_, err := retry.Poll(t.Context(), newRetrier(t), hourly, replies(errPending).check, retry.NoWait())
		wantWithin(t, "RetryAfter", wantStop(t, err, retry.StopNoWait, 1).RetryAfter, 500*time.Millisecond, 1500*time.Millisecond)
	})
	t.Run("or refused", func(t *testing.T) {
		_, err := retry.Poll(t.Context(), newRetrier(t), retry.Schedule{}, replies(nil).check)
		wantNamed(t, err, "Schedule of Poll")
	})
}

func TestOnlyPollsScheduleGovernsNotYet(t *testing.T) {
	for name, opt := range map[string]retry.Option{
		"a classifier": retry.WithClassifier(func(error) classify.Verdict { return classify.Verdict{Reason: classify.Invalid} }),
		"a schedule":   retry.WithSchedule(classify.Dependency, retry.Schedule{Attempts: 1}),
		"unsafe":       retry.UnsafeToRepeat(),
	} {
		virtually(t, name, func(t *testing.T) {
			_, err := retry.Poll(t.Context(), newRetrier(t, opt), hourly, replies(errPending, errPending, nil).check)
			must(t, err)
		})
	}
}

// Juju reports another application's half-built storage as "unit not found". An
// uncapped doubling would sleep from 255 s to 511 s, and be four minutes late.
func TestPollNoticesWithinOneCappedDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRetrier(t, retry.WithClassifier(func(err error) classify.Verdict {
			if strings.Contains(err.Error(), "unit not found") {
				return classify.Verdict{Reason: classify.Propagation}
			}
			return classify.Verdict{}
		}))
		for range 100 {
			clears := time.Now().Add(260 * time.Second)
			_, err := retry.Poll(t.Context(), r, hourly, func(context.Context) (string, bool, error) {
				if time.Now().Before(clears) {
					return "", false, errors.New("cannot convert storage details: unit not found")
				}
				return "active", true, nil
			})
			must(t, err)
			wantWithin(t, "lateness", time.Since(clears), 0, hourly.Max)
		}
	})
}

func TestACheckThatSaysNotYetHasDealtWithItsUnsafeCall(t *testing.T) {
	virtually(t, "so it runs again", func(t *testing.T) {
		r, s := newRetrier(t), replies(errServer, nil)
		_, err := retry.Poll(t.Context(), r, hourly, func(ctx context.Context) (int, bool, error) {
			return 0, r.Do(ctx, s.op, retry.UnsafeToRepeat()) == nil, nil
		})
		must(t, err)
		s.wantAttempts(t, 2)
	})
	virtually(t, "unlike one that returns the error", func(t *testing.T) {
		r, s := newRetrier(t), replies(failure(classify.Busy), nil)
		_, err := retry.Poll(t.Context(), r, hourly, func(ctx context.Context) (int, bool, error) {
			return 0, false, r.Do(ctx, s.op, retry.UnsafeToRepeat())
		})
		wantReason(t, err, classify.Busy)
		s.wantAttempts(t, 1)
	})
}

func TestACallInsideAPollKeepsItsOwnRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, s := newRetrier(t), replies(errInvalid, nil)
		passing := retry.WithClassifier(func(error) classify.Verdict { return classify.Verdict{Reason: classify.Propagation} })
		_, err := retry.Poll(t.Context(), r, hourly, func(ctx context.Context) (int, bool, error) {
			return 0, true, r.Do(ctx, s.op, passing)
		})
		must(t, err)
	})
}

func TestPollOutlastsTheRetriersSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRetrier(t, retry.WithSchedule(classify.Propagation, retry.Schedule{Attempts: 2})), time.Now()
		_, err := retry.Poll(t.Context(), r, retry.Schedule{For: time.Hour}, func(context.Context) (int, bool, error) {
			if time.Since(start) < 5*time.Minute {
				return 0, false, failure(classify.Propagation)
			}
			return 0, true, nil
		})
		must(t, err)
	})
}
