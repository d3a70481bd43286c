package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrNotServed means that the cluster has no such kind at that version.
var ErrNotServed = errors.New("the cluster does not serve this kind")

// Kind is a kind at one version, and where the API serves it.
type Kind struct {
	schema.GroupVersionKind
	Resource   string
	Namespaced bool
}

// GroupVersionResource returns the kind as a dynamic client names it.
func (k Kind) GroupVersionResource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Resource)
}

func (k Kind) path(namespace, name string) string {
	if !k.Namespaced || namespace == "" {
		return path.Join(groupPath(k.GroupVersion()), k.Resource, url.PathEscape(name))
	}
	return path.Join(groupPath(k.GroupVersion()), "namespaces", url.PathEscape(namespace), k.Resource, url.PathEscape(name))
}

func groupPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

// Kinds that every supported cluster serves, so that they need no discovery.
var (
	builtin = map[schema.GroupVersionKind]Kind{}

	Namespaces      = declare("v1", false, "Namespace")
	Secrets         = declare("v1", true, "Secret")
	ConfigMaps      = declare("v1", true, "ConfigMap")
	Claims          = declare("v1", true, "PersistentVolumeClaim")
	ServiceAccounts = declare("v1", true, "ServiceAccount")
	Quotas          = declare("v1", true, "ResourceQuota")
	Pods            = declare("v1", true, "Pod", "Service", "LimitRange", "ReplicationController")
	Jobs            = declare("batch/v1", true, "Job", "CronJob")
	Leases          = declare("coordination.k8s.io/v1", true, "Lease")
	RulesReviews    = declare("authorization.k8s.io/v1", false, "SelfSubjectRulesReview")
	AccessReviews   = declare("authorization.k8s.io/v1", false, "SelfSubjectAccessReview")
	SelfReviews     = declare("authentication.k8s.io/v1", false, "SelfSubjectReview")

	_ = declare("v1", false, "PersistentVolume")
	_ = declare("apps/v1", true, "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")
	_ = declare("autoscaling/v2", true, "HorizontalPodAutoscaler")
	_ = declare("policy/v1", true, "PodDisruptionBudget")
	_ = declare("networking.k8s.io/v1", true, "Ingress", "NetworkPolicy")
	_ = declare("networking.k8s.io/v1", false, "IngressClass")
	_ = declare("rbac.authorization.k8s.io/v1", true, "Role", "RoleBinding")
	_ = declare("rbac.authorization.k8s.io/v1", false, "ClusterRole", "ClusterRoleBinding")
	_ = declare("apiextensions.k8s.io/v1", false, "CustomResourceDefinition")
	_ = declare("apiregistration.k8s.io/v1", false, "APIService")
	_ = declare("admissionregistration.k8s.io/v1", false, "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
	_ = declare("scheduling.k8s.io/v1", false, "PriorityClass")
	_ = declare("storage.k8s.io/v1", false, "StorageClass")
)

// declare records kinds of one group and scope, and returns the first.
func declare(apiVersion string, namespaced bool, kinds ...string) Kind {
	for _, name := range kinds {
		gvk := schema.FromAPIVersionAndKind(apiVersion, name)
		plural, _ := meta.UnsafeGuessKindToResource(gvk)
		builtin[gvk] = Kind{gvk, plural.Resource, namespaced}
	}
	return builtin[schema.FromAPIVersionAndKind(apiVersion, kinds[0])]
}

// IsCustom reports whether a kind is none of the common built-in ones.
func (k Kind) IsCustom() bool {
	_, known := builtin[k.GroupVersionKind]
	return !known && strings.Contains(k.Group, ".")
}

type group struct {
	mu    sync.Mutex
	read  bool
	kinds map[string]Kind
}

// Resolve finds where a kind is served, or returns [ErrNotServed]. A group is read once.
func (c *Client) Resolve(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	if kind, ok := builtin[gvk]; ok {
		return kind, nil
	}
	cached, _ := c.groups.LoadOrStore(gvk.GroupVersion(), &group{kinds: map[string]Kind{}})
	g := cached.(*group)
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.read {
		var list metav1.APIResourceList
		if err := discover(ctx, c, groupPath(gvk.GroupVersion()), &list); err != nil {
			return Kind{}, err
		}
		for _, r := range list.APIResources {
			if !strings.Contains(r.Name, "/") {
				g.kinds[r.Kind] = Kind{gvk.GroupVersion().WithKind(r.Kind), r.Name, r.Namespaced}
			}
		}
		g.read = true
	}
	if kind, ok := g.kinds[gvk.Kind]; ok {
		return kind, nil
	}
	return Kind{}, ErrNotServed
}

// ResolveAny finds a kind at the given version or, if that is no longer served, at any other.
func (c *Client) ResolveAny(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	kind, err := c.Resolve(ctx, gvk)
	if !errors.Is(err, ErrNotServed) || gvk.Group == "" {
		return kind, err
	}
	var apiGroup metav1.APIGroup
	if err := discover(ctx, c, "/apis/"+gvk.Group, &apiGroup); err != nil {
		return Kind{}, err
	}
	for _, v := range apiGroup.Versions {
		if kind, err := c.Resolve(ctx, gvk.GroupKind().WithVersion(v.Version)); !errors.Is(err, ErrNotServed) {
			return kind, err
		}
	}
	return Kind{}, ErrNotServed
}

// Forget drops what is known of the served kinds, since definitions may have changed.
func (c *Client) Forget() { c.groups.Clear() }

// discover leaves into as it is if there is no such group.
func discover[T any](ctx context.Context, c *Client, path string, into *T) error {
	body, err := c.do(ctx, request{method: http.MethodGet, path: path})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// NamespacedKinds returns every kind whose objects go with their namespace. It reads all groups.
func (c *Client) NamespacedKinds(ctx context.Context) ([]Kind, error) {
	var groups metav1.APIGroupList
	if err := discover(ctx, c, "/apis", &groups); err != nil {
		return nil, err
	}
	versions := []schema.GroupVersion{{Version: "v1"}}
	for _, g := range groups.Groups {
		versions = append(versions, schema.GroupVersion{Group: g.Name, Version: g.PreferredVersion.Version})
		for _, v := range g.Versions {
			if v != g.PreferredVersion {
				versions = append(versions, schema.GroupVersion{Group: g.Name, Version: v.Version})
			}
		}
	}
	lists := make([]metav1.APIResourceList, len(versions))
	var reads errgroup.Group
	for i, gv := range versions {
		reads.Go(func() error { return discover(ctx, c, groupPath(gv), &lists[i]) })
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	var kinds []Kind
	seen := map[schema.GroupKind]bool{}
	for i, list := range lists {
		for _, r := range list.APIResources {
			gvk := versions[i].WithKind(r.Kind)
			if r.Namespaced && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") && !seen[gvk.GroupKind()] {
				kinds, seen[gvk.GroupKind()] = append(kinds, Kind{gvk, r.Name, true}), true
			}
		}
	}
	return kinds, nil
}
