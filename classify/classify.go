// Package classify says what an error from AWS or Azure means.
package classify

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// A Reply is a provider's answer as plain data.
type Reply struct {
	Service, Operation, Method, URL, Code, Message string
	Status                                         int
	Header                                         http.Header
	Body                                           []byte
}

// Of returns the verdict on any error.
func Of(err error) Verdict {
	if err == nil {
		return Verdict{}
	}
	var attached interface{ Verdict() Verdict }
	if errors.As(err, &attached) && attached.Verdict().Reason != 0 {
		return attached.Verdict()
	}
	if v := AWS(err); v.Reason != 0 {
		return v
	}
	if v := Azure(err); v.Reason != 0 {
		return v
	}
	var op *net.OpError
	var timeout interface{ Timeout() bool }
	switch {
	case errors.As(err, &op):
		return Verdict{Reason: Network}
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return Verdict{Reason: Canceled}
	case errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, &timeout) && timeout.Timeout():
		return Verdict{Reason: Network}
	}
	text := err.Error()
	if m := tagPattern.FindStringSubmatch(text); m != nil {
		for r := Network; r <= Unknown; r++ {
			if r.String() == m[1] {
				d, _ := time.ParseDuration(m[2])
				return Verdict{Reason: r, RetryAfter: d}
			}
		}
	}
	if m := apiPattern.FindStringSubmatch(text); m != nil {
		return AWSReply(Reply{Code: m[1], Status: 400})
	}
	return Verdict{Reason: Unknown}
}

var (
	tagPattern  = regexp.MustCompile(`\[\w+/(\w+)(?:, retry after (\S+))?\]`)
	apiPattern  = regexp.MustCompile(`api error ([\w.]+):`)
	codePattern = regexp.MustCompile(`"code":\s*"(\w+)"`)
)

// AWS returns the verdict on an error of the AWS SDK.
func AWS(err error) Verdict {
	var r Reply
	var resp *smithyhttp.ResponseError
	if errors.As(err, &resp) && resp.Response != nil && resp.Response.Response != nil {
		r.Status, r.Header = resp.Response.StatusCode, resp.Response.Header
	}
	var api smithy.APIError
	var send *smithyhttp.RequestSendError
	if errors.As(err, &api) {
		r.Code = api.ErrorCode()
	} else if errors.As(err, &send) {
		return Verdict{Reason: Network}
	}
	v := AWSReply(r)
	var skew interface{ RetryableError() bool }
	if v.Reason == Auth && errors.As(err, &skew) && skew.RetryableError() {
		v.Reason = ClockSkew
	}
	return v
}

// Azure returns the verdict on an error of the Azure SDK.
func Azure(err error) Verdict {
	var e *azcore.ResponseError
	if !errors.As(err, &e) {
		return Verdict{}
	}
	r := Reply{Code: e.ErrorCode, Status: e.StatusCode}
	if e.RawResponse != nil {
		r.Header = e.RawResponse.Header
		r.Body, _ = runtime.Payload(e.RawResponse)
	}
	return AzureReply(r)
}

// AWSReply returns the verdict on a reply from AWS.
func AWSReply(r Reply) Verdict {
	v := Verdict{Code: r.Code, Status: r.Status}
	if ms, err := strconv.ParseUint(r.Header.Get("X-Amz-Retry-After"), 10, 32); err == nil {
		v.RetryAfter = time.Duration(ms) * time.Millisecond
	}
	switch c := r.Code; {
	case c == "RequestLimitExceeded", c == "SlowDown", strings.Contains(c, "Throttl"), strings.Contains(c, "Throughput"):
		v.Reason = Rate
	case strings.Contains(c, "LimitExceeded"):
		v.Reason = Quota
	case strings.HasSuffix(c, "Capacity"):
		v.Reason = Capacity
	case c == "DependencyViolation", strings.HasSuffix(c, "InUse"):
		v.Reason = Dependency
	case strings.Contains(c, "NotFound"):
		v.Reason = NotFound
	case c == "RequestTimeTooSkewed":
		v.Reason = ClockSkew
	case c == "AuthFailure", strings.Contains(c, "Signature"), strings.HasPrefix(c, "ExpiredToken"):
		v.Reason = Auth
	default:
		v.Reason = statusReason(r.Status)
	}
	return v
}

// AzureReply returns the verdict on a reply from Azure.
func AzureReply(r Reply) Verdict {
	v := Verdict{Code: r.Code, Status: r.Status}
	for _, m := range codePattern.FindAllSubmatch(r.Body, -1) {
		v.Code = string(m[1])
	}
	if s, err := strconv.ParseUint(r.Header.Get("Retry-After"), 10, 32); err == nil {
		v.RetryAfter = time.Duration(s) * time.Second
	}
	switch c := v.Code; {
	case strings.Contains(c, "AnotherOperation"):
		v.Reason = Busy
	case strings.Contains(c, "InUse"):
		v.Reason = Dependency
	case strings.Contains(c, "Quota"), c == "OperationNotAllowed" && strings.Contains(string(r.Body), "quota"):
		v.Reason = Quota
	default:
		v.Reason = statusReason(r.Status)
	}
	return v
}

func statusReason(status int) Reason {
	switch {
	case status == 429:
		return Rate
	case status == 401, status == 403:
		return Auth
	case status == 404:
		return NotFound
	case status == 408, status >= 500:
		return Server
	case status >= 400:
		return Invalid
	}
	return 0
}

// Mark returns err with the given reason attached.
func Mark(err error, r Reason) error {
	if err == nil {
		return nil
	}
	v := Of(err)
	v.Reason = r
	return &marked{err, v}
}

type marked struct {
	err     error
	verdict Verdict
}

func (m *marked) Error() string    { return "[" + m.verdict.String() + "] " + m.err.Error() }
func (m *marked) Unwrap() error    { return m.err }
func (m *marked) Verdict() Verdict { return m.verdict }

// String returns the class and reason, and the wait hint if there is one.
func (v Verdict) String() string {
	s := v.Class().String() + "/" + v.Reason.String()
	if v.RetryAfter > 0 {
		s += ", retry after " + v.RetryAfter.String()
	}
	return s
}
