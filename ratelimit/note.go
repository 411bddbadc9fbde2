package ratelimit

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/cloudretry/cloudretry/fleet"
)

const (
	// maxNoteRate is far above any provider's limit, and far below an overflow.
	maxNoteRate = 1e9
	// maxNoteStrikes bounds the doublings of the brake. One that long has ended the
	// event that it counts.
	maxNoteStrikes = 16
	// maxNoteClosed is the longest that a note may stop a bucket: a pause, or the
	// brake of a very slow one.
	maxNoteClosed = offset(fleet.KeepFor / time.Second)
)

// A note is what one member tells the others when it closes a bucket. Members
// may run different versions, so a field can be added but never changed.
type note struct {
	Closed  offset       `json:"closed"`
	Paused  offset       `json:"paused,omitzero"`
	Hinted  offset       `json:"hinted,omitzero"`
	Learner *learnerNote `json:"learner,omitzero"`
	Noise   noiseNote    `json:"noise,omitzero"`
	Counts  fleet.Counts `json:"counts"` // the record's, as far as those two have seen them
}

type learnerNote struct {
	Rate      float64  `json:"rate"`
	Estimate  float64  `json:"estimate"`
	Progress  float64  `json:"progress,omitzero"`
	Period    offset   `json:"period,omitzero"`
	Rested    offset   `json:"rested,omitzero"`
	Penalty   offset   `json:"penalty,omitzero"`
	Relapsed  bool     `json:"relapsed,omitzero"`
	Hasty     bool     `json:"hasty,omitzero"`
	Searching bool     `json:"searching,omitzero"`
	Underused bool     `json:"underused,omitzero"`
	Strikes   int      `json:"strikes,omitzero"`
	Span      spanNote `json:"span"`
	Before    spanNote `json:"before"`
}

type noiseNote struct {
	Tolerance     float64 `json:"tolerance,omitzero"`
	Credit        float64 `json:"credit,omitzero"`
	Wave          int     `json:"wave,omitzero"`
	WaveThrottled int     `json:"waveThrottled,omitzero"`
	Measured      bool    `json:"measured,omitzero"`
	Peak          float64 `json:"peak,omitzero"`
	Accepted      int     `json:"accepted,omitzero"`
	Throttles     int     `json:"throttles,omitzero"`
	FromWave      bool    `json:"fromWave,omitzero"`
}

type spanNote struct {
	From     offset `json:"from"`
	Accepted int    `json:"accepted"`
}

// An offset is a time in seconds from when the note was written. The members'
// clocks need not agree, since the store tells the note's age.
type offset float64

func (o offset) after(written time.Time) time.Time {
	return written.Add(seconds(max(float64(o), -forever.Seconds())))
}

// length reads o as a duration, which is never negative.
func (o offset) length() time.Duration { return seconds(max(0, float64(o))) }

func writeNote(b *bucket, counted fleet.Counts, now time.Time) string {
	at := func(t time.Time) offset { return offset(t.Sub(now).Seconds()) }
	n := note{
		Closed: max(0, min(at(b.closed), maxNoteClosed)), Paused: max(0, at(b.pause.until)), Hinted: max(0, at(b.pause.hintedUntil)),
		Counts: counted,
	}
	if l, z := b.learner, b.noise; l != nil {
		n.Noise = noiseNote{z.tolerance, z.credit, z.wave, z.waveThrottled, z.measured, z.peak, z.accepted, z.throttles, z.fromWave}
		n.Learner = &learnerNote{
			Rate: min(l.rate, maxNoteRate), Estimate: min(l.estimate, maxNoteRate), Progress: l.progress,
			Period: offset(l.period.Seconds()), Searching: l.searching, Hasty: l.hasty, Underused: l.underused,
			Rested: offset(l.rested.Seconds()), Penalty: offset(l.penalty.Seconds()), Relapsed: l.relapsed,
			Strikes: min(l.strikes, maxNoteStrikes),
			Span:    spanNote{at(l.span.from), l.span.accepted}, Before: spanNote{at(l.before.from), l.before.accepted},
		}
	}
	text, err := json.Marshal(n)
	if err != nil {
		return "{}" // a number is not finite, and is best not passed on
	}
	return string(text)
}

func readNote(text string) (note, error) {
	var n note
	if err := json.Unmarshal([]byte(text), &n); err != nil {
		return n, err
	}
	ahead, valid := []offset{n.Closed, n.Paused, n.Hinted}, slices.Min(n.Counts[:]) >= 0
	if l := n.Learner; l != nil {
		ahead = append(ahead, l.Period/2, l.Rested, l.Penalty, l.Span.From, l.Before.From)
		valid = valid && min(l.Rate, l.Estimate) > 0 && max(l.Rate, l.Estimate) <= maxNoteRate &&
			l.Progress >= 0 && l.Strikes <= maxNoteStrikes && min(l.Strikes, l.Span.Accepted, l.Before.Accepted) >= 0
	}
	if !valid || slices.Max(ahead) > maxNoteClosed {
		return n, errors.New("a number is out of range")
	}
	return n, nil
}

// restore returns the learner that n describes, or nil if n is nil.
func (n *learnerNote) restore(guess Limit, written time.Time) *learner {
	if n == nil {
		return nil
	}
	l := &learner{
		guess: guess, progress: n.Progress, period: n.Period.length(),
		searching: n.Searching, hasty: n.Hasty, underused: n.Underused, strikes: n.Strikes,
		rested: n.Rested.length(), penalty: n.Penalty.length(), relapsed: n.Relapsed,
		span:   span{n.Span.From.after(written), n.Span.Accepted},
		before: span{n.Before.From.after(written), n.Before.Accepted},
	}
	l.estimate = l.floored(n.Estimate)
	l.rate = max(n.Rate, l.estimate*(1-maxDip))
	return l
}

func (n noiseNote) restore() noise {
	return noise{
		tolerance: min(max(n.Tolerance, 0), maxTolerance), credit: min(n.Credit, maxCredit),
		wave: n.Wave, waveThrottled: n.WaveThrottled, measured: n.Measured,
		peak: n.Peak, accepted: max(0, n.Accepted), throttles: max(0, n.Throttles), fromWave: n.FromWave,
	}
}
