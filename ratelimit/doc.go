// Package ratelimit decides when a request may go, so that many goroutines
// together stay within a provider's rate limit. It knows keys and results, not
// errors or clouds.
//
// Every retry.Retrier has a [Limiter] already. Make one yourself to set hard
// caps, to share it between Retriers, or to use it alone: call [Limiter.Wait]
// before each request, and [Ticket.Done] after it.
//
// # Three kinds of rate
//
// A rate that you set with [WithRules] or [WithKeyCap] is a hard cap: in any
// period, no more than burst + rate × time requests pass it.
//
// A documented rate, a [Bucket]'s Guess, is only where to be careful. Beyond it
// a few requests probe at a time, so an account with raised limits gets them.
//
// Otherwise the rate is learned. At first 12 requests may be in flight, and more
// as they are accepted. Throttles then set a pace, which follows the provider's
// up and down, and is forgotten after a minute in which it held nothing back.
// Throttles that come at any rate are recognised and ignored.
//
// # The provider's own signals
//
// A remaining count slows a bucket before it is empty. A wait hint that a second
// reply bears out pauses it, and its waiters then leave one by one.
//
// # Waiting
//
// Waiters take their token only as they go, so one that is cancelled costs
// nothing, and a change of rate reaches those already in line. Rather than wait
// in vain, a request is refused with a [*RefusedError]; see [Cause].
package ratelimit
