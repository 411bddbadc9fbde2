package retry_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/cloudretry/cloudretry/retry"
)

func TestNames(t *testing.T) {
	got := fmt.Sprint(retry.Stop(0), retry.StopFinal, retry.StopNoWait, retry.StopNested, retry.Stop(99),
		retry.Succeeded, retry.Retrying, retry.GaveUp, retry.EventKind(99))
	if want := "none final no_wait nested Stop(99) succeeded retrying gave_up EventKind(99)"; got != want {
		t.Errorf("names = %q, want %q", got, want)
	}
}

func TestNamesInJSON(t *testing.T) {
	type record struct {
		Stop retry.Stop
		Kind retry.EventKind
	}
	want := record{retry.StopNoWait, retry.GaveUp}
	text, err := json.Marshal(want)
	must(t, err)
	if string(text) != `{"Stop":"no_wait","Kind":"gave_up"}` {
		t.Errorf("JSON = %s", text)
	}
	var got record
	must(t, json.Unmarshal([]byte(strings.ToUpper(string(text))), &got))
	if got != want {
		t.Errorf("read %v, want %v", got, want)
	}
	for _, bad := range []string{`{"Stop":"later"}`, `{"Kind":"later"}`} {
		if err := json.Unmarshal([]byte(bad), &got); err == nil || !strings.Contains(err.Error(), `"later"`) {
			t.Errorf("%s gave %v, want an error that names it", bad, err)
		}
	}
}
