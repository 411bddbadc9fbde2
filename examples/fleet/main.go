// Fleet runs eight real processes against one simulated AWS account, with and
// without a Redis server between them. It needs redis-server on the PATH and no
// credentials, talks only to loopback, and takes about 50 seconds.
//
//	go run ./examples/fleet
//
// It exits with status 1 if a fleet that shares overruns its cap, fails a call or
// starves a process.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/cloudretry/cloudretry/examples/simcloud"
	"github.com/cloudretry/cloudretry/ratelimit"
)

const (
	processes = 8
	// workers is for the whole fleet, so that one process can be given them all.
	workers = 128
	// outageMargin is how far over its cap the fleet may go while the server is away.
	outageMargin = 1.5
)

var (
	accountLimit = simcloud.Limit{Name: "account", Size: 40, Refill: 20}
	hardCap      = ratelimit.Limit{Rate: 20, Burst: 20}
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if isMember() {
		err = runMember(ctx)
	} else {
		out := log.New(os.Stdout, "", 0)
		if err = learnLimit(ctx, out, 640); err == nil {
			err = keepCap(ctx, out, hardCap, 320)
		}
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fleet:", err)
		os.Exit(1)
	}
}

// learnLimit has the fleet find a limit that nobody has told it of.
func learnLimit(ctx context.Context, out *log.Logger, calls int) error {
	out.Printf(`1. An unknown limit

%d workers make %d Auto Scaling calls. The simulated account takes %.0f at once and
then %.0f a second, which AWS does not document. Time is real.

`, workers, calls, accountLimit.Size, accountLimit.Refill)

	limits := simcloud.Shared(accountLimit)
	results, err := runAll(ctx,
		trial{name: "1 process", processes: 1, calls: calls, limits: limits},
		trial{name: "8 processes", processes: processes, calls: calls, limits: limits},
		trial{name: "8 processes, sharing", processes: processes, calls: calls, limits: limits, share: true},
	)
	if err != nil {
		return err
	}
	single, sharing := results[0], results[2]
	out.Printf("%-26s %7s %7s %8s %10s", "", "time", "failed", "slowest", "throttles")
	for _, r := range results {
		out.Printf("%v %10d", r, r.throttles())
	}
	out.Printf(`
Sharing drew %.2f times the throttles of one process. "Slowest" is the part of an
even share that the slowest process had done when the fleet was half way.

`, float64(sharing.throttles())/float64(single.throttles()))
	return sharing.served()
}

// keepCap gives every process the same hard cap, which is meant for them all.
func keepCap(ctx context.Context, out *log.Logger, limit ratelimit.Limit, calls int) error {
	length := time.Duration(float64(calls) / limit.Rate * float64(time.Second))
	rule := fmt.Sprintf("Auto Scaling:.*=%g:%d", limit.Rate, limit.Burst)
	out.Printf(`2. A hard cap

They make %d calls under the rule %q. In the last
trial the server is killed after %.1f s, and restarted empty as long after that.

`, calls, rule, length.Seconds()/3)

	results, err := runAll(ctx,
		trial{name: "8 processes", processes: processes, calls: calls, rule: rule},
		trial{name: "8 processes, sharing", processes: processes, calls: calls, rule: rule, share: true},
		trial{name: "sharing, with an outage", processes: processes, calls: calls, rule: rule, share: true, outage: length / 3},
	)
	if err != nil {
		return err
	}
	sharing, outage := results[1], results[2]
	out.Printf("%-26s %7s %7s %8s %10s %7s %12s", "", "time", "failed", "slowest", "a second", "burst", "lost, back")
	for _, r := range results {
		out.Printf("%v %10.1f %7.1f %9d, %d", r, float64(len(r.log))/r.took.Seconds(), r.burst(limit.Rate), r.lost, r.back)
	}
	out.Printf(`
"Burst" is the most by which the requests that reached the account in any period
exceeded the cap's rate. The cap allows %d. The last column counts the times that
a process's hook was told that the server was lost, and that it was back.
`, limit.Burst)

	return errors.Join(
		sharing.served(), sharing.kept(limit.Rate, limit.Burst),
		outage.served(), outage.kept(outageMargin*limit.Rate, limit.Burst),
	)
}
