package classify

import (
	"bytes"
	"slices"
	"strings"
)

// words are a message made ready for phrases: in lower case, without
// punctuation, and with one space after each word. A URL, a long path or a
// short quotation is a name that somebody chose, and becomes the word "_".
type words []byte

// appendWords appends the words of s to w.
func appendWords(w words, s string) words {
	for i := 0; i < len(s); {
		if n := quotedName(s, i); n > 0 {
			w = append(w, "_ "...)
			i += n
			continue
		}
		if !isAlnum(s[i]) {
			i++
			continue
		}
		word := firstWord(s[i:])
		i += len(word)
		if strings.HasPrefix(s[i:], "://") {
			for i < len(s) && s[i] > ' ' && s[i] != '"' {
				i++
			}
			word = "_"
		} else if len(word) > maxWord {
			word = "_"
		}
		for _, c := range []byte(word) {
			if isUpper(c) {
				c += 'a' - 'A'
			}
			w = append(w, c)
		}
		w = append(w, ' ')
	}
	return w
}

// firstWord returns the word that starts s. Punctuation between letters or
// digits belongs to it, so that "quota-reports" is not the word "quota".
func firstWord(s string) string {
	for i := 1; i < len(s); i++ {
		joins := strings.IndexByte("-_/.:'", s[i]) >= 0 && i+1 < len(s) && isAlnum(s[i+1])
		// A sentence may follow the last without a space: "failed.Please".
		if joins && s[i] == '.' && isUpper(s[i+1]) {
			joins = false
		}
		if !isAlnum(s[i]) && !joins {
			return s[:i]
		}
	}
	return s
}

// quotedName returns the length of the quoted name at s[i], or 0. A quotation
// of many words, or one that is the value of a key, is taken for a message.
func quotedName(s string, i int) int {
	const maxName, maxSpaces = 512, 4
	quote := s[i]
	if quote != '"' && quote != '\'' || i == 0 || s[i-1] != ' ' && s[i-1] != '(' {
		return 0
	}
	name, _, closed := strings.Cut(clip(s[i+1:], maxName), s[i:i+1])
	spaces := strings.Count(name, " ")
	if !closed || spaces > maxSpaces || spaces > 0 && strings.HasSuffix(s[:i], ": ") {
		return 0
	}
	n := len(name) + 2
	if isState(name) && !isSubject(s[i+n:]) {
		return 0
	}
	return n
}

// isSubject reports whether rest goes on as Kubernetes does after a name, which
// may be that of a state: namespaces "provisioning" not found.
func isSubject(rest string) bool {
	return slices.ContainsFunc([]string{" not found", " already exists", " is forbidden", " is invalid"},
		func(predicate string) bool { return strings.HasPrefix(rest, predicate) })
}

var states = expand(`{available,active,ready,running,succeeded,in-use,stopped,deallocated,terminated,deleted,failed,provisioning,` +
	passing + `}`)

// isState reports whether a quoted word is the state of a resource.
func isState(word string) bool {
	return slices.ContainsFunc(states, func(state string) bool { return strings.EqualFold(word, state) })
}

// A phrase is a run of whole words, in lower case and without punctuation.
// "..." stands for up to a dozen or so other words. The word before it, and
// the last, may have an ending: "exceed" finds "exceeds" and "exceeding". A
// word of one or two letters may not, or "no" would find "node".
//
// In a table, braces offer a choice, as in a shell: "{is,are} {still,} busy"
// stands for four phrases.
type phrase struct {
	name  string
	parts [][]byte // the text between the gaps
	needs sketch
}

// A sketch has a bit for the start of each word in a text. It rules out nearly
// every phrase without a search.
type sketch [4]uint64

func (w words) sketch() (s sketch) {
	for len(w) > 0 {
		var word []byte
		word, w, _ = bytes.Cut(w, []byte(" "))
		if len(word) >= minStem && word[0] != '.' {
			const spread = 2654435761 // Knuth's multiplicative hash
			bit := (uint32(word[0])<<16 | uint32(word[1])<<8 | uint32(word[2])) * spread >> 24
			s[bit/64] |= 1 << (bit % 64)
		}
	}
	return s
}

func (s *sketch) covers(t *sketch) bool {
	return t[0]&^s[0]|t[1]&^s[1]|t[2]&^s[2]|t[3]&^s[3] == 0
}

const (
	maxWord   = 48 // bytes in a word that is not a path or an ID
	maxGap    = 96 // bytes that "..." stands for
	minStem   = 3  // letters in a word that may have an ending
	maxEnding = 3  // letters in an ending
)

func parsePhrases(list string) []phrase {
	var phrases []phrase
	for pattern := range strings.SplitSeq(list, "|") {
		for _, text := range expand(pattern) {
			if text != "" {
				w := words(text)
				phrases = append(phrases, phrase{`message "` + text + `"`, bytes.Split(w, []byte(" ... ")), w.sketch()})
			}
		}
	}
	return phrases
}

// expand returns pattern once for each way to choose among the words in its
// braces, with single spaces.
func expand(pattern string) []string {
	return appendChoices(nil, strings.Join(strings.Fields(pattern), " "))
}

func appendChoices(texts []string, pattern string) []string {
	before, rest, ok := strings.Cut(pattern, "{")
	if !ok {
		return append(texts, strings.TrimSpace(pattern))
	}
	choices, after, _ := strings.Cut(rest, "}")
	for choice := range strings.SplitSeq(choices, ",") {
		if choice = strings.TrimSpace(choice); choice == "" {
			texts = appendChoices(texts, before+strings.TrimPrefix(after, " "))
		} else {
			texts = appendChoices(texts, before+choice+after)
		}
	}
	return texts
}

// find returns the first of the phrases that w holds, or nil. has is the sketch of w.
func (w words) find(phrases []phrase, has *sketch) *phrase {
	for i := range phrases {
		if p := &phrases[i]; has.covers(&p.needs) && w.hold(p.parts) {
			return p
		}
	}
	return nil
}

// hold reports whether w holds the parts of a phrase.
func (w words) hold(parts [][]byte) bool { return w.holdWithin(len(w), parts) }

// holdWithin is hold for a phrase that starts in the first n bytes.
func (w words) holdWithin(n int, parts [][]byte) bool {
	if len(parts) == 0 {
		return true
	}
	ending := maxEnding
	if lastWord := parts[0][bytes.LastIndexByte(parts[0], ' ')+1:]; len(lastWord) < minStem {
		ending = 0
	}
	window := clip([]byte(w), n+len(parts[0]))
	for at := 0; ; at++ {
		i := bytes.Index(window[at:], parts[0])
		if i < 0 {
			return false
		}
		at += i
		if at > 0 && w[at-1] != ' ' {
			continue
		}
		if rest, ok := w[at+len(parts[0]):].cutEnding(ending); ok && rest.holdWithin(maxGap, parts[1:]) {
			return true
		}
	}
}

// cutEnding returns the words after the current one, if no more than n letters
// are left of that.
func (w words) cutEnding(n int) (words, bool) {
	for i, c := range clip([]byte(w), n+1) {
		if c == ' ' {
			return w[i+1:], true
		}
		if !isLower(c) {
			break
		}
	}
	return nil, false
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isAlnum(c byte) bool { return isLower(c) || isUpper(c) || isDigit(c) }
