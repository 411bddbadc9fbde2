package awsretry_test

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	sdkretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/cloudretry/cloudretry/retry"
	"github.com/cloudretry/cloudretry/retry/awsretry"
)

// A client builds a stack for each call as a generated one does, so that this
// module need not depend on a service's. Its zero value calls EC2's DeleteVolume.
type client struct {
	cfg             aws.Config
	service, action string
	params          any
	body            io.Reader
	skew            *atomic.Int64

	// edit changes the stack before the API options see it.
	edit func(*middleware.Stack) error
	// sign runs in each attempt, where the SDK gets credentials and signs.
	sign func(context.Context) error

	// replies answers the requests in order, and its last all that are left.
	replies  []reply
	requests []request
}

type reply struct {
	status int
	code   string
	header http.Header
}

var (
	success     = reply{status: http.StatusOK}
	serverError = reply{status: http.StatusInternalServerError, code: "InternalError"}
	throttle    = refusal("Throttling")
	notFound    = refusal("InvalidVolume.NotFound")
)

func refusal(code string) reply { return reply{status: http.StatusBadRequest, code: code} }

type request struct {
	*http.Request
	body string
}

// installed returns a client under a new Retrier.
func installed(t *testing.T, replies ...reply) (*client, *retry.Retrier) {
	t.Helper()
	c, r := &client{replies: replies}, newRetrier(t)
	awsretry.Install(&c.cfg, r)
	return c, r
}

func newRetrier(t *testing.T, opts ...retry.Option) *retry.Retrier {
	t.Helper()
	r, err := retry.New(opts...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (c *client) wantRequests(t *testing.T, want int) {
	t.Helper()
	if got := len(c.requests); got != want {
		t.Errorf("sent %d requests, want %d", got, want)
	}
}

// call is stream for a caller that has no use for the body.
func (c *client) call(ctx context.Context, opts ...retry.Option) error {
	body, err := c.stream(retry.WithOptions(ctx, opts...))
	if err != nil {
		return err
	}
	return body.Close()
}

// stream makes the call, and returns the body of the reply.
func (c *client) stream(ctx context.Context) (io.ReadCloser, error) {
	service, action := cmp.Or(c.service, "EC2"), cmp.Or(c.action, "DeleteVolume")
	stack := middleware.NewStack(action, smithyhttp.NewStackRequest)
	identify := func(stack *middleware.Stack) error {
		return stack.Initialize.Add(&awsmiddleware.RegisterServiceMetadata{
			ServiceID: service, OperationName: action, Region: cmp.Or(c.cfg.Region, "us-east-1"),
		}, middleware.Before)
	}
	for _, add := range append([]func(*middleware.Stack) error{identify, c.addSteps, c.edit}, c.cfg.APIOptions...) {
		if add == nil {
			continue
		}
		if err := add(stack); err != nil {
			return nil, err
		}
	}
	ctx = middleware.SetLogger(middleware.ClearStackValues(ctx), c.cfg.Logger)
	result, _, err := middleware.DecorateHandler(smithyhttp.NewClientHandlerWithOptions(c), stack).Handle(ctx, c.params)
	if err != nil {
		return nil, &smithy.OperationError{ServiceID: service, OperationName: action, Err: err}
	}
	return result.(io.ReadCloser), nil
}

func (c *client) addSteps(stack *middleware.Stack) error {
	var retryer aws.Retryer = sdkretry.NewStandard()
	if c.cfg.Retryer != nil {
		retryer = c.cfg.Retryer()
	}
	attempt := sdkretry.NewAttemptMiddleware(retryer, smithyhttp.RequestCloner, func(a *sdkretry.Attempt) {
		a.LogAttempts = c.cfg.ClientLogMode.IsRetries()
		a.ClientSkew, a.DisableClockSkewCorrection = c.skew, c.cfg.DisableClockSkewCorrection
	})
	return cmp.Or(
		stack.Serialize.Add(middleware.SerializeMiddlewareFunc("OperationSerializer", c.serialize), middleware.After),
		stack.Finalize.Add(attempt, middleware.After),
		stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("Signing", c.signing), middleware.After),
		stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("OperationDeserializer", deserialize), middleware.After),
		stack.Deserialize.Add(&awsmiddleware.RecordResponseTiming{}, middleware.After),
	)
}

func (c *client) serialize(ctx context.Context, in middleware.SerializeInput, next middleware.SerializeHandler) (
	out middleware.SerializeOutput, metadata middleware.Metadata, err error,
) {
	req := in.Request.(*smithyhttp.Request)
	req.URL.Host, req.ContentLength = "aws.test", -1
	if in.Request, err = req.SetStream(c.body); err != nil {
		return out, metadata, err
	}
	return next.HandleSerialize(ctx, in)
}

func (c *client) signing(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
	out middleware.FinalizeOutput, metadata middleware.Metadata, err error,
) {
	if c.sign != nil {
		if err := c.sign(ctx); err != nil {
			return out, metadata, err
		}
	}
	in.Request.(*smithyhttp.Request).Header.Add("Authorization", "signed")
	return next.HandleFinalize(ctx, in)
}

func deserialize(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (
	middleware.DeserializeOutput, middleware.Metadata, error,
) {
	out, metadata, err := next.HandleDeserialize(ctx, in)
	if err != nil {
		return out, metadata, err
	}
	resp := out.RawResponse.(*smithyhttp.Response)
	if resp.StatusCode != http.StatusOK {
		apiErr := &smithy.GenericAPIError{Code: resp.Header.Get("Code"), Message: "no"}
		return out, metadata, &smithyhttp.ResponseError{Response: resp, Err: apiErr}
	}
	out.Result = resp.Body
	return out, metadata, nil
}

// Do makes the client its own HTTP client.
func (c *client) Do(req *http.Request) (*http.Response, error) {
	var body strings.Builder
	if req.Body != nil {
		if _, err := io.Copy(&body, req.Body); err != nil {
			return nil, err
		}
	}
	answer := c.replies[min(len(c.requests), len(c.replies)-1)]
	c.requests = append(c.requests, request{req, body.String()})
	header := http.Header{"Code": {answer.code}}
	for name, values := range answer.header {
		header[name] = values
	}
	return &http.Response{StatusCode: answer.status, Header: header, Body: io.NopCloser(strings.NewReader("reply"))}, nil
}
