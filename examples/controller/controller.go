package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"k8s.io/client-go/util/workqueue"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/retry"
)

// A controller gives each object a launch configuration. It has no delays and
// no error codes of its own.
type controller struct {
	client  *autoscaling.Client
	api     *apiServer
	tracker *retry.Tracker[string]
	queue   workqueue.TypedRateLimitingInterface[string]
	ledger  *ledger // only for the report
}

func newController(client *autoscaling.Client, tracker *retry.Tracker[string], api *apiServer) *controller {
	ledger := newLedger()
	queue := workqueue.NewTypedRateLimitingQueueWithConfig(tracker, workqueue.TypedRateLimitingQueueConfig[string]{DelayingQueue: ledger})
	return &controller{client: client, api: api, tracker: tracker, queue: queue, ledger: ledger}
}

// start runs the workers until stop is called.
func (c *controller) start(ctx context.Context, workers int) (stop func()) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() { c.work(ctx) })
	}
	return func() {
		c.queue.ShutDown()
		running.Wait()
	}
}

func (c *controller) work(ctx context.Context) {
	for {
		name, shutdown := c.queue.Get()
		if shutdown {
			return
		}
		err := c.reconcile(ctx, name)
		c.tracker.Observe(name, err)
		if err != nil {
			c.ledger.note(name, err)
			c.queue.AddRateLimited(name)
		}
		c.queue.Done(name)
	}
}

func (c *controller) reconcile(ctx context.Context, name string) error {
	_, err := c.client.CreateLaunchConfiguration(ctx, &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: &name,
		ImageId:                 aws.String("ami-00000001"),
		InstanceType:            aws.String("m7i.large"),
	})
	if err != nil && classify.Of(err).Reason != classify.AlreadyExists {
		return fmt.Errorf("creating the launch configuration: %w", err)
	}
	if err := c.api.markReady(name); err != nil {
		return fmt.Errorf("updating the status: %w", err)
	}
	return nil
}
