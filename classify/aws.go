package classify

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// AWS is the [Classifier] for the errors of aws-sdk-go-v2 and aws-sdk-go, typed
// or flattened to text. That includes calls that failed before any reply. For
// other errors it returns the zero Verdict. Unlike [Of], it pays no attention
// to attached verdicts.
func AWS(err error) Verdict { return read(err, fromAWS) }

// AWSReply returns the verdict on an answer from AWS. It is the zero Verdict
// if r has neither a code nor a status of 300 or more.
func AWSReply(r Reply) Verdict {
	if r.Code == "" && (r.Status == 0 || r.Status >= http.StatusMultipleChoices) {
		f := parseFaults(string(clip(r.Body, maxBytes))).first()
		queryCode, _, _ := strings.Cut(headerValue(r.Header, "X-Amzn-Query-Error"), ";")
		errorType, _, _ := strings.Cut(headerValue(r.Header, "X-Amzn-Errortype"), ":")
		r.Code = cmp.Or(queryCode, errorType, f.code)
		r.Message = cmp.Or(r.Message, f.message)
	}
	return (&awsClues{Reply: r}).verdict()
}

// awsV1Error is awserr.Error of aws-sdk-go.
type awsV1Error interface {
	Code() string
	Message() string
	OrigErr() error
}

// awsClues are the parts of a failed call. The SDK spreads them over a chain
// of errors, and prints them in the same order.
type awsClues struct {
	Reply
	action      action // if known by other means than Operation
	nested      bool   // this call fetched the credentials for another
	retryable   bool   // the SDK saw a skewed clock, or a damaged reply
	serverFault bool   // the service's model blames the server
}

// noIMDSRole starts the error of the last source in the credential chain. It
// marks a search for credentials even when that was made outside any operation.
const noIMDSRole = "no EC2 IMDS role found, "

// fmtWrapper is the type that %w makes. Its text is stored, so is free to read.
var fmtWrapper = reflect.TypeOf(fmt.Errorf("%w", io.EOF))

// note takes from one error of a chain whatever part it holds.
func (c *awsClues) note(err error) {
	switch e := err.(type) { //nolint:errorlint // the walk unwraps
	case *smithy.OperationError:
		c.noteCall(e.ServiceID, e.OperationName)
	case interface{ HTTPResponse() *smithyhttp.Response }:
		if resp := e.HTTPResponse(); resp != nil && resp.Response != nil {
			c.Status, c.Header = resp.StatusCode, resp.Header
		}
	case smithy.APIError:
		c.Code, c.Message = e.ErrorCode(), e.ErrorMessage()
		c.serverFault = e.ErrorFault() == smithy.FaultServer
	case awsV1Error:
		if failure, ok := err.(interface{ StatusCode() int }); ok {
			c.Status = failure.StatusCode()
		}
		if isV1Wrapper(e.Code()) {
			c.Service = cmp.Or(c.Service, "unknown")
		} else {
			c.Code, c.Message = e.Code(), e.Message()
		}
	default:
		if reflect.TypeOf(err) == fmtWrapper && strings.HasPrefix(err.Error(), noIMDSRole) {
			c.nested = true
		}
	}
	if e, ok := err.(interface{ RetryableError() bool }); ok && e.RetryableError() {
		c.retryable = true
	}
}

func (c *awsClues) noteCall(service, operation string) {
	c.nested = c.nested || c.Service != "" && c.Service != service
	c.Service, c.Operation = service, operation
}

// isV1Wrapper reports whether aws-sdk-go made up the code itself, to wrap a
// cause that says more.
func isV1Wrapper(code string) bool {
	switch code {
	case "RequestError", "SerializationError", "ReadError", "WebIdentityErr", "MultipartUpload", "BatchedErrors":
		return true
	}
	return false
}

// verdict is the zero Verdict unless the service refused the call.
func (c *awsClues) verdict() Verdict {
	if c.Code == "" && c.Status < http.StatusMultipleChoices {
		return Verdict{}
	}
	code := awsCode(c.Code)
	r := awsRules.judge(facts{
		service:   c.Service,
		operation: c.Operation,
		action:    cmp.Or(c.action, actionOf(c.Operation)),
		code:      code,
		status:    c.Status,
	}, c.Message)

	switch {
	case c.retryable && isSkewCode(code):
		r = ruling{reason: ClockSkew, rule: "clock skew seen by the SDK"}
	case c.nested && r.reason.Class() == Terminal:
		// Above all not NotFound, which a caller takes for a finished delete.
		r = ruling{reason: Auth, rule: "credentials"}
	case r.reason == 0 && c.serverFault:
		r = ruling{reason: Server, rule: "server fault"}
	}
	return Verdict{
		Reason:     cmp.Or(r.reason, Unknown),
		Code:       c.Code,
		Status:     c.Status,
		RetryAfter: headerWait(c.Header, c.Status),
		Rule:       r.rule,
	}
}

// isSkewCode reports whether a service may answer a wrong clock with code.
func isSkewCode(code string) bool {
	switch code {
	case "InvalidSignature", "SignatureDoesNotMatch", "AuthFailure", "RequestTimeTooSkewed", "AccessDenied":
		return true
	}
	return false
}

// awsCode strips a code of the parts that vary between services and protocols
// without changing its meaning.
func awsCode(code string) string {
	code = code[strings.LastIndexByte(code, '#')+1:]
	for _, prefix := range [...]string{"Client.", "Server.", "AWS.SimpleQueueService."} {
		code = strings.TrimPrefix(code, prefix)
	}
	return strings.TrimSuffix(strings.TrimSuffix(code, "Exception"), "Fault")
}
