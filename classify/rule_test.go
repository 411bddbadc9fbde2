package classify

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// These tests catch a new row that could never apply.

func TestPhrasesAreWrittenAsWords(t *testing.T) {
	for _, table := range []table{awsRules.traps, awsRules.messages, azureRules.traps, azureRules.messages, systemRules} {
		for _, row := range table {
			if row.is.Class() == None {
				t.Errorf("no reason in %+v", row.rule)
			}
			for _, p := range slices.Concat(row.phrases, row.vetoes) {
				text := strings.ReplaceAll(string(bytes.Join(p.parts, []byte(" some words "))), "_ ", `"name" `)
				text = strings.ReplaceAll(text, " _", ` "name"`)
				w := appendWords(nil, "it said "+text)
				if has := w.sketch(); w.find([]phrase{p}, &has) == nil {
					t.Errorf("%s does not match itself; write it in lower case, without punctuation", p.name)
				}
			}
		}
	}
}

func TestNoCodeIsShadowed(t *testing.T) {
	for name, rules := range map[string][]rule{"AWS": awsCodes, "Azure": azureCodes} {
		table := newTable(rules)
		for _, r := range rules {
			for pattern := range strings.FieldsSeq(r.code) {
				code := strings.ReplaceAll(pattern, "*", "X")
				if got := table.match(facts{code: code}, nil); got.reason != r.is {
					t.Errorf("%s: %s should be %v, but %s comes first", name, pattern, r.is, got.rule)
				}
				if name == "AWS" && awsCode(code) != code || name == "Azure" && azureCode(code) != code {
					t.Errorf("%s: no code is spelled %s by the time that rules see it", name, pattern)
				}
			}
		}
	}
}

func TestMessageRulesSayWhatTheyOverturn(t *testing.T) {
	for _, table := range []table{awsRules.messages, azureRules.messages} {
		for _, row := range table {
			if row.was == 0 {
				t.Errorf("%+v would overturn every reason", row.rule)
			}
		}
	}
}

func TestPhrases(t *testing.T) {
	phrases := parsePhrases("exceed ... quota | {is,are} {still,} busy | no ... found")
	for message, want := range map[string]bool{
		"Exceeding the approved\nCores QUOTA.": true,
		"failed.Exceeds quotas":                true,
		"they are busy":                        true,
		"it is still busy":                     true,
		"it was busy":                          false,
		"node was found":                       false,
		"no node was found":                    true,
		"exceed quota":                         true,
		"quota exceeded":                       false,
		"exceeds quota-reports":                false,
		"exceeds QuotaReports":                 false,
		"overexceeds quota":                    false,
		"exceeds 'the quota'":                  false,
		"it's said to exceed the team's quota": true,
		"exceeds " + strings.Repeat("word ", 40) + "quota": false,
	} {
		w := appendWords(nil, message)
		has := w.sketch()
		if got := w.find(phrases, &has) != nil; got != want {
			t.Errorf("%q: got %v", message, got)
		}
	}
}
