package awsretry_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/ratelimit"
	"github.com/cloudretry/cloudretry/retry"
	"github.com/cloudretry/cloudretry/retry/awsretry"
)

// deleteVolume stands for ec2.NewFromConfig(cfg).DeleteVolume(ctx, ...), against
// an EC2 that gives these replies in turn.
func deleteVolume(ctx context.Context, cfg aws.Config, replies ...reply) error {
	return (&client{cfg: cfg, replies: replies}).call(ctx)
}

func ExampleInstall() {
	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	cfg := aws.Config{Region: "eu-west-1"} // or from config.LoadDefaultConfig
	awsretry.Install(&cfg, r)

	// Every client built from cfg is now paced and retried.
	err = deleteVolume(context.Background(), cfg, serverError, success)
	fmt.Println("error:", err)
	for _, bucket := range r.Snapshot().Buckets {
		fmt.Println(bucket.Key, "at", bucket.Rate, "a second")
	}
	// Output:
	// error: <nil>
	// EC2/eu-west-1/DeleteVolume at 5 a second
}

// A call takes its options from its context. This one waits for a volume to be
// detached, which by default it would not.
func ExampleInstall_callOptions() {
	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	var cfg aws.Config
	awsretry.Install(&cfg, r)

	ctx := retry.WithOptions(context.Background(),
		retry.WithSchedule(classify.Dependency, retry.Schedule{Attempts: 3, Initial: time.Millisecond}))
	err = deleteVolume(ctx, cfg, refusal("VolumeInUse"))

	outcome, _ := retry.OutcomeOf(err)
	fmt.Println(classify.Of(err).Reason, "after", outcome.Attempts, "attempts")
	// Output: dependency after 3 attempts
}

// Rules put hard caps on actions. They can come from a flag.
func ExampleInstall_rules() {
	var rules ratelimit.Rules
	if err := rules.Set("EC2:^Delete=0.1:2"); err != nil {
		log.Fatal(err)
	}
	limiter, err := ratelimit.New(ratelimit.WithRules(rules))
	if err != nil {
		log.Fatal(err)
	}
	r, err := retry.New(retry.WithLimiter(limiter), retry.NoWait())
	if err != nil {
		log.Fatal(err)
	}
	var cfg aws.Config
	awsretry.Install(&cfg, r)

	for range 3 {
		fmt.Println(classify.Of(deleteVolume(context.Background(), cfg, success)).Class())
	}
	// Output:
	// None
	// None
	// Throttled
}
