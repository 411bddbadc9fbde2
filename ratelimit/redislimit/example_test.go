package redislimit_test

import (
	"context"
	"log"
	"log/slog"

	"github.com/redis/go-redis/v9"

	"github.com/cloudretry/cloudretry/ratelimit"
	"github.com/cloudretry/cloudretry/ratelimit/redislimit"
	"github.com/cloudretry/cloudretry/retry"
)

func work(context.Context) error { return nil }

// Every process that gives the same prefix shares what it learns, and one budget.
func Example() {
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	r, err := retry.New(retry.WithStore(redislimit.New(client, "prod-account")))
	if err != nil {
		log.Fatal(err)
	}
	log.Print(r.Do(context.Background(), work))
}

// A hard cap is then the whole fleet's, and a hook can tell when it is not.
func Example_hardCap() {
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379"})

	var rules ratelimit.Rules
	if err := rules.Set("EC2:^Describe=20:40"); err != nil {
		log.Fatal(err)
	}
	limiter, err := ratelimit.New(ratelimit.WithRules(rules))
	if err != nil {
		log.Fatal(err)
	}
	r, err := retry.New(
		retry.WithLimiter(limiter),
		retry.WithStore(redislimit.New(client, "prod-account")),
		retry.WithHook(func(_ context.Context, e retry.Event) {
			if e.Kind == retry.StoreLost || e.Kind == retry.StoreBack {
				slog.Warn("sharing changed", "event", e.Kind, "cause", e.Err)
			}
		}),
	)
	if err != nil {
		log.Fatal(err)
	}
	log.Print(r.Do(context.Background(), work))
}
