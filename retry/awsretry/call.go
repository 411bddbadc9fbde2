package awsretry

import (
	"context"
	"errors"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	sdkretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/cloudretry/cloudretry/ratelimit"
	"github.com/cloudretry/cloudretry/retry"
	"github.com/cloudretry/cloudretry/retry/internal/sdkcall"
	"github.com/cloudretry/cloudretry/retry/internal/timeout"
)

var errNoRetrier = errors.New("awsretry: Install was given a nil Retrier")

// A call is the step that runs the retry loop, and the state of the one SDK call
// whose stack it is in.
type call struct {
	retrier *retry.Retrier
	stack   *middleware.Stack
	sdkStep *sdkretry.Attempt // the step that this one replaced
	input   inputStep
	wire    wireStep

	loop     sdkcall.Call
	buckets  [1]ratelimit.Bucket // backs loop.Buckets, of which most calls have one
	once     *sdkretry.Attempt   // makes each attempt
	attempts int
	label    *label // nil until an attempt fails
}

// ID implements middleware.FinalizeMiddleware.
func (*call) ID() string { return retryID }

// HandleFinalize implements middleware.FinalizeMiddleware. Credentials, endpoint
// and signature all come after it, so no wait makes them stale.
func (c *call) HandleFinalize(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
	out middleware.FinalizeOutput, metadata middleware.Metadata, err error,
) {
	service, action := awsmiddleware.GetServiceID(ctx), awsmiddleware.GetOperationName(ctx)
	request, ok := in.Request.(*smithyhttp.Request)
	if !ok || !c.callsService(service, action) {
		return c.sdkStep.HandleFinalize(ctx, in, next)
	}
	if c.retrier == nil {
		return out, metadata, errNoRetrier
	}

	// Middleware further out may run the rest of the stack more than once.
	c.loop.Context, c.attempts, c.label = ctx, 0, nil
	c.loop.Key, c.loop.Buckets = route(service, awsmiddleware.GetRegion(ctx), action, c.input.params, c.buckets[:0])
	c.once = singleShot(c.sdkStep, &c.loop)
	err = c.retrier.Do(&c.loop, func(ctx context.Context) (err error) {
		if out, metadata, err = c.attempt(ctx, request, next); err == nil {
			return nil
		}
		c.loop.Reply = c.reply(request, err)
		if c.label == nil {
			c.label = &label{service: service, action: action}
		}
		return c.label.attach(err)
	})
	return out, metadata, c.label.detach(err)
}

// callsService reports whether the stack is a service client's. The clients for
// instance metadata and container credentials get a Config's API options too,
// but they talk to this host and have retry rules of their own. Their context
// names no call, or else the one that needs the credentials.
func (c *call) callsService(service, action string) bool {
	return action == c.stack.ID() && service != ""
}

// attempt sends a copy of request.
func (c *call) attempt(ctx context.Context, request *smithyhttp.Request, next middleware.FinalizeHandler) (
	middleware.FinalizeOutput, middleware.Metadata, error,
) {
	if c.attempts++; c.attempts > 1 {
		next = numbered{next, c.attempts}
		if c.sdkStep.LogAttempts {
			middleware.GetLogger(ctx).Logf(logging.Debug, "retrying request %s/%s, attempt %d",
				c.loop.Key.Service, c.loop.Key.Operation, c.attempts)
		}
	}
	c.wire = wireStep{timed: timeout.Active(ctx)}
	out, metadata, err := c.once.HandleFinalize(ctx, middleware.FinalizeInput{Request: request}, next)
	if err != nil {
		c.wire.release()
	}
	return out, metadata, err
}
