package classify

import (
	"html"
	"regexp"
	"strings"
)

// A tool without an SDK prints the body of a reply, and no status. These
// patterns are tried only on text that is in none of the formats, since a
// message in any of those may quote a body.
var (
	// {"code":"…","message":"…"}, or the same as Python prints it.
	bareJSON = regexp.MustCompile(`\{ ?["']code["']: ?["'][A-Z]\w+["'], ?["'](?:message|target|details)["']: `)

	// <Code>…</Code><Message>…</Message>
	bareXML = format{mark: "</Code>", pattern: regexp.MustCompile(`<Code>([\w.]+)</Code> ?<Message>([^<]*)</Message>`)}

	pythonQuotes = strings.NewReplacer(`{'`, `{"`, `': '`, `": "`, `': `, `": `, `', '`, `", "`, `, '`, `, "`, `'}`, `"}`)
)

// readBody returns the verdict on the body in t, or the zero Verdict if there
// is none or the rules make nothing of it: other APIs send such bodies too.
func readBody(t text, want origin) Verdict {
	v := readXMLBody(t, want)
	if v.Reason == 0 && want&fromAzure != 0 {
		v = readJSONBody(t)
	}
	if v.Reason == Unknown {
		return Verdict{}
	}
	return v
}

func readJSONBody(t text) Verdict {
	python := strings.Contains(t.flat, `'code':`)
	if !python && !strings.Contains(t.flat, `"code":`) {
		return Verdict{}
	}
	m := bareJSON.FindStringIndex(t.flat)
	if m == nil {
		return Verdict{}
	}
	body := t.flat[m[0]:]
	if python {
		body = pythonQuotes.Replace(body)
	}
	return azureVerdict(Reply{Method: statedMethod(t.flat[:m[0]])}, parseFaults(body))
}

// readXMLBody tells the clouds apart by the ID of the request, which Azure puts
// inside the message.
func readXMLBody(t text, want origin) Verdict {
	m := bareXML.find(t)
	if m == nil {
		return Verdict{}
	}
	r := Reply{Code: t.group(m, 1), Message: html.UnescapeString(t.group(m, 2))}
	switch azure := strings.Contains(r.Message, "RequestId:"); {
	case azure && want&fromAzure != 0:
		r.Method = statedMethod(t.flat[:m[0]])
		return azureVerdict(r, faults{})
	case !azure && want&fromAWS != 0:
		return (&awsClues{Reply: r, action: statedAction(t.flat[:m[0]])}).verdict()
	}
	return Verdict{}
}
