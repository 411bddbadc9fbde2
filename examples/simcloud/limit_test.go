package simcloud_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"pgregory.net/rapid"

	"github.com/cloudretry/cloudretry/examples/simcloud"
)

// accepts makes n calls at one instant and returns how many were served.
func accepts(t *testing.T, cloud *simcloud.Cloud, n int) (served int) {
	t.Helper()
	client := autoscaling.NewFromConfig(oneAttempt(cloud.InProcess()))
	for range n {
		if _, err := client.DescribeAutoScalingGroups(t.Context(), nil); err == nil {
			served++
		}
	}
	return served
}

func TestLimitTimelines(t *testing.T) {
	const ms = time.Millisecond
	type step struct {
		at     time.Duration
		served int // of 10 calls
	}
	bucket := simcloud.Limit{Name: "bucket", Size: 4, Refill: 2}
	window := simcloud.Limit{Name: "window", Size: 3, Window: time.Second}
	shifting := simcloud.Limit{Name: "bucket", Size: 8, Refill: 2, Shifts: []simcloud.Shift{{At: time.Second, Refill: 5}}}
	slow := simcloud.Limit{Name: "slow", Size: 5, Refill: 0.001}
	tests := map[string]struct {
		limits simcloud.Limits
		steps  []step
	}{
		"a bucket refills up to its size": {simcloud.Shared(bucket), []step{{0, 4}, {499 * ms, 0}, {500 * ms, 1}, {1500 * ms, 2}, {time.Hour, 4}}},
		"a window fills on its boundary":  {simcloud.Shared(window), []step{{900 * ms, 3}, {999 * ms, 0}, {1000 * ms, 3}, {time.Hour, 3}}},
		"a shift changes the refill":      {simcloud.Shared(shifting), []step{{0, 8}, {2000 * ms, 7}, {3000 * ms, 5}}},
		"a throttle takes from no limit":  {simcloud.Shared(slow, window), []step{{0, 3}, {time.Second, 2}}},
		"scaling applies to every figure": {simcloud.Shared(shifting).Scaled(0.5), []step{{0, 4}, {time.Second, 1}, {2200 * ms, 3}}},
		"no limits":                       {nil, []step{{0, 10}}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cloud, start := simcloud.New(simcloud.Config{Limits: tt.limits}), time.Now()
				for _, s := range tt.steps {
					time.Sleep(time.Until(start.Add(s.at)))
					if got := accepts(t, cloud, 10); got != s.served {
						t.Errorf("at %v: %d served, want %d", s.at, got, s.served)
					}
				}
			})
		})
	}
}

// Earliest must be exact: a client that tries every 10 ms is never ahead of it,
// and never more than one try behind.
func TestEarliestIsWhatAGreedyClientTakes(t *testing.T) {
	const tick = 10 * time.Millisecond
	limits := rapid.Custom(func(t *rapid.T) simcloud.Limit {
		l := simcloud.Limit{Name: "limit", Size: float64(rapid.IntRange(2, 5).Draw(t, "size"))}
		if rapid.Bool().Draw(t, "window") {
			l.Window = time.Duration(rapid.IntRange(1, 9).Draw(t, "ticks")) * tick
			return l
		}
		l.Refill = rapid.Float64Range(20, 90).Draw(t, "refill")
		l.Shifts = []simcloud.Shift{{At: 5 * tick, Refill: rapid.Float64Range(20, 90).Draw(t, "later")}}
		return l
	})
	rapid.Check(t, func(rt *rapid.T) {
		ls, n := simcloud.Shared(limits.Draw(rt, "limit")), rapid.IntRange(1, 12).Draw(rt, "calls")
		var took time.Duration
		synctest.Test(t, func(t *testing.T) {
			cloud := simcloud.New(simcloud.Config{Limits: ls})
			for left := n - accepts(t, cloud, n); left > 0; left -= accepts(t, cloud, min(left, 5)) {
				time.Sleep(tick)
				took += tick
			}
		})
		earliest := ls.Earliest(slices.Repeat([]simcloud.Request{{}}, n))
		if took < earliest-time.Microsecond || took > earliest+tick {
			rt.Fatalf("took %v, but Earliest is %v", took, earliest)
		}
	})
}

func TestEarliestUnderDocumentedLimits(t *testing.T) {
	times := func(n int, service, action string, kind simcloud.Kind) []simcloud.Request {
		return slices.Repeat([]simcloud.Request{{Service: service, Action: action, Kind: kind, Resource: "one"}}, n)
	}
	tests := map[string]struct {
		reqs []simcloud.Request
		want time.Duration
	}{
		"EC2 actions do not share": {slices.Concat(times(400, simcloud.EC2, "DeleteVolume", ""), times(300, simcloud.EC2, "DeleteSubnet", "")), time.Minute},
		"ELB actions do":           {slices.Concat(times(10, simcloud.ELB, "CreateLoadBalancer", ""), times(40, simcloud.ELB, "DescribeTargetGroups", "")), time.Second},
		"ARM writes":               {times(1000, simcloud.Resources, simcloud.Write, simcloud.ResourceGroup), 80 * time.Second},
		"reads of one VM":          {times(48, simcloud.Compute, simcloud.Read, simcloud.VirtualMachine), time.Minute},
		"Storage reads":            {times(2000, simcloud.Storage, simcloud.Read, simcloud.StorageAccount), 10 * time.Minute},
		"Auto Scaling":             {times(1000, simcloud.AutoScaling, "DescribeAutoScalingGroups", ""), 0},
	}
	for name, tt := range tests {
		if got := simcloud.Limits(simcloud.Documented).Earliest(tt.reqs); got != tt.want {
			t.Errorf("%s: got %v, want %v", name, got, tt.want)
		}
	}
}
