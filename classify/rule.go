package classify

import (
	"cmp"
	"slices"
	"strings"
)

// A rule is one row of a table. It applies if all the conditions that it sets
// hold, and in each table the first rule that applies decides.
type rule struct {
	// is gives the reason.
	is Reason
	// code lists codes, separated by white space. With a *, which stands for
	// any text, a code is a form and letter case matters. AWS codes are written
	// without the ending Exception or Fault.
	code string
	// says lists phrases, separated by |, of which the message must hold one.
	// See [phrase].
	says string
	// unless lists phrases of which the message must hold none.
	unless string
	// service is the SDK's ID of an AWS service, or cosmos or search.
	service string
	// operation is the name of an AWS operation.
	operation string
	// on is what the request tried to do.
	on action
	// status lists HTTP statuses; 400 and 500 do not stand for their hundreds.
	status []int
	// was lists the reasons that a rule of messageRules may overturn.
	was reasonSet
	// vague says that the code is so general that any error inside it knows
	// better. Azure nests errors; AWS does not.
	vague bool
}

// An action is a set of things that a request may try to do. An error that
// says "in use" is a wait on a delete, and a name clash on a create.
type action uint8

const (
	creating action = 1 << iota
	deleting
	reading
	using   // anything else
	unknown // a poll, or text that does not say
)

// actionOf tells what an operation does from the verb that starts its name.
func actionOf(operation string) action {
	startsWith := func(verbs ...string) bool {
		for _, verb := range verbs {
			if strings.HasPrefix(operation, verb) {
				return true
			}
		}
		return false
	}
	switch {
	case operation == "":
		return unknown
	case startsWith("Create", "Run", "Allocate", "Import", "Restore"):
		return creating
	case startsWith("Delete", "Deregister", "Detach", "Disassociate", "Release", "Remove", "Terminate", "Purge"):
		return deleting
	case startsWith("Describe", "Get", "List"):
		return reading
	}
	return using
}

// A reasonSet is a set of reasons.
type reasonSet uint32

func anyOf(rs ...Reason) (set reasonSet) {
	for _, r := range rs {
		set |= 1 << r
	}
	return set
}

// facts are what rules are tested against.
type facts struct {
	service   string
	operation string
	action    action
	code      string
	status    int
	was       Reason
}

// A ruling is what a table made of some facts.
type ruling struct {
	reason Reason
	rule   string
	vague  bool
	told   bool // by the message, where the code said something else or nothing
}

// A table is a list of rules made ready for matching. It is never changed.
type table []row

type row struct {
	rule
	codes   []codePattern
	phrases []phrase
	vetoes  []phrase
}

func newTable(parts ...[]rule) table {
	var t table
	for _, rules := range parts {
		for _, r := range rules {
			row := row{rule: r, phrases: parsePhrases(r.says), vetoes: parsePhrases(r.unless)}
			for code := range strings.FieldsSeq(r.code) {
				row.codes = append(row.codes, codePattern{"code " + code, strings.Split(code, "*")})
			}
			t = append(t, row)
		}
	}
	return t
}

// match returns the ruling of the first rule that applies, or the zero ruling.
func (t table) match(f facts, message words) ruling {
	has := message.sketch()
	for i := range t {
		if name, ok := t[i].match(&f, message, &has); ok {
			return ruling{reason: t[i].is, rule: name, vague: t[i].vague}
		}
	}
	return ruling{}
}

// match reports whether r applies, and names the condition that says most.
func (r *row) match(f *facts, message words, has *sketch) (name string, ok bool) {
	if r.was != 0 && r.was&(1<<f.was) == 0 ||
		r.on != 0 && r.on&f.action == 0 ||
		r.service != "" && !strings.EqualFold(r.service, f.service) ||
		r.operation != "" && r.operation != f.operation ||
		r.status != nil && !slices.Contains(r.status, f.status) {
		return "", false
	}
	name = "status"
	if r.codes != nil {
		i := slices.IndexFunc(r.codes, func(p codePattern) bool { return p.matches(f.code) })
		if i < 0 {
			return "", false
		}
		name = r.codes[i].name
	}
	if r.phrases != nil {
		p := message.find(r.phrases, has)
		if p == nil {
			return "", false
		}
		name = p.name
	}
	return name, message.find(r.vetoes, has) == nil
}

// A codePattern is a code or a form, split at its stars.
type codePattern struct {
	name  string
	parts []string
}

func (p codePattern) matches(code string) bool {
	first, last := p.parts[0], p.parts[len(p.parts)-1]
	if len(p.parts) == 1 {
		return len(code) == len(first) && strings.EqualFold(code, first)
	}
	code, ok := strings.CutPrefix(code, first)
	for _, part := range p.parts[1 : len(p.parts)-1] {
		if !ok {
			return false
		}
		_, code, ok = strings.Cut(code, part)
	}
	return ok && strings.HasSuffix(code, last)
}

// A cloud is the rules of one provider.
type cloud struct {
	traps    table // final: no message overturns them
	codes    table // codes, then forms of codes, then statuses
	messages table // what a message makes of the reason that those gave
}

// judge applies the rules to one code and message. If they know neither the
// code nor the status, the message is read against f.was.
func (c *cloud) judge(f facts, message string) ruling {
	var buf [2048]byte // spares nearly every message an allocation
	w := appendWords(buf[:0], clip(message, maxMessage))
	f.code = clip(f.code, maxCode)

	if r := c.traps.match(f, w); r.reason != 0 {
		return r
	}
	r := c.codes.match(f, w)
	if r.reason == 0 {
		r = byHundreds(f.status)
	}
	f.was = cmp.Or(r.reason, f.was, Unknown)
	if better := c.messages.match(f, w); better.reason != 0 {
		better.told = true
		return better
	}
	return r
}

// byHundreds is the last resort for a status that no rule lists.
func byHundreds(status int) ruling {
	switch status / 100 {
	case 3, 4:
		return ruling{reason: Invalid, rule: "status", vague: true}
	case 5:
		return ruling{reason: Server, rule: "status", vague: true}
	}
	return ruling{}
}
