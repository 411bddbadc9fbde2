package simcloud

import (
	"math/rand/v2"
	"time"
)

// A Fault is something that goes wrong with one request, whatever the limits
// say. The zero Fault is nothing.
type Fault struct {
	// Outcome is Failed for a 500 or Throttled for a throttle. With any other
	// value the request goes on to the limits.
	Outcome Outcome
	// RetryAfter is the wait that a Throttled reply asks for, if any.
	RetryAfter time.Duration
	// Delay holds the reply back, on top of the round trip.
	Delay time.Duration
}

// Faults picks the fault of each request as it arrives. The Cloud calls it for
// one request at a time, so it may keep state without a lock; it must not call
// the Cloud. Chance comes from rnd, which follows the account's seed.
type Faults func(req Request, rnd *rand.Rand) Fault

// Sometimes returns Faults that give f to a random share of all requests.
func Sometimes(share float64, f Fault) Faults {
	return func(_ Request, rnd *rand.Rand) Fault {
		if rnd.Float64() < share {
			return f
		}
		return Fault{}
	}
}
