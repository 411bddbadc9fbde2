package hotpath

import (
	"context"
	"testing"
	"time"

	avast "github.com/avast/retry-go/v4"
	sdkretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/cenkalti/backoff/v4"
	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/ratelimiter"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	sethvargo "github.com/sethvargo/go-retry"
	"golang.org/x/time/rate"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cloudretry/cloudretry/retry"
)

// roomy is a rate that never makes a peer's limiter wait.
const roomy = 1_000_000_000

func succeed(context.Context) error { return nil }

// contenders each build their shared state once, and return one call that
// succeeds.
var contenders = []struct {
	name  string
	build func(testing.TB) func(context.Context) error
}{
	{"cloudretry", func(tb testing.TB) func(context.Context) error {
		r, err := retry.New()
		if err != nil {
			tb.Fatal(err)
		}
		return func(ctx context.Context) error { return r.Do(ctx, succeed) }
	}},
	{"backoff+rate", func(testing.TB) func(context.Context) error {
		limiter := rate.NewLimiter(roomy, roomy)
		return func(ctx context.Context) error {
			return backoff.Retry(func() error {
				if err := limiter.Wait(ctx); err != nil {
					return backoff.Permanent(err)
				}
				return succeed(ctx)
			}, backoff.WithContext(backoff.NewExponentialBackOff(), ctx))
		}
	}},
	{"backoff-alone", func(testing.TB) func(context.Context) error {
		return func(ctx context.Context) error {
			return backoff.Retry(func() error { return succeed(ctx) }, backoff.WithContext(backoff.NewExponentialBackOff(), ctx))
		}
	}},
	{"avast-alone", func(testing.TB) func(context.Context) error {
		return func(ctx context.Context) error {
			return avast.Do(func() error { return succeed(ctx) }, avast.Context(ctx), avast.Attempts(4))
		}
	}},
	{"sethvargo-alone", func(testing.TB) func(context.Context) error {
		return func(ctx context.Context) error {
			return sethvargo.Do(ctx, sethvargo.WithMaxRetries(3, sethvargo.NewExponential(100*time.Millisecond)), succeed)
		}
	}},
	{"failsafe+limiter", func(testing.TB) func(context.Context) error {
		executor := failsafe.With(retrypolicy.NewWithDefaults[struct{}](), ratelimiter.NewBursty[struct{}](roomy, time.Second))
		return func(ctx context.Context) error {
			return executor.WithContext(ctx).Run(func() error { return succeed(ctx) })
		}
	}},
	{"aws-standard", func(testing.TB) func(context.Context) error { return sdkLoop(sdkretry.NewStandard()) }},
	{"aws-adaptive", func(testing.TB) func(context.Context) error { return sdkLoop(sdkretry.NewAdaptiveMode()) }},
}

// sdkLoop runs the AWS SDK's retry step alone.
func sdkLoop(retryer aws.Retryer) func(context.Context) error {
	step := sdkretry.NewAttemptMiddleware(retryer, smithyhttp.RequestCloner)
	in := middleware.FinalizeInput{Request: smithyhttp.NewStackRequest()}
	next := middleware.FinalizeHandlerFunc(func(ctx context.Context, _ middleware.FinalizeInput) (middleware.FinalizeOutput, middleware.Metadata, error) {
		return middleware.FinalizeOutput{}, middleware.Metadata{}, succeed(ctx)
	})
	return func(ctx context.Context) error {
		_, _, err := step.HandleFinalize(ctx, in, next)
		return err
	}
}

func BenchmarkDo(b *testing.B) {
	for _, c := range contenders {
		b.Run(c.name, func(b *testing.B) {
			call, ctx := c.build(b), b.Context()
			b.ReportAllocs()
			for b.Loop() {
				if err := call(ctx); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkDoParallel(b *testing.B) {
	for _, c := range contenders {
		b.Run(c.name, func(b *testing.B) {
			call, ctx := c.build(b), b.Context()
			b.ReportAllocs()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if err := call(ctx); err != nil {
						b.Error(err)
						return
					}
				}
			})
		})
	}
}
