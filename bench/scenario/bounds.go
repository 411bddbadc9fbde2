package scenario

import (
	"errors"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/cloudretry/cloudretry/ratelimit"
)

// overload offers twice the limit at any scale.
func overload() Row {
	// The limiter's queue holds 10,000. A few more calls are in flight or
	// between attempts.
	const bound = 10_000 + 100
	return Row{
		Name:     "overload",
		Load:     "20 calls a second for an hour, with no deadline",
		Provider: "10 / 10",
		Metrics: []Metric{
			atMost(bound, "%.0f", "most calls under way at once"),
			atMost(1, "%.2f s", "time to fail, median"),
			none("errors other than a `RefusedError`"),
			noted("%.0f s", "time to succeed, p99"),
		},
		// Standard mode spends 13 attempts on half of 72,000 calls. In adaptive
		// mode each of thousands of waiters wakes for every token.
		without: []*Client{sdkStandard, sdkAdaptive},
		run: func(tr *trial) []float64 {
			limits := bucket(10, 10)
			tr.open(limits, nil)
			s := stream{perSecond: int(20 * tr.scale), lasts: time.Hour, request: always(undocumented)}
			records := s.run(tr.t.Context(), tr.start(limits))
			failures := where(records, func(r *record) bool { return r.err != nil })
			untyped := where(failures, func(r *record) bool { return !errors.As(r.err, new(*ratelimit.RefusedError)) })
			return []float64{
				float64(mostAtOnce(records)),
				quantile(failures, 0.5, secondsTaken),
				float64(len(untyped)),
				quantile(where(records, succeeded), 0.99, secondsTaken),
			}
		},
	}
}

// mostAtOnce takes records in order of their start.
func mostAtOnce(records []*record) int {
	ends := make([]time.Time, len(records))
	for i, r := range records {
		ends[i] = r.end
	}
	slices.SortFunc(ends, time.Time.Compare)
	most, ended := 0, 0
	for i, r := range records {
		for ended < len(ends) && !ends[ended].After(r.start) {
			ended++
		}
		most = max(most, i+1-ended)
	}
	return most
}

func manyKeys() Row {
	return Row{
		Name:     "many-keys",
		Load:     "five sweeps over 50,000 keys, each capped at one call in 5 s, by a limiter with room for 10,000",
		Provider: "has paused 100 other keys for 10 min",
		Metrics: []Metric{
			none("calls let past a cap"),
			none("calls let past a pause"),
			none("new keys turned away"),
			atMost(1.10, "%.2f", "heap after the last sweep over heap after the first"),
		},
		Alone: true,
		sdk:   ownAPI,
		run:   sweepKeys,
	}
}

func sweepKeys(tr *trial) []float64 {
	const (
		sweeps, keys, pausedKeys = 5, 50_000, 100
		step                     = time.Millisecond
		lag                      = 4000 // steps until a key is tried again, a second too soon for its cap
	)
	base := liveHeap()
	limiter, err := ratelimit.New(ratelimit.WithMaxKeys(10_000), ratelimit.WithKeyCap(ratelimit.Limit{Rate: 0.2, Burst: 1}))
	if err != nil {
		tr.t.Fatal(err)
	}
	key := func(service string, i int) ratelimit.Key {
		return ratelimit.Key{Service: service, Scope: strconv.Itoa(i)}
	}
	accepted := ratelimit.Result{Signal: ratelimit.Accepted}
	admits := func(key ratelimit.Key, result ratelimit.Result) bool {
		ticket, err := limiter.Allow(key)
		if err == nil {
			ticket.Done(result)
		}
		return err == nil
	}

	var pastCap, pastPause, turnedAway, firstHeap, lastHeap float64
	for i := range pausedKeys {
		k := key("paused", i)
		if !admits(k, ratelimit.Result{Signal: ratelimit.Throttled, RetryAfter: 10 * time.Minute, Remaining: []ratelimit.Count{{Bucket: k}}}) {
			turnedAway++
		}
	}
	for sweep := range sweeps {
		for i := range keys {
			time.Sleep(step)
			if !admits(key("swept", i), accepted) {
				turnedAway++
			}
			if i >= lag && admits(key("swept", i-lag), accepted) {
				pastCap++
			}
		}
		for i := range pausedKeys {
			if admits(key("paused", i), accepted) {
				pastPause++
			}
		}
		if lastHeap = liveHeap() - base; sweep == 0 {
			firstHeap = lastHeap
		}
	}
	runtime.KeepAlive(limiter)
	return []float64{pastCap, pastPause, turnedAway, lastHeap / firstHeap}
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // the first only moves what sync.Pools hold to their victim caches
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
