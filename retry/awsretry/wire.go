package awsretry

import (
	"context"
	"io"
	"net/http"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/cloudretry/cloudretry/retry/internal/timeout"
)

// A wireStep sits next to the HTTP client. It notes that an attempt got that far,
// and keeps the loop's timeouts from cutting off a body that the caller streams.
type wireStep struct {
	timed   bool      // whether the attempt runs under a timeout of the loop
	reached bool      // whether it got as far as this step
	body    *heldBody // nil unless a reply came under a timeout
}

// ID implements middleware.DeserializeMiddleware.
func (*wireStep) ID() string { return "cloudretry.Wire" }

// HandleDeserialize implements middleware.DeserializeMiddleware. It cannot tell
// which bodies are streamed, and need not: the SDK closes the others itself.
func (s *wireStep) HandleDeserialize(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (
	middleware.DeserializeOutput, middleware.Metadata, error,
) {
	s.reached = true
	out, metadata, err := next.HandleDeserialize(ctx, in)
	if err != nil || !s.timed {
		return out, metadata, err
	}
	if resp, ok := out.RawResponse.(*smithyhttp.Response); ok && resp.Body != nil && resp.Body != http.NoBody {
		s.body = &heldBody{resp.Body, timeout.Hold(ctx)}
		resp.Body = s.body
	}
	return out, metadata, nil
}

// release lets go of a failed attempt's body, which nobody will stream.
func (s *wireStep) release() {
	if s.body != nil {
		s.body.release()
	}
}

// A heldBody keeps its request's context alive until it ends or is closed.
type heldBody struct {
	io.ReadCloser
	release func()
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.release()
	}
	return n, err
}

func (b *heldBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
