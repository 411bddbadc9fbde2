package classify

import (
	"cmp"
	"html"
	"regexp"
	"strings"
)

// A fault is one code and message in a response body, with those inside it.
type fault struct {
	code, message string
	inner         []*fault
}

// faults are what a response body says.
type faults struct {
	list   []*fault
	failed bool   // it has an error object, or a status of Failed or Canceled
	page   bool   // it is HTML, from some gateway
	prose  string // the body, if it is plain text
}

// first returns the outermost fault, or the zero fault.
func (b faults) first() fault {
	if len(b.list) == 0 {
		return fault{}
	}
	return *b.list[0]
}

// parseFaults finds the codes and messages in a response body.
//
// It is a scanner, where a JSON or XML decoder might be expected, because the
// decisive code is often out of a decoder's reach: in JSON inside a message,
// escaped once for each level; in Code="…" Message="…" as one service quotes
// another; or in a body that a log has wrapped or cut short. With every escape
// removed, all of these are keys and values between braces.
func parseFaults(body string) faults {
	body = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(body), "\ufeff"))
	if strings.HasPrefix(body, "<") {
		return parseXMLFault(body)
	}
	s := faultScanner{text: strings.ReplaceAll(tidy(body), "\n", " "), open: []*fault{{}}}
	s.scan()
	b := faults{list: prune(s.open[:1]), failed: s.failed}
	if len(b.list) == 0 && !strings.HasPrefix(body, "{") {
		b.prose = s.text
	}
	return b
}

// prune replaces the objects that said nothing by what is inside them.
func prune(list []*fault) []*fault {
	var kept []*fault
	for _, f := range list {
		if f.inner = prune(f.inner); f.code == "" && f.message == "" {
			kept = append(kept, f.inner...)
		} else {
			kept = append(kept, f)
		}
	}
	return kept
}

// parseXMLFault reads the error of Storage, Service Bus or S3. An HTML page has none.
func parseXMLFault(body string) faults {
	element := func(name string) string {
		for _, tag := range [...]string{"<" + name, ":" + name, "<" + strings.ToLower(name), ":" + strings.ToLower(name)} {
			if _, rest, ok := strings.Cut(body, tag); ok && (strings.HasPrefix(rest, ">") || strings.HasPrefix(rest, " ")) {
				_, rest, _ = strings.Cut(rest, ">")
				value, _, _ := strings.Cut(rest, "<")
				return html.UnescapeString(strings.TrimSpace(clip(value, maxMessage)))
			}
		}
		return ""
	}
	if hasPrefixFold(body, "<html") || hasPrefixFold(body, "<!doctype html") {
		return faults{page: true}
	}
	code := element("Code")
	if code == "" || code != leadingCode(code) {
		return faults{}
	}
	// Service Bus and Event Hubs call their message Detail.
	message := cmp.Or(element("Message"), element("Detail")) + " " + element("AuthenticationErrorDetail")
	return faults{list: []*fault{{code: code, message: message}}, failed: true}
}

type faultScanner struct {
	text    string
	open    []*fault // the objects that enclose the position, outermost first
	tooDeep int      // further ones, which are not recorded
	count   int
	failed  bool

	reading *fault // whose message the position is in
	start   int    // of that message
}

func (s *faultScanner) scan() {
	for i := 0; i < len(s.text) && s.count < maxFaults; i++ {
		switch c := s.text[i]; {
		case c == '{':
			s.push()
		case c == '}':
			s.pop()
		case c == '"' && s.reading != nil && i >= s.start && endsValue(s.text[i+1:]):
			s.endMessage(i)
		case isAlnum(c) || c == '_':
			i = s.scanKey(i) - 1
		}
	}
	s.endMessage(len(s.text))
}

func (s *faultScanner) push() {
	if len(s.open) > maxDepth {
		s.tooDeep++
		return
	}
	s.open = append(s.open, s.add())
}

func (s *faultScanner) pop() {
	if s.tooDeep > 0 {
		s.tooDeep--
	} else if len(s.open) > 1 {
		s.open = s.open[:len(s.open)-1]
	}
}

// add returns a new fault inside the current one.
func (s *faultScanner) add() *fault {
	s.count++
	f, parent := &fault{}, s.open[len(s.open)-1]
	parent.inner = append(parent.inner, f)
	return f
}

// scanKey reads the word at text[i], and its value if it is a key of interest.
// It returns the position to go on from.
func (s *faultScanner) scanKey(i int) int {
	end := i
	for end < len(s.text) && (isAlnum(s.text[end]) || s.text[end] == '_') {
		end++
	}
	rest, quotedKey := strings.CutPrefix(s.text[end:], `"`)
	rest = strings.TrimPrefix(rest, " ")
	if s.tooDeep > 0 || rest == "" || rest[0] != ':' && rest[0] != '=' {
		return end
	}
	value, quoted := strings.CutPrefix(strings.TrimPrefix(rest[1:], " "), `"`)
	key, at := s.text[i:end], len(s.text)-len(value)

	switch strings.ToLower(clip(key, maxCode)) {
	case "code", "errorcode", "error_code", "subcode", "__type":
		// Unquoted, it may be prose: "exit code: 1", "ERROR CODE: Conflict".
		if code := leadingCode(value); code != "" && (quoted || isUpper(key[0]) && isUpper(code[0])) {
			s.setCode(code, i)
			return at + len(code)
		}
	case "error":
		s.failed = s.failed || quotedKey && strings.HasPrefix(value, "{")
		if code := leadingCode(value); quotedKey && quoted && strings.HasPrefix(value[len(code):], `"`) {
			s.setCode(code, i) // OAuth
		} else if quotedKey && quoted {
			s.startMessage(i, at)
		}
	case "message", "errormessage", "error_description", "title", "detail":
		if odata := odataMessage.FindString(clip(value, maxCode)); odata != "" {
			s.startMessage(i, at+len(odata))
			return end // its braces are still to be counted
		}
		if quoted {
			s.startMessage(i, at)
			return at
		}
	case "status", "provisioningstate":
		state := strings.ToLower(leadingCode(value))
		s.failed = s.failed || state == "failed" || state == "canceled" || state == "cancelled"
	}
	return end
}

// odataMessage matches what OData puts before the text of a message.
var odataMessage = regexp.MustCompile(`^\{ ?(?:"lang": ?"[\w-]*", ?)?"value": ?"`)

// setCode gives the current object a code. A second one is that of an error
// which its message quotes.
func (s *faultScanner) setCode(code string, key int) {
	quoted := s.reading == s.open[len(s.open)-1]
	s.endMessage(key)
	f := s.open[len(s.open)-1]
	if quoted || f.code != "" {
		f = s.add()
	}
	f.code = code
}

// startMessage starts the message of the current object, or else of the code
// that was last quoted in it.
func (s *faultScanner) startMessage(key, start int) {
	s.endMessage(key)
	f := s.open[len(s.open)-1]
	if f.message != "" {
		if n := len(f.inner); n > 0 && f.inner[n-1].message == "" {
			f = f.inner[n-1]
		} else {
			f = s.add()
		}
	}
	s.reading, s.start = f, start
}

func (s *faultScanner) endMessage(end int) {
	if f := s.reading; f != nil {
		// A space tells a message that was all quotation from none at all.
		f.message = cmp.Or(s.text[s.start:max(end, s.start)], " ")
		if code := leadingCode(f.message); strings.HasPrefix(code, "AADSTS") {
			f.inner = append(f.inner, &fault{code: code, message: f.message}) // Entra ID's own code
		}
		s.reading = nil
	}
}

// endsValue reports whether a quote before rest closes a string, as opposed to
// being one that was escaped inside it.
func endsValue(rest string) bool {
	rest = strings.TrimPrefix(rest, " ")
	if rest == "" || rest[0] == '}' {
		return true
	}
	if next, ok := strings.CutPrefix(rest, ","); ok { // , "key":
		next, ok = strings.CutPrefix(strings.TrimPrefix(next, " "), `"`)
		return ok && strings.HasPrefix(next[len(leadingCode(next)):], `":`)
	}
	key := leadingCode(rest) // Key=
	return key != "" && strings.HasPrefix(rest[len(key):], "=")
}

// leadingCode returns the code that s starts with, or "".
func leadingCode(s string) string {
	s = clip(s, maxCode)
	n := 0
	for n < len(s) && (isAlnum(s[n]) || n > 0 && strings.IndexByte("._-#", s[n]) >= 0) {
		n++
	}
	return strings.TrimRight(s[:n], ".")
}
