package render

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/berth/berth/internal/graph"
	"github.com/berth/berth/internal/hooks"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
)

func (r *Result) graph() graph.Graph[*Object] {
	members, isHook := make([]graph.Member[*Object], 0, len(r.Objects)), r.hookSet()
	var hooked []graph.Member[*Object]
	charts := map[string]bool{}
	for i, object := range r.Objects {
		if object.isFromChart() {
			charts[object.Group] = true
		}
		member := graph.Member[*Object]{Value: &r.Objects[i], Object: object.Unstructured, Group: cmp.Or(object.Workload, object.Group)}
		if !isHook[object.Unstructured] {
			members = append(members, member)
			continue
		}
		member.Hook = graph.After
		if hook, _ := hooks.Of(object.Unstructured); hook.At(hooks.PreInstall, hooks.PreUpgrade) {
			member.Hook = graph.Before
		}
		hooked = append(hooked, member)
	}
	slices.SortStableFunc(hooked, func(a, b graph.Member[*Object]) int { return hooks.Compare(a.Object, b.Object) })
	groups := make([]graph.Group, len(r.Workloads))
	for i, w := range r.Workloads {
		groups[i] = graph.Group{Name: w.Name, Needs: w.Needs, When: graph.When(valueOr(w.Job, Job{}).When)}
	}
	for _, g := range r.Groups {
		group := graph.Group{Name: g.Name, Needs: g.Needs, Sort: graph.Named}
		if charts[g.Name] {
			group.Sort = graph.Chart
		}
		groups = append(groups, group)
	}
	return graph.New(append(members, hooked...), groups)
}

// sort puts the objects in an order in which they can be applied one by one.
func (r *Result) sort() {
	sorted := slices.Grow([]Object(nil), len(r.Objects))
	for _, object := range r.graph().Values() {
		sorted = append(sorted, *object)
	}
	r.Objects = sorted
}

// AddSyncWaves annotates the objects so that Argo CD keeps the order of a deploy.
// An object that already has a wave keeps it.
func (r *Result) AddSyncWaves() {
	const annotation = "argocd.argoproj.io/sync-wave"
	waves := map[Ref]int{}
	// Argo CD waits for a claim to be bound, which may happen only once a pod uses it.
	firstUse, lastWave := map[string]int{}, 1
	for _, node := range r.graph() {
		for _, batch := range node.Batches {
			for _, object := range batch {
				waves[object.Ref()], lastWave = node.Wave, max(lastWave, node.Wave)
				for _, claim := range pods.Claims(pods.Of(object.Unstructured)) {
					if firstUse[claim] == 0 {
						firstUse[claim] = node.Wave
					}
				}
			}
		}
	}
	isHook := r.hookSet()
	for _, object := range r.Objects {
		if isHook[object.Unstructured] {
			continue // Argo CD orders hooks by their weights
		}
		wave := waves[object.Ref()]
		if object.GroupVersionKind() == kinds.Claim.GroupVersionKind {
			if wave = firstUse[object.GetName()]; wave == 0 {
				wave = lastWave
			}
		}
		object.SetAnnotations(merged(map[string]string{annotation: strconv.Itoa(wave)}, object.GetAnnotations()))
	}
}
