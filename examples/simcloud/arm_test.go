package simcloud_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/cloudretry/cloudretry/examples/simcloud"
)

const apiVersion = "2025-01-01"

func armClients(t *testing.T, e simcloud.Endpoint) *armresources.ClientFactory {
	t.Helper()
	opts := e.ARMOptions()
	opts.Retry.MaxRetries = -1
	factory, err := armresources.NewClientFactory(simcloud.Subscription, simcloud.Credential{}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return factory
}

// wantARM checks an error's status, code and text, and returns its headers.
func wantARM(t *testing.T, err error, status int, code, text string) http.Header {
	t.Helper()
	e, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok || e.StatusCode != status || e.ErrorCode != code || !strings.Contains(e.Error(), text) {
		t.Fatalf("got %v, want %d %s with %q", err, status, code, text)
	}
	return e.RawResponse.Header
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARMCreateListAndDelete(t *testing.T) {
	bothWays(t, func(t *testing.T, cloud *simcloud.Cloud, e simcloud.Endpoint) {
		ctx, clients := t.Context(), armClients(t, e)
		groups := clients.NewResourceGroupsClient()
		_, err := groups.Get(ctx, "rg", nil)
		wantARM(t, err, http.StatusNotFound, "ResourceNotFound", "rg")
		_, err = groups.CreateOrUpdate(ctx, "rg", armresources.ResourceGroup{Location: new(simcloud.Location)}, nil)
		must(t, err)
		page, err := groups.NewListPager(nil).NextPage(ctx)
		if must(t, err); len(page.Value) != 1 || *page.Value[0].ID != simcloud.ARMID("rg", simcloud.ResourceGroup) {
			t.Errorf("listed %v, want the one group", page.Value)
		}

		// The operation's address must lead back to this endpoint.
		disk := simcloud.ARMID("rg", simcloud.Disk, "data")
		cloud.Add(simcloud.Resource{ID: disk, Kind: simcloud.Disk, Linger: time.Nanosecond})
		poller, err := clients.NewClient().BeginDeleteByID(ctx, disk, apiVersion, nil)
		must(t, err)
		if _, err = poller.Poll(ctx); err != nil || !poller.Done() {
			t.Errorf("poll: done = %v, error = %v", poller.Done(), err)
		}
	})
}

func TestARMThrottlesCarryCountsAndWaits(t *testing.T) {
	const remaining = "X-Ms-Ratelimit-Remaining-"
	// exhaust reads a resource n times, and returns the error of the next read.
	exhaust := func(t *testing.T, kind simcloud.Kind, n int, every time.Duration) error {
		t.Helper()
		cloud := simcloud.New(simcloud.Config{Limits: simcloud.Documented})
		id := simcloud.ARMID("rg", kind, "one")
		cloud.Add(simcloud.Resource{ID: id, Kind: kind})
		client := armClients(t, cloud.InProcess()).NewClient()
		for range n {
			_, err := client.GetByID(t.Context(), id, apiVersion, nil)
			must(t, err)
			time.Sleep(every)
		}
		_, err := client.GetByID(t.Context(), id, apiVersion, nil)
		return err
	}
	synctest.Test(t, func(t *testing.T) {
		h := wantARM(t, exhaust(t, simcloud.Disk, 250, 0), http.StatusTooManyRequests, "SubscriptionRequestsThrottled", "")
		if h.Get(remaining+"Subscription-Reads") != "0" || h.Get("Retry-After") != "5" {
			t.Errorf("ARM's throttle has headers %v", h)
		}
		h = wantARM(t, exhaust(t, simcloud.VirtualMachine, 36, 0), http.StatusTooManyRequests, "OperationNotAllowed", "TooManyRequests")
		if h.Get(remaining+"Subscription-Reads") != "214" || !slices.Contains(h.Values(remaining+"Resource"), "Microsoft.Compute/LowCostGetResource;0") {
			t.Errorf("Compute's throttle has headers %v", h)
		}
		h = wantARM(t, exhaust(t, simcloud.StorageAccount, 800, 100*time.Millisecond), http.StatusTooManyRequests, "TooManyRequests", "")
		if h.Get(remaining+"Subscription-Reads") != "250" || h.Get("Retry-After") != "220" {
			t.Errorf("Storage's throttle has headers %v", h)
		}
	})
}

func TestARMDependenciesLocksAndLongOperations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := simcloud.ARMID("rg", simcloud.VirtualNetwork, "net")
		subnet := func(name string) simcloud.Resource {
			id := simcloud.ARMID("rg", simcloud.VirtualSubnet, "net", name)
			return simcloud.Resource{ID: id, Kind: simcloud.VirtualSubnet, Uses: []string{network}, Locks: network, Linger: 14 * time.Second}
		}
		a, b := subnet("a"), subnet("b")
		cloud := simcloud.New(simcloud.Config{})
		cloud.Add(a, b, simcloud.Resource{ID: network, Kind: simcloud.VirtualNetwork})
		ctx, client, start := t.Context(), armClients(t, cloud.InProcess()).NewClient(), time.Now()

		_, err := client.BeginDeleteByID(ctx, network, apiVersion, nil)
		wantARM(t, err, http.StatusBadRequest, "InUseSubnetCannotBeDeleted", a.ID)
		poller, err := client.BeginDeleteByID(ctx, a.ID, apiVersion, nil)
		must(t, err)
		_, err = client.BeginDeleteByID(ctx, b.ID, apiVersion, nil)
		wantARM(t, err, http.StatusTooManyRequests, "RetryableError", "retried in 14 seconds")
		if n := cloud.Log().Count(simcloud.Throttled); n > 0 {
			t.Errorf("the lock counts as %d throttles", n)
		}

		_, err = poller.PollUntilDone(ctx, nil)
		if must(t, err); time.Since(start) != 14*time.Second {
			t.Errorf("the delete took %v, want 14s", time.Since(start))
		}
		for _, id := range []string{a.ID, b.ID} { // one is gone, the other is free
			_, err = client.BeginDeleteByID(ctx, id, apiVersion, nil)
			must(t, err)
		}
	})
}

func TestVCPUQuota(t *testing.T) {
	cloud := simcloud.New(simcloud.Config{})
	cloud.SetQuota(simcloud.VirtualMachine, 20)
	client := armClients(t, cloud.InProcess()).NewClient()
	create := func(name, size string) error {
		vm := armresources.GenericResource{Properties: map[string]map[string]string{"hardwareProfile": {"vmSize": size}}}
		_, err := client.BeginCreateOrUpdateByID(t.Context(), simcloud.ARMID("rg", simcloud.VirtualMachine, name), apiVersion, vm, nil)
		return err
	}
	must(t, create("a", "Standard_D16s_v5"))
	wantARM(t, create("b", "Standard_D8s_v5"), http.StatusConflict, "OperationNotAllowed", "Current Limit: 20, Current Usage: 16, Additional Required: 8")
	must(t, create("b", "Standard_D4s_v5"))
}
