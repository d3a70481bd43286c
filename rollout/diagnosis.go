package rollout

import (
	"context"

	"github.com/berth/berth/diag"
)

// Cause names a kind of failure. It is also a valid reason for a Kubernetes condition or event.
type Cause string

// The causes of failure. More may be added.
const (
	InvalidImage      Cause = "InvalidImage"      // the image's name is malformed
	UnknownImage      Cause = "UnknownImage"      // the registry has no such image
	PullDenied        Cause = "PullDenied"        // the registry wants credentials
	PullFailed        Cause = "PullFailed"        // any other error in pulling the image
	MissingSecret     Cause = "MissingSecret"     // a Secret, or a key of one, does not exist
	MissingConfig     Cause = "MissingConfig"     // a ConfigMap, or a key of one, does not exist
	NeedsRoot         Cause = "NeedsRoot"         // the image expects to run as root
	ReadOnly          Cause = "ReadOnly"          // the program writes to the read-only file system
	PrivilegedPort    Cause = "PrivilegedPort"    // the program may not listen below port 1024
	CannotStart       Cause = "CannotStart"       // the runtime cannot start the container or its pod
	Crash             Cause = "Crash"             // a container exits again and again
	OutOfMemory       Cause = "OutOfMemory"       // a container is killed for its use of memory
	ProbeFailed       Cause = "ProbeFailed"       // a health check keeps failing
	Unschedulable     Cause = "Unschedulable"     // no node takes the pods
	MountFailed       Cause = "MountFailed"       // a volume cannot be attached or mounted
	QuotaExceeded     Cause = "QuotaExceeded"     // a ResourceQuota has no room for the pods
	PodsRefused       Cause = "PodsRefused"       // admission forbids the pods
	NodeRejected      Cause = "NodeRejected"      // the kubelet rejects the pods that are sent to its node
	Evicted           Cause = "Evicted"           // a job's pod is evicted, or a service's are again and again
	ReadinessGate     Cause = "ReadinessGate"     // a readiness gate stays shut
	JobFailed         Cause = "JobFailed"         // a Job or a lone Pod ended in failure
	ProgressDeadline  Cause = "ProgressDeadline"  // the workload's own deadline passed
	ControllerFailure Cause = "ControllerFailure" // the object's controller reports that it is stuck
	RouteRefused      Cause = "RouteRefused"      // a Gateway does not accept the route
	Deleted           Cause = "Deleted"           // the object went away during the wait
	Timeout           Cause = "Timeout"           // the caller's deadline passed
)

// Diagnosis explains a failed rollout. Its text is bounded, and safe to print on a terminal.
type Diagnosis struct {
	// Kind, Namespace and Name identify the workload.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`

	Cause Cause `json:"cause"`
	// Summary is one line, such as "the new pods crash (3 of 3, exit code 1, restarted twice)".
	Summary string `json:"summary"`
	// Evidence quotes the cluster: an event, a state's message, the last lines of a log.
	Evidence []string `json:"evidence,omitempty"`
	// Pod is one of the pods that show the fault, and Container its container at fault, if any.
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`

	// Key is the path, within a service or job, of the description's key that is most likely at
	// fault, such as "image" or "resources", "limits", "memory".
	Key []string `json:"key,omitempty"`
	// Cure says what to try.
	Cure string `json:"cure,omitempty"`
	// Remedy is the Cure as a value, where it can be one. This package knows no description, so the
	// remedy's Key is within the service or job, as Key is. Package release always gives the whole path.
	Remedy diag.Remedy `json:"remedy,omitzero"`
	// Position is where Key is written. This package leaves it to callers that have the description.
	Position diag.Position `json:"position,omitzero"`

	expired bool // the context's deadline ended the wait
}

// Error returns the workload and the summary.
func (d *Diagnosis) Error() string { return d.Kind + "/" + d.Name + ": " + d.Summary }

// Unwrap returns [context.DeadlineExceeded] if a deadline ended the wait, and otherwise nil.
func (d *Diagnosis) Unwrap() error {
	if d.expired {
		return context.DeadlineExceeded
	}
	return nil
}
