package azretry_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"github.com/cloudretry/cloudretry/retry"
	"github.com/cloudretry/cloudretry/retry/azretry"
)

// This takes the place of RetryOptions with MaxRetries: 5 and a TryTimeout.
func ExampleInstall_fromRetryOptions() {
	r, err := retry.New(retry.WithAttempts(6), retry.WithAttemptTimeout(time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	var opts arm.ClientOptions
	azretry.Install(&opts.ClientOptions, r) // then pass &opts to every client

	opts.Transport = play(serverFault, success) // in place of Azure
	fmt.Println(newMachinesClient(&opts).get(context.Background()))
	// Output: <nil>
}
