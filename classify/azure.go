package classify

import (
	"cmp"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
)

// Azure is the [Classifier] for the errors of azcore and azidentity, typed or
// flattened to text, and for the text of autorest and hashicorp/go-azure-sdk.
// For other errors it returns the zero Verdict. Unlike [Of], it pays no
// attention to attached verdicts.
//
// The response body is read in place, and is left for the caller as it was.
func Azure(err error) Verdict { return read(err, fromAzure) }

// AzureReply returns the verdict on an answer from Azure. It is the zero
// Verdict if r has no code, no status of 300 or more, and no body that reports
// an error or a failed operation.
func AzureReply(r Reply) Verdict {
	body := parseFaults(string(clip(r.Body, maxBytes)))
	r.Code = cmp.Or(r.Code, headerValue(r.Header, "X-Ms-Error-Code"))
	noStatus := r.Status == 0 && body.first().code != ""
	if r.Code == "" && r.Status < http.StatusMultipleChoices && !body.failed && !noStatus {
		return Verdict{}
	}
	return azureVerdict(r, body)
}

// azureError returns the verdict on err itself, if it is of an SDK type.
func azureError(err error) Verdict {
	if e, ok := err.(*azcore.ResponseError); ok { //nolint:errorlint // the walk unwraps
		r := replyOf(e.RawResponse)
		r.Code, r.Status = e.ErrorCode, cmp.Or(e.StatusCode, r.Status)
		if len(r.Body) == 0 {
			// The text that azcore keeps holds the body too, and survives
			// JSON. Error writes to its receiver, hence the copy.
			kept := *e
			kept.RawResponse = nil
			if told, ok := readAzcore(newText(kept.Error())); ok {
				r.Method, r.URL, r.Body = cmp.Or(r.Method, told.Method), cmp.Or(r.URL, told.URL), told.Body
			}
		}
		return azureVerdict(r, parseFaults(string(clip(r.Body, maxBytes))))
	}
	if resp := tokenResponse(err); resp != nil {
		return asTokenFailure(AzureReply(replyOf(resp)))
	}
	return Verdict{}
}

// tokenResponse returns the response in an azidentity.AuthenticationFailedError.
// Importing that type would cost every user the whole of MSAL.
func tokenResponse(err error) *http.Response {
	if _, ok := err.(interface{ NonRetriable() }); !ok {
		return nil
	}
	v := reflect.Indirect(reflect.ValueOf(err))
	if v.Kind() != reflect.Struct || v.Type().Name() != "AuthenticationFailedError" {
		return nil
	}
	field := v.FieldByName("RawResponse")
	if !field.IsValid() {
		return nil
	}
	resp, _ := reflect.TypeAssert[*http.Response](field)
	return resp
}

// asTokenFailure returns the verdict on a failure to get a token. Whatever
// lasting objection the token service has, the caller's trouble is Auth.
func asTokenFailure(v Verdict) Verdict {
	if v.Reason == 0 || v.Class() == Terminal && v.Reason != Canceled {
		v.Reason, v.Rule = Auth, "credentials"
	}
	return v
}

func replyOf(resp *http.Response) Reply {
	if resp == nil {
		return Reply{}
	}
	r := Reply{Status: resp.StatusCode, Header: resp.Header, Body: peek(resp.Body)}
	if req := resp.Request; req != nil {
		r.Method = req.Method
		if req.URL != nil {
			r.URL = req.URL.Host + req.URL.Path
		}
	}
	return r
}

// peek returns the contents of a body that is held in memory, and nil for a
// live stream. It writes nothing, where runtime.Payload resets the reader.
func peek(body io.Reader) []byte {
	switch b := body.(type) {
	case interface{ Bytes() []byte }: // azcore's cache, or a bytes.Buffer
		return b.Bytes()
	case interface {
		io.ReaderAt
		Size() int64
	}:
		buf := make([]byte, min(b.Size(), maxBytes))
		n, _ := b.ReadAt(buf, 0) // what could be read will do
		return buf[:n]
	}
	// MSAL, and errors made in tests, wrap such a reader in io.NopCloser.
	if v := reflect.ValueOf(body); v.Kind() == reflect.Struct && v.Type().PkgPath() == "io" {
		if field := v.FieldByName("Reader"); field.IsValid() {
			inner, _ := reflect.TypeAssert[io.Reader](field)
			return peek(inner)
		}
	}
	return nil
}

// azureVerdict returns the verdict on a reply that is known to be a failure.
func azureVerdict(r Reply, body faults) Verdict {
	f := facts{action: azureAction(r), status: r.Status}
	substatus := headerValue(r.Header, "X-Ms-Substatus")
	if substatus != "" || strings.Contains(r.URL, ".documents.azure.") {
		f.service = cosmos
	} else if strings.Contains(r.URL, ".search.windows.net") {
		f.service = search
	}

	if body.page {
		r.Code = "" // azcore takes one from any <code> element
	}

	// The status describes the outermost fault. That is the body's first,
	// unless the reply has a code of its own.
	top := &fault{code: r.Code, message: r.Message, inner: body.list}
	if first := body.first(); len(body.list) > 0 && (r.Code == "" || r.Code == first.code || first.code == "") {
		top.code, top.message = cmp.Or(r.Code, first.code), cmp.Or(r.Message, first.message)
		top.inner = slices.Concat(first.inner, body.list[1:])
	}
	top.message = cmp.Or(top.message, body.prose)
	d := decide(top, f)

	if reason, ok := cosmosSubstatuses[cosmosStatus{r.Status, substatus}]; ok {
		d.ruling = ruling{reason: reason, rule: "Cosmos DB substatus"}
	}
	v := Verdict{Reason: cmp.Or(d.reason, Unknown), Code: d.code, Status: r.Status, Rule: d.rule}
	if r.Status/100 != 2 { // on a poll that worked, Retry-After is the polling interval
		v.RetryAfter = headerWait(r.Header, r.Status)
	}
	if v.RetryAfter == 0 {
		v.RetryAfter = cmp.Or(messageWait(d.message), messageWait(top.message))
	}
	return v
}

func azureAction(r Reply) action {
	switch strings.ToUpper(r.Method) {
	case http.MethodPut:
		return creating
	case http.MethodDelete:
		return deleting
	case http.MethodPatch, http.MethodPost:
		return using
	}
	if a := actionOf(r.Operation); a != reading {
		return a
	}
	return unknown // a GET may be the poll of any operation
}

// A decision is the ruling on one fault of a reply.
type decision struct {
	ruling
	code, message string
}

// weight orders decisions by how much they say.
func (d decision) weight() int {
	switch {
	case d.reason == 0:
		return 0
	case d.vague:
		return 1
	case d.reason == Invalid:
		return 2
	}
	return 3
}

// decide returns the weightiest decision on a fault and those inside it. Among
// equals, the inner beats the outer and the first beats its siblings.
func decide(flt *fault, f facts) decision {
	f.code = azureCode(flt.code)
	own := decision{azureRules.judge(f, flt.message), flt.code, flt.message}

	f.was = cmp.Or(own.reason, f.was)
	f.status = 0 // it describes the outermost fault only
	if flt.code == "DeploymentFailed" {
		f.action = creating // though what failed is a poll
	}
	var inner decision
	for i, child := range flt.inner {
		if d := decide(child, f); i == 0 || d.weight() > inner.weight() {
			inner = d
		}
	}

	if own.vague && inner.reason == 0 && inner.code == "ResourceDeploymentFailure" {
		return inner // a deployment calls every such failure a Conflict
	}

	switch {
	case inner.reason == own.reason && !own.vague && (inner.vague || inner.told && !own.told):
		return own
	case inner.weight() >= max(own.weight(), 1):
		inner.code = cmp.Or(inner.code, own.code)
		return inner
	case inner.reason == 0 && own.weight() <= 1, inner.reason == own.reason:
		own.code = cmp.Or(inner.code, own.code) // it names the trouble more exactly
	}
	return own
}

// azureCode spells a code such as rate_limit_exceeded as most services do.
func azureCode(code string) string {
	if code == "" || !strings.ContainsAny(code, "_-") && !isLower(code[0]) {
		return code
	}
	var b strings.Builder
	for part := range strings.FieldsFuncSeq(clip(code, maxCode), func(r rune) bool { return r == '_' || r == '-' }) {
		rest := part[1:]
		if rest == strings.ToUpper(rest) {
			rest = strings.ToLower(rest)
		}
		b.WriteString(strings.ToUpper(part[:1]) + rest)
	}
	return b.String()
}
