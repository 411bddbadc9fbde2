package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"k8s.io/client-go/util/workqueue"

	"github.com/cloudretry/cloudretry/retry"
)

// All that a workqueue needs of cloudretry.
func Example() {
	ctx := context.Background()
	reconcile := func(context.Context, string) error { return errors.New("failed to create new OS thread") }

	r, err := retry.New(retry.NoWait())
	if err != nil {
		log.Fatal(err)
	}
	tracker, err := retry.NewTracker[string](r)
	if err != nil {
		log.Fatal(err)
	}
	queue := workqueue.NewTypedRateLimitingQueue[string](tracker)
	defer queue.ShutDown()
	queue.Add("subnet-a")

	key, _ := queue.Get()
	err = reconcile(ctx, key)
	tracker.Observe(key, err)
	if err != nil {
		queue.AddRateLimited(key)
	}
	queue.Done(key)

	fmt.Println("requeues:", queue.NumRequeues(key), "due now:", queue.Len())
	// Output: requeues: 1 due now: 0
}
