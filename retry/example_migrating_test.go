package retry_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/retry"
)

// backoff.Retry repeats every error. Do repeats those that it knows will pass, or
// that you give a reason.
func ExampleRetrier_Do_fromBackoff() {
	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	ctx, errNoLeader, calls := context.Background(), errors.New("no leader"), 0
	register := func(context.Context) error {
		if calls++; calls%2 == 1 {
			return errNoLeader
		}
		return nil
	}

	// Before.
	err = backoff.Retry(func() error {
		err := register(ctx)
		if err != nil && !errors.Is(err, errNoLeader) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(backoff.WithMaxRetries(backoff.NewExponentialBackOff(), 4), ctx))
	fmt.Println(err, calls)

	// After.
	err = r.Do(ctx, func(ctx context.Context) error {
		err := register(ctx)
		if errors.Is(err, errNoLeader) {
			return classify.Mark(err, classify.Server)
		}
		return err
	}, retry.WithAttempts(5), retry.WithTimeout(15*time.Minute))
	fmt.Println(err, calls)
	// Output:
	// <nil> 2
	// <nil> 4
}
