package awsretry

import (
	"sync/atomic"

	"github.com/aws/smithy-go"
)

// A label names the service and action on the errors of one call, for as long as
// the loop runs.
//
// Classifiers need the name: LimitExceededException is a throttle from Kinesis
// and a quota from CloudFormation. But the SDK adds its OperationError only when
// the whole stack has returned, and then ours would be one too many.
type label struct {
	service, action string
	detached        atomic.Bool // atomic because a hook may have passed an error on
}

// attach returns err as the SDK's caller would get it.
func (l *label) attach(err error) error {
	return &labeledError{l, smithy.OperationError{ServiceID: l.service, OperationName: l.action, Err: err}}
}

// detach takes the label off err, or off the errors that the loop wrapped in it.
// A nil label was never attached.
func (l *label) detach(err error) error {
	if e, ok := err.(*labeledError); ok { //nolint:errorlint // only an error that the loop left unwrapped
		return e.named.Err
	}
	if l != nil && err != nil {
		l.detached.Store(true)
	}
	return err
}

type labeledError struct {
	label *label
	named smithy.OperationError
}

func (e *labeledError) Error() string { return e.Unwrap().Error() }

func (e *labeledError) Unwrap() error {
	if e.label.detached.Load() {
		return e.named.Err
	}
	return &e.named
}
