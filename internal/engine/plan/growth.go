package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
)

// Growth is how a StatefulSet's volumes get larger. Kubernetes expands claims, but neither passes a
// template's size on to them nor lets a template change.
type Growth struct {
	Claims []Expansion
	// Templates says that the StatefulSet is then deleted without its pods, and created with the new sizes.
	Templates bool
}

// Expansion is the growth of one claim.
type Expansion struct {
	Claim *unstructured.Unstructured
	Size  resource.Quantity
}

// Patch returns the merge patch that expands the claim.
func (e Expansion) Patch() []byte {
	return fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"resources":{"requests":{"storage":%q}}}}`, e.Claim.GetUID(), &e.Size)
}

func (g *Growth) notes() (notes []string) {
	for _, e := range g.Claims {
		notes = append(notes, fmt.Sprintf("expands %s from %s to %s", engine.RefOf(e.Claim), sizeOf(e.Claim), &e.Size))
	}
	if g.Templates {
		notes = append(notes, "recreates the StatefulSet with the larger template, and keeps its pods")
	}
	return notes
}

// examineGrowth compares the sizes in a StatefulSet's claim templates with the live ones and with its claims.
func (x examiner) examineGrowth(ctx context.Context, s *Step) error {
	p, wanted, live := x.plan, templateSizes(s.Manifest), templateSizes(s.Live)
	growth := &Growth{}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		switch size, exists := live[name]; {
		case !exists || size.Cmp(wanted[name]) == 0:
		case size.Cmp(wanted[name]) < 0:
			growth.Templates = true
		case p.Policy.FromHistory: // a rollback leaves the volumes as large as they have become
			wanted[name] = size
			s.Manifest = withTemplateSizes(s.Manifest, wanted)
		default:
			s.After = fields.Overlay(s.Live, s.Manifest)
			s.block(engine.Problem.Of(diag.VolumeShrinks, "the volume %s has %s, and cannot shrink to %s", name, &size, new(wanted[name])).
				About(s.Ref, locateVolume(p, s, name, "size")).Cured("set its size to " + size.String() + " or more"))
		}
	}
	// A new StatefulSet can meet the claims of an earlier one, which the inventory then lists.
	if s.Blocked || !growth.Templates && (s.Live != nil || !meetsKeptClaims(p, s)) {
		return nil
	}
	claims, err := x.listClaims(ctx, s.Ref.Namespace)
	if apierrors.IsForbidden(err) && s.Live != nil {
		s.block(engine.Forbidden(s.Ref, s.Position, err))
	}
	for _, claim := range claims {
		for name, size := range wanted {
			if !pods.TemplateStorage(s.Ref.Name, name).Includes(claim.GetName()) || claim.GetDeletionTimestamp() != nil {
				continue
			}
			if current, _ := resource.ParseQuantity(sizeOf(claim)); current.Cmp(size) >= 0 {
				continue
			}
			expansion := Expansion{claim, size}
			a, err := answerOf(x.api.DryPatch(ctx, kinds.Claim.At(s.Ref.Namespace, claim.GetName()), types.MergePatchType, expansion.Patch(), ""))
			if err != nil {
				return err
			} else if a.rejection != nil {
				s.block(cannotGrow(claim, a.rejection).About(s.Ref, locateVolume(p, s, name, "size")))
			}
			growth.Claims = append(growth.Claims, expansion)
		}
	}
	if s.Blocked && s.Live != nil {
		s.After = fields.Overlay(s.Live, s.Manifest)
	}
	if s.Prelude.Growth = growth; s.Live == nil {
		s.Prelude.Notes = growth.notes()
	}
	return engine.IgnoreForbidden(err)
}

func (x examiner) listClaims(ctx context.Context, namespace string) ([]*unstructured.Unstructured, error) {
	once, _ := x.claims.LoadOrStore(namespace, sync.OnceValues(func() ([]*unstructured.Unstructured, error) {
		return x.api.List(ctx, kinds.Claim, cluster.Query{Namespace: namespace})
	}))
	return once.(func() ([]*unstructured.Unstructured, error))()
}

// countOrphans starts a StatefulSet with as many replicas as it has pods, if a growth was killed between its delete and its create.
func (x examiner) countOrphans(ctx context.Context, s *Step) error {
	members, err := engine.ListPods(ctx, x.api, s.Ref.Namespace, pods.Selector(s.Manifest))
	members = slices.DeleteFunc(members, func(pod *corev1.Pod) bool { return len(pod.OwnerReferences) > 0 || !pods.IsLive(pod) })
	if len(members) > 0 {
		s.Prelude.Initial = s.Manifest.DeepCopy()
		fields.Set(s.Prelude.Initial, int64(len(members)), "spec", "replicas")
	}
	return engine.IgnoreForbidden(err)
}

func meetsKeptClaims(p *Plan, s *Step) bool {
	templates := pods.ClaimTemplates(s.Manifest)
	for _, template := range templates {
		for ref := range p.History().Entries {
			if engine.Is(ref, kinds.Claim) && pods.TemplateStorage(s.Ref.Name, template.Name).Includes(ref.Name) {
				return true
			}
		}
	}
	// Without a history, as after `berth delete`, there is no telling.
	return len(templates) > 0 && p.History().Latest == nil && !p.CreatesNamespace(s.Ref.Namespace)
}

func isNotExpandable(err error) bool { return strings.Contains(err.Error(), "must support resize") }

func cannotGrow(claim *unstructured.Unstructured, err error) engine.Finding {
	why, cure := engine.Reason(err), "keep the size at "+sizeOf(claim)
	if isNotExpandable(err) {
		why = fmt.Sprintf("its storage class %q does not allow volume expansion", fields.Text(claim, "spec", "storageClassName"))
		cure += ", or have allowVolumeExpansion set on the class"
	}
	return engine.Problem.Of(diag.VolumeCannotGrow, "%s cannot be expanded: %s", engine.RefOf(claim), why).Cured(cure)
}

// locateVolume returns where a key of a volume is written, which is under its mount path.
func locateVolume(p *Plan, s *Step, volume, key string) diag.Position {
	for _, mount := range pods.Mounts(s.Manifest) {
		if mount.Volume == volume {
			return p.Desired.Locate(s.Object, mount.Container, "volumes", mount.Path, key)
		}
	}
	return s.Position
}

func templateSizes(set *unstructured.Unstructured) map[string]resource.Quantity {
	sizes := map[string]resource.Quantity{}
	for _, template := range pods.ClaimTemplates(set) {
		sizes[template.Name] = *template.Spec.Resources.Requests.Storage()
	}
	return sizes
}

func withTemplateSizes(set *unstructured.Unstructured, sizes map[string]resource.Quantity) *unstructured.Unstructured {
	set = set.DeepCopy()
	for _, template := range fields.Items(set, "spec", "volumeClaimTemplates") {
		if size, ok := sizes[template.GetName()]; ok {
			fields.Set(template, size.String(), "spec", "resources", "requests", "storage")
		}
	}
	return set
}

// Grown returns a live StatefulSet with the sizes that the step gives its claim templates.
func (s *Step) Grown(live *unstructured.Unstructured) *unstructured.Unstructured {
	return withTemplateSizes(live, templateSizes(s.Manifest))
}
