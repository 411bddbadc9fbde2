package simcloud_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/cloudretry/cloudretry/examples/simcloud"
)

func TestRoundTripsVaryByHalfAndFollowTheSeed(t *testing.T) {
	trips := func(seed uint64) (trips []time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			cloud := simcloud.New(simcloud.Config{RoundTrip: 100 * time.Millisecond, Seed: seed})
			for range 100 {
				start := time.Now()
				accepts(t, cloud, 1)
				trips = append(trips, time.Since(start))
			}
		})
		return trips
	}
	first := trips(1)
	if lo, hi := slices.Min(first).Milliseconds(), slices.Max(first).Milliseconds(); lo < 50 || lo > 60 || hi < 140 || hi > 150 {
		t.Errorf("round trips from %d to %d ms, want about 50 to 150", lo, hi)
	}
	if !slices.Equal(first, trips(1)) || slices.Equal(first, trips(2)) {
		t.Error("the round trips are not a function of the seed")
	}
}

func TestFaultsAndLimitsCanChange(t *testing.T) {
	cloud := simcloud.New(simcloud.Config{Faults: simcloud.Sometimes(0.2, simcloud.Fault{Outcome: simcloud.Failed})})
	served := accepts(t, cloud, 500)
	if failed := cloud.Log().Count(simcloud.Failed); failed < 75 || failed > 125 || served+failed != 500 {
		t.Errorf("%d served and %d failed, want about 400 and 100", served, failed)
	}
	cloud.SetFaults(nil)
	cloud.SetLimits(simcloud.Shared(simcloud.Limit{Name: "bucket", Size: 30, Window: 24 * time.Hour}))
	if served, throttled := accepts(t, cloud, 50), cloud.Log().Count(simcloud.Throttled); served != 30 || throttled != 20 {
		t.Errorf("%d served and %d throttled, want 30 and 20", served, throttled)
	}
}

func TestACallerCanLeaveBeforeASlowReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := simcloud.New(simcloud.Config{Faults: simcloud.Sometimes(1, simcloud.Fault{Delay: time.Minute})})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		_, err := autoscaling.NewFromConfig(oneAttempt(cloud.InProcess())).DescribeAutoScalingGroups(ctx, nil)
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Errorf("got %v after %v, want the deadline after 1s", err, time.Since(start))
		}
		if served := cloud.Log().Count(simcloud.Served); served != 1 {
			t.Errorf("%d served, want 1: the provider acts whether or not anyone waits", served)
		}
	})
}
