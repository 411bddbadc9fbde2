package classify

// The rules for codes that both clouds share. A cloud's own come before them; see
// [rule] for the columns and [cloud.judge] for the order of the tables.

// formRules guess the meaning of a code from the way that codes are named, and
// fall back on the status.
var formRules = []rule{
	// What a code ends in outranks what it mentions: ThrottlingPolicyNotFound.
	{is: NotFound, code: `*NotFound* NoSuch* *DoesNotExist* *NotExist* *NonExistent* *Nonexistent* CannotFind*`},
	{is: AlreadyExists, code: `*SnapshotAlreadyExists`}, // the final one that a delete asks for
	{is: Dependency, code: `*Exist *Exists *ExistsFor* Existing*`, on: deleting},
	{is: AlreadyExists, code: `*AlreadyExist* *Exists *AlreadyTaken *AlreadyOwned* *NameInUse *NameNotAvailable
		*NameUnavailable *NameTaken *NameConflict *NotUnique`},

	// So does a complaint about a setting.
	{is: Invalid, code: `Invalid*Throttl* Invalid*RateLimit* Invalid*Concurren* *RateLimit*NotSupported`},

	// Time and patience are exceeded too.
	{is: Canceled, code: `DeadlineExceeded *RequestCancel*ed *OperationCancel*ed *QueryCancel*ed`, vague: true},
	{is: Server, code: `*TimeoutExceeded *RetriesExceeded *RetryCountExceeded`, vague: true},

	{is: Rate, code: `*Throttl* *TooMany*Requests* *RateExceeded* *RateLimit* *RateFor*Exceeded *RequestRate*
		*TooManyCalls*`},
	{is: Concurrency, code: `*Concurren*Limit* *Concurren*Exceeded* *MaxConcurren* *TooManyConcurrent*
		*TooMany*InProgress *TooMany*Operations *TooManyUpdates *Parallel*Limit* *Simultaneous*Limit*
		*TooManyPending* *TooMany*Running* *InProgress*Limit*`},
	{is: Invalid, code: `*NameTooLong *NameLength* *PasswordTooLong`},
	{is: TooLarge, code: `*TooLarge* *TooLong* *TooBig* *SizeExceeded *SizeLimitExceeded *LengthExceeded
		*LengthLimitExceeded Oversized*`},
	{is: Capacity, code: `*Insufficient*Capacity* *OutOfCapacity* *CapacityNotAvailable *CapacityUnavailable
		*NoCapacity* *NoAvailableCapacity* *CapacityError InsufficientResources* *NotEnough*Capacity*
		*Insufficient*Address* *NoFree*Address* *IsFull *SubnetFull *NotEnough*Address* *OutOf*Addresses*
		*CapacityExhausted *CapacityRestrict* *CapacityConstrain* *OutOfStock*`},
	{is: Quota, code: `*Quota*Exceed* *Exceed*Quota* *Quota*Reached *QuotaLimit* *Insufficient*Quota* *OverQuota*
		*OutOf*Quota* *LimitExceed* *LimitsExceed* *Exceed*Limit* *Limit*Reached* *Reached*Limit* *CountExceed*
		Max*Exceed* Max*Reached *TooMany* *Exceeded *Exhausted *OverLimit *OverStorageLimit
		*NotEnough*Quota* *NoQuota* *Quota*NotAvailable* *QuotaViolation *Max*Reached* *Reached*Max* *Exceeds*Number*`},

	{is: Auth, code: `*AccessDenied* Access*Denied *NotAuthorized* *Authorization*Fail* *Authentication*Fail*
		*Insufficient*Permission* *Insufficient*Privilege* *Missing*Permission* *PermissionDenied*
		*Invalid*Credential* *ExpiredToken* *TokenExpired* *AuthenticationToken* *AccessForbidden
		*Unauthenticated* *NotAuthenticated *NoPermission* *Credential*Expired* *InvalidAccessToken *BlockedBy*Policy`},
	{is: Propagation, code: `*NotYetSynced *NotPropagated *PropagationDelay`},
	{is: Busy, code: `*Concurrent* *AnotherOperation* *OperationInProgress* *UpdateInProgress*
		*Conflicting*Operation* *Busy *InMaintenance* *UnderMaintenance* *OngoingOperation* *PendingOperations
		*OperationPending *OperationConflict *TryAgain* *RetryLater *LockConflict *TemporarilyLocked`},
	{is: Invalid, code: `*NotInUse`},
	{is: Dependency, code: `*NotProvisioned *NotInSucceededState *WhenUpdating* *HasAssignments`},
	{is: AlreadyExists, code: `*InUse`, on: creating},
	{is: Dependency, code: `*InUse* *InProgress* *NotEmpty *NotReady* *BeingDeleted *BeingCreated *Deleting
		*StillReferenced *Being*ed *IsBeing* *IsUpdating *IsProvisioning *CreationPending *DeletePending
		*NotYetReady *NotYetAvailable`},
	{is: Dependency, code: `CannotDelete*With* *HasChild* *HasDependen* *HasActive* *HasAttached* *HasAssociat*
		*HasLinked* *AssociatedTo* *Still*`, on: deleting | unknown},
	{is: Precondition, code: `*Precondition* *ConditionNotMet *VersionMismatch *EtagMismatch *ETagMismatch Stale*
		*NotActive Inactive* *Protected *ProtectedFrom* *Paused`},
	{is: Invalid, code: `Duplicate*Keys`},
	{is: AlreadyExists, code: `*Duplicate* *Already*`},
	{is: Server, code: `*Internal*Error* *InternalFailure* *InternalServer* *InternalService* *ServiceUnavailable*
		*ServiceFailure *TemporarilyUnavailable TransientError TransientFailure ServerError`, vague: true},

	{is: Rate, status: []int{429}, vague: true},
	{is: Auth, status: []int{401, 403, 407}, vague: true},
	{is: Quota, status: []int{402, 507}, vague: true},
	{is: Canceled, status: []int{499}, vague: true},
	{is: Precondition, status: []int{304, 412}, vague: true},
	{is: TooLarge, status: []int{413, 414, 431}, vague: true},
	// Only now, because a refusal's status says more than that it is one.
	{is: Invalid, code: `*Invalid* *Malformed* *Unsupported* *NotSupported* Missing* Illegal* Incompatible*
		*Mismatch*`},
	{is: NotFound, status: []int{404, 410}, vague: true},
	{is: Server, status: []int{408, 500, 502, 503, 504}, vague: true},
	{is: Busy, status: []int{423, 425, 449}, vague: true},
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
