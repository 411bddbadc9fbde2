package ratelimit

import "time"

// A latency follows how long replies take, with TCP's weights (RFC 6298).
// The zero value has seen none.
type latency struct{ mean, deviation time.Duration }

func (l *latency) observe(d time.Duration) {
	if l.mean == 0 {
		l.mean, l.deviation = d, d/2
		return
	}
	l.deviation += ((d - l.mean).Abs() - l.deviation) / 4
	l.mean += (d - l.mean) / 8
}

// long returns a time that few replies exceed.
func (l latency) long() time.Duration { return l.mean + 3*l.deviation }
