package awsretry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdkretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	"github.com/google/go-cmp/cmp"

	"github.com/cloudretry/cloudretry/retry"
)

func TestEachAttemptIsAFreshNumberedRequest(t *testing.T) {
	// An old client sets the header once more, from the SDK's count of attempts.
	oldClient := func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(&sdkretry.MetricsHeader{}, "Retry", middleware.After) //nolint:staticcheck // as old clients do
	}
	for _, tt := range []struct {
		name string
		edit func(*middleware.Stack) error
		opts []retry.Option
		max  string
	}{
		{name: "default", max: "; max=13"},
		{name: "old client", edit: oldClient, max: "; max=13"},
		{name: "own limit", opts: []retry.Option{retry.WithAttempts(5)}, max: "; max=5"},
		{name: "no limit", opts: []retry.Option{retry.WithAttempts(retry.Unlimited)}},
	} {
		bubble(t, tt.name, func(t *testing.T) {
			c, _ := installed(t, serverError, throttle, success)
			c.edit = tt.edit
			if err := c.call(t.Context(), tt.opts...); err != nil {
				t.Fatal(err)
			}
			c.wantRequests(t, 3)
			for i, req := range c.requests {
				want := http.Header{
					"Amz-Sdk-Request": {fmt.Sprintf("attempt=%d%s", i+1, tt.max)},
					"Authorization":   {"signed"},
				}
				if diff := cmp.Diff(want, req.Header); diff != "" {
					t.Errorf("headers (-want +got):\n%s", diff)
				}
			}
		})
	}
}

func TestSeekableBodyIsResentFromWhereItStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body := strings.NewReader("skip payload")
		if _, err := body.Seek(int64(len("skip ")), io.SeekStart); err != nil {
			t.Fatal(err)
		}
		c, _ := installed(t, serverError, throttle, success)
		c.body = body
		if err := c.call(t.Context()); err != nil {
			t.Fatal(err)
		}
		c.wantRequests(t, 3)
		for i, req := range c.requests {
			if req.body != "payload" {
				t.Errorf("attempt %d sent %q", i+1, req.body)
			}
		}
	})
}

// A spentReader stops seeking once it has been read, like a file that is closed
// under the call.
type spentReader struct {
	io.ReadSeeker
	spent bool
}

func (r *spentReader) Read(p []byte) (int, error) {
	r.spent = true
	return r.ReadSeeker.Read(p)
}

func (r *spentReader) Seek(offset int64, whence int) (int64, error) {
	if r.spent {
		return 0, errors.New("file already closed")
	}
	return r.ReadSeeker.Seek(offset, whence)
}

func TestBodyThatCannotRewindKeepsTheServiceError(t *testing.T) {
	for name, body := range map[string]io.Reader{
		"cannot seek":   io.LimitReader(strings.NewReader("payload"), 100),
		"fails to seek": &spentReader{ReadSeeker: strings.NewReader("payload")},
	} {
		bubble(t, name, func(t *testing.T) {
			c, _ := installed(t, serverError, success)
			c.body = body
			wantText(t, c.call(t.Context()), "operation error EC2: DeleteVolume, "+serverErrorText)
			c.wantRequests(t, 1)
		})
	}
}

func TestClockSkew(t *testing.T) {
	skewed := func() reply {
		r := refusal("AuthFailure")
		r.header = http.Header{"Date": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}}
		return r
	}
	bubble(t, "is kept on the client", func(t *testing.T) {
		c, _ := installed(t, skewed(), success)
		c.skew = new(atomic.Int64)
		if err := c.call(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got := time.Duration(c.skew.Load()); got != time.Hour {
			t.Errorf("the client's skew is %v, want an hour", got)
		}
	})
	bubble(t, "reaches the next attempt of a client that keeps none", func(t *testing.T) {
		c, _ := installed(t, skewed())
		if err := c.call(t.Context()); err == nil {
			t.Error("the call succeeded")
		}
		c.wantRequests(t, 2) // with the clock corrected, the second failure is final
	})
	bubble(t, "can be switched off", func(t *testing.T) {
		c, _ := installed(t, skewed(), success)
		c.cfg.DisableClockSkewCorrection = true
		if err := c.call(t.Context()); err == nil {
			t.Error("the call succeeded")
		}
	})
}

func TestLogRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := installed(t, serverError, success)
		var lines []string
		c.cfg.ClientLogMode = aws.LogRetries
		c.cfg.Logger = logging.LoggerFunc(func(_ logging.Classification, format string, v ...any) {
			lines = append(lines, fmt.Sprintf(format, v...))
		})
		if err := c.call(t.Context()); err != nil {
			t.Fatal(err)
		}
		if want := []string{"retrying request EC2/DeleteVolume, attempt 2"}; !slices.Equal(lines, want) {
			t.Errorf("logged %q, want %q", lines, want)
		}
	})
}

func TestStreamedBodyOutlivesTimeouts(t *testing.T) {
	for name, end := range map[string]func(io.ReadCloser) error{
		"until closed": io.ReadCloser.Close,
		"until read": func(body io.ReadCloser) error {
			_, err := io.ReadAll(body)
			return err
		},
	} {
		bubble(t, name, func(t *testing.T) {
			c, _ := installed(t, serverError, success)
			body, err := c.stream(retry.WithOptions(t.Context(), retry.WithTimeout(time.Minute), retry.WithAttemptTimeout(time.Second)))
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Hour)
			failed, streaming := c.requests[0].Context(), c.requests[1].Context()
			if failed.Err() == nil {
				t.Error("the failed attempt's context is still held")
			}
			if err := streaming.Err(); err != nil {
				t.Errorf("the context ended under the body: %v", err)
			}
			if err := end(body); err != nil {
				t.Fatal(err)
			}
			if !errors.Is(streaming.Err(), context.Canceled) {
				t.Error("the context is still held after the body has ended")
			}
		})
	}
}
