package classify

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// likelyCode tells a code from a word of prose, where no label marks it.
const likelyCode = `([A-Z][a-z]+[A-Z]\w*|Conflict|Forbidden|Unauthorized)`

var (
	// PUT https://… ---- RESPONSE 409: 409 Conflict ERROR CODE: Code ---- body ----
	// A log may have lost the request, and an error without a response has no status.
	// Storage puts a whole sentence in place of the status's name.
	azcoreHead = regexp.MustCompile(
		`(?:\b([A-Z]{3,6}) (https?://\S+) |Request information not available |Missing RawResponse )?` +
			`(?:(?:-{20,} )?RESPONSE (\d{3}): [\w .,;'()/-]*?(?: ?ERROR CODE(?:: ([\w.-]+)| UNAVAILABLE)| -{20,}|$)` +
			`|-{20,} ERROR CODE: ([\w.-]+))`)

	// ClientSecretCredential authentication failed. POST https://… ---- RESPONSE 401: …
	credentialHead = regexp.MustCompile(
		`\b(?:Default|Chained|Client|Managed|Workload|Environment|Azure|Interactive|Device|Username|OnBehalf)\w*Credential` +
			`(?:(?::.*?)? authentication failed.*?RESPONSE | authentication failed|: | can't acquire)`)

	// network.SubnetsClient#Delete: Failure sending request: StatusCode=400 -- Original Error: …
	autorestHead = regexp.MustCompile(`\b\w+\.\w+#(\w+): .*?StatusCode=(\d+)`)

	// The same without its start, and autorest's first format.
	autorestTail = regexp.MustCompile(`()(?:\bStatusCode=|autorest:DoErrorUnlessStatusCode )(\d+) ` +
		`(?:-- Original Error|[A-Z]+ http)`)

	// unexpected status 409 (409 Conflict) with error: Code: message
	hashiCorpHead = regexp.MustCompile(`unexpected status (\d{3})(?: \([^)]*\))? ` +
		`(?:with (?:OData )?error: (?:([\w.]+): )?|with response: |received with no body)`)

	// Retriable: true, RetryAfter: 5s, HTTPStatusCode: 429, RawError: …
	cloudProviderHead = regexp.MustCompile(`RetryAfter: (\d+)s, HTTPStatusCode: (-?\d+), RawError: `)

	// &{false 405 0001-01-01 00:00:00 +0000 UTC …}, the same printed as a struct.
	cloudProviderStruct = regexp.MustCompile(`()&\{(?:true|false) (-?\d+) \d{4}-\d\d-\d\d [\d:.]+ [+-]\d{4} \w+ `)

	// Status=429 Code="…" Message="…"
	// The pollers of hashicorp/go-azure-sdk may put the code in place of the status.
	quotedFault = regexp.MustCompile(`(?:Status=(\d{3}) )?\bCode(?:=|: )"\w*" Message(?:=|: )"` +
		`|Status: "(\w+)" Code: "" Message: "`)

	// (Code) message, from the Azure CLI and the Python SDK under it.
	cliFault = regexp.MustCompile(`(?:^|: |[=:]"|\[\{0 )\(` + likelyCode + `\) `)

	// Operation failed with status: 'Bad Request'. Details: message, from older releases of the CLI.
	namedStatus = regexp.MustCompile(`\bOperation (?:failed with status:|returned an invalid status(?: code)?) '([A-Za-z ]+)'`)

	// Code (404) - message, from Terraform's first Azure client.
	rivieraFault = regexp.MustCompile(`\b` + likelyCode + ` \(([45]\d\d)\) - `)

	// Code: BadRequest, Message: …, from the classic SDK and, on two lines, the Azure CLI.
	plainFault = regexp.MustCompile(`\bCode: ([A-Z]\w*),? Message: `)

	// storage: service returned error: StatusCode=412, ErrorCode=Code, ErrorMessage=…, from the first Storage client.
	storageFault = regexp.MustCompile(`\bStatusCode=(\d{3}), ErrorCode=([^,]*), ErrorMessage=`)

	// Deployment Error Details:, after which azd prints each fault as Code: message.
	azdHead  = regexp.MustCompile(`\b(?:Deployment|Validation) Error Details: `)
	azdFault = regexp.MustCompile(`(?:^| )` + likelyCode + `: `)

	// ERROR: -> Code : message, as Packer prints each fault.
	packerHead  = regexp.MustCompile(`ERROR: -> [A-Z]\w+ : `)
	packerFault = regexp.MustCompile(`ERROR: -> ([A-Z]\w+)(?: : )?`)

	// AADSTS700016: message, as Entra ID describes an error.
	entraFault = regexp.MustCompile(`(?:^|[ "'])(AADSTS\d+): `)

	// {"status":"Failed","error":{"code":"…"}}, whose status is always missing.
	jsonFault = regexp.MustCompile(`()\{ ?(?:"\w+": ?"[^"]*", ?)*"(?:[Ee]rror|odata\.error)": ?\{ ?"(?:[Cc]ode|[Mm]essage)": ?"`)
)

var azureFormats = []format{
	{fromAzure, "Credential", credentialHead, readCredential},
	{fromAzure, "RESPONSE ", azcoreHead, readAzcoreAt},
	{fromAzure, "ERROR CODE: ", azcoreHead, readAzcoreAt},
	{fromAzure, "StatusCode=", autorestHead, readAutorest},
	{fromAzure, " -- Original Error", autorestTail, readAutorest},
	{fromAzure, "autorest:Do", autorestTail, readAutorest},
	{fromAzure, "unexpected status ", hashiCorpHead, readHashiCorp},
	{fromAzure, "RawError: ", cloudProviderHead, readCloudProvider},
	{fromAzure, "&{", cloudProviderStruct, readCloudProvider},
	{fromAzure, " Error Details: ", azdHead, readAzd},
	{fromAzure, "ERROR: -> ", packerHead, readPacker},
	{fromAzure, "Code", quotedFault, readQuotedFault},
	{fromAzure, " Message: ", plainFault, readPlainFault},
	{fromAzure, ") ", cliFault, readPlainFault},
	{fromAzure, "Operation failed with status", namedStatus, readNamedStatus},
	{fromAzure, "Operation returned an invalid", namedStatus, readNamedStatus},
	{fromAzure, ") - ", rivieraFault, readRiviera},
	{fromAzure, ", ErrorMessage=", storageFault, readStorageFault},
	{fromAzure, `rror"`, jsonFault, readFault},
	{fromAzure, "AADSTS", entraFault, readEntraFault},
}

// readAzcore recovers the reply from the text of an azcore.ResponseError.
func readAzcore(t text) (Reply, bool) {
	m := azcoreHead.FindStringSubmatchIndex(t.flat)
	if m == nil {
		return Reply{}, false
	}
	return azcoreReply(t, m), true
}

func azcoreReply(t text, m []int) Reply {
	const rule = "--------------------"
	r := Reply{Method: t.group(m, 1), URL: t.group(m, 2), Code: cmp.Or(t.group(m, 4), t.group(m, 5))}
	r.Status, _ = strconv.Atoi(t.group(m, 3))

	// The body lies between two rules. A third, inside a line of it, belongs to
	// an error that its message quotes.
	start := len(t.flat) - len(strings.TrimLeft(t.flat[m[1]:], "- "))
	body := t.slice(start, len(t.flat))
	if end := strings.Index(body.lines, "\n"+rule); end >= 0 && !strings.HasPrefix(strings.TrimLeft(body.flat[end:], "- "), "RESPONSE ") {
		body = body.slice(0, end)
	}
	if !strings.HasPrefix(body.flat, "Response contained no body") {
		r.Body = []byte(body.flat)
	}
	return r
}

func readAzcoreAt(t text, m []int) Verdict {
	r := azcoreReply(t, m)
	return azureVerdict(r, parseFaults(string(r.Body)))
}

// readCredential reads an error of azidentity.
func readCredential(t text, m []int) Verdict {
	rest := t.slice(m[0], len(t.flat))
	if r, ok := readAzcore(rest); ok {
		return asTokenFailure(AzureReply(r))
	}
	if strings.Contains(rest.flat, "Attempted credentials:") {
		return asTokenFailure(Verdict{}) // every source was tried, some by waiting for a timeout
	}
	return asTokenFailure(readSystem(rest.flat))
}

func readAutorest(t text, m []int) Verdict {
	r := Reply{Operation: t.group(m, 1)}
	r.Status, _ = strconv.Atoi(t.group(m, 2))
	if strings.HasPrefix(r.Operation, "WaitFor") {
		r.Operation = ""
	}
	v := readAzureTail(t, m[0], m[1], r)
	if r.Operation == "WithAuthorization" && (r.Status != 0 || v.Reason == Unknown) {
		return asTokenFailure(v)
	}
	return v
}

func readHashiCorp(t text, m []int) Verdict {
	r := Reply{Code: t.group(m, 2)}
	r.Status, _ = strconv.Atoi(t.group(m, 1))
	if strings.Contains(t.flat[m[0]:m[1]], "error: ") {
		r.Message = t.flat[m[1]:]
	}
	return readAzureTail(t, m[0], m[1], r)
}

func readFault(t text, m []int) Verdict {
	var r Reply
	r.Status, _ = strconv.Atoi(t.group(m, 1))
	return readAzureTail(t, m[0], m[0], r)
}

func readQuotedFault(t text, m []int) Verdict {
	if code := t.group(m, 2); code != "" && code != "Failed" {
		return readAzureTail(t, m[0], m[0], Reply{Code: code})
	}
	return readFault(t, m)
}

// readPlainFault reads a format that other libraries share, so it leaves a code
// that it does not know to the rules for any text.
func readPlainFault(t text, m []int) Verdict {
	v := readAzureTail(t, m[0], m[1], Reply{Code: t.group(m, 1), Message: t.flat[m[1]:]})
	if v.Reason == Unknown {
		return readLines(t, anywhere)
	}
	return v
}

func readNamedStatus(t text, m []int) Verdict {
	r := Reply{Status: statusNamed(t.group(m, 1))}
	if strings.HasPrefix(t.flat[m[1]:], ". Details: ") {
		r.Message = t.flat[m[1]:]
	}
	return readAzureTail(t, m[0], m[1], r)
}

// statusNamed returns the status of failure called "Bad Request" or "BadRequest", or 0.
func statusNamed(name string) int {
	name = strings.ReplaceAll(name, " ", "")
	for status := http.StatusBadRequest; status <= http.StatusNetworkAuthenticationRequired; status++ {
		if name != "" && strings.EqualFold(name, strings.ReplaceAll(http.StatusText(status), " ", "")) {
			return status
		}
	}
	return 0
}

func readRiviera(t text, m []int) Verdict {
	r := Reply{Code: t.group(m, 1), Message: t.flat[m[1]:]}
	r.Status, _ = strconv.Atoi(t.group(m, 2))
	return readAzureTail(t, m[0], m[1], r)
}

func readStorageFault(t text, m []int) Verdict {
	r := Reply{Message: t.flat[m[1]:]}
	r.Status, _ = strconv.Atoi(t.group(m, 1))
	if code := t.group(m, 2); code == leadingCode(code) { // without a body, it is the status line
		r.Code = code
	}
	return readAzureTail(t, m[0], m[1], r)
}

// readBareAzureCode reads "Code: message" for a code that only Azure's rules know.
// Azure starts its messages with a capital, which tells a code from a name.
func readBareAzureCode(t text) Verdict {
	code, end := findCode(t, 0, false, isAzureCode)
	message := strings.TrimPrefix(t.flat[end:], " ")
	if code == "" || message == "" || !isUpper(message[0]) {
		return Verdict{}
	}
	return readAzureTail(t, end-len(code)-1, end, Reply{Code: code, Message: message})
}

func isAzureCode(code string) bool {
	return azureRules.codes.match(facts{code: code, action: unknown}, nil).reason != 0 && !isKnownCode(code)
}

// readAzd reads the list of faults that the Azure Developer CLI prints, outermost first.
func readAzd(t text, m []int) Verdict {
	rest := t.flat[m[1]:]
	heads := azdFault.FindAllStringSubmatchIndex(rest, maxFaults)
	if len(heads) == 0 || heads[0][0] > 0 {
		return readAzureTail(t, m[0], m[1], Reply{})
	}
	return readFaultList(rest, heads)
}

func readPacker(t text, m []int) Verdict {
	rest := t.flat[m[0]:]
	return readFaultList(rest, packerFault.FindAllStringSubmatchIndex(rest, maxFaults))
}

// readFaultList reads the faults of a deployment, given the matches of their codes.
func readFaultList(rest string, heads [][]int) Verdict {
	var body faults
	for i, head := range heads {
		end := len(rest)
		if i+1 < len(heads) {
			end = heads[i+1][0]
		}
		body.list = append(body.list, &fault{code: rest[head[2]:head[3]], message: rest[head[1]:end]})
	}
	return azureVerdict(Reply{Method: http.MethodPut}, body)
}

func readEntraFault(t text, m []int) Verdict {
	return azureVerdict(Reply{Code: t.group(m, 1), Message: t.flat[m[1]:]}, faults{})
}

func readCloudProvider(t text, m []int) Verdict {
	var r Reply
	r.Status, _ = strconv.Atoi(t.group(m, 2))
	r.Status = max(r.Status, 0)
	v := readAzureTail(t, m[0], m[1], r)
	if v.Reason != 0 {
		v.RetryAfter = cmp.Or(parseAmount(t.group(m, 1), time.Second), v.RetryAfter)
	}
	return v
}

// readAzureTail completes r from an error that starts at position start, and
// whose own words start at position tail.
func readAzureTail(t text, start, tail int, r Reply) Verdict {
	if r.Operation == "" {
		r.Method = statedMethod(t.flat[:start])
	}
	rest := t.flat[tail:]
	if _, status, ok := strings.Cut(rest, "Status="); ok && r.Status == 0 {
		r.Status, _ = strconv.Atoi(leadingCode(status))
	}
	body := parseFaults(rest)
	if r.Code == "" && len(body.list) == 0 {
		// No service is quoted, so the cause may be the network or the caller.
		// autorest prints its last status beside the deadline that ended its retries.
		v := readSystem(rest)
		if v.Reason != 0 && r.Status < http.StatusMultipleChoices || v.Reason == Canceled && r.Status != http.StatusTooManyRequests {
			v.Status = r.Status
			return v
		}
	}
	return azureVerdict(r, body)
}

// statedMethod returns the method that the words before an error suggest, or "".
func statedMethod(before string) string {
	switch statedAction(before) {
	case creating, using:
		return http.MethodPut
	case deleting:
		return http.MethodDelete
	default:
		return ""
	}
}
