package classify

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const v1Mark = "status code: "

var (
	// operation error EC2: DeleteVpc, …
	v2Call = regexp.MustCompile(`operation error ([\w ]+): (\w+), `)

	// https response error StatusCode: 400, RequestID: …, api error Code: message
	// A modeled error lacks "api error", and an unwrapped one all that is before it.
	v2Reply = regexp.MustCompile(`response error StatusCode: (\d+), (?:RequestID: [^,]*, )?(?:HostID: [^,]*, )?` +
		`(?:(?:api error )?([A-Z0-9][\w.#]*):|api error ([\w.#]*):)?|\bapi error ([\w.#]+):`)

	// Code: message\n\tstatus code: 400, request id: …
	v1Status = regexp.MustCompile(v1Mark + `(\d+), request id:`)

	// The AWS CLI, as a subprocess prints it.
	cliHead = regexp.MustCompile(`(?:An error occurred|A (?:client|server) error) \(([\w.]+)\) (?:occurred )?` +
		`when calling the (\w+) operation[^:]*:`)

	// The Java SDK, as CloudFormation and Cloud Control pass it on.
	javaTail = regexp.MustCompile(`\(Service: [\w ]+[;,] Status Code: (\d+)(?:; Error Code: ([\w.]+))?`)
)

var awsFormats = []format{
	{fromAWS, "operation error ", v2Call, readV2},
	{fromAWS, " error ", v2Reply, readV2},
	{fromAWS, v1Mark, v1Status, readV1},
	{fromAWS, " when calling the ", cliHead, readCLI},
	{fromAWS, "(Service: ", javaTail, readJava},
}

// readV2 reads an error of aws-sdk-go-v2, or the end of one.
func readV2(t text, m []int) Verdict {
	start := m[0]
	rest := t.slice(start, len(t.flat))
	if end := t.lineEnd(m[1]); end < len(t.flat) && isWhole(t.flat[start:end]) {
		rest = t.slice(start, end) // the lines below are other errors
	}
	reply := v2Reply.FindStringSubmatchIndex(rest.flat)
	calls := rest.flat
	if reply != nil {
		calls = rest.flat[:reply[0]]
	}

	var c awsClues
	for _, call := range v2Call.FindAllStringSubmatch(calls, maxDepth) {
		c.noteCall(call[1], call[2])
	}
	if c.Operation == "" {
		c.action = statedAction(t.flat[:start])
	}
	c.retryable = strings.Contains(t.flat[t.lineStart(start):start+len(calls)], "Probable clock skew error")

	if reply != nil {
		c.Status, _ = strconv.Atoi(rest.group(reply, 1))
		c.Code = cmp.Or(rest.group(reply, 2), rest.group(reply, 3), rest.group(reply, 4))
		c.Message = messageAt(rest, reply[1])
	} else if code, end := findCode(rest, m[1]-start, false, isKnownCode); code != "" {
		c.Code, c.Message = code, messageAt(rest, end)
	}
	if strings.HasSuffix(t.flat[:start], noIMDSRole) {
		c.nested = true
		return c.verdictOr(t.flat[start-len(noIMDSRole):])
	}
	return c.verdictOr(rest.flat)
}

// verdictOr returns the verdict on the service's refusal, or if there was none,
// on the text of the error.
func (c *awsClues) verdictOr(text string) Verdict {
	if v := c.verdict(); v.Reason != 0 {
		return v
	}
	v := readSystem(text)
	if v.Reason != 0 {
		v.Status = c.Status
	}
	return v
}

// isWhole reports whether a line tells why a call got no reply, and does not
// lead on to the next.
func isWhole(line string) bool {
	return !strings.HasSuffix(line, ",") && !strings.HasSuffix(line, ":") && readSystem(line).Reason != 0
}

// messageAt returns the message that starts at position i. It ends with its
// line, unless the text was wrapped or the line leads on to the next.
func messageAt(t text, i int) string {
	end := t.lineEnd(i)
	if t.lineStart(i) > 0 || end > i && strings.HasSuffix(t.flat[:end], ":") {
		return t.flat[i:]
	}
	return t.flat[i:end]
}

// readV1 reads an error of aws-sdk-go, whose status follows its message.
func readV1(t text, m []int) Verdict {
	var c awsClues
	c.Status, _ = strconv.Atoi(t.group(m, 1))
	before := t.slice(0, m[0])
	code, end := findCode(before, 0, true, isKnownCode)
	c.Code, c.Message = code, before.flat[end:]
	c.action = statedAction(before.flat[:end])
	return c.verdictOr(t.flat)
}

func readCLI(t text, m []int) Verdict {
	r := Reply{Code: t.group(m, 1), Operation: t.group(m, 2), Message: t.flat[m[1]:]}
	r.Status, _ = strconv.Atoi(r.Code) // a reply without a body has its status for a code
	return AWSReply(r)
}

func readJava(t text, m []int) Verdict {
	if status := v1Status.FindStringSubmatchIndex(t.flat); status != nil {
		return readV1(t, status) // one service is quoting another
	}
	before := t.flat[:m[0]]
	c := awsClues{Reply: Reply{Code: t.group(m, 2), Message: before}, action: statedAction(before)}
	c.Status, _ = strconv.Atoi(t.group(m, 1))
	if _, rest, ok := strings.Cut(t.flat[m[1]:], "HandlerErrorCode: "); ok && c.Code == "" {
		c.Code = leadingCode(rest)
	}
	return c.verdict()
}

// readBareCode reads "Code: message" with nothing around it to vouch for it,
// as both SDKs print an error that was taken out of its wrappers.
func readBareCode(t text) Verdict {
	code, end := findCode(t, 0, false, isKnownCode)
	return bareVerdict(t, code, end)
}

// readStrayCode is the last resort, for a caller that put no colon before the
// error. There a code is told from a name by what follows: AWS starts its
// messages with a capital, and Go does not.
func readStrayCode(t text) Verdict {
	code, end := findCode(t, 0, true, isKnownCode)
	rest := strings.TrimPrefix(t.flat[end:], " ")
	if code == "" || !isCompound(code) || rest != "" && !isUpper(rest[0]) && !strings.HasPrefix(rest, v1Mark) {
		return Verdict{}
	}
	return bareVerdict(t, code, end)
}

// bareVerdict returns the verdict on the code that ends at position end, if the
// rules know the code.
func bareVerdict(t text, code string, end int) Verdict {
	if !isKnownCode(code) {
		return Verdict{}
	}
	c := awsClues{Reply: Reply{Code: code, Message: t.flat[end:]}, action: statedAction(t.flat[:end-len(code)-1])}
	return c.verdict()
}

// findCode finds the "Code:" in t that starts an error, from position i on, and
// returns the position after it.
//
// A code stands where an error starts: first on its line, or after a colon, a
// comma or a bracket. It is the first there that the rules know, or the last of
// several in a row, since a caller may put any name before an error. If sure
// that t holds an error, findCode settles for any other word that looks like a code.
func findCode(t text, i int, sure bool, isKnown func(code string) bool) (code string, end int) {
	const maxCandidates = 64
	var fallback string
	var fallbackEnd int
	for n := 0; n < maxCandidates; {
		colon := strings.IndexByte(t.flat[i:], ':')
		if colon < 0 {
			break
		}
		from, start := i, i+colon
		i += colon + 1
		for start > from && (isAlnum(t.flat[start-1]) || t.flat[start-1] == '.') {
			start--
		}
		word := t.flat[start : i-1]
		if code != "" && start != end+1 {
			break
		}
		if !looksLikeCode(word) || i < len(t.flat) && t.flat[i] != ' ' && t.flat[i] != '"' {
			continue
		}
		n++
		placed := startsError(t.lines[:start])
		known := isKnown(word)
		switch {
		case placed && known && (sure || isCompound(word) || word == "Throttling"):
			code, end = word, i
		case sure && (known || placed && isCompound(word)) && (fallback == "" || start == fallbackEnd+1):
			fallback, fallbackEnd = word, i
		}
	}
	if code == "" {
		return fallback, fallbackEnd
	}
	return code, end
}

func isKnownCode(code string) bool {
	return code != "" && awsRules.codes.match(facts{code: awsCode(code), action: unknown}, nil).reason != 0
}

func looksLikeCode(word string) bool {
	return word != "" && len(word) <= maxCode && isUpper(word[0]) && !isV1Wrapper(word)
}

// isCompound reports whether word is several words in one, as prose is not.
func isCompound(word string) bool {
	return strings.ContainsFunc(word[1:], unicode.IsUpper) && strings.ContainsFunc(word, unicode.IsLower)
}

// startsError reports whether an error may start after the given text.
func startsError(before string) bool {
	if strings.HasSuffix(before, "[{0 ") { // a Terraform diagnostic, as Crossplane prints it
		return true
	}
	trimmed := strings.TrimSuffix(before, " ")
	return trimmed == "" || strings.IndexByte("\n:,;([{\"'=*-]", trimmed[len(trimmed)-1]) >= 0 &&
		(trimmed != before || !strings.HasSuffix(before, "-") && !strings.HasSuffix(before, ":"))
}
