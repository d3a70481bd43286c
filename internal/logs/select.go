package logs

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/berth/berth/release"
)

const (
	labelName     = "app.kubernetes.io/name"
	labelInstance = "app.kubernetes.io/instance"
)

// Select returns the pods of the named services and jobs of an app, or of all of them. It also returns
// the names that the status does not list, which are jobs without a schedule, or mistakes.
func Select(status *release.Status, names []string) (selections []Selection, unlisted []string) {
	unlisted = slices.Clone(names)
	// One selector covers all that carry berth's usual labels. Adopted and foreign workloads need their own.
	usual := slices.Clone(names)
	for _, w := range status.Workloads {
		isNamed := func(name string) bool { return name == w.Name || name == w.Object.Name }
		if len(names) > 0 && !slices.ContainsFunc(names, isNamed) {
			continue
		}
		unlisted = slices.DeleteFunc(unlisted, isNamed)
		if own := (labels.Set{labelInstance: status.App, labelName: w.Name}).String(); w.Selector != "" && w.Selector != own {
			selections = append(selections, Selection{w.Object.Namespace, w.Selector})
			usual = slices.DeleteFunc(usual, isNamed)
		}
	}
	selector := labels.SelectorFromValidatedSet(labels.Set{labelInstance: status.App})
	if len(names) > 0 {
		named, err := labels.NewRequirement(labelName, selection.In, usual)
		if err != nil { // none is left, or one cannot be a workload's name
			return selections, unlisted
		}
		selector = selector.Add(*named)
	}
	return append(selections, Selection{status.Namespace, selector.String()}), unlisted
}
