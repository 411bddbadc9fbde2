package retry_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/aws/smithy-go"
	"github.com/cenkalti/backoff/v4"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/retry"
)

// refusing stands in for a call to AWS, which fails with each of the codes in
// turn and then works.
func refusing(codes ...string) func(context.Context) error {
	return func(context.Context) error {
		if len(codes) == 0 {
			return nil
		}
		err := &smithy.GenericAPIError{Code: codes[0], Message: "refused"}
		codes = codes[1:]
		return err
	}
}

func Example() {
	ctx, deleteVolume := context.Background(), refusing("InternalError")

	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Do(ctx, deleteVolume))
	// Output: <nil>
}

func ExampleValue() {
	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	ctx, createVolume := context.Background(), refusing("InternalError")

	id, err := retry.Value(ctx, r, func(ctx context.Context) (string, error) {
		return "vol-1", createVolume(ctx)
	})
	fmt.Println(id, err)
	// Output: vol-1 <nil>
}

// The error tells what went wrong, why the loop stopped, and what the provider said.
func ExampleOutcomeOf() {
	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	ctx, createVolume := context.Background(), refusing("InternalError", "VolumeLimitExceeded")

	err = r.Do(ctx, createVolume)
	if classify.Of(err).Class() == classify.QuotaExhausted {
		fmt.Println("free something, or ask for more")
	}
	if outcome, ok := retry.OutcomeOf(err); ok {
		fmt.Println("stop:", outcome.Stop, "attempts:", outcome.Attempts)
	}
	var apiErr smithy.APIError
	if errors.As(err, &apiErr) {
		fmt.Println("code:", apiErr.ErrorCode())
	}
	fmt.Println(err)
	// Output:
	// free something, or ask for more
	// stop: final attempts: 2
	// code: VolumeLimitExceeded
	// retry: gave up after 2 attempts (final) [QuotaExhausted/quota]: api error VolumeLimitExceeded: refused
}

// A dependency can take minutes, so a call waits for one only when asked to.
func ExampleWithSchedule() {
	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	ctx, deleteSubnet := context.Background(), refusing("DependencyViolation", "DependencyViolation")
	fmt.Println(r.Do(ctx, deleteSubnet))

	patiently := retry.WithSchedule(classify.Dependency, retry.Schedule{For: 10 * time.Minute})
	err = r.Do(ctx, deleteSubnet, patiently)
	fmt.Println(err)
	// Output:
	// api error DependencyViolation: refused
	// <nil>
}

// A call through an installed SDK client takes its options in the same way.
func ExampleWithOptions() {
	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	ctx, createTags := context.Background(), refusing("InvalidVpcID.NotFound")

	justCreated := retry.Schedule{For: time.Minute, Initial: 200 * time.Millisecond}
	ctx = retry.WithOptions(ctx, retry.WithSchedule(classify.NotFound, justCreated))
	fmt.Println(r.Do(ctx, createTags))
	// Output: <nil>
}

func ExampleWithClassifier() {
	errElection := errors.New("the store is electing a leader")
	r, err := retry.New(retry.WithAttempts(2), retry.WithClassifier(func(err error) classify.Verdict {
		if errors.Is(err, errElection) {
			return classify.Verdict{Reason: classify.Server}
		}
		return classify.Verdict{} // no opinion
	}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Do(context.Background(), func(context.Context) error { return errElection }))
	// Output: retry: gave up after 2 attempts (attempts) [Retryable/server]: the store is electing a leader
}

func ExampleWithBackoff() {
	r, err := retry.New(
		retry.WithBackoff(func() retry.Backoff { return backoff.NewConstantBackOff(5 * time.Millisecond) }),
		retry.WithHook(func(_ context.Context, e retry.Event) { fmt.Println(e.Kind, e.Delay) }))
	if err != nil {
		log.Fatal(err)
	}
	if err := r.Do(context.Background(), refusing("InternalError", "InternalError")); err != nil {
		log.Fatal(err)
	}
	// Output:
	// retrying 5ms
	// retrying 5ms
	// succeeded 0s
}

// A throttled request did not run, but one that met an internal error may have.
func ExampleUnsafeToRepeat() {
	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	ctx, sendEmail := context.Background(), refusing("InternalError")

	err = r.Do(ctx, sendEmail, retry.UnsafeToRepeat())
	fmt.Println(err)
	// Output: api error InternalError: refused
}
