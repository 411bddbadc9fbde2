package azretry_test

import (
	"testing"
	"testing/synctest"

	"github.com/cloudretry/cloudretry/retry"
)

func TestRetriesUntilSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := play(serverFault, throttle, success)
		must(t, newClient(t, newRetrier(t), s).get(t.Context()))
		s.wantRequests(t, 3)

		s = play(serverFault)
		wantOutcome(t, newClient(t, newRetrier(t), s).get(t.Context()), retry.StopAttempts, 4)
		s.wantRequests(t, 4)
	})
}
