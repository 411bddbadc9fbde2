// Package budget bounds retries across a whole program, so that an outage is
// not met with several times the usual load.
//
// Successes fund the budget, and a retry that works is refunded, so only wasted
// retries cost. What a service earns, up to about 100 retries, is kept for that
// service. A small common balance, which refills with time, pays when a service
// has nothing of its own; one that keeps wasting it cannot take the last fifth.
//
// A service may be named with a scope after a slash, as in "EC2/eu-west-1". Each
// scope then has an account of its own, so that one's outage spares the others.
// When several waste the common balance, its last fifth closes to them all.
//
// Every retry.Retrier has a Budget already. Make one yourself to tune it, to
// share it between Retriers, or to use it in a loop of your own:
// [Budget.Deposit] after a success, [Budget.Withdraw] before a retry, and
// [Receipt.Refund] if that retry worked or never ran.
package budget
