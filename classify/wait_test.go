package classify_test

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudretry/cloudretry/classify"
)

const forever = time.Duration(math.MaxInt64)

func TestWaitHeaders(t *testing.T) {
	const cost = "x-ms-ratelimit-microsoft.costmanagement-"
	for lines, want := range map[string]time.Duration{
		"x-amz-retry-after: 1500":                  1500 * time.Millisecond,
		"Retry-After: 7":                           7 * time.Second,
		"Retry-After:  0.25 ":                      250 * time.Millisecond,
		"retry-after-ms: 10":                       10 * time.Millisecond,
		"x-ms-retry-after-ms: 120\nRetry-After: 1": 120 * time.Millisecond,
		"retry-after-ms: soon\nRetry-After: 2":     2 * time.Second,

		"Retry-After: Sat, 01 Jan 2000 00:01:00 GMT":                                      time.Minute,
		"Retry-After: Sat, 01 Jan 2000 00:01:00 UTC":                                      time.Minute,
		"Retry-After: Sat, 01 Jan 2000 05:00:30 GMT\nDate: Sat, 01 Jan 2000 05:00:00 GMT": 30 * time.Second,
		"Retry-After: Fri, 31 Dec 1999 00:00:00 GMT":                                      0,
		"Retry-After: Fri, 31 Dec 9999 00:00:00 GMT":                                      forever,

		"x-ms-user-quota-resets-after: 00:00:03":                        3 * time.Second,
		"x-ms-user-quota-resets-after: 1.02:03:04.5":                    26*time.Hour + 3*time.Minute + 4500*time.Millisecond,
		"x-ms-user-quota-resets-after: 00:-1:03":                        0,
		cost + "qpu-retry-after: 9\n" + cost + "entity-retry-after: 40": 40 * time.Second,
		"x-ms-ratelimit-microsoft.consumption-retry-after: 60":          time.Minute,

		"Retry-After: -5":                             0,
		"Retry-After: 1e3":                            0,
		"Retry-After: 1.2.3":                          0,
		"Retry-After: NaN":                            0,
		"Retry-After: 9223372037":                     forever,
		"retry-after-ms: " + strings.Repeat("9", 400): forever,
	} {
		synctest.Test(t, func(t *testing.T) { // the clock reads midnight on 1 January 2000
			canonical, verbatim := http.Header{}, http.Header{}
			for line := range strings.SplitSeq(lines, "\n") {
				name, value, _ := strings.Cut(line, ": ")
				canonical.Set(name, value)
				verbatim[name] = []string{value}
			}
			for _, v := range []classify.Verdict{
				classify.Of(azureErr("GET", armURL, 429, canonical, "")),
				classify.Of(awsResponse(429, canonical, nil)),
				classify.AzureReply(classify.Reply{Status: 429, Header: verbatim}),
			} {
				if v.RetryAfter != want {
					t.Errorf("%q: got %v, want %v", lines, v.RetryAfter, want)
				}
			}
		})
	}
}

func TestHeadersThatAskForNoWait(t *testing.T) {
	for name, r := range map[string]classify.Reply{
		"polling interval": {Status: 200, Header: http.Header{"Retry-After": {"30"}}, Body: []byte(`{"status":"Failed"}`)},
		"quota left": {Status: 500, Header: http.Header{
			"X-Ms-User-Quota-Remaining": {"14"}, "X-Ms-User-Quota-Resets-After": {"00:00:05"},
		}},
		"no value": {Status: 429, Header: http.Header{"Retry-After": {}, "X-Ms-Ratelimit-X-Retry-After": nil}},
	} {
		if got := classify.AzureReply(r); got.RetryAfter != 0 || got.Reason == 0 {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWaitInAMessage(t *testing.T) {
	for message, want := range map[string]time.Duration{
		"The call can be retried in 14 seconds.":             14 * time.Second,
		"Please try again after '372' seconds.":              372 * time.Second,
		"Please try after '120' seconds.":                    2 * time.Minute,
		"Retry the request in 250ms":                         250 * time.Millisecond,
		"Try again in 5 minutes.":                            5 * time.Minute,
		"Please retry after 15 days.":                        15 * 24 * time.Hour,
		"Quota will be replenished in 22.14:18:12.":          542*time.Hour + 18*time.Minute + 12*time.Second,
		"Please retry after 99999999999999999999 days.":      forever,
		"Please retry after -3 seconds.":                     0,
		"The limit is 50 for the time interval of 5 minutes": 0,
		"Try using 2 smaller disks.":                         0,
	} {
		err := azureErr("GET", armURL, 429, nil, `{"error":{"code":"Odd","message":"`+message+`"}}`)
		if typed, flat := classify.Of(err), classify.Of(flatten(err)); typed.RetryAfter != want || flat.RetryAfter != want {
			t.Errorf("%q: got %v typed and %v flattened, want %v", message, typed.RetryAfter, flat.RetryAfter, want)
		}
	}

	both := classify.Reply{Status: 429, Header: http.Header{"Retry-After": {"3"}}, Message: "Retry after 9 seconds."}
	if got := classify.AzureReply(both).RetryAfter; got != 3*time.Second {
		t.Errorf("got %v, want the header's wait", got)
	}
}
