package teardown

import (
	"context"
	"time"

	"github.com/cloudretry/cloudretry/classify"
)

// RunTask is kops's task loop, which repeats any failure for ten minutes, with
// one check added.
func RunTask(ctx context.Context, task func(context.Context) error) error {
	deadline := time.Now().Add(10 * time.Minute)
	for {
		err := task(ctx)
		if err == nil || time.Now().After(deadline) {
			return err
		}
		if classify.Of(err).Class() == classify.QuotaExhausted {
			return err // only a person can fix this
		}
		select {
		case <-time.After(Interval):
		case <-ctx.Done():
			return err
		}
	}
}
