// Azuredelete tears down a simulated Kubernetes cluster with real Azure
// Resource Manager clients set up in three ways. It then meets two errors that
// are not what they look like: a 429 that is only a resource lock, and a vCPU
// quota inside OperationNotAllowed. It needs no credentials and talks only to
// loopback.
//
//	go run ./examples/azuredelete
//
// It exits with status 1 if cloudretry leaves a resource behind or mistakes
// either error.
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
	if err = errors.Join(err, hitLock(ctx, out, serve), hitQuota(ctx, out, serve)); err != nil {
		fmt.Fprintln(os.Stderr, "azuredelete:", err)
		os.Exit(1)
	}
}

var comparison = teardown.Comparison{
	Cluster: cluster(),
	Request: deleteRequest,
	Clients: []teardown.Client{
		{Name: "SDK defaults", Connect: withDefaults},
		{Name: "SDK, 13 attempts", Connect: withMoreAttempts},
		{Name: "cloudretry", Connect: withCloudretry},
	},
}

func deleteCluster(ctx context.Context, out *log.Logger, serve teardown.Server) ([]teardown.Result, error) {
	out.Printf(`1. Deleting a cluster of %d Azure resources

As in kops, all deletes that nothing blocks start at once, and those that fail
are made again %.0f s later. Each client has a simulated subscription of its own,
with Azure's documented limits, unscaled, and a round trip of about %d ms. Time
is real. Requests include the polls of long-running deletes.

`, len(comparison.Cluster), teardown.Interval.Seconds(), teardown.RoundTrip.Milliseconds())

	results, err := comparison.Run(ctx, out, serve)
	if err != nil {
		return nil, err
	}
	return results, results[len(results)-1].Err()
}
