// Package retry paces calls to a cloud API, and repeats those that can still
// succeed.
//
// Make one [Retrier] for each cloud account, and put it inside the SDKs or
// around any other call:
//
//	r, err := retry.New()
//	awsretry.Install(&cfg, r)
//	azretry.Install(&opts.ClientOptions, r)
//	err = r.Do(ctx, func(ctx context.Context) error { ... })
//
// That is all that most programs need. The rest of this page is for tuning.
//
// # What is retried
//
// Each attempt waits for the limiter, runs, and has its error classified. The
// reason then picks a schedule:
//
//	network, server, clock_skew       4 attempts, from 100 ms
//	busy, propagation, concurrency    4 attempts, from 1 s
//	rate                              13 attempts, from 200 ms; slows the key for all
//	any other                         returns at once
//
// A provider's wait hint is the least that the call sleeps. Retries are paid for
// out of a budget, except those that you schedule, and those after a throttle, a
// lock or a propagation delay. [WithSchedule] gives any reason a schedule: ten
// minutes for a dependency, say, or a few seconds of not_found after a create.
//
// # Options
//
// An [Option] is given to [New], to one call, or to a context with [WithOptions],
// which is how it reaches a call through an SDK client.
//
// # Reading the error
//
// Ask [classify.Of] what went wrong, and [OutcomeOf] why the loop stopped. The
// provider's error is always in the chain.
//
// # Nested loops
//
// Attempts do not multiply. When a loop gives up inside the operation of a Do,
// as an installed SDK client's does, that Do stops too, unless you scheduled the
// reason for it; a Retrier's schedule is not followed twice. This holds even if
// the error is flattened to text on the way, as long as the operation passes its
// context on.
//
// # Controllers
//
// [NoWait] keeps a reconciler from sleeping, and a [Tracker] says when to requeue
// each object. [Poll] waits for a condition.
//
// # Seeing what happens
//
// [WithLogger] logs spells of throttling, [WithHook] reports every [Event], and
// [Retrier.Snapshot] shows rates, queues and the budget.
package retry
