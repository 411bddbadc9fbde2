package retry

import (
	"errors"
	"fmt"
)

// is is [errors.Is] for an operation's error, which may be or wrap a nil pointer
// whose Unwrap panics. That mistake is for the caller to see, in the error.
func is(err, target error) bool {
	defer ignorePanic()
	return errors.Is(err, target)
}

// find is to [errors.As] what is is to [errors.Is]. It returns the zero E if
// there is none.
func find[E error](err error) (found E) {
	defer ignorePanic()
	errors.As(err, &found)
	return found
}

func ignorePanic() { _ = recover() }

// including returns an error that matches both err and other.
func including(err, other error) error {
	if is(err, other) {
		return err
	}
	return fmt.Errorf("%w: %w", err, other)
}
