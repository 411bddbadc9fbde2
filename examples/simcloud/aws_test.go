package simcloud_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	autoscalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	dynamodbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/cloudretry/cloudretry/examples/simcloud"
)

func oneAttempt(e simcloud.Endpoint) aws.Config {
	cfg := e.AWSConfig()
	cfg.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	return cfg
}

// wantAWS checks the error code that the SDK decoded. "" is success.
func wantAWS(t *testing.T, err error, code string) {
	t.Helper()
	api, ok := errors.AsType[smithy.APIError](err)
	if code == "" && err != nil || code != "" && (!ok || api.ErrorCode() != code) {
		t.Fatalf("got %v, want code %q", err, code)
	}
}

// bothWays runs a test in process and over loopback, each in a new account.
func bothWays(t *testing.T, test func(*testing.T, *simcloud.Cloud, simcloud.Endpoint)) {
	t.Helper()
	t.Run("in process", func(t *testing.T) {
		cloud := simcloud.New(simcloud.Config{})
		test(t, cloud, cloud.InProcess())
	})
	t.Run("loopback", func(t *testing.T) {
		cloud := simcloud.New(simcloud.Config{})
		endpoint, stop := cloud.Listen()
		defer stop()
		test(t, cloud, endpoint)
	})
}

func TestAWSClientsDecodeEveryKindOfReply(t *testing.T) {
	tests := []struct {
		want            simcloud.Request
		throttle, fault string
		throttleStatus  int
		call            func(context.Context, aws.Config) error
	}{
		{
			simcloud.Request{Service: simcloud.EC2, Action: "DescribeVolumes"},
			"RequestLimitExceeded", "InternalError", http.StatusServiceUnavailable,
			func(ctx context.Context, cfg aws.Config) error {
				_, err := ec2.NewFromConfig(cfg).DescribeVolumes(ctx, nil)
				return err
			},
		},
		{
			simcloud.Request{Service: simcloud.AutoScaling, Action: "DescribeAutoScalingGroups"},
			"Throttling", "InternalFailure", http.StatusBadRequest,
			func(ctx context.Context, cfg aws.Config) error {
				_, err := autoscaling.NewFromConfig(cfg).DescribeAutoScalingGroups(ctx, nil)
				return err
			},
		},
		{
			simcloud.Request{Service: simcloud.ELB, Action: "CreateLoadBalancer", Resource: "api"},
			"Throttling", "InternalFailure", http.StatusBadRequest,
			func(ctx context.Context, cfg aws.Config) error {
				_, err := elb.NewFromConfig(cfg).CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{Name: new("api")})
				return err
			},
		},
		{
			simcloud.Request{Service: simcloud.DynamoDB, Action: "GetItem", Resource: "orders"},
			"ProvisionedThroughputExceededException", "InternalServerError", http.StatusBadRequest,
			func(ctx context.Context, cfg aws.Config) error {
				_, err := dynamodb.NewFromConfig(cfg).GetItem(ctx, &dynamodb.GetItemInput{
					TableName: new("orders"), Key: map[string]dynamodbtypes.AttributeValue{},
				})
				return err
			},
		},
		{
			simcloud.Request{Service: simcloud.S3, Action: "GetObject", Resource: "state"},
			"SlowDown", "InternalError", http.StatusServiceUnavailable,
			func(ctx context.Context, cfg aws.Config) error {
				out, err := s3.NewFromConfig(cfg).GetObject(ctx, &s3.GetObjectInput{Bucket: new("state"), Key: new("a/b")})
				if err != nil {
					return err
				}
				body, err := io.ReadAll(out.Body)
				if string(body) != "a/b" {
					err = errors.New("the object holds " + string(body))
				}
				return errors.Join(err, out.Body.Close())
			},
		},
	}
	for _, tt := range tests {
		t.Run(tt.want.Service, func(t *testing.T) {
			bothWays(t, func(t *testing.T, cloud *simcloud.Cloud, e simcloud.Endpoint) {
				call := func() error { return tt.call(t.Context(), oneAttempt(e)) }
				reply := func(code string) *http.Response {
					err := call()
					wantAWS(t, err, code)
					resp, _ := errors.AsType[*smithyhttp.ResponseError](err)
					return resp.Response.Response
				}

				cloud.SetLimits(simcloud.Shared(simcloud.Limit{Name: "once", Size: 1, Window: 24 * time.Hour}))
				wantAWS(t, call(), "")
				if got := cloud.Log()[0].Request; got != tt.want {
					t.Errorf("logged %+v, want %+v", got, tt.want)
				}
				if r := reply(tt.throttle); r.StatusCode != tt.throttleStatus || r.Header.Get("Retry-After") != "" {
					t.Errorf("throttled with %d and %v, want %d and no hint", r.StatusCode, r.Header, tt.throttleStatus)
				}

				cloud.SetFaults(simcloud.Sometimes(1, simcloud.Fault{Outcome: simcloud.Throttled, RetryAfter: 1500 * time.Millisecond}))
				if h := reply(tt.throttle).Header; h.Get("X-Amz-Retry-After") != "1500" || h.Get("Retry-After") != "2" {
					t.Errorf("hints in %v, want 1500 ms and 2 s", h)
				}
				cloud.SetFaults(simcloud.Sometimes(1, simcloud.Fault{Outcome: simcloud.Failed}))
				if status := reply(tt.fault).StatusCode; status != http.StatusInternalServerError {
					t.Errorf("failed with %d, want 500", status)
				}
			})
		})
	}
}

func TestAnInstanceHoldsItsVolumeUntilItIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := simcloud.New(simcloud.Config{})
		cloud.Add(
			simcloud.Resource{ID: "i-1", Kind: simcloud.Instance, Uses: []string{"vol-1"}, Linger: 30 * time.Second},
			simcloud.Resource{ID: "vol-1", Kind: simcloud.Volume},
		)
		client := ec2.NewFromConfig(oneAttempt(cloud.InProcess()))
		terminate := func(ids ...string) error {
			_, err := client.TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: ids})
			return err
		}
		deleteVolume := func() error {
			_, err := client.DeleteVolume(t.Context(), &ec2.DeleteVolumeInput{VolumeId: new("vol-1")})
			return err
		}

		wantAWS(t, terminate("i-1", "i-2"), "InvalidInstanceID.NotFound")
		time.Sleep(time.Minute)
		wantAWS(t, deleteVolume(), "VolumeInUse")
		wantAWS(t, terminate("i-1"), "")
		time.Sleep(29 * time.Second)
		wantAWS(t, terminate("i-1"), "")
		wantAWS(t, deleteVolume(), "VolumeInUse")
		time.Sleep(time.Second)
		wantAWS(t, deleteVolume(), "")
		wantAWS(t, deleteVolume(), "InvalidVolume.NotFound")
		if left := cloud.Resources(); len(left) > 0 {
			t.Errorf("left: %v", left)
		}
	})
}

func TestVolumeQuotaAndClientTokens(t *testing.T) {
	cloud := simcloud.New(simcloud.Config{})
	cloud.SetQuota(simcloud.Volume, 1)
	client := ec2.NewFromConfig(oneAttempt(cloud.InProcess()))
	create := func(token, code string) *ec2.CreateVolumeOutput {
		out, err := client.CreateVolume(t.Context(), &ec2.CreateVolumeInput{ClientToken: &token, AvailabilityZone: new("us-east-1a")})
		wantAWS(t, err, code)
		return out
	}

	id := *create("a", "").VolumeId
	if again := *create("a", "").VolumeId; again != id {
		t.Errorf("one token made %s and %s", id, again)
	}
	create("b", "VolumeLimitExceeded")
	out, err := client.DescribeVolumes(t.Context(), nil)
	if wantAWS(t, err, ""); len(out.Volumes) != 1 || *out.Volumes[0].VolumeId != id {
		t.Errorf("described %+v, want only %s", out.Volumes, id)
	}
	_, err = client.DeleteVolume(t.Context(), &ec2.DeleteVolumeInput{VolumeId: &id})
	wantAWS(t, err, "")
	create("b", "")
}

func TestLaunchConfigurationQuota(t *testing.T) {
	cloud := simcloud.New(simcloud.Config{})
	cloud.SetQuota(simcloud.LaunchConfiguration, 1)
	client := autoscaling.NewFromConfig(oneAttempt(cloud.InProcess()))
	create := func(name string) error {
		_, err := client.CreateLaunchConfiguration(t.Context(), &autoscaling.CreateLaunchConfigurationInput{LaunchConfigurationName: &name})
		return err
	}
	wantAWS(t, create("a<b"), "")
	wantAWS(t, create("a<b"), "AlreadyExists")
	if err := create("c"); !errors.As(err, new(*autoscalingtypes.LimitExceededFault)) {
		t.Errorf("got %v, want the SDK's LimitExceededFault", err)
	}
}

func TestUnknownOperationsAreRefused(t *testing.T) {
	cfg := oneAttempt(simcloud.New(simcloud.Config{}).InProcess())
	_, err := ec2.NewFromConfig(cfg).DescribeImages(t.Context(), nil)
	wantAWS(t, err, "InvalidAction")
	_, err = ec2.NewFromConfig(cfg).DeleteSecurityGroup(t.Context(), nil)
	wantAWS(t, err, "MissingParameter")
	_, err = dynamodb.NewFromConfig(cfg).ListTables(t.Context(), nil)
	wantAWS(t, err, "UnknownOperationException")
	_, err = s3.NewFromConfig(cfg).ListBuckets(t.Context(), nil)
	wantAWS(t, err, "MethodNotAllowed")
}
