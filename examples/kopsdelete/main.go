// Kopsdelete tears down a simulated Kubernetes cluster the way kops does, with
// the real EC2 client set up in three ways, and then runs a task loop into a
// quota. It needs no credentials and talks only to loopback.
//
//	go run ./examples/kopsdelete
//
// It exits with status 1 if cloudretry leaves a resource behind, or the task
// loop does not stop at the quota.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/cloudretry/cloudretry/examples/internal/teardown"
	"github.com/cloudretry/cloudretry/examples/simcloud"
)

func main() {
	ctx, out, serve := context.Background(), log.New(os.Stdout, "", 0), (*simcloud.Cloud).Listen
	_, err := deleteCluster(ctx, out, serve)
	if err = errors.Join(err, hitQuota(ctx, out, serve)); err != nil {
		fmt.Fprintln(os.Stderr, "kopsdelete:", err)
		os.Exit(1)
	}
}

var comparison = teardown.Comparison{
	Cluster: cluster(),
	Request: deleteRequest,
	Clients: []teardown.Client{
		{Name: "SDK defaults", Connect: withDefaults},
		{Name: "adaptive, 13 attempts", Connect: withAdaptiveMode},
		{Name: "cloudretry", Connect: withCloudretry},
	},
}

func deleteCluster(ctx context.Context, out *log.Logger, serve teardown.Server) ([]teardown.Result, error) {
	out.Printf(`1. Deleting a cluster of %d EC2 resources

As in kops, all deletes that nothing blocks start at once, and those that fail
are made again %.0f s later. Each client has a simulated account of its own, with
EC2's documented limits, unscaled, and a round trip of about %d ms. Time is real.

`, len(comparison.Cluster), teardown.Interval.Seconds(), teardown.RoundTrip.Milliseconds())

	results, err := comparison.Run(ctx, out, serve)
	if err != nil {
		return nil, err
	}
	return results, results[len(results)-1].Err()
}
