package classify

// systemRules read the text of errors that no cloud sent: those of the standard
// library and the operating system, of an SDK before it has a reply, and of what
// a controller talks to beside the cloud. A cause comes before what it causes.
var systemRules = newTable([]rule{
	{is: LocalResource, says: `failed to create new os thread | pthread_create failed | thread exhaustion
		| fork/exec ... resource temporarily unavailable | fork ... resource temporarily unavailable | cannot fork
		| can't fork | too many open files | cannot allocate memory | runtime out of memory
		| fatal error out of memory | no space left on device | disk quota exceeded | no buffer space available
		| not enough space on the disk | paging file is too small | only one usage of each socket address
		| lacked sufficient buffer space | connect cannot assign requested address
		| dial ... bind address already in use | number of inotify | program exceeds ... limit | mmap out of memory
		| insufficient system resources | not enough memory resources`},

	// The AWS SDK found no credentials, whatever stopped its last try.
	{is: Auth, says: `no ec2 imds role found | no valid credential sources | no valid providers in chain`},

	{is: Auth, says: `x509 certificate | x509 cannot validate | tls failed to verify certificate
		| tls bad certificate | tls certificate required | tls unknown certificate | tls expired certificate`},
	{is: Invalid, says: `no such host | unsupported protocol scheme | server gave http response to https client
		| does not look like a tls handshake | invalid header field | no host in request url
		| missing port in address | tls protocol version not supported | tls handshake failure`},

	{is: Server, says: `failed calling webhook | request did not complete within`}, // the deadline that follows is the API server's
	{is: Network, says: `client timeout exceeded | client timeout or context cancellation
		| request send failed ... context deadline exceeded | tls handshake timeout
		| timeout awaiting response headers`},
	{is: Canceled, says: `context canceled | context deadline exceeded | operation was canceled
		| would exceed context deadline | request canceled | polling was cancelled`},
	{is: Network, says: `connection reset | connection refused | connection timed out | connection abort
		| broken pipe | i/o timeout | unexpected eof | _ eof | no route to host | network is unreachable
		| network is down | host is down | use of closed network connection | server closed idle connection
		| transport connection broken | server sent goaway | client connection lost
		| client connection force closed | stream error stream id | server misbehaving
		| temporary failure in name resolution | tls bad record mac | remote error tls
		| forcibly closed by the remote host | actively refused it | connection attempt failed
		| connect operation timed out | read operation timed out | dial tcp | read tcp | write tcp
		| connection may have been reset | transport is closing | did not match expected checksum
		| read on body reach timeout limit | upstream connect error | error reading from server eof`},
	{is: Busy, says: `text file busy | resource busy | error acquiring the state lock`},
	{is: TooLarge, says: `argument list too long | file too large`},

	// Kubernetes and etcd.
	{is: TooLarge, says: `etcdserver request is too large | request entity too large | message larger than max
		| too long must have at most | too long may not be more than`},
	{is: Quota, says: `forbidden exceeded quota | mvcc database space exceeded`},
	{is: Capacity, says: `failed to allocate ... range is full`},
	{is: Busy, says: `the object has been modified | another operation ... is in progress`}, // the second is Helm's
	{is: Propagation, says: `status unknown for quota | too large resource version`},
	{is: Rate, says: `server has received too many requests | etcdserver too many requests
		| too many requests please try again later | pull rate limit`},
	{is: Dependency, says: `violate the pod's disruption budget | object is being deleted`},
	{is: Server, says: `etcdserver leader changed | etcdserver no leader | etcdserver request timed out
		| server is currently unable to handle the request
		| server was unable to return a response in the time allotted | an error on the server ... has prevented
		| internal error occurred | could not be completed at this time | apiserver is shutting down
		| apiserver not ready | no endpoints available for service | storage is re initializing
		| resource quota evaluation timed out | conversion webhook for ... failed | stale groupversion discovery`},
	{is: Precondition, says: `too old resource version | operation cannot be fulfilled on
		| because it is being terminated | required revision has been compacted | apply failed with ... conflict`},
	{is: Auth, says: `is forbidden user | must be logged in to the server
		| server has asked for the client to provide credentials`},
	{is: NotFound, says: `is forbidden ... _ not found`}, // what the object refers to
	{is: Invalid, says: `forbidden failed quota | _ is invalid | _ is forbidden | admission webhook _ denied`},
	{is: NotFound, says: `_ not found | server could not find the requested resource | no matches for kind`},
	{is: AlreadyExists, says: `_ already exists`},

	// The AWS SDK, before it sends anything and when it cannot.
	{is: Network, says: `request send failed | send request failed`},
	{is: Auth, says: `failed to refresh cached credentials | failed to retrieve credentials
		| get identity get credentials`},
	{is: Invalid, says: `validation error s found | serialization failed | failed to resolve service endpoint`},
	// Its retry quota is no quota of the account's. It runs out when many calls
	// fail at once, and the cure is to call less often.
	{is: Rate, says: `retry quota exceeded | failed to get rate limit token`},

	// gRPC, whose code is all there is if its description says nothing above.
	{is: Server, says: `rpc error code {unavailable,internal}`},
	{is: Quota, says: `rpc error code resourceexhausted`},
	{is: Canceled, says: `rpc error code canceled | rpc error code deadlineexceeded`},
	{is: Busy, says: `rpc error code aborted`},
	{is: Auth, says: `rpc error code unauthenticated | rpc error code permissiondenied`},
	{is: NotFound, says: `rpc error code notfound`},
	{is: AlreadyExists, says: `rpc error code alreadyexists`},
	{is: Precondition, says: `rpc error code failedprecondition`},
	{is: Invalid, says: `rpc error code {invalidargument,unimplemented,outofrange}`},
})
