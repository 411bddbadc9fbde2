package classify_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/cloudretry/cloudretry/classify"
)

// A program that retrieves its credentials up front has no operation around the failure.
func TestCredentialChainCalledDirectly(t *testing.T) {
	missing := awsResponse(404, nil, errors.New("request to EC2 IMDS failed"))
	for _, cause := range []error{context.DeadlineExceeded, missing} {
		err := fmt.Errorf("no EC2 IMDS role found, %w", awsCall("ec2imds", "GetMetadata", cause))
		err = fmt.Errorf("failed to refresh cached credentials, %w", err)
		for _, err := range []error{err, flatten(err)} {
			if got := classify.Of(err); got.Reason != classify.Auth {
				t.Errorf("Of(%q) = %v, want auth", err, got)
			}
		}
	}
	if got := classify.Of(awsCall("ec2imds", "GetMetadata", missing)); got.Reason != classify.NotFound {
		t.Errorf("missing metadata: got %v, want not_found", got)
	}
}
