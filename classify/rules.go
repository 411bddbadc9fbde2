package classify

import "strings"

// The rules that both clouds share. A cloud's own come before them; see [rule]
// for the columns and [cloud.judge] for the order of the tables.

// formRules guess the meaning of a code from the way that codes are named, and
// fall back on the status.
var formRules = []rule{
	// What a code ends in outranks what it mentions: ThrottlingPolicyNotFound.
	{is: NotFound, code: `*NotFound* NoSuch* *DoesNotExist* *NotExist* *NonExistent* *Nonexistent*`},
	{is: AlreadyExists, code: `*AlreadyExist* *Exists *AlreadyTaken *AlreadyOwned* *NameInUse *NameNotAvailable
		*NameUnavailable`},

	// Time and patience are exceeded too.
	{is: Canceled, code: `DeadlineExceeded`, vague: true},
	{is: Server, code: `*TimeoutExceeded *RetriesExceeded *RetryCountExceeded`, vague: true},

	{is: Rate, code: `*Throttl* *TooMany*Requests* *RateExceeded* *RateLimit* *RateFor*Exceeded *RequestRate*
		*TooManyCalls*`},
	{is: Concurrency, code: `*Concurren*Limit* *Concurren*Exceeded* *MaxConcurren* *TooManyConcurrent*
		*TooMany*InProgress *TooMany*Operations *TooManyUpdates *Parallel*Limit*`},
	{is: Invalid, code: `*NameTooLong *NameLength* *PasswordTooLong`},
	{is: TooLarge, code: `*TooLarge* *TooLong* *TooBig* *SizeExceeded *SizeLimitExceeded *LengthExceeded
		*LengthLimitExceeded Oversized*`},
	{is: Capacity, code: `*Insufficient*Capacity* *OutOfCapacity* *CapacityNotAvailable *CapacityUnavailable
		*NoCapacity* *NoAvailableCapacity* *CapacityError InsufficientResources* *NotEnough*Capacity*
		*Insufficient*Address* *NoFree*Address* *IsFull`},
	{is: Quota, code: `*Quota*Exceed* *Exceed*Quota* *Quota*Reached *QuotaLimit* *Insufficient*Quota* *OverQuota*
		*OutOf*Quota* *LimitExceed* *LimitsExceed* *Exceed*Limit* *Limit*Reached* *Reached*Limit* *CountExceed*
		Max*Exceed* Max*Reached *TooMany* *Exceeded *Exhausted *OverLimit *OverStorageLimit`},

	{is: Auth, code: `*AccessDenied* Access*Denied *NotAuthorized* *Authorization*Fail* *Authentication*Fail*
		*Insufficient*Permission* *Insufficient*Privilege* *Missing*Permission* *PermissionDenied*
		*Invalid*Credential* *ExpiredToken* *TokenExpired* *AuthenticationToken* *AccessForbidden`},
	{is: Busy, code: `*Concurrent* *AnotherOperation* *OperationInProgress* *UpdateInProgress*
		*Conflicting*Operation* *Busy *InMaintenance* *UnderMaintenance*`},
	{is: Invalid, code: `*NotInUse`},
	{is: Dependency, code: `*NotProvisioned *NotInSucceededState *WhenUpdating* *HasAssignments`},
	{is: AlreadyExists, code: `*InUse`, on: creating},
	{is: Dependency, code: `*InUse* *InProgress* *NotEmpty *NotReady* *BeingDeleted *BeingCreated *Deleting
		*StillReferenced`},
	{is: Precondition, code: `*Precondition* *ConditionNotMet *VersionMismatch *EtagMismatch *ETagMismatch Stale*`},
	{is: Invalid, code: `Duplicate*Keys`},
	{is: AlreadyExists, code: `*Duplicate* *Already*`},
	{is: Server, code: `*Internal*Error* *InternalFailure* *InternalServer* *InternalService* *ServiceUnavailable*
		*ServiceFailure *TemporarilyUnavailable TransientError TransientFailure ServerError`, vague: true},

	{is: Rate, status: []int{429}, vague: true},
	{is: Auth, status: []int{401, 403, 407}, vague: true},
	{is: Quota, status: []int{402, 507}, vague: true},
	{is: Precondition, status: []int{304, 412}, vague: true},
	{is: TooLarge, status: []int{413, 414, 431}, vague: true},
	// Only now, because a refusal's status says more than that it is one.
	{is: Invalid, code: `*Invalid* *Malformed* *Unsupported* *NotSupported* Missing* Illegal* Incompatible*
		*Mismatch*`},
	{is: NotFound, status: []int{404, 410}, vague: true},
	{is: Server, status: []int{408, 500, 502, 503, 504}, vague: true},
	{is: Busy, status: []int{423, 425}, vague: true},
	{is: Invalid, status: []int{501, 505}, vague: true},

	// Codes that only repeat a status, for where the status is lost.
	{is: Rate, code: `429`, vague: true},
	{is: Auth, code: `Unauthorized Forbidden 401 403`, vague: true},
	{is: NotFound, code: `404`, vague: true},
	{is: Server, code: `BadGateway* *Timeout *TimedOut 500 502 503 504`, vague: true},
	{is: Invalid, code: `*Conflict*`, status: []int{400}, vague: true},
	{is: Precondition, code: `*Conflict* NotModified 409`, vague: true},
	{is: Precondition, status: []int{409}, vague: true},
	{is: Invalid, code: `*BadRequest* *Validation* *NotAllowed* *NotPermitted* NotImplemented 400`, vague: true},
}

// refused is what a code gives that says no more than "no". Services put every
// kind of trouble under such codes, so any phrase may overturn it.
var refused = anyOf(Invalid, Precondition, Unknown)

// longPeriod are the phrases of an allowance that outlasts any retry.
const longPeriod = `daily ... quota | daily ... limit | monthly ... quota | monthly ... limit | per day | per month
	| per week | per year | per 24 hours | in a 24 hour | in 24 hours | last 24 hours | retry after ... days
	| daily ... allowance | monthly ... allowance`

// shortPeriod are the phrases of a limit that refills within a retry or two.
const shortPeriod = `per second | per minute | per sec | requests/sec | retry after ... second
	| try again in ... second | try again after ... second`

// perOwner returns the phrases in which a bound is followed by whom it binds.
func perOwner(bounds ...string) string {
	var phrases []string
	for _, bound := range bounds {
		for _, owner := range []string{"account", "subscription", "region", "tenant"} {
			phrases = append(phrases, bound+" ... per "+owner)
		}
	}
	return strings.Join(phrases, "|")
}

// messageRules let a message overturn the reason that its code gave. Each says
// which reasons: "not found" in the message of a throttle changes nothing.
var messageRules = []rule{
	// A message that quotes the caller's input back is not to be believed.
	{is: Invalid, was: refused, says: `failed to satisfy constraint | name too long | name is too long
		| password is too long`},
	// Nor is a complaint about a setting that happens to be a limit.
	{is: Invalid, was: anyOf(Invalid), says: `concurrent ... must be between | concurrent ... must be greater
		| concurrency ... must be between | concurrency ... must be greater | rate limit ... must be between
		| rate limit ... must be greater | exceed ... session limit`},

	{is: ClockSkew, was: refused | anyOf(Auth), says: `signature expired | signature not yet current
		| date header too old`},

	// Kubernetes refuses an eviction with 429, and cluster services quote it.
	{is: Dependency, was: refused | anyOf(Rate), says: `evict ... disruption budget
		| eviction ... disruption budget`},
	// One rival operation is a lock, not a limit.
	{is: Busy, was: anyOf(Rate), says: `another ... operation ... in progress | conflicting operation`},

	// Which kind of limit?
	{is: Concurrency, was: refused | anyOf(Quota, Rate), says: `too many concurrent | too many ... in progress
		| maximum ... concurrent | concurrent ... limit exceed | limit ... concurrent ... exceed
		| exceed ... concurrent | concurrency limit | too many ... operations ... running | too many pending`},
	// Jobs and queries end by themselves, as running instances do not.
	{is: Concurrency, was: refused, says: `too many ... at the same time | too many ... simultaneous
		| too many ... in parallel | too many ... in flight | too many ... jobs ... running
		| too many ... queries ... running | too many running jobs | too many active jobs`},
	{is: Concurrency, was: anyOf(Quota, Rate), says: `open jobs | active jobs | running jobs | jobs running
		| outstanding jobs | active queries | running queries | active operations | outstanding operations
		| outstanding requests`, unless: longPeriod},
	{is: Concurrency, was: anyOf(Quota, Rate), says: `simultaneous | concurrent | in progress | in-progress
		| at the same time | mutating objects | in parallel | in flight`},
	{is: Quota, was: anyOf(Rate), says: longPeriod + `| your current quota`},
	{is: Rate, was: refused | anyOf(Quota, Server, Auth), says: `rate exceeded | too many requests
		| rate limit exceeded | rate limit reached | exceed ... rate limit | exceed ... request rate
		| request rate ... exceed | request rate is | being throttled | been throttled | was throttled
		| is throttled | are throttled | due to throttling | request limit exceeded | reduce your request rate
		| too frequent | slow down | too many connections | too many calls | too many api calls
		| reduce the frequency | exceed ... the rate at which | request throttled | requests throttled
		| request ... too quickly | request ... too fast | tps ... exceed | exceed ... tps`, unless: longPeriod},
	// One service names the code with which another throttled it.
	{is: Rate, was: refused | anyOf(Server), says: `throttlingexception | toomanyrequestsexception
		| requestlimitexceeded | provisionedthroughputexceededexception`,
		unless: `not found | does not exist | already exist | must be | not valid | is invalid`},
	// An allowance of tokens or throughput for a deployment is a quota, though it is counted by the minute.
	{is: Rate, was: anyOf(Quota), says: `requests per second | calls per second | transactions per second
		| requests per minute | calls per minute | request quota ... per minute | throttling limit`,
		unless: `capacity`},
	// A throttle that waiting will not end. Throttles speak of quotas too, so
	// the message must count things that exist, or ask for some to be deleted.
	{is: Quota, was: anyOf(Rate), says: `quota ... must ... delete | delete unused | without additional quota
		| maximum number of ... reached | reached ... maximum number | cannot have more than
		| cannot create more than | not enough ... quota | insufficient ... quota`,
		unless: shortPeriod + `| number of ... requests | number of ... calls | number of ... attempts
		| number of ... retries | number of ... operation | number of ... connection | number of ... transaction
		| number of ... token | number of ... queries | rate | throttled | throttling | try again | retry`},
	{is: TooLarge, was: refused | anyOf(Quota), says: `too large | too big | policy size
		| policy document ... size | maximum ... at once | too many ... at once | per request
		| in a single request | in a single call | in one request | per batch | in a batch | may be passed in
		| more than ... elements | more than ... described | on a single call`},
	{is: Capacity, was: refused | anyOf(Server, Auth, Rate), says: `insufficient capacity
		| insufficient regional capacity | not have sufficient ... capacity | not have enough ... capacity
		| not enough ... capacity | out of capacity | no capacity | capacity is not available
		| capacity is unavailable | capacity restrictions | capacity constraint | not have enough resources
		| insufficient resources | out of the resources | unavailable at this time ... region
		| high demand ... region | no available instances | not enough available ... servers
		| not enough available ... instances | out of available capacity`},
	{is: Capacity, was: refused, says: `not enough ... addresses | not have enough ... addresses
		| insufficient ... addresses | no ... addresses available | no available ... addresses
		| no free ... addresses | insufficient free ip | aren't sufficient ... addresses
		| not sufficient ... addresses | out of ip addresses | is at capacity | at full capacity`},
	{is: Quota, was: refused | anyOf(Auth), says: `exceed ... quota | quota ... exceed | quota ... reached
		| reached ... quota | insufficient ... quota | out of ... quota | not enough ... quota | additional quota
		| has quota of | quota increase | reached ... limit | limit ... reached | maximum number of ... reached
		| reached ... maximum number | already ha ... maximum | your current ... limit | account limit
		| subscription limit | service limit | limit increase | exceed ... maximum number
		| maximum ... number of ... exceed`, unless: `number of ... attempts | number of ... retries`},
	{is: TooLarge, was: refused, says: `size ... exceed | exceed ... size | exceed ... bytes
		| limited to ... bytes | too long | must be smaller than | must be shorter than | larger than ... maximum
		| maximum ... bytes | at most ... items | length must be at most | too many items | too many entries
		| character limit ... exceed | maximum ... value of ... characters | greater than maximum allowed`},
	{is: Quota, was: refused, says: `limit exceeded | count ... exceed ... limit | number of ... exceed ... limit
		| limit has been exceeded | exceed ... limit of | exceed ... limit for | would exceed ... limit
		| exceed ... maximum number | maximum number of ... exceed | too many ... limit is | cannot have more than
		| cannot create more than | maximum number of ... allowed | only one ... is allowed per | only one free
		| exceed ... number of ... allowed | exceed ... allowed number | hit ... limit | over your limit`},
	// A bound on what one owner may have, as opposed to what one request may hold.
	{is: Quota, was: refused, says: perOwner("only", "at most", "maximum of", "more than", "up to", "too many") +
		`| too many ... in this account | too many ... for this account | too many ... in this subscription
		| account can have ... most | subscription can have ... most | only ... allowed in a subscription`,
		unless: shortPeriod + `| character | bytes | supported | available | unique`},

	// Will it pass?
	{is: Precondition, was: refused, says: `marked for deletion | scheduled for deletion | pending deletion
		| deletion protection | purge protection | termination protection | terminationprotection | failed provisioning state
		| not match the current`},
	{is: Busy, was: refused | anyOf(Rate, Dependency, Server), says: `another ... operation ... in progress
		| another operation | another update | another request ... progress | conflicting operation
		| conflicting request | concurrent modification | concurrent update | concurrent operation
		| concurrent request | modified concurrently | parallel operations | exclusive lock | exclusive access
		| acquire ... lock`},
	{is: Busy, was: refused, says: `operation ... in progress | update ... in progress | in-progress ... operation
		| in progress ... operation | ongoing ... operation | operation ... ongoing | pending ... operation
		| operation is pending | pending update | being updated | being modified | is busy | currently busy
		| currently updating | is updating | ongoing deployment`},
	{is: Dependency, was: refused | anyOf(AlreadyExists), says: `being deleted | being detached | pending delete`},
	{is: Dependency, was: refused, says: `in progress | is being created | currently being | is being provisioned
		| being enabled | being disabled | not ready | not yet available | not yet ready | not yet active
		| still being | transitioning state | pending changes | creating state | updating state | deleting state
		| modifying state | pending state | provisioning state ... updating | state ... creating
		| state ... updating | state ... modifying | state ... deleting | status ... creating
		| status ... updating | not in succeeded state | not in available state | in the available state
		| not in active state | not in active status | state ... pending | draining | in-progress
		| state is not terminal | wait for ... to become | wait until | wait for ... complete
		| wait for ... finish | not in a running state | previous ... isn't complete | previous ... not complete
		| not in an active state | not in an available state | not in a ready state | not in a stable state
		| being upgraded | being activated | being restored | being migrated | being initialized
		| still initializing | still provisioning | still creating | undergoing maintenance | under maintenance
		| job is already running`},
	{is: AlreadyExists, was: refused | anyOf(Dependency), says: `already exist | already taken | has been taken
		| name ... already in use | name ... already used | already a conflicting`},
	{is: AlreadyExists, was: refused, on: creating, says: `name is not available | name _ is not available`},
	{is: AlreadyExists, was: refused, on: ^deleting, says: `already in use | already associated | already attached
		| already registered`},
	{is: Dependency, was: refused, on: deleting | unknown, says: `in use | being used | is used by
		| is attached to | still attached | currently attached | still associated | is associated with
		| referenced by | still referenced | not empty | has dependencies | dependent object | still has
		| still contains | nested resources | must be deleted | before deleting | cannot be deleted ... while
		| cannot delete ... while | cannot be deleted due to existing
		| must delete ... first | must remove ... first | cannot delete ... because it has
		| cannot be deleted because it has | has active | has some active | still using | there are existing`},
	{is: Auth, was: refused, says: `not authorized | not authorised | access denied | access is denied
		| permission denied | not have permission | not have authorization | insufficient permission
		| insufficient privilege`},
	{is: NotFound, was: refused, says: `not found | does not exist | doesn't exist | do not exist | not be found
		| cannot be found | could not find | cannot find | unable to find`},
	{is: Server, was: refused, says: `internal error | internal server error | internal failure
		| temporarily unavailable | transient error | transient failure | unexpected error occur
		| error on our end | wrong on our end`},
	{is: Quota, was: refused, says: `try again after ... hour | try again in ... hour | wait at least ... hour`},
	{is: Busy, was: refused, says: `try again later | retry later | try again in ... second
		| try again in ... minute | request later | operation later | retry ... after some time | try again after
		| retry after | retry ... in a few | try ... in a few | wait a few | wait ... and try again
		| wait ... and retry | wait ... before trying again | wait ... before retry`},

	// Some services refuse with 409 what no state would allow.
	{is: Invalid, was: anyOf(Precondition), status: []int{409}, says: `is not supported | are not supported`,
		unless: `state | status | while | when | until | currently`, vague: true},

	// A conflict that does not say with what.
	{is: Dependency, was: anyOf(Precondition), code: `Conflict`, on: deleting, vague: true},
}
