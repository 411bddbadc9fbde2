package budget

import (
	"fmt"
	"math"
)

const (
	// defaultRatio keeps a failing service's extra load to a tenth, and covers the
	// wasted retries of one that fails a quarter of its requests.
	defaultRatio = 0.1
	// defaultOpening lets a short-lived tool ride out a blip before it has earned
	// anything.
	defaultOpening = 50
	// defaultTrickle keeps retrying possible when nothing succeeds, at a load that
	// no provider would notice.
	defaultTrickle = 0.5
)

// A config is what options set.
type config struct {
	ratio   float64
	opening float64
	trickle float64
}

// An Option configures a [Budget], when given to [New].
type Option func(*config) error

// WithRatio sets how much of a retry each success earns, from 0 to 1. The
// default is 0.1.
func WithRatio(ratio float64) Option {
	return func(c *config) error {
		if !(ratio >= 0 && ratio <= 1) {
			return fmt.Errorf("WithRatio: must be from 0 to 1, got %v", ratio)
		}
		c.ratio = ratio
		return nil
	}
}

// WithOpening sets the common balance at the start, which is also what the
// trickle fills it up to, if that is above 1. The default is 50 retries, and it
// must not be negative.
func WithOpening(retries int) Option {
	return func(c *config) error {
		if retries < 0 {
			return fmt.Errorf("WithOpening: must not be negative, got %d", retries)
		}
		c.opening = float64(retries)
		return nil
	}
}

// WithTrickle sets how many retries a second are added to the common balance.
// The default is 0.5, and it must be finite and not negative.
func WithTrickle(perSecond float64) Option {
	return func(c *config) error {
		if !(perSecond >= 0) || math.IsInf(perSecond, 0) {
			return fmt.Errorf("WithTrickle: must be a finite number, 0 or more, got %v", perSecond)
		}
		c.trickle = perSecond
		return nil
	}
}
