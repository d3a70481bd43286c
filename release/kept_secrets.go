package release

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/spec"
)

// KeptSecrets returns what the current revision's secrets hold in the cluster, by their names in the description
// and without generated keys. It is meant for load.Options.KeptSecrets. An app that was never deployed has none.
func (c *Client) KeptSecrets(ctx context.Context, app App) (map[string]spec.Content, error) {
	return query(ctx, c, app, func(ctx context.Context, op *operation) (map[string]spec.Content, error) {
		return op.revisions().keptSecrets(ctx)
	})
}

func (r revisions) keptSecrets(ctx context.Context) (map[string]spec.Content, error) {
	values := map[string]spec.Content{}
	h, err := observe.ReadHistory(ctx, r.store)
	if err != nil || h.Latest == nil {
		return values, err
	}
	listed, err := r.store.API.List(ctx, kinds.Secret, cluster.Query{Namespace: r.app.Namespace, Selector: r.app.Selector()})
	if err != nil {
		return nil, err
	}
	live := map[string]*corev1.Secret{}
	for _, object := range listed {
		secret, err := cluster.As[corev1.Secret](object)
		if err != nil {
			return nil, err
		}
		live[secret.Name] = secret
	}
	// A deploy that stopped halfway may not have made its Secrets. The last good revision's are then still there.
	headers := slices.CompactFunc([]*history.Header{cmp.Or(h.LastGood(), h.Index.Current()), h.Index.Current()},
		func(a, b *history.Header) bool { return a.Number == b.Number })
	for _, header := range headers {
		state, err := r.read(ctx, h, header)
		if err != nil {
			return nil, err
		}
		unpromoted, err := r.unpromotedSecrets(ctx, h, state)
		if err != nil {
			return nil, err
		}
		paths := mountedPaths(state)
		newest := map[string]*corev1.Secret{} // a deploy of one part may have left others with earlier values
		for _, o := range state.Objects {
			secret, name := live[o.Ref.Name], cmp.Or(o.Base, o.Ref.Name)
			if secret == nil || !o.Is(kinds.Secret) || o.Group != "" || o.Ref.Namespace != r.app.Namespace || unpromoted[o.Ref] != nil {
				continue
			}
			if other := newest[name]; other == nil || other.CreationTimestamp.Before(&secret.CreationTimestamp) {
				newest[name], values[name] = secret, spec.Content{Data: givenValues(o, secret.Data), Paths: paths[o.Ref.Name]}
			}
		}
	}
	return values, nil
}

// mountedPaths returns, by Secret and key, the files that lie in subfolders of a volume. Only the pods tell.
func mountedPaths(state *desired.State) map[string]map[string]string {
	paths := map[string]map[string]string{}
	note := func(secret string, items []corev1.KeyToPath) {
		for _, item := range items {
			if strings.Contains(item.Path, "/") {
				if paths[secret] == nil {
					paths[secret] = map[string]string{}
				}
				paths[secret][item.Key] = item.Path
			}
		}
	}
	for _, pod := range state.Pods() {
		for _, volume := range pod.Spec.Volumes {
			if volume.Secret != nil {
				note(volume.Secret.SecretName, volume.Secret.Items)
			} else if volume.Projected != nil {
				for _, source := range volume.Projected.Sources {
					if source.Secret != nil {
						note(source.Secret.Name, source.Secret.Items)
					}
				}
			}
		}
	}
	return paths
}

// givenValues leaves out what was generated, and what others have put into a Secret of a fixed name.
func givenValues(o *desired.Object, live map[string][]byte) map[string]string {
	values := map[string]string{}
	for key, value := range live {
		switch {
		case o.Base != "":
			values[key] = string(value)
		case !fields.Has(o.Manifest, "data", key):
		case fields.Value(o.Manifest, "data", key) == "": // a placeholder, which a controller may have filled
			values[key] = ""
		default:
			values[key] = string(value)
		}
	}
	return values
}
