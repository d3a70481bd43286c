package plan

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/internal/retry"
)

// findWriters notes which images have run on which claims, before the pods that show it are replaced.
func findWriters(ctx context.Context, g *guard.Guard, p *Plan) error {
	h := p.History()
	if h.Latest == nil || p.Policy.Prune == engine.PruneAll || p.Policy.DriftOnly {
		return nil
	}
	workloads := undesiredWorkloads(p)
	for _, s := range p.Steps {
		if s.Has(kinds.Rolls) && s.Changes() && len(pods.StorageOf(s.Live)) > 0 {
			workloads = append(workloads, s.Live)
		}
	}
	// No rollback can go past the oldest revision.
	p.Writers = slices.DeleteFunc(slices.Clone(p.Writers), func(w history.Writer) bool { return w.Revision < h.Index.Headers[0].Number })
	for _, workload := range workloads {
		mounts, err := writingMounts(ctx, g.API, workload, h.IsSettled())
		if err != nil {
			return err
		}
		// An image that was set by hand is newer than the current revision.
		revision := h.Index.Current().Number
		if s := p.Step(engine.RefOf(workload)); s != nil && s.Drifted() && p.Policy.NewRevision {
			revision = p.Revision()
		}
		for _, m := range mounts {
			writer := history.Writer{Namespace: workload.GetNamespace(), Claim: m.Storage, Image: m.Image}
			i := slices.IndexFunc(p.Writers, func(w history.Writer) bool {
				return w.Namespace == writer.Namespace && w.Claim == writer.Claim && w.Image == writer.Image
			})
			if i < 0 {
				i, p.Writers = len(p.Writers), append(p.Writers, writer)
			}
			writer.Path, writer.Revision, writer.Proven = m.Path, revision, p.Writers[i].Proven || h.IsSettled()
			p.Writers[i] = writer
		}
	}
	// The ledger is stored only once the user has agreed to the plan.
	for i, w := range p.Writers {
		if slices.ContainsFunc(p.leftBehind, w.RanOn) {
			p.Writers[i].LeftBy = p.Revision()
		}
	}
	return nil
}

// writingMounts returns the writable mounts of claims with which a workload's containers have run.
// In a good revision, and where the pods cannot be read, that is taken to be all of them.
func writingMounts(ctx context.Context, api engine.Reader, workload *unstructured.Unstructured, good bool) (mounts []pods.Mount, err error) {
	var members []*unstructured.Unstructured
	if !good {
		members, err = api.List(ctx, kinds.Pod, cluster.Query{Namespace: workload.GetNamespace(), Selector: pods.Selector(workload)})
	}
	if good || retry.Code(err) != 0 {
		mounts, err = pods.Mounts(workload), nil
	}
	templates := pods.StorageOf(workload)
	for _, member := range members {
		pod, err := cluster.As[corev1.Pod](member)
		if err != nil {
			return nil, err
		}
		for _, m := range pods.Mounts(member) {
			if templates[m.Volume].Includes(m.Storage.Name) {
				m.Storage = templates[m.Volume]
			}
			if pods.HasRun(pod, m.Container) {
				mounts = append(mounts, m)
			}
		}
	}
	return slices.DeleteFunc(mounts, func(m pods.Mount) bool { return m.ReadOnly || m.Storage == pods.Storage{} }), err
}
