package awsretry_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/retry"
	"github.com/cloudretry/cloudretry/retry/awsretry"
)

// This takes the place of a Retryer with MaxAttempts and AddWithErrorCodes.
func ExampleInstall_fromARetryer() {
	cfg := aws.Config{Region: "eu-west-1"}

	alsoRetry := func(err error) classify.Verdict {
		v := classify.Of(err)
		if v.Code != "InvalidVolume.NotFound" {
			return classify.Verdict{} // no opinion
		}
		v.Reason = classify.Propagation
		return v
	}
	r, err := retry.New(retry.WithAttempts(10), retry.WithClassifier(alsoRetry))
	if err != nil {
		log.Fatal(err)
	}
	awsretry.Install(&cfg, r) // before any client is built from cfg

	fmt.Println(deleteVolume(context.Background(), cfg, notFound, success))
	// Output: <nil>
}
