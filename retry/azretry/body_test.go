package azretry_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/google/go-cmp/cmp"

	"github.com/cloudretry/cloudretry/retry"
)

// A file is a request body that is useless once closed.
type file struct {
	*strings.Reader
	closes  int
	oneShot bool // whether it cannot go back once read
	stuck   bool
}

func (f *file) Read(p []byte) (int, error) {
	if f.closes > 0 {
		return 0, io.ErrClosedPipe
	}
	f.stuck = f.oneShot
	return f.Reader.Read(p)
}

func (f *file) Seek(offset int64, whence int) (int64, error) {
	if f.stuck {
		return 0, errors.ErrUnsupported
	}
	return f.Reader.Seek(offset, whence)
}

func (f *file) Close() error {
	f.closes++
	return nil
}

func (f *file) set(req *policy.Request) error { return req.SetBody(f, "text/plain") }

// recording reads each request's body into got before it answers.
func recording(got *[]string, next policy.Transporter) transport {
	return func(req *http.Request) (*http.Response, error) {
		body, err := io.ReadAll(req.Body)
		if err := errors.Join(err, req.Body.Close()); err != nil {
			return nil, err
		}
		*got = append(*got, req.Header.Get("Content-Type")+" "+req.Header.Get("Content-Length")+" "+string(body))
		return next.Do(req)
	}
}

func TestBodyIsSentWholeEachTimeAndClosedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []string
		f := &file{Reader: strings.NewReader("hello")}
		c := newClient(t, newRetrier(t), recording(&got, play(serverFault, reset, success)))
		must(t, c.call(t.Context(), http.MethodPut, vmURL, f.set))

		const each = "text/plain 5 hello"
		if diff := cmp.Diff([]string{each, each, each}, got); diff != "" {
			t.Errorf("bodies (-want +got):\n%s", diff)
		}
		if f.closes != 1 {
			t.Errorf("closed %d times, want once", f.closes)
		}
	})
}

func TestBodyThatCannotBeResentKeepsTheRealError(t *testing.T) {
	for name, prepare := range map[string]func(*policy.Request) error{
		"cannot seek back": (&file{Reader: strings.NewReader("hello"), oneShot: true}).set,
		"set on the raw request": func(req *policy.Request) error {
			req.Raw().Body = io.NopCloser(strings.NewReader("hello"))
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			err := newClient(t, newRetrier(t), recording(&got, serverFault)).call(t.Context(), http.MethodPut, vmURL, prepare)
			if codeOf(err) != "InternalServerError" || len(got) != 1 {
				t.Errorf("got %v after %d requests, want the server's error after one", err, len(got))
			}
		})
	}
}

func TestBodyThatBreaksBeforeSending(t *testing.T) {
	f, s := &file{Reader: strings.NewReader("hello")}, play(success)
	err := newClient(t, newRetrier(t), s).call(t.Context(), http.MethodPut, vmURL, f.set, func(*policy.Request) error {
		f.stuck = true
		return nil
	})
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want the body's error", err)
	}
	s.wantRequests(t, 0)
}

func TestEarlierAttemptCannotDisturbTheBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []string
		var first *http.Request
		early := func(req *http.Request) (*http.Response, error) {
			first = req
			return serverFault(req)
		}
		second := func(req *http.Request) (*http.Response, error) {
			if n, err := first.Body.Read(make([]byte, 2)); err == nil {
				t.Errorf("the first attempt read %d bytes during the second", n)
			}
			if _, err := first.GetBody(); err == nil {
				t.Error("the first attempt rewound the body during the second")
			}
			return recording(&got, success)(req)
		}
		f := &file{Reader: strings.NewReader("hello")}
		must(t, newClient(t, newRetrier(t), play(early, second)).call(t.Context(), http.MethodPut, vmURL, f.set))
		if diff := cmp.Diff([]string{"text/plain 5 hello"}, got); diff != "" {
			t.Errorf("bodies (-want +got):\n%s", diff)
		}
	})
}

// A stream is a response body that, like a connection, fails once its request's
// context has ended.
type stream struct {
	ctx    context.Context
	rest   io.Reader
	err    error
	closed bool
}

func (s *stream) answer(req *http.Request) (*http.Response, error) {
	s.ctx, s.rest = req.Context(), strings.NewReader("contents")
	return &http.Response{StatusCode: http.StatusOK, Body: s, Request: req}, nil
}

func (s *stream) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.rest.Read(p)
}

func (s *stream) Close() error {
	s.closed = true
	return nil
}

func streamed(req *policy.Request) error {
	runtime.SkipBodyDownload(req)
	return nil
}

func TestStreamOutlivesTimeoutsUntilItEnds(t *testing.T) {
	for name, end := range map[string]func(io.ReadCloser) error{
		"EOF":   func(body io.ReadCloser) error { _, err := io.ReadAll(body); return err },
		"Close": io.ReadCloser.Close,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var s stream
				r := newRetrier(t, retry.WithAttemptTimeout(time.Second), retry.WithTimeout(time.Minute))
				resp, err := retry.Value(t.Context(), r, func(ctx context.Context) (*http.Response, error) {
					return newClient(t, r, transport(s.answer)).send(ctx, http.MethodGet, vmURL, streamed)
				})
				must(t, err)

				time.Sleep(time.Hour)
				_, err = resp.Body.Read(make([]byte, 1))
				must(t, err)
				must(t, end(resp.Body))
				if s.ctx.Err() == nil {
					t.Error("the attempt's context is still live")
				}
			})
		})
	}
}

func TestStreamThatNobodyGetsIsClosed(t *testing.T) {
	t.Run("the context ends", func(t *testing.T) {
		var s stream
		ctx, cancel := context.WithCancel(t.Context())
		c := newClient(t, newRetrier(t), transport(func(req *http.Request) (*http.Response, error) {
			cancel()
			return s.answer(req)
		}))
		if err := c.call(ctx, http.MethodGet, vmURL, streamed); !errors.Is(err, context.Canceled) || !s.closed {
			t.Errorf("got %v with closed = %t, want a cancellation and a closed body", err, s.closed)
		}
	})
	t.Run("a hook panics", func(t *testing.T) {
		var s stream
		c := newClient(t, newRetrier(t, retry.WithHook(func(context.Context, retry.Event) { panic("hook") })), transport(s.answer))
		defer func() {
			if got := recover(); got != "hook" || !s.closed {
				t.Errorf("recovered %v with closed = %t, want the hook's panic and a closed body", got, s.closed)
			}
		}()
		must(t, c.call(t.Context(), http.MethodGet, vmURL, streamed))
	})
}
