// Package sdkcall is how an SDK adapter describes a call to the retry loop,
// without widening the loop's public API.
package sdkcall

import (
	"context"
	"time"

	"github.com/cloudretry/cloudretry/ratelimit"
)

// A Call is the context that an adapter passes to Retrier.Do. The loop sees it
// only as that very argument, so it never reaches a nested call. It belongs to
// the goroutine that makes the call.
type Call struct {
	context.Context

	// Key and Buckets are what the call waits for at the limiter.
	Key     ratelimit.Key
	Buckets []ratelimit.Bucket

	// MaxAttempts is set by the loop: the most attempts that the call may make,
	// the caller's own schedules aside.
	MaxAttempts int

	// Reply is cleared by the loop before each attempt, for the adapter to fill.
	Reply Reply
}

// A Reply is what the adapter knows of an attempt, beyond its error.
type Reply struct {
	// Last forbids another attempt: the body cannot be rewound, the SDK is limited
	// to one attempt, or it marked the error as not to be resent.
	Last bool
	// OnceMore asks for one repeat of an error that is otherwise final.
	OnceMore bool
	// Foreign means that the error is not this service's answer, but that of a
	// credential call for one. It is not reported to the limiter or the budget.
	Foreign bool
	// Remaining holds the provider's counts.
	Remaining []ratelimit.Count
	// ResetAfter is when an emptied count refills, for a reply that is no error.
	ResetAfter time.Duration
}
