package classify

import "slices"

var azureRules = cloud{
	traps:    newTable(azureTraps),
	codes:    newTable(azureCodes, formRules),
	messages: slices.Concat(newTable(azureMessages), messageRules),
}

// azureTraps are the errors that mean something else than they appear to.
var azureTraps = []rule{
	// A PUT that leaves out a child asks for its deletion. Waiting will not
	// make that what the caller meant.
	{is: AlreadyExists, code: `*AlreadyInUse*`, on: creating},
	{is: Invalid, code: `InUse* *InUseBy* *CannotBeDeleted *CannotBeRemoved NicInUse PublicIPAddressInUse`, on: creating},
	{is: Invalid, code: `InUse*CannotBeUpdated InUse*CannotBeChanged`},
	{is: AlreadyExists, code: `*DnsRecordInUse PrivateIPAddressInUse PrivateIPAddressIsAllocated *NameAlreadyInUse
		AlreadyInUse`},

	// The message holds the output of the user's script, which may say anything.
	{is: Invalid, code: `VMExtensionProvisioningError VMExtensionHandlerNonTransientError DeploymentScriptError`},
	// What these could not find is a part of the request.
	{is: Invalid, code: `InvalidRequestContent NoRegisteredProviderFound`, says: `deserialize | api version`},
	{is: Invalid, code: `InvalidTemplate`, says: `not found | {doesn't,does not} exist | could not find`},
	// It names the policy, which may be called anything.
	{is: Auth, code: `RequestDisallowedBy* AuthorizationFailed`},

	{is: Invalid, code: `InvalidResourceType InvalidResourceNamespace`}, // 404, though no resource is missing
	{is: Busy, code: `ServerBusy`, says: `another operation`},
	{is: Server, service: cosmos, status: []int{410}}, // a replica has moved
	{is: Rate, service: search, status: []int{503}},   // its way to shed load
	{is: Capacity, code: `SkuNotAvailable`},
	{is: Precondition, code: `*NotProvisioned *NotInSucceededState`, says: `in failed state`},
	{is: Precondition, code: `*OperationPreempted*`}, // to repeat it would undo the later one
	{is: Dependency, code: `DeletePending`},          // until the last handle closes
}

// azureCodes are the codes whose form would mislead, or says nothing.
var azureCodes = []rule{
	// Wrappers, whose details hold the cause.
	{is: Busy, code: `RetryableError`, vague: true},
	{is: Invalid, code: `InvalidTemplateDeployment PreflightValidationCheckFailed`, vague: true},
	{is: Dependency, code: `ResourceGroupDeletionBlocked ResourceGroupDeletionTimeout`, vague: true},
	{is: Canceled, code: `Canceled Cancelled DeploymentCanceled`, vague: true},
	{is: NotFound, code: `NotFound`, vague: true},

	{is: Server, code: `InternalOperationError InternalExecutionError FabricInternalError
		NetworkingInternalOperationError FailedIdentityOperation UnexpectedError GatewayAuthenticationFailed
		*CommunicationError RegistryErrorResponse DatabaseUnavailable *ConnectionFailed
		AADSTS90033 AADSTS90024 AADSTS90012 AADSTS90006 AADSTS50000 AADSTS50087 AADSTS90090 AADSTS90091`},
	{is: Busy, code: `RetryWith DeploymentActive* ObjectIsBeingRecovered OperationInterrupted
		CanceledAndSuperseded* *BeingUpdated ServiceLocked *InTransition* LeaseIsBreaking* SystemInUse
		ConflictingConcurrentWriteNotAllowed SharingViolation *BlockedOnPlatformUpdate Simultaneous*NotAllowed`},
	{is: Propagation, code: `PrincipalNotFound ServicePrincipalNotFound`},
	{is: Dependency, code: `ReferencedResourceNotProvisioned NicReservedForAnotherVm *BeingDetached
		*BeingRehydrated *CannotBeDeleted CannotDeleteResource PendingCopyOperation StorageAccountIsNotProvisioned
		AccountProvisioningStateInvalid ClusterMoratoriumInEffect *InDeletingState *InUpdatingState
		*InCreatingState *InProvisioningState`},

	{is: Rate, code: `ServerBusy TooManyRequests AADSTS90055 AADSTS50196 ActivityLimitReached`},
	{is: Concurrency, code: `DatabaseCopyLimitPerReplicaReached`},
	{is: Quota, code: `ElasticPoolOver*`},

	{is: Capacity, code: `*AllocationFail* Overconstrained* OverConstrained* InsufficientSubnetSize *CapacityHeavyUsage*
		*OutOfResources* RegionDoesNotAllowProvisioning *IsOfferRestricted ProvisioningDisabled
		RegionClosed* ZoneNotAvailableForSubscription NotAvailableForSubscription`},

	{is: Auth, code: `AADSTS* Authorization*Mismatch AuthorizationRequestDenied InvalidAuthentication*
		NoAuthenticationInformation ForbiddenBy* InvalidClient InvalidGrant KeyBasedAuthenticationNotPermitted
		DenyAssignment* *DisabledSubscription SubscriptionDisabled AccountIsDisabled Denied
		PublicAccessNotPermitted UnauthorizedClient ServicePrincipalValidationClientError *CertExpired*`},
	{is: NotFound, code: `InvalidResourceReference ServerNotInSubscription* SubscriptionDoesNotHaveServer
		NameUnknown ManifestUnknown`},
	{is: AlreadyExists, code: `ObjectIsDeletedButRecoverable StorageAccountInAnotherResourceGroup
		InvalidResourceLocation InvalidResourceGroupLocation FlagMustBeSetForRestore *SoftDeleted*`},
	{is: Precondition, code: `ScopeLocked Lease* BlobArchived BlobImmutable* SnapshotsPresent
		UpdateConditionNotSatisfied BlobOverwritten *IsDisconnected *AlreadyOnLease PopReceiptMismatch
		*InFailedState *InCurrent*State *OnPaused* *KeyDisabled`},
	{is: Precondition, code: `*InvalidState Invalid*State Incorrect*State *NotRunning *Stopped* *NotDeallocated`, vague: true},
	{is: TooLarge, code: `BlockCountExceedsLimit ContentLengthLargerThanTierLimit TooManyProperties
		ContextLengthExceeded`},
	{is: Invalid, code: `MissingSubscriptionRegistration MissingRegistrationFor* NoRegisteredProviderFound
		SubscriptionNotRegistered InvalidTemplate PropertyChangeNotAllowed *Overlap*
		RoleAssignmentUpdateNotPermitted MarketplacePurchaseEligibilityFailed FeatureVersionMismatch ContentFilter
		OSProvisioningClientError *EvaluationFailed`},
	{is: Invalid, code: `LocationNotAvailableFor* *DoNotMatch`, vague: true}, // for where their 400 is lost
}

// azureMessages come before the phrases that both clouds use.
var azureMessages = []rule{
	{is: Capacity, was: refused, says: `{requested,required} {vm,} size ... not {be,currently,} available
		| allocation failed | not accepting ... new | {restricted from provisioning,provisioning is restricted}
		| not available in the current hardware cluster | lower than the current spot price`},
	// A region that is short of room is closed to some subscriptions.
	{is: Capacity, was: refused | anyOf(Auth), says: `subscription ... not allowed ... region
		| not allowed for {this,the,your} subscription in ... region`, unless: `quota | policy`},
	{is: Capacity, was: anyOf(Server), says: `resource is not available in the location`},
	{is: Rate, was: anyOf(Server), says: `over the account limit`},
	{is: Rate, was: refused, says: `cloud provider throttled | cloud provider rate limited`}, // by its own limiter
	{is: Propagation, was: refused, says: `replication delay | does not exist in the directory
		| credentials in serviceprincipalprofile were invalid | not reference a valid application object`},
	{is: Dependency, was: refused, says: `disk ... already owned by | blob is already in use
		| may take {a few,several} minutes | until ... has been {successfully,} created | state is not online`},
	{is: AlreadyExists, was: refused, says: `deleted but recoverable | soft-deleted | soft deleted`},
	{is: NotFound, was: refused, says: `not an active ... instanceid`}, // it has left its scale set

	{is: Invalid, was: refused, says: `subscription ... not registered`},
	{is: Quota, was: refused, says: `total throughput limit | free tier ... already`},
	// ARM keeps 409 for a name that is taken. With 400, the request repeats itself.
	{is: Invalid, was: anyOf(AlreadyExists), code: `*Duplicate*`, status: []int{400}, unless: `already | exist | in use`},
	// Service Bus and Event Hubs answer a conflict with 429.
	{is: Busy, was: anyOf(Rate), says: `subcode {40900,40901}`},
	// Compute names the state that forbids an operation.
	{is: Precondition, was: anyOf(Invalid), code: `OperationNotAllowed`,
		says: `vm is {not,either,} {running,allocated,deallocated,generalized}`},

	// Cosmos DB, for when its substatus is lost with the headers.
	{is: Propagation, was: anyOf(NotFound), says: `read session is not available`},
	{is: Propagation, was: anyOf(Auth), says: `cannot be performed at this region`},
	{is: Quota, was: anyOf(Auth), says: `partition key reached maximum size`},
}

// The services whose data planes give a status a meaning of their own.
const (
	cosmos = "Cosmos DB"
	search = "AI Search"
)

type cosmosStatus struct {
	status    int
	substatus string
}

// cosmosSubstatuses overturn the status, and the code, which only repeats it.
var cosmosSubstatuses = map[cosmosStatus]Reason{
	{400, "3205"}: Busy,        // the throughput is being changed
	{403, "3"}:    Propagation, // the write region has changed
	{403, "1008"}: Propagation, // a region is being added or removed
	{403, "1014"}: Quota,       // the logical partition is full
	{403, "1005"}: Quota,       // of provisioned throughput
	{403, "1010"}: Quota,       // of a database's shared throughput
	{403, "1019"}: Quota,       // of containers that share it
	{403, "1020"}: Quota,       // of such databases
	{404, "1002"}: Propagation, // the replica is behind the session
	{404, "1013"}: Dependency,  // the container is being created
	{429, "3200"}: Rate,
}
