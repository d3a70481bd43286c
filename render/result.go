package render

import (
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
)

// The ownership labels, which every rendered object has. Together they say whose it is.
const (
	// LabelApp holds the app's name.
	LabelApp = "berth.dev/app"
	// LabelNamespace holds the app's namespace, which tells two stages apart on a cluster-wide object.
	LabelNamespace = "berth.dev/namespace"
	// LabelStage holds the stage, if there is one.
	LabelStage = "berth.dev/stage"
)

// Result is a rendered app.
type Result struct {
	App, Namespace, Stage string
	// Objects are in the order in which they can be applied one by one.
	Objects []Object
	// Workloads are the services and jobs, by name. Workloads under `objects` are not among them.
	Workloads []Workload
	// Groups are the charts and the named groups of objects, by name.
	Groups []Group
	// Charts are those whose objects are not among the Objects yet. Package chart renders them.
	Charts []Chart
	// RuntimeSecrets are declared as made at run time, so pods may wait for them.
	RuntimeSecrets []Ref
	// Source finds the description's keys. It is nil for an app built in Go.
	Source diag.Locator
	// Warnings are about keys that are allowed and probably not meant.
	Warnings diag.List
	// Sensitive holds values of secrets that stand in other objects too. Whoever prints a part of an
	// object masks them, and nobody stores the list.
	Sensitive []string `json:"-"`

	objectLabels map[string]string // for the objects of Charts
	gaps         gaps
}

// Ref identifies an object whatever its API version.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String returns Kind/name.
func (r Ref) String() string { return r.Kind + "/" + r.Name }

// Object is one Kubernetes object and the part of the description that made it.
type Object struct {
	// The namespace is set unless the kind is known to be cluster-wide. For a custom kind whose
	// CRD is not part of the app, only the cluster can tell.
	*unstructured.Unstructured
	// Workload names the service or job that the object belongs to, if any.
	Workload string
	// Group names the chart or the named group that the object belongs to, if any.
	Group string
	// Position is where the service, job, config, secret, claim or object is written.
	Position diag.Position
	// Generated marks a ConfigMap or Secret that is immutable and named after its content.
	Generated bool
	// Base is the name of a Generated object without its suffix.
	Base string
}

// Ref returns the object's identity.
func (o Object) Ref() Ref {
	gvk := o.GroupVersionKind()
	return Ref{Group: gvk.Group, Kind: gvk.Kind, Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Workload is what a deploy must know about a service or job beyond its objects.
type Workload struct {
	Name string `json:"name"`
	// Ref is its Deployment, StatefulSet, DaemonSet, CronJob or Job. The Job of a `before` or `after`
	// job is in Result.Objects for other tools to apply; that of a job started by hand is not.
	Ref Ref `json:"ref"`
	// Needs names the workloads that must be ready first.
	Needs []string `json:"needs,omitempty"`
	// Timeout is a service's rollout.timeout, or zero.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Patience is its rollout.patience.
	Patience Patience `json:"patience,omitzero"`
	// Scaled says that an autoscaler or someone else owns the replicas, so the object sets none.
	Scaled bool `json:"scaled,omitempty"`
	// MinReplicas is the number of replicas that a new Scaled workload starts with.
	MinReplicas int32 `json:"minReplicas,omitempty"`
	// Canary is nil unless the service asks for canaries.
	Canary *Canary `json:"canary,omitempty"`
	// Job is nil for a service.
	Job *Job `json:"job,omitempty"`

	containers map[string][]string // the paths of init containers and sidecars, by name
}

// Job says when and how a job runs.
type Job struct {
	// When is "before", "during" or "after". It is empty for a scheduled job and for one started by hand.
	When string `json:"when,omitempty"`
	// From names the service that it takes its keys from, if any.
	From         string `json:"from,omitempty"`
	Always       bool   `json:"always,omitempty"`
	Irreversible bool   `json:"irreversible,omitempty"`
	// With AtInstall or AtUpgrade, the job runs in those deploys and not when it changes.
	AtInstall bool `json:"atInstall,omitempty"`
	AtUpgrade bool `json:"atUpgrade,omitempty"`
	// TTL is how long a finished Job is kept.
	TTL time.Duration `json:"ttl,omitempty"`
	// Fingerprint changes with the job's images, commands, arguments and configs, and nothing else.
	Fingerprint string `json:"fingerprint"`
	// Template is one run, with the ownership labels and without a TTL. Whoever starts it gives it a name.
	Template *batchv1.Job `json:"template"`
}

// Locate returns where a key of a workload is written, such as "image" or "resources", "limits",
// "memory": in the workload itself, a profile, the defaults or a stage. A container that is one of
// the workload's init containers or sidecars selects that container's key; any other selects the main one's.
func (r *Result) Locate(workload, container string, key ...string) diag.Position {
	if r.Source == nil {
		return diag.Position{}
	}
	path := []string{"services", workload}
	if i, found := slices.BinarySearchFunc(r.Workloads, workload, byName); found {
		if r.Workloads[i].Job != nil {
			path[0] = "jobs"
		}
		path = append(path, r.Workloads[i].containers[container]...)
	}
	at := r.Source.Locate(append(path, key...)...)
	if len(key) == 0 {
		return at
	}
	// Two keys may be written under another name, or for the whole app.
	switch enclosing := r.Source.Locate(append(path, key[:len(key)-1]...)...); {
	case at != enclosing:
	case key[0] == "port":
		return r.Source.Locate(append(path, "ports")...)
	case key[0] == "images" && r.Source.Locate(key...) != r.Source.Locate(key[:len(key)-1]...):
		return r.Source.Locate(key...)
	}
	return at
}

func byName(w Workload, name string) int { return strings.Compare(w.Name, name) }
