package awsretry

import (
	"context"
	"slices"
	"strings"

	sdkretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/metrics"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// A wish is how a client's own Retryer departs from the SDK's standard one on an
// error. Somebody meant it to, so the loop is told.
type wish uint8

const (
	wishNothing wish = iota
	wishStop         // it allows one attempt, or refuses what the standard one retries
	wishRepeat       // it retries what the standard one refuses
)

// askRetryer returns the wish of the Retryer inside step about err.
func askRetryer(ctx context.Context, step *sdkretry.Attempt, err error) wish {
	// Throttles are the limiter's business, and a Retryer in adaptive mode that saw
	// one would start pacing too.
	throttle := sdkretry.IsErrorThrottles(sdkretry.DefaultThrottles).IsErrorThrottle(err).Bool()
	if throttle {
		err = nil
	}
	r := rehearse(ctx, *step, err)
	switch {
	case r.oneAttempt:
		return wishStop
	case throttle || !r.ran || r.retryable == sdkretry.IsErrorRetryables(sdkretry.DefaultRetryables).IsErrorRetryable(err).Bool():
		return wishNothing
	case r.retryable:
		return wishRepeat
	default:
		return wishStop
	}
}

// A rehearsal is what the SDK's retry step made of an attempt.
type rehearsal struct {
	ran        bool // false if the Retryer refused the attempt
	oneAttempt bool
	retryable  bool
}

// rehearse runs step over an attempt that sends nothing and returns outcome. The
// step keeps its Retryer private, and this is the only public way to the one that
// is in force after the options of config, client and call.
func rehearse(ctx context.Context, step sdkretry.Attempt, outcome error) (r rehearsal) {
	// Nothing of it may show in the call's logs, metrics or traces.
	step.LogAttempts, step.OperationMeter = false, metrics.NopMeterProvider{}.Meter("")
	step.DisableClockSkewCorrection = true
	stage, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	attempt := func(_ context.Context, in middleware.FinalizeInput) (middleware.FinalizeOutput, middleware.Metadata, error) {
		cancel() // so the step neither sleeps nor tries again
		r.ran = true
		if request, ok := in.Request.(*smithyhttp.Request); ok {
			r.oneAttempt = slices.Contains(strings.Split(request.Header.Get(attemptHeader), "; "), "max=1")
		}
		return middleware.FinalizeOutput{}, middleware.Metadata{}, outcome
	}
	in := middleware.FinalizeInput{Request: smithyhttp.NewStackRequest()}
	_, metadata, _ := step.HandleFinalize(stage, in, middleware.FinalizeHandlerFunc(attempt)) // the error is outcome, or the cancellation
	attempts, _ := sdkretry.GetAttemptResults(metadata)
	r.retryable = len(attempts.Results) > 0 && attempts.Results[0].Retryable
	return r
}
