package azretry_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/retry"
	"github.com/cloudretry/cloudretry/retry/azretry"
)

// newMachinesClient stands in for armcompute.NewVirtualMachinesClient.
func newMachinesClient(opts *arm.ClientOptions) client {
	c, err := arm.NewClient("example", "v1.0.0", &fake.TokenCredential{}, opts)
	if err != nil {
		log.Fatal(err)
	}
	return client{c.Pipeline()}
}

func ExampleInstall() {
	r, err := retry.New(retry.WithHook(func(_ context.Context, e retry.Event) {
		fmt.Println(e.Key.Service, e.Key.Operation+":", e.Kind, e.Verdict.Class())
	}))
	if err != nil {
		log.Fatal(err)
	}
	var opts arm.ClientOptions
	opts.Transport = play(serverFault, success) // in place of Azure
	azretry.Install(&opts.ClientOptions, r)
	machines := newMachinesClient(&opts)

	if err := machines.get(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Microsoft.Compute GET virtualMachines: retrying Retryable
	// Microsoft.Compute GET virtualMachines: succeeded None
}

// A call takes its options from its context, and its error tells why it stopped.
func ExampleInstall_outcome() {
	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	var opts arm.ClientOptions
	opts.Transport = refusal(http.StatusTooManyRequests, "TooManyRequests", "Retry-After", "300") // in place of Azure
	azretry.Install(&opts.ClientOptions, r)
	machines := newMachinesClient(&opts)

	err = machines.get(retry.WithOptions(context.Background(), retry.WithMaxRetryAfter(time.Minute)))
	if outcome, ok := retry.OutcomeOf(err); ok {
		fmt.Printf("%T: %v; come back in %v\n", err, classify.Of(err).Class(), outcome.RetryAfter)
	}
	// Output:
	// *exported.ResponseError: Throttled; come back in 5m0s
}

// The first operation fails with an internal error, so Await starts a second.
func ExampleAwait() {
	r, err := retry.New()
	if err != nil {
		log.Fatal(err)
	}
	var opts arm.ClientOptions
	opts.Transport = provider{ // in place of Azure
		begin:  play(viaStatus),
		poll:   play(failed("InternalServerError"), running, succeeded),
		result: play(created),
	}
	azretry.Install(&opts.ClientOptions, r)
	machines := newMachinesClient(&opts)

	polling := retry.Schedule{For: 30 * time.Minute, Initial: 100 * time.Millisecond, Max: 15 * time.Second}
	vm, err := azretry.Await(context.Background(), r, polling, func(ctx context.Context) (*runtime.Poller[machine], error) {
		fmt.Println("begin")
		return machines.beginCreate(ctx)
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("created", vm.Name)
	// Output:
	// begin
	// begin
	// created vm
}
