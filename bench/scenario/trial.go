package scenario

import (
	"context"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudretry/cloudretry/examples/simcloud"
)

// A trial is one run of one row with one client, inside a synctest bubble.
type trial struct {
	t         *testing.T
	client    *Client
	scale     float64
	roundTrip time.Duration
	seed      uint64

	cloud  *simcloud.Cloud
	limits simcloud.Limits // the account's, after scaling
}

// open makes the trial's account.
func (tr *trial) open(limits simcloud.Limits, faults simcloud.Faults) {
	tr.limits = limits.Scaled(tr.scale)
	tr.cloud = simcloud.New(simcloud.Config{RoundTrip: tr.roundTrip, Seed: tr.seed, Limits: tr.limits, Faults: faults})
}

// A record tells how one call went, as its caller saw it.
type record struct {
	req        simcloud.Request
	start, end time.Time
	err        error

	sent     time.Time     // when its first request left, if any did
	lastTrip time.Duration // the round trip of its last request
	hinted   bool          // whether a reply asked it to wait
}

func (r *record) took() time.Duration { return r.end.Sub(r.start) }

// added returns how much longer the call took than the request that ended it.
// A call that failed never got its answer, so there is no end to that.
func (r *record) added() float64 {
	if r.err != nil {
		return math.Inf(1)
	}
	return (r.took() - r.lastTrip).Seconds()
}

type recordKey struct{}

// A recorder is a transport that notes each request in its call's record.
type recorder struct{ next http.RoundTripper }

func (rec recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	sent := time.Now()
	resp, err := rec.next.RoundTrip(req)
	if r, ok := req.Context().Value(recordKey{}).(*record); ok {
		if r.sent.IsZero() {
			r.sent = sent
		}
		r.lastTrip = time.Since(sent)
		r.hinted = r.hinted || err == nil && resp.Header.Get("Retry-After") != ""
	}
	return resp, err
}

// observe makes one call and records it. A timeout of zero is none.
func observe(ctx context.Context, p *process, req simcloud.Request, timeout time.Duration) *record {
	r := &record{req: req, start: time.Now()}
	ctx = context.WithValue(ctx, recordKey{}, r)
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	r.err = p.call(ctx, req)
	r.end = time.Now()
	return r
}

const (
	// tryAgainAfter is how long a failed call waits to be made again. It is
	// the pause between the passes of kops delete cluster.
	tryAgainAfter = 10 * time.Second
	// hopeless ends a trial that would otherwise never finish.
	hopeless = 6 * time.Hour
)

// complete has workers, spread evenly over the processes, make every call
// until it succeeds. It returns how many times a call returned an error.
func (tr *trial) complete(processes []*process, workers int, reqs []simcloud.Request) int {
	ctx, cancel := context.WithTimeout(tr.t.Context(), hopeless)
	defer cancel()
	var next, failures atomic.Int64
	var wg sync.WaitGroup
	for w := range workers {
		p := processes[w%len(processes)]
		wg.Go(func() {
			for i := next.Add(1); i <= int64(len(reqs)); i = next.Add(1) {
				for err := p.call(ctx, reqs[i-1]); err != nil; err = p.call(ctx, reqs[i-1]) {
					if ctx.Err() != nil {
						return
					}
					failures.Add(1)
					time.Sleep(tryAgainAfter)
				}
			}
		})
	}
	wg.Wait()
	if ctx.Err() != nil {
		tr.t.Fatalf("calls were still failing after %v", hopeless)
	}
	return int(failures.Load())
}

// A stream is calls that start at a steady rate, whether or not earlier ones
// have returned. Each is made once.
type stream struct {
	perSecond int
	lasts     time.Duration
	timeout   time.Duration
	// request returns the ith request.
	request func(i int) simcloud.Request
}

// run returns the calls' records in order of their start, once all are back.
func (s stream) run(ctx context.Context, p *process) []*record {
	records := make([]*record, int(s.lasts.Seconds())*s.perSecond)
	start := time.Now()
	var wg sync.WaitGroup
	for i := range records {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(s.perSecond))))
		wg.Go(func() { records[i] = observe(ctx, p, s.request(i), s.timeout) })
	}
	wg.Wait()
	return records
}

// atOnce starts n calls together and returns their records.
func atOnce(n int, call func() *record) []*record {
	records := make([]*record, n)
	var wg sync.WaitGroup
	for i := range records {
		wg.Go(func() { records[i] = call() })
	}
	wg.Wait()
	return records
}

func where(records []*record, keep func(*record) bool) []*record {
	return slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return !keep(r) })
}

func succeeded(r *record) bool { return r.err == nil }

// percent returns the percentage of records that match.
func percent(records []*record, match func(*record) bool) float64 {
	return 100 * float64(len(where(records, match))) / float64(len(records))
}

// quantile returns the least value that a share q of the records stay within,
// or NaN if there are none.
func quantile(records []*record, q float64, value func(*record) float64) float64 {
	if len(records) == 0 {
		return math.NaN()
	}
	values := make([]float64, len(records))
	for i, r := range records {
		values[i] = value(r)
	}
	slices.Sort(values)
	return values[int(math.Ceil(q*float64(len(values))))-1]
}

func secondsTaken(r *record) float64 { return r.took().Seconds() }
