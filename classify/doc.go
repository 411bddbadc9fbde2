// Package classify says what an error from AWS or Azure means, and so what to
// do about it. It needs no set-up and keeps no state:
//
//	switch v := classify.Of(err); v.Class() {
//	case classify.None: // it worked
//	case classify.Retryable: // the same request may work later
//	case classify.Throttled: // slow down, for at least v.RetryAfter
//	case classify.QuotaExhausted: // free something, or have a limit raised
//	case classify.Terminal: // it will fail again as sent
//	}
//
// Each [Class] is divided into [Reason] values for code that needs more: a
// delete is done on [NotFound], and worth another pass on [Dependency]; a launch
// that fails for [Capacity] may work in another zone, where one that fails for
// [Quota] will not.
//
// # What is recognised
//
// [Of] knows the errors of aws-sdk-go-v2, aws-sdk-go, azcore and azidentity;
// those of contexts, the network and the operating system; and the text of
// Kubernetes, etcd and gRPC errors. Anything else is [Unknown], which is
// Terminal. [AWS] and [Azure] each judge one cloud alone.
//
// An error need not have kept its type. Of gives the same reason after
//
//	fmt.Errorf("deleting subnet: %v", err)
//
// and for the same text in a JSON log line or a Terraform diagnostic. Only what
// was in the response's headers is lost. Text is read by the position of its
// parts, so a resource named ThrottlingException-alerts changes nothing.
//
// Some failures are not errors at all, such as those that CreateFleet lists in a
// successful reply. Put them in a [Reply] for [AWSReply] or [AzureReply].
//
// # How a verdict is reached
//
// A provider's error is tested against tables of rules: known traps first, then
// the code, then the way the code is named (…LimitExceeded, …InUse), then the
// HTTP status. Last, the message may overturn the result in set ways: a limit
// turns out to be a rate, or a ValidationError to be a quota. Azure nests errors
// inside errors, and the one that says most decides. [Verdict.Rule] tells which
// rule it was.
//
// # Joined errors
//
// An attached verdict anywhere among joined errors comes first. Otherwise the
// first member that is recognised decides, typed or flattened. To act on the
// worst of several errors, classify each.
//
// # Overriding
//
// [Mark] gives one error a reason of your choice. An error type of your own can
// have a Verdict method; see [Of]. For a rule that holds for many errors, write
// a [Classifier] and ask it before Of.
//
// # Limits
//
// At most 256 KiB of a body or text is read, 16 KiB of one message, 512 objects
// in a body to a depth of 32, and 10,000 errors of a chain. Beyond these, the
// code and status decide. Nil fields, typed nils and cyclic chains are safe.
//
// Classifying a typed AWS error allocates nothing, unless its message is longer
// than 2 KiB.
package classify
