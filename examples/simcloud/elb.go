package simcloud

var elbActions = map[string]queryAction{
	"CreateLoadBalancer":   {"Name", createLoadBalancer},
	"DescribeTargetGroups": {serve: func(c queryCall, _ *inventory) reply { return c.ok("<TargetGroups/>") }},
}

// createLoadBalancer is idempotent, as the real operation is for the same settings.
func createLoadBalancer(c queryCall, inv *inventory) reply {
	name := c.req.Resource
	if _, ok := inv.get(LoadBalancer, name); !ok && !inv.create(Resource{ID: name, Kind: LoadBalancer}) {
		return c.refuse("TooManyLoadBalancers", "The maximum number of load balancers has been reached")
	}
	return c.ok("<LoadBalancers><member>" + element("LoadBalancerName", name) + "</member></LoadBalancers>")
}
