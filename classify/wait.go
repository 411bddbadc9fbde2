package classify

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// headerWait returns the wait that a response's headers ask for, or 0.
func headerWait(h http.Header, status int) time.Duration {
	// Milliseconds first: beside them, Retry-After is the same wait rounded.
	wait := cmp.Or(
		parseAmount(headerValue(h, "X-Amz-Retry-After"), time.Millisecond),
		parseAmount(headerValue(h, "Retry-After-Ms"), time.Millisecond),
		parseAmount(headerValue(h, "X-Ms-Retry-After-Ms"), time.Millisecond),
		retryAfter(h),
	)
	// Resource Graph sends its reset time with every reply, also when there is
	// quota left.
	if status == http.StatusTooManyRequests || parseAmount(headerValue(h, "X-Ms-User-Quota-Remaining"), 1) == 0 {
		wait = max(wait, parseClock(headerValue(h, "X-Ms-User-Quota-Resets-After")))
	}
	// Cost Management and Consumption send a header for each limit that was
	// hit, as in x-ms-ratelimit-microsoft.costmanagement-qpu-retry-after.
	for name, values := range h {
		if hasPrefixFold(name, "x-ms-ratelimit-") && hasSuffixFold(name, "-retry-after") && len(values) > 0 {
			wait = max(wait, parseAmount(strings.TrimSpace(values[0]), time.Second))
		}
	}
	return wait
}

// retryAfter reads the standard header. A date is compared with the response's
// own, so that a wrong local clock does not change the wait.
func retryAfter(h http.Header) time.Duration {
	value := headerValue(h, "Retry-After")
	if value == "" || isDigit(value[0]) {
		return parseAmount(value, time.Second)
	}
	until, err := parseDate(value)
	if err != nil {
		return 0
	}
	now, err := parseDate(headerValue(h, "Date"))
	if err != nil {
		now = time.Now()
	}
	return max(until.Sub(now), 0)
}

// parseDate reads an HTTP date, and also one that ends in UTC in place of GMT.
func parseDate(s string) (time.Time, error) {
	return http.ParseTime(strings.Replace(s, " UTC", " GMT", 1))
}

// headerValue is [http.Header.Get] for a header that may have been put together
// without regard to letter case.
func headerValue(h http.Header, name string) string {
	values, ok := h[name]
	if !ok {
		for key, v := range h {
			if len(key) == len(name) && strings.EqualFold(key, name) {
				values = v
			}
		}
	}
	if len(values) == 0 {
		return ""
	}
	return strings.TrimSpace(values[0])
}

// statedWait finds "retry after 7 seconds", "can be retried in 14 seconds",
// "try again after '372' seconds" and "replenished in 22.14:18:12".
var statedWait = regexp.MustCompile(`(?i)\b(?:retry|retried|try|replenished|wait)\b[a-z ]{0,32}? '?` +
	`(?:([\d.]+:\d\d:\d\d)|([\d.]+)'? ?(millisecond|ms|second|sec|s|minute|min|hour|day)s?\b)`)

var waitUnits = map[string]time.Duration{
	"millisecond": time.Millisecond, "ms": time.Millisecond,
	"second": time.Second, "sec": time.Second, "s": time.Second,
	"minute": time.Minute, "min": time.Minute,
	"hour": time.Hour,
	"day":  24 * time.Hour,
}

// messageWait returns the wait that a message asks for, or 0.
func messageWait(message string) time.Duration {
	m := statedWait.FindStringSubmatch(clip(message, maxMessage))
	if m == nil {
		return 0
	}
	return max(parseClock(m[1]), parseAmount(m[2], waitUnits[strings.ToLower(m[3])]))
}

// parseAmount reads a decimal number of units. It is 0 for anything else.
func parseAmount(s string, unit time.Duration) time.Duration {
	return saturate(parseNumber(s) * float64(unit))
}

// parseClock reads a time span as .NET prints it: [days.]hh:mm:ss[.fraction].
func parseClock(s string) time.Duration {
	hours, rest, _ := strings.Cut(s, ":")
	minutes, seconds, ok := strings.Cut(rest, ":")
	if !ok {
		return 0
	}
	days := "0"
	if d, h, ok := strings.Cut(hours, "."); ok {
		days, hours = d, h
	}
	total := ((parseNumber(days)*24+parseNumber(hours))*60+parseNumber(minutes))*60 + parseNumber(seconds)
	return saturate(total * float64(time.Second))
}

// parseNumber reads digits with an optional point. It is NaN for anything
// else, so that one bad part spoils a sum.
func parseNumber(s string) float64 {
	if s == "" || strings.Trim(s, "0123456789.") != "" {
		return math.NaN()
	}
	n, err := strconv.ParseFloat(s, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || strings.ContainsAny(s, "eEpP_") {
		return math.NaN()
	}
	return n
}

// saturate converts nanoseconds without wrapping. NaN is 0.
func saturate(ns float64) time.Duration {
	switch {
	case ns >= math.MaxInt64:
		return math.MaxInt64
	case ns > 0:
		return time.Duration(math.Round(ns))
	}
	return 0
}

func hasPrefixFold(s, prefix string) bool { return strings.EqualFold(clip(s, len(prefix)), prefix) }

func hasSuffixFold(s, suffix string) bool {
	return strings.EqualFold(s[max(len(s)-len(suffix), 0):], suffix)
}
