package ratelimit

import "time"

const (
	// maxBatch bounds a lease, and so what is lost with a process that stops asking.
	maxBatch = 64
	// batchTime bounds it as a time of refill, since the other members wait that
	// long for their turn. Below 40 a second, tokens come one by one.
	batchTime = 50 * time.Millisecond
	// batchUse is the share of a lease's life in which it should be used up. The
	// rest is a margin for a lull.
	batchUse = 0.75
)

// A lease is a run of tokens that the store has booked for this process. Each is
// good from the moment that the store's bucket would have held it, and lapses a
// little later: saved up, they would add to the burst. The zero value is empty.
type lease struct {
	left, used int
	grantedAt  time.Time
	level      float64 // of the store's bucket, without these tokens or later ones
	levelAt    time.Time
	rate       float64
	life       time.Duration
}

// next returns when the next token is good. With none left, that is when the
// store could have another.
func (l *lease) next() time.Time {
	missing := 1 - l.level - float64(l.left)
	if missing <= 0 || l.rate == 0 {
		return l.levelAt
	}
	return l.levelAt.Add(seconds(missing / l.rate))
}

// follow brings the tokens that are yet to come in line with a new rate. Otherwise
// those booked later would catch up with them, and go in a clump.
func (l *lease) follow(rate float64, now time.Time) {
	if rate != l.rate && l.next().After(now) {
		l.level += l.rate * now.Sub(l.levelAt).Seconds()
		l.levelAt, l.rate = now, rate
	}
}

func (l *lease) expire(now time.Time) {
	for l.left > 0 && now.Sub(l.next()) > l.life {
		l.left--
	}
}

func (l *lease) take() {
	if l.left > 0 {
		l.left--
		l.used++
	}
}

// batch returns how many tokens to ask for next: enough for those who wait, or
// for those who will come if they keep coming as they did.
func (l *lease) batch(waiting int, most float64, now time.Time) int {
	expected := float64(l.used) * min(2, batchUse*float64(l.life)/float64(max(1, now.Sub(l.grantedAt))))
	return max(1, int(min(max(float64(waiting), expected), most, maxBatch)))
}
