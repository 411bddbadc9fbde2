package ratelimit

import "time"

// maxPause bounds a shared pause. Hints of days have been seen, and one request
// every ten minutes is a small price for not believing them.
const maxPause = 10 * time.Minute

// A pause stops a bucket until a time that the provider named. One reply cannot
// start it: a stray hint would stop everyone. The zero value is no pause.
type pause struct {
	until time.Time
	// The last hint, while no acceptance has contradicted it.
	hintedAt, hintedUntil time.Time
}

func (p *pause) left(now time.Time) time.Duration {
	if p.until.IsZero() {
		return 0
	}
	return max(0, p.until.Sub(now))
}

// hint records a wait hint, and reports whether the pause grew. Two hints pause
// for as long as they agree.
func (p *pause) hint(wait time.Duration, certain bool, now time.Time) bool {
	until := now.Add(min(wait, maxPause))
	agreed := until
	if !certain && p.hintedUntil.Before(until) {
		agreed = p.hintedUntil
	}
	p.hintedAt, p.hintedUntil = now, until
	if !agreed.After(now) || !agreed.After(p.until) {
		return false
	}
	p.until = agreed
	return true
}

// accept forgets a hint if a request sent after it was accepted.
func (p *pause) accept(sent time.Time) {
	if !p.hintedAt.IsZero() && !sent.Before(p.hintedAt) {
		p.hintedAt, p.hintedUntil = time.Time{}, time.Time{}
	}
}
