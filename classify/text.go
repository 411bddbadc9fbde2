package classify

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A text is a flattened error, tidied, in two forms of the same length.
type text struct {
	flat  string // on one line, for matching across wraps
	lines string // with its newlines, for telling where an error ends
}

func newText(s string) text {
	if len(s) > maxBytes { // an error starts with its context and ends with its cause
		s = s[:maxBytes/2] + "\n" + s[len(s)-maxBytes/2:]
	}
	s = tidy(s)
	return text{strings.ReplaceAll(s, "\n", " "), s}
}

func (t text) slice(from, to int) text { return text{t.flat[from:to], t.lines[from:to]} }

// lineStart returns the start of the line that holds position i.
func (t text) lineStart(i int) int { return strings.LastIndexByte(t.lines[:i], '\n') + 1 }

// lineEnd returns the end of the line that holds position i.
func (t text) lineEnd(i int) int {
	if n := strings.IndexByte(t.lines[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(t.lines)
}

// A format is one way in which a client library prints its errors.
type format struct {
	from origin
	// mark is text that every such error holds, to spare the others the pattern.
	mark string
	// pattern matches a part of the error that no resource name imitates.
	pattern *regexp.Regexp
	// read returns the verdict on t, which ends where the error does, given the
	// indexes of the pattern's match and groups.
	read func(t text, m []int) Verdict
}

// find returns the indexes of the format's first match in t, or nil.
func (f *format) find(t text) []int {
	if !strings.Contains(t.flat, f.mark) {
		return nil
	}
	return f.pattern.FindStringSubmatchIndex(t.flat)
}

// group returns the text of a match's nth group, or "".
func (t text) group(m []int, n int) string {
	if m[2*n] < 0 {
		return ""
	}
	return t.flat[m[2*n]:m[2*n+1]]
}

var formats = slices.Concat(awsFormats, reportFormats, azureFormats)

// readText returns the verdict on a flattened error, or the zero Verdict.
func readText(s string, want origin) Verdict {
	t := newText(s)
	v := readErrors(t, want)
	if want == anywhere {
		if tag := findTag(t.flat); tag.Reason != 0 {
			tag.Code, tag.Status, tag.RetryAfter = v.Code, v.Status, cmp.Or(tag.RetryAfter, v.RetryAfter)
			return tag
		}
	}
	return v
}

// readErrors returns the verdict on the first error in t that it recognises.
// Joined errors are printed on lines of their own.
func readErrors(t text, want origin) Verdict {
	// A bound on the SDK errors passed over keeps the time linear.
	const maxSkipped = 16
	for range maxSkipped {
		f, m := firstFormat(t)
		if f == nil {
			return readLines(t, want)
		}
		// The lines above are other errors, except for the one that
		// aws-sdk-go puts above its status.
		above := t.lineStart(m[0])
		if above > 0 && m[0] == above && f.mark == v1Mark {
			above = t.lineStart(above - 1)
		}
		if v := readLines(t.slice(0, above), want); v.Reason != 0 {
			return v
		}
		end := nextError(t, m[1])
		if f.from&want != 0 {
			if v := f.read(t.slice(0, end), m); v.Reason != 0 {
				return v
			}
		}
		t = t.slice(end, len(t.flat))
	}
	return Verdict{}
}

// firstFormat returns the format whose match in t starts first, and the match.
func firstFormat(t text) (first *format, match []int) {
	for i := range formats {
		if m := formats[i].find(t); m != nil && (first == nil || m[0] < match[0]) {
			first, match = &formats[i], m
			t = t.slice(0, nextError(t, m[1])) // no need to search the errors after it
		}
	}
	return first, match
}

// errorStart matches what an SDK prints first, and only once for each error.
var errorStart = regexp.MustCompile(
	`operation error [\w ]+: \w+, |\b[A-Z]{3,6} https?://\S+ -{20}|\w+Client#\w+: |unexpected status \d{3}`)

// nextError returns where the next SDK error starts on a line below position i,
// or the end of t.
func nextError(t text, i int) int {
	from := t.lineEnd(i)
	if m := errorStart.FindStringIndex(t.flat[from:]); m != nil {
		return max(t.lineStart(from+m[0]), from)
	}
	return len(t.flat)
}

// readLines returns the verdict on text that is in none of the formats.
func readLines(t text, want origin) Verdict {
	// A bound on the lines read one by one keeps a long log cheap.
	const maxLines = 256
	for start, n := 0, 0; start < len(t.flat) && n < maxLines; n++ {
		end := t.lineEnd(start)
		if v := readLine(t.slice(start, end), want); v.Reason != 0 || end-start == len(t.flat) {
			return v
		}
		start = end + 1
	}
	return readLine(t, want) // a phrase may be wrapped
}

func readLine(t text, want origin) Verdict {
	if want&fromAWS != 0 {
		if v := readBareCode(t); v.Reason != 0 {
			return v
		}
	}
	if v := readBody(t, want); v.Reason != 0 {
		return v
	}
	if v := readSystem(t.flat); v.Reason != 0 {
		if want&fromElsewhere == 0 {
			return Verdict{}
		}
		return v
	}
	if want&fromAzure != 0 {
		if v := readBareAzureCode(t); v.Reason != 0 {
			return v
		}
	}
	if want&fromAWS != 0 {
		return readStrayCode(t)
	}
	return Verdict{}
}

// readSystem returns the verdict on the words of an error that no cloud sent.
func readSystem(s string) Verdict {
	r := systemRules.match(facts{}, appendWords(nil, s))
	if r.reason == 0 {
		r = readWaiter(s)
	}
	return Verdict{Reason: r.reason, Rule: r.rule}
}

// statedAction tells what a request did from the words before its error, as in
// "error deleting subnet". The last verb counts.
func statedAction(before string) action {
	const reach = 1024
	a := unknown
	for word := range bytes.FieldsSeq(appendWords(nil, before[max(len(before)-reach, 0):])) {
		switch string(word) {
		case "create", "creating", "createorupdate", "creating/updating", "create/update", "creation", "launching":
			a = creating
		case "delete", "deleting", "deletion", "destroying", "detaching", "removing", "releasing":
			a = deleting
		case "update", "updating", "modifying", "attaching":
			a = using
		}
	}
	return a
}
