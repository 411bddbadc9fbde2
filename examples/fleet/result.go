package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/cloudretry/cloudretry/examples/simcloud"
)

// starved is the part of an even share below which a process counts as starved.
const starved = 0.25

// A result is how a trial went. All but the counts of events and of failed calls
// is read from the account's log.
type result struct {
	trial
	log                simcloud.Log
	owner              map[string]int // the process that was to delete each resource
	took               time.Duration
	failed, lost, back int
}

// String gives the columns that all tables have.
func (r result) String() string {
	return fmt.Sprintf("%-26s %5.1f s %7d %7.0f%%", r.name, r.took.Seconds(), r.failed, 100*r.slowest())
}

func (r result) throttles() int { return r.log.Count(simcloud.Throttled) }

// slowest returns the part of an even share that the slowest process had been
// served when half of the calls were.
func (r result) slowest() float64 {
	served, left := make([]int, r.processes), r.calls/2
	for _, e := range r.log {
		if e.Outcome == simcloud.Served && left > 0 {
			served[r.owner[e.Resource]]++
			left--
		}
	}
	return float64(slices.Min(served)*r.processes) / float64(r.calls/2)
}

// burst returns the most by which the requests of any period exceed rate: the
// size of the smallest token bucket that would have let them all through.
func (r result) burst(rate float64) (most float64) {
	var level float64
	var last time.Duration
	for _, e := range r.log {
		level = max(0, level-rate*(e.At-last).Seconds()) + 1
		last, most = e.At, max(most, level)
	}
	return most
}

// served returns an error if a call failed or a process starved.
func (r result) served() error {
	switch {
	case r.failed > 0:
		return fmt.Errorf("%s: %d calls failed", r.name, r.failed)
	case r.slowest() < starved:
		return fmt.Errorf("%s: a process got only %.0f%% of an even share", r.name, 100*r.slowest())
	}
	return nil
}

// kept returns an error if the fleet overran the given cap.
func (r result) kept(rate float64, burst int) error {
	if got := r.burst(rate); got > float64(burst) {
		return fmt.Errorf("%s: %.1f requests over %g a second, and the cap allows %d", r.name, got, rate, burst)
	}
	return nil
}
