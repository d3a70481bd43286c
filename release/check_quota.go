package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// checkQuotas adds up what the deploy asks for, since a trial shows only whether one more pod fits.
func (d *draft) checkQuotas(ctx context.Context, makers []*maker) error {
	byNamespace := map[string][]*maker{}
	for _, m := range makers {
		if kindOf(m.ref) != kindCronJob && !d.lacksNamespace(m.ref) && valueAt(m.after, "spec", "replicas") != int64(0) {
			byNamespace[m.ref.Namespace] = append(byNamespace[m.ref.Namespace], m)
		}
	}
	for namespace, makers := range byNamespace {
		quotas, err := d.api.List(ctx, cluster.Quotas, cluster.Query{Namespace: namespace})
		if apierrors.IsForbidden(err) {
			d.unchecked(nil, "quotas were not added up, since you may not list them")
		} else if err != nil {
			return err
		}
		exceeded := false
		for _, obj := range quotas {
			quota, err := cluster.As[corev1.ResourceQuota](obj)
			if err != nil {
				return err
			}
			changing := d.byRef[render.Ref{Kind: "ResourceQuota", Namespace: namespace, Name: quota.Name}]
			if len(quota.Spec.Scopes) == 0 && quota.Spec.ScopeSelector == nil && (changing == nil || !changing.changes()) {
				exceeded = d.checkQuota(quota, makers) || exceeded
			}
		}
		for _, m := range makers {
			if m.crowded != nil && !exceeded && !makesRoom(m) {
				d.refusePods(m, withoutPreamble(m.crowded))
			}
		}
	}
	return nil
}

// checkQuota reports whether the pods would exceed a quota once the rollouts are over.
func (d *draft) checkQuota(quota *corev1.ResourceQuota, makers []*maker) (exceeded bool) {
	total, demands := pods.Demand{}, make([]pods.Demand, len(makers))
	for i, m := range makers {
		demands[i] = pods.Demand{}
		if runsOnce(m.ref) || kindOf(m.ref) == kindDaemonSet {
			continue // a job's pod comes and goes, and a daemon's count is not known
		}
		replicas := cmp.Or(numberAt(m.after, "spec", "replicas"), 1)
		// What admission adds to the new pod it has added to the old ones too.
		if m.live == nil {
			demands[i].Add(cmp.Or(m.admitted, m.pod), replicas)
		} else if old := pods.Of(m.live); old != nil {
			demands[i].Add(m.pod, replicas)
			demands[i].Add(old, -podCount(m.live))
		}
		for name, amount := range demands[i] {
			total[name] += amount
		}
	}
	for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		hard, used := quota.Spec.Hard[name], quota.Status.Used[name]
		if total[name] <= 0 || used.MilliValue()+total[name] <= hard.MilliValue() {
			continue
		}
		most := 0
		for i := range makers {
			if demands[i][name] > demands[most][name] {
				most = i
			}
		}
		d.refusePods(makers[most], fmt.Sprintf("exceeded quota: %s allows %s=%s, %s is in use, and this deploy needs %s more",
			quota.Name, name, &hard, &used, resource.NewMilliQuantity(total[name], hard.Format)))
		exceeded = true
	}
	return exceeded
}

// makesRoom reports whether a workload stops an old pod before it starts a new one.
func makesRoom(m *maker) bool {
	if m.live == nil || podCount(m.live) == 0 || !m.newPods() {
		return false
	}
	if kindOf(m.ref) != kindDeployment || m.action == Replace || textAt(m.after, "spec", "strategy", "type") == "Recreate" {
		return true
	}
	unavailable := valueAt(m.after, "spec", "strategy", "rollingUpdate", "maxUnavailable")
	return unavailable != int64(0) && unavailable != "0%" || numberAt(m.live, "status", "availableReplicas") < podCount(m.live) ||
		numberAt(m.after, "spec", "replicas") < numberAt(m.live, "spec", "replicas")
}
