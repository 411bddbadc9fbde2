package classify

import "time"

// A Verdict is what an error means. The zero Verdict is that of a nil error;
// from a [Classifier] it means no opinion.
type Verdict struct {
	// Reason is why the request failed.
	Reason Reason
	// Code is the provider's decisive error code, if there is one.
	Code string
	// Status is the HTTP status, or 0 if there was no response.
	Status int
	// RetryAfter is how long the provider asked the caller to wait, or 0.
	// It is reported as sent, however long.
	RetryAfter time.Duration
	// Rule names the rule that decided, for people. Its wording may change.
	Rule string
}

// Class returns the class of the verdict's reason.
func (v Verdict) Class() Class { return v.Reason.Class() }

// A Classifier gives its verdict on an error, or the zero Verdict if it has
// no opinion. It must be safe for use by many goroutines.
type Classifier func(error) Verdict
