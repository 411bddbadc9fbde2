package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/cloudretry/cloudretry/examples/simcloud"
	"github.com/cloudretry/cloudretry/ratelimit"
	"github.com/cloudretry/cloudretry/ratelimit/redislimit"
	"github.com/cloudretry/cloudretry/retry"
	"github.com/cloudretry/cloudretry/retry/awsretry"
)

// jobVariable holds a job as JSON, and makes this program one member of a fleet.
const jobVariable = "FLEET_JOB"

// A job is what one process is to do.
type job struct {
	Cloud   string // the simulated account's URL
	Redis   string // the server's address, or empty not to share
	Rules   ratelimit.Rules
	Workers int
	Delete  []string // launch configurations
}

// A report is what came of a job.
type report struct{ Failed, Lost, Back int }

func isMember() bool { return os.Getenv(jobVariable) != "" }

// runMember does the job in its environment. It writes a line when it is ready,
// starts when its input ends, and then writes its report.
func runMember(ctx context.Context) error {
	var j job
	if err := json.Unmarshal([]byte(os.Getenv(jobVariable)), &j); err != nil {
		return err
	}
	var (
		mu  sync.Mutex
		rep report
	)
	count := func(_ context.Context, e retry.Event) {
		mu.Lock()
		defer mu.Unlock()
		switch e.Kind {
		case retry.StoreLost:
			rep.Lost++
		case retry.StoreBack:
			rep.Back++
		default:
		}
	}
	client, err := j.connect(count)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	rep.Failed = j.work(ctx, client)
	return json.NewEncoder(os.Stdout).Encode(rep)
}

// connect sets up the SDK. Sharing is one option more.
func (j job) connect(hook func(context.Context, retry.Event)) (*autoscaling.Client, error) {
	limiter, err := ratelimit.New(ratelimit.WithRules(j.Rules))
	if err != nil {
		return nil, err
	}
	opts := []retry.Option{retry.WithLimiter(limiter), retry.WithHook(hook)}
	if j.Redis != "" {
		logging.Disable() // go-redis would report every failed dial; the hook is told once
		server := redis.NewClient(&redis.Options{Addr: j.Redis})
		opts = append(opts, retry.WithStore(redislimit.New(server, "example-account")))
	}
	r, err := retry.New(opts...)
	if err != nil {
		return nil, err
	}
	cfg := simcloud.Dial(j.Cloud).AWSConfig()
	awsretry.Install(&cfg, r)
	return autoscaling.NewFromConfig(cfg), nil
}

// work makes plain SDK calls, and returns how many failed.
func (j job) work(ctx context.Context, client *autoscaling.Client) int {
	names, failures := make(chan string, len(j.Delete)), make(chan error, len(j.Delete))
	for _, name := range j.Delete {
		names <- name
	}
	close(names)

	var wg sync.WaitGroup
	for range j.Workers {
		wg.Go(func() {
			for name := range names {
				input := &autoscaling.DeleteLaunchConfigurationInput{LaunchConfigurationName: &name}
				if _, err := client.DeleteLaunchConfiguration(ctx, input); err != nil {
					failures <- err
				}
			}
		})
	}
	wg.Wait()
	return len(failures)
}
