package budget_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/cloudretry/cloudretry/budget"
)

// In a loop of your own, an outage draws few retries, however many calls meet it.
func Example() {
	b, err := budget.New(budget.WithOpening(10), budget.WithTrickle(0))
	if err != nil {
		log.Fatal(err)
	}
	requests := 0
	send := func() error {
		requests++
		return errors.New("internal error")
	}

	call := func() error {
		var receipt budget.Receipt
		for attempt := 1; ; attempt++ {
			err := send()
			if err == nil {
				receipt.Refund()
				b.Deposit("EC2")
				return nil
			}
			if attempt == 4 {
				return err
			}
			var paid bool
			if receipt, paid = b.Withdraw("EC2"); !paid {
				return err
			}
			// Sleep here.
		}
	}

	failed := 0
	for range 100 {
		if call() != nil {
			failed++
		}
	}
	fmt.Println(failed, "calls failed, after", requests, "requests")
	// Output: 100 calls failed, after 108 requests
}

// What a service earns is kept for it.
func ExampleBudget_Deposit() {
	b, err := budget.New(budget.WithOpening(0), budget.WithTrickle(0))
	if err != nil {
		log.Fatal(err)
	}
	for range 10 {
		b.Deposit("EC2")
	}
	for _, service := range []string{"IAM", "EC2", "EC2"} {
		_, paid := b.Withdraw(service)
		fmt.Println(service, paid)
	}
	// Output:
	// IAM false
	// EC2 true
	// EC2 false
}
