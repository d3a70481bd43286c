package release

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/render"
)

// keepSecrets rewrites the target so that it has today's secret values, and a revoked password
// does not come back with an old revision.
func (d *draft) keepSecrets(ctx context.Context) error {
	if !slices.ContainsFunc(d.target.objects, func(o *object) bool { return kindOf(o.ref) == kindSecret }) {
		return nil
	}
	_, today, err := d.revisionTarget(ctx, d.past, d.index.Current())
	if err != nil {
		return err
	}
	var renames []string
	for i, o := range d.target.objects {
		if kindOf(o.ref) != kindSecret {
			continue
		}
		var successor *object
		if at := slices.IndexFunc(today.objects, func(t *object) bool { return isSameSecret(o, t) && d.entries[t.ref].Digest != "" }); at >= 0 {
			successor = today.objects[at]
		}
		switch {
		case o.base == "":
			if err := d.keepValues(ctx, o, successor); err != nil {
				return err
			}
		case successor == nil:
			d.warning(o, "today's revision has no such secret, so the old values are used", "")
		case successor.ref != o.ref:
			d.target.objects[i], renames = successor, append(renames, o.ref.Name, successor.ref.Name)
		}
	}
	return d.target.rename(strings.NewReplacer(renames...))
}

func isSameSecret(a, b *object) bool {
	return a.ref == b.ref || a.base != "" && a.base == b.base && scopeOf(a.ref) == scopeOf(b.ref)
}

// keepValues gives a Secret of a fixed name the values that it has in the cluster.
func (d *draft) keepValues(ctx context.Context, o, today *object) error {
	live, err := d.api.Get(ctx, cluster.Secrets.At(o.ref.Namespace, o.ref.Name))
	if err != nil {
		return err
	} else if live == nil {
		d.problem(o, "it no longer exists, so it has no values of today", "pass --with-secrets to bring back the old ones")
		return nil
	}
	d.secrets.learn(live)
	values, _, _ := unstructured.NestedMap(live.Object, "data")
	maps.DeleteFunc(values, func(key string, _ any) bool {
		return valueAt(o.desired, "data", key) == nil && (today == nil || valueAt(today.desired, "data", key) == nil)
	})
	o.edit(func(secret *unstructured.Unstructured) {
		if delete(secret.Object, "data"); len(values) > 0 {
			secret.Object["data"] = values
		}
	})
	return nil
}

// rename replaces generated names wherever they stand. Their suffixes make them unmistakable.
func (t *target) rename(names *strings.Replacer) error {
	for _, o := range t.objects {
		if o.base != "" {
			continue // it is immutable
		}
		encoded, err := json.Marshal(o.desired.Object)
		if err != nil {
			return err
		}
		o.desired = &unstructured.Unstructured{}
		if err := utiljson.Unmarshal([]byte(names.Replace(string(encoded))), &o.desired.Object); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(t.workloads)
	if err != nil {
		return err
	}
	var workloads []render.Workload
	err = json.Unmarshal([]byte(names.Replace(string(encoded))), &workloads)
	renamed := newTarget(t.stage, workloads)
	t.workloads, t.byName = renamed.workloads, renamed.byName
	return err
}
