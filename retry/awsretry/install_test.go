package awsretry_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	sdkretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"
	"github.com/google/go-cmp/cmp"

	"github.com/cloudretry/cloudretry/retry"
	"github.com/cloudretry/cloudretry/retry/awsretry"
)

// bubble runs a subtest in virtual time.
func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func used(r *retry.Retrier) bool { return len(r.Snapshot().Buckets) > 0 }

func TestNilArguments(t *testing.T) {
	awsretry.Install(nil, newRetrier(t))

	c := &client{replies: []reply{success}}
	awsretry.Install(&c.cfg, nil)
	if err := c.call(t.Context()); err == nil || !strings.Contains(err.Error(), "Install was given a nil Retrier") {
		t.Errorf("got %v, want an error that names the nil Retrier", err)
	}
	c.wantRequests(t, 0)
}

func TestSecondInstallReplacesFirst(t *testing.T) {
	for name, again := range map[string]func(*aws.Config, *retry.Retrier){
		"on the same config": awsretry.Install,
		"by joining options": func(cfg *aws.Config, r *retry.Retrier) {
			var other aws.Config
			awsretry.Install(&other, r)
			cfg.APIOptions = append(cfg.APIOptions, other.APIOptions...)
		},
	} {
		bubble(t, name, func(t *testing.T) {
			c, first := installed(t, serverError)
			second := newRetrier(t, retry.WithAttempts(2))
			again(&c.cfg, second)
			if err := c.call(t.Context()); err == nil {
				t.Error("the call succeeded")
			}
			c.wantRequests(t, 2)
			if used(first) {
				t.Error("the first Retrier saw the call")
			}
		})
	}
}

func TestRepeatedInstallKeepsConfigSmall(t *testing.T) {
	cfg := aws.Config{APIOptions: []func(*middleware.Stack) error{awsmiddleware.AddUserAgentKey("mine")}}
	for range 100 {
		awsretry.Install(&cfg, newRetrier(t))
	}
	if got := len(cfg.APIOptions); got != 2 {
		t.Errorf("%d API options, want the user's and ours", got)
	}
}

func TestCopiesOfConfigStayApart(t *testing.T) {
	base := aws.Config{APIOptions: make([]func(*middleware.Stack) error, 0, 8)}
	awsretry.Install(&base, newRetrier(t))
	a, b := &client{cfg: base.Copy(), replies: []reply{success}}, &client{cfg: base.Copy()}
	ra, rb := newRetrier(t), newRetrier(t)
	awsretry.Install(&a.cfg, ra)
	awsretry.Install(&b.cfg, rb)

	if err := a.call(t.Context()); err != nil {
		t.Fatal(err)
	}
	if !used(ra) || used(rb) {
		t.Errorf("used its own Retrier: %t, the other copy's: %t", used(ra), used(rb))
	}
}

func TestStackWithoutSDKRetryStepIsUntouched(t *testing.T) {
	own := middleware.FinalizeMiddlewareFunc("Retry", nil)
	for name, steps := range map[string][]middleware.FinalizeMiddleware{"presigning": nil, "a step of the user's": {own}} {
		t.Run(name, func(t *testing.T) {
			stack := middleware.NewStack("GetObject", nil)
			for _, step := range steps {
				if err := stack.Finalize.Add(step, middleware.After); err != nil {
					t.Fatal(err)
				}
			}
			want := stack.List()
			c, _ := installed(t)
			if err := c.cfg.APIOptions[0](stack); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, stack.List()); diff != "" {
				t.Errorf("steps (-want +got):\n%s", diff)
			}
		})
	}
}

func TestMetadataClientsKeepTheSDKRetryer(t *testing.T) {
	for name, identity := range map[string]*awsmiddleware.RegisterServiceMetadata{
		"called directly":     {},
		"inside another call": {ServiceID: "EC2", OperationName: "DeleteVolume"},
	} {
		bubble(t, name, func(t *testing.T) {
			c, r := installed(t, serverError)
			c.action = "GetMetadata"
			c.edit = func(stack *middleware.Stack) error {
				_, err := stack.Initialize.Swap(identity.ID(), identity)
				return err
			}
			var exhausted *sdkretry.MaxAttemptsError
			if err := c.call(t.Context()); !errors.As(err, &exhausted) {
				t.Errorf("got %v, want the SDK's own error", err)
			}
			c.wantRequests(t, sdkretry.DefaultMaxAttempts)
			if used(r) {
				t.Error("the Retrier saw the call")
			}
		})
	}
}

func TestLaterMiddlewareKeepsItsSideOfTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := installed(t, serverError, success)
		var ran []string
		insert := func(name string, side middleware.RelativePosition) func(*middleware.Stack) error {
			step := middleware.FinalizeMiddlewareFunc(name, func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
				middleware.FinalizeOutput, middleware.Metadata, error,
			) {
				ran = append(ran, name)
				return next.HandleFinalize(ctx, in)
			})
			return func(stack *middleware.Stack) error { return stack.Finalize.Insert(step, "Retry", side) }
		}
		c.cfg.APIOptions = append(c.cfg.APIOptions, insert("call", middleware.Before), insert("attempt", middleware.After))

		if err := c.call(t.Context()); err != nil {
			t.Fatal(err)
		}
		if want := []string{"call", "attempt", "attempt"}; !slices.Equal(ran, want) {
			t.Errorf("ran %q, want %q", ran, want)
		}
	})
}
