package classify_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudretry/cloudretry/classify"
)

func TestSystemErrors(t *testing.T) {
	get := func(err error) error { return &url.Error{Op: "Get", URL: "https://example.test/429", Err: err} }
	op := func(op string, err error) error { return get(&net.OpError{Op: op, Net: "tcp", Err: err}) }
	plugin := strings.Repeat("/providers", 20)

	for want, errs := range map[classify.Reason][]error{
		classify.Canceled: {
			context.Canceled,
			context.DeadlineExceeded,
			get(context.DeadlineExceeded),
			op("dial", context.Canceled),
			fmt.Errorf(`copying "connection reset.txt": %w`, context.Canceled),
		},
		classify.Network: {
			io.ErrUnexpectedEOF,
			os.ErrDeadlineExceeded,
			syscall.ECONNRESET,
			get(io.EOF),
			get(errors.New("http2: client connection lost")),
			op("dial", os.NewSyscallError("connect", syscall.ECONNREFUSED)),
			op("dial", os.ErrDeadlineExceeded),
			op("write", syscall.EPIPE),
			op("dial", &net.DNSError{Err: "server misbehaving", IsTemporary: true}),
			get(&net.OpError{Op: "remote error", Err: errors.New("tls: internal error")}),
		},
		classify.Auth: {
			get(&tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}}),
			get(&net.OpError{Op: "remote error", Err: errors.New("tls: bad certificate")}),
		},
		classify.Invalid: {
			op("dial", &net.DNSError{Err: "no such host", IsNotFound: true}),
			op("dial", &net.AddrError{Err: "missing port in address"}),
			get(errors.New(`unsupported protocol scheme ""`)),
		},
		classify.LocalResource: {
			op("dial", os.NewSyscallError("socket", syscall.EMFILE)),
			&os.PathError{Op: "fork/exec", Path: plugin, Err: syscall.EAGAIN},
			&os.PathError{Op: "fork/exec", Path: plugin, Err: syscall.ENOMEM},
			&os.PathError{Op: "write", Path: "state", Err: syscall.ENOSPC},
		},
		// A missing file is not a missing resource, which a delete takes for success.
		classify.Unknown: {&os.PathError{Op: "open", Path: "token", Err: syscall.ENOENT}},
	} {
		for _, err := range errs {
			wantVerdict(t, err, classify.Verdict{Reason: want}.String())
		}
	}
}

// The same silence is the network's fault or the caller's choice, depending on
// whose patience ran out.
func TestWhoseTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, server) }()
			return client, nil
		}}
		get := func(transportTimeout, callerTimeout time.Duration) error {
			transport.ResponseHeaderTimeout = transportTimeout
			ctx, cancel := context.WithTimeout(t.Context(), callerTimeout)
			defer cancel()
			req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://example.test/", nil)
			_, err := (&http.Client{Transport: transport}).Do(req) //nolint:bodyclose // there is no reply
			return err
		}
		wantVerdict(t, get(time.Second, time.Minute), "Retryable/network")
		wantVerdict(t, get(time.Minute, time.Second), "Terminal/canceled")
	})
}

func TestObjectNamedAfterAState(t *testing.T) {
	for text, want := range map[string]classify.Reason{
		`namespaces "provisioning" not found`: classify.NotFound,
		`configmaps "active" already exists`:  classify.AlreadyExists,
	} {
		if got := classify.Of(errors.New(text)); got.Reason != want {
			t.Errorf("Of(%q) = %v, want %v", text, got, want)
		}
	}
}
