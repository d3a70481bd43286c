package render

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/hooks"
)

// LabelChart holds the chart's name on each object that a chart has made.
const LabelChart = "berth.dev/chart"

func (o Object) isFromChart() bool { return o.Group != "" && o.GetLabels()[LabelChart] == o.Group }

// Hooks returns those of the Objects that are Helm hooks, which a deploy creates only at certain events.
func (r *Result) Hooks() (found []Object) {
	isHook := r.hookSet()
	for _, o := range r.Objects {
		if isHook[o.Unstructured] {
			found = append(found, o)
		}
	}
	return found
}

func (r *Result) hookSet() map[*unstructured.Unstructured]bool {
	if !slices.ContainsFunc(r.Objects, func(o Object) bool { _, annotated := hooks.Of(o.Unstructured); return annotated && o.Workload == "" }) {
		return nil
	}
	members := make([]hooks.Member, len(r.Objects))
	for i, o := range r.Objects {
		members[i] = hooks.Member{Object: o.Unstructured, Group: o.Group, InChart: o.isFromChart(), Generated: o.Workload != "" || o.Generated}
	}
	return hooks.Select(members)
}
