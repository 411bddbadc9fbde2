// Controller runs a client-go workqueue over 300 objects against a simulated AWS
// account, through throttles, a quota that later frees up, and an object too
// large to store. No reconcile ever sleeps. It needs no credentials and talks
// only to loopback.
//
//	go run ./examples/controller
//
// It exits with status 1 if an object that could converge did not.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/examples/simcloud"
	"github.com/cloudretry/cloudretry/retry"
	"github.com/cloudretry/cloudretry/retry/awsretry"
)

const (
	objects = 300
	workers = 16
	// firstQuota leaves a fifth of the objects waiting until raisedAfter.
	firstQuota  = 240
	raisedAfter = 15 * time.Second
	// patience keeps the run under a minute.
	patience = 55 * time.Second
	// oversized is the object whose status the API server refuses.
	oversized = "nodes-007"
)

// accountLimit is made up, and the client is not told of it: Auto Scaling
// documents none.
var accountLimit = simcloud.Limit{Name: "autoscaling", Size: 40, Refill: 40}

func main() {
	cloud := newAccount()
	endpoint, stop := cloud.Listen()
	_, err := run(context.Background(), log.New(os.Stdout, "", 0), cloud, endpoint)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "controller:", err)
		os.Exit(1)
	}
}

func newAccount() *simcloud.Cloud {
	cloud := simcloud.New(simcloud.Config{RoundTrip: 100 * time.Millisecond, Limits: simcloud.Shared(accountLimit)})
	cloud.SetQuota(simcloud.LaunchConfiguration, firstQuota)
	return cloud
}

func run(ctx context.Context, out *log.Logger, cloud *simcloud.Cloud, endpoint simcloud.Endpoint) (*ledger, error) {
	out.Printf(`Reconciling %d objects with %d workers

Each object needs a launch configuration. The simulated account takes %.0f requests
a second and holds %d of them, until its quota is raised after %.0f s. The status
of %s is too large to store. Time is real, but the waits for quota are
scaled down: 2 s to 8 s, where the default is 2 min to 15 min.

`, objects, workers, accountLimit.Refill, firstQuota, raisedAfter.Seconds(), oversized)

	r, err := retry.New(retry.NoWait(), retry.WithLogger(slog.New(slog.NewTextHandler(out.Writer(), nil))))
	if err != nil {
		return nil, err
	}
	tracker, err := retry.NewTracker[string](r,
		retry.WithRequeue(classify.Quota, retry.Schedule{Initial: 2 * time.Second, Max: 8 * time.Second}))
	if err != nil {
		return nil, err
	}
	cfg := endpoint.AWSConfig()
	awsretry.Install(&cfg, r)

	c := newController(autoscaling.NewFromConfig(cfg), tracker, newAPIServer())
	for i := range objects {
		c.queue.Add(fmt.Sprintf("nodes-%03d", i))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	start, stop := time.Now(), c.start(ctx, workers)
	watch(ctx, out, cloud, c.api)
	stop()

	c.ledger.print(out)
	requests, ready := cloud.Log(), c.api.count()
	out.Printf("\n%d of %d objects converged in %.0f s, with %d requests, of which %d were throttled.",
		ready, objects, time.Since(start).Seconds(), len(requests), requests.Count(simcloud.Throttled))
	if stuck := objects - 1 - ready; stuck > 0 {
		return c.ledger, fmt.Errorf("%d objects that could converge did not", stuck)
	}
	return c.ledger, nil
}

// watch shows progress and raises the quota, until all that can converge has, or
// ctx ends.
func watch(ctx context.Context, out *log.Logger, cloud *simcloud.Cloud, api *apiServer) {
	const every = 5 * time.Second
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for elapsed := every; ; elapsed += every {
		select {
		case <-ctx.Done():
			return
		case <-api.settled:
			return
		case <-ticker.C:
		}
		out.Printf("%4.0f s  %d ready", elapsed.Seconds(), api.count())
		if elapsed == raisedAfter {
			cloud.SetQuota(simcloud.LaunchConfiguration, objects)
			out.Printf("%4.0f s  the quota is raised to %d", elapsed.Seconds(), objects)
		}
	}
}
