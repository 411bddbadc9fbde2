package main

import (
	"log"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudretry/cloudretry/examples/simcloud"
)

func TestEachKindIsRequeuedAtItsOwnPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := newAccount()
		ledger, err := run(t.Context(), log.New(t.Output(), "", 0), cloud, cloud.InProcess())
		if err != nil {
			t.Fatal(err)
		}
		for kind, want := range map[string]struct{ soonest, latest time.Duration }{
			"Throttled/rate":             {500 * time.Millisecond, 30 * time.Second},
			"Throttled/rate, never sent": {500 * time.Millisecond, 30 * time.Second},
			"QuotaExhausted/quota":       {time.Second, 8 * time.Second},
			"Terminal/too_large":         {10 * time.Minute, 30 * time.Minute},
		} {
			if r := ledger.rows[kind]; r == nil || slices.Min(r.delays) < want.soonest || slices.Max(r.delays) > want.latest {
				t.Errorf("%s: got %v, want requeues after %v to %v", kind, r, want.soonest, want.latest)
			}
		}
		if n := len(cloud.Resources()); n != objects {
			t.Errorf("the account holds %d launch configurations, want %d", n, objects)
		}
	})
}

func TestAnObjectThatIsLeftBehindFailsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := newAccount()
		cloud.SetFaults(func(req simcloud.Request, _ *rand.Rand) (f simcloud.Fault) {
			if req.Resource == "nodes-001" {
				f.Outcome = simcloud.Failed
			}
			return f
		})
		if _, err := run(t.Context(), log.New(t.Output(), "", 0), cloud, cloud.InProcess()); err == nil {
			t.Error("the run did not fail")
		}
	})
}
