package classify_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cloudretry/cloudretry/classify"
)

func allReasons() (reasons []classify.Reason) {
	for r := classify.Network; r <= classify.Unknown; r++ {
		reasons = append(reasons, r)
	}
	return reasons
}

func TestNamesSurviveText(t *testing.T) {
	for _, r := range append(allReasons(), 0) {
		var reason classify.Reason
		if text, _ := r.MarshalText(); reason.UnmarshalText(text) != nil || reason != r {
			t.Errorf("reason %v came back as %v", r, reason)
		}
		var class classify.Class
		if text, _ := r.Class().MarshalText(); class.UnmarshalText(text) != nil || class != r.Class() {
			t.Errorf("class %v came back as %v", r.Class(), class)
		}
	}
}

func TestValuesThatAreNotConstants(t *testing.T) {
	r, c := classify.Reason(200), classify.Class(9)
	if r.String() != "Reason(200)" || r.Class() != classify.None || c.String() != "Class(9)" {
		t.Errorf("got %v of class %v, and %v", r, r.Class(), c)
	}
	if r.UnmarshalText([]byte("Throttled")) == nil || c.UnmarshalText([]byte("rate")) == nil {
		t.Error("a class was read as a reason, or a reason as a class")
	}
}

func TestVerdictPrints(t *testing.T) {
	for _, tt := range []struct {
		verdict         classify.Verdict
		text, log, json string
	}{
		{classify.Verdict{}, "None", "[class=None reason=none]", `{"class":"None","reason":"none"}`},
		{
			classify.Verdict{Reason: classify.Server, Status: 502},
			"Retryable/server (HTTP 502)",
			"[class=Retryable reason=server status=502]",
			`{"class":"Retryable","reason":"server","status":502}`,
		},
		{
			classify.Verdict{Reason: classify.Rate, Code: "SlowDown", Status: 503, RetryAfter: 1500 * time.Millisecond, Rule: "r"},
			"Throttled/rate, retry after 1.5s (SlowDown, HTTP 503)",
			"[class=Throttled reason=rate code=SlowDown status=503 retry_after=1.5s rule=r]",
			`{"class":"Throttled","reason":"rate","code":"SlowDown","status":503,"retry_after":"1.5s","rule":"r"}`,
		},
	} {
		data, err := json.Marshal(tt.verdict)
		if err != nil {
			t.Fatal(err)
		}
		got := []string{tt.verdict.String(), tt.verdict.LogValue().String(), string(data)}
		if diff := cmp.Diff([]string{tt.text, tt.log, tt.json}, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		var back classify.Verdict
		if err := json.Unmarshal(data, &back); err != nil || back != tt.verdict {
			t.Errorf("%s came back as %v, %v", data, back, err)
		}
	}
}

func TestVerdictRefusesBadJSON(t *testing.T) {
	for _, data := range []string{`{"reason":"bored"}`, `{"retry_after":"soon"}`, `[]`} {
		if err := json.Unmarshal([]byte(data), new(classify.Verdict)); err == nil {
			t.Errorf("%s was accepted", data)
		}
	}
}
