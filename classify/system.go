package classify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"syscall"

	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// systemError returns the verdict on a chain of errors from the standard
// library, given one of them and the verdict on those that wrap it. The inner
// error knows better: a dial fails, but it failed for want of a file.
func systemError(err error, outer Verdict) Verdict {
	if outer.Reason == Canceled {
		return outer // what broke next, broke because of that
	}
	reason, name := systemReason(err)
	// A deadline under a failed send or dial is the transport's, not the caller's.
	if reason == 0 || err == context.DeadlineExceeded && outer.Reason == Network { //nolint:errorlint // one link of the chain
		return outer
	}
	return Verdict{Reason: reason, Rule: name}
}

// systemReason looks at err alone, and not at what it wraps.
//
//nolint:errorlint // the walk unwraps
func systemReason(err error) (Reason, string) {
	switch e := err.(type) {
	case interface{ CanceledError() bool }:
		if e.CanceledError() {
			return Canceled, "context"
		}
	case *tls.CertificateVerificationError, x509.UnknownAuthorityError, x509.HostnameError, x509.CertificateInvalidError:
		return Auth, "certificate"
	case *net.DNSError:
		if e.IsNotFound {
			return Invalid, "unknown host"
		}
		return Network, "DNS"
	case *net.AddrError, net.UnknownNetworkError:
		return Invalid, "address"
	case *net.OpError:
		if e.Op == "remote error" { // a TLS alert, whose text tells which
			return 0, ""
		}
		return Network, "connection"
	case *smithyhttp.RequestSendError:
		if u, ok := e.Err.(*url.Error); e.Err == context.DeadlineExceeded || ok && u.Err == context.DeadlineExceeded {
			return Network, "timeout"
		}
	case *url.Error:
		if e.Err == io.EOF {
			return Network, "connection"
		}
	case syscall.Errno:
		// The text is the same on every Unix, where the numbers are not.
		r := systemRules.match(facts{}, appendWords(nil, e.Error()))
		return r.reason, r.rule
	case *os.PathError, *os.SyscallError:
		// Their Timeout method asks the Errno, to which EAGAIN is a timeout
		// even from a fork.
	case interface{ Timeout() bool }:
		if err == context.DeadlineExceeded {
			return Canceled, "context"
		}
		if e.Timeout() {
			return Network, "timeout"
		}
	}
	if isCanceled(err) {
		return Canceled, "context"
	}
	if err == io.ErrUnexpectedEOF {
		return Network, "connection"
	}
	return 0, ""
}

// isCanceled reports whether err itself is [context.Canceled], or the stand-in
// that package net has for it.
func isCanceled(err error) bool {
	members, next := unwrap(err)
	return next == nil && members == nil && errors.Is(err, context.Canceled)
}
