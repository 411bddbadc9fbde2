package classify

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// A report is a service's account of work that failed after its request was
// accepted. Its code is the reporter's, and its message may quote the call that
// was refused.
var (
	// [{Code: AsgInstanceLaunchFailures,Message: …,ResourceIds: […]}], as EKS lists health issues.
	healthIssue = regexp.MustCompile(`\{Code: (?P<code>\w+),Message: (?P<message>.*?)(?:,ResourceIds: |\}|$)`)

	// Resource handler returned message: "…" (RequestToken: …, HandlerErrorCode: Code), from CloudFormation.
	handlerReport = regexp.MustCompile(
		`Resource handler returned message: "(?P<message>.*?)" \(RequestToken: [^,]*, HandlerErrorCode: (?P<code>\w+)`)

	// StatusMessage: …. ErrorCode: Code, as terraform-provider-awscc prints that of Cloud Control.
	progressReport = regexp.MustCompile(`\bStatusMessage: (?P<message>.*?)\. ErrorCode: (?P<code>\w+)`)

	// operation CREATE failed with "Code": …, as Pulumi prints the same.
	pulumiReport = regexp.MustCompile(`\boperation [A-Z]+ failed with "(?P<code>\w+)": (?P<message>.*)`)

	// Could not launch On-Demand Instances. Code - message, as Auto Scaling quotes EC2.
	launchReport = regexp.MustCompile(`\bCould not launch [\w-]+ Instances\. (?P<code>[\w.]+) - (?P<message>.*)`)
)

var reportFormats = []format{
	reportFormat(",Message: ", healthIssue),
	reportFormat("HandlerErrorCode: ", handlerReport),
	reportFormat("StatusMessage: ", progressReport),
	reportFormat(` failed with "`, pulumiReport),
	reportFormat("Could not launch ", launchReport),
}

// reportFormat returns the format of a pattern with the groups code and message.
func reportFormat(mark string, pattern *regexp.Regexp) format {
	code, message := pattern.SubexpIndex("code"), pattern.SubexpIndex("message")
	return format{fromAWS, mark, pattern, func(t text, m []int) Verdict {
		r := Reply{Code: t.group(m, code), Message: t.group(m, message)}
		return reportVerdict(r, statedAction(t.flat[:m[2*message]]))
	}}
}

// reportVerdict returns the verdict on a report, or on the refusal that it quotes.
func reportVerdict(r Reply, a action) Verdict {
	if call := javaTail.FindStringSubmatch(r.Message); call != nil {
		r.Status, _ = strconv.Atoi(call[1])
		r.Code = cmp.Or(call[2], r.Code)
	} else if launch := launchReport.FindStringSubmatch(r.Message); launch != nil {
		r.Code, r.Message = launch[1], launch[2]
	}
	v := (&awsClues{Reply: r, action: a}).verdict()
	if v.Reason == Unknown {
		return cmp.Or(readSystem(r.Message), v)
	}
	return v
}

// readWaiter reads what Terraform prints when a resource that it polls fails:
// unexpected state 'FAILED', wanted target 'ACTIVE'. last error: …
// What follows is the service's own account, a message without a code.
func readWaiter(s string) ruling {
	before, rest, _ := strings.Cut(s, "', wanted target '")
	_, message, ok := strings.Cut(rest, "'. last error: ")
	if !ok {
		return ruling{}
	}
	return awsRules.judge(facts{action: statedAction(before)}, message)
}
