package release

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/render"
)

// judgeRefusal reports a failed dry run: as a problem, or as unchecked if an earlier step may mend it.
func (d *draft) judgeRefusal(s *step) {
	err := s.refusal
	switch immutable := immutableFields(err); {
	case err == nil || s.blocked:
		return
	case cluster.IsWebhookDown(err) || strings.Contains(err.Error(), "does not support dry run"):
		d.unchecked(s.object, "it cannot be tried: "+err.Error())
		return
	case !lacksPermission(err) && immutable == nil && d.awaited(s) != nil:
		d.unchecked(s.object, fmt.Sprintf("it cannot be tried until %s is in place", d.awaited(s).ref))
		return
	case immutable != nil && s.action != Replace:
		d.refuseImmutable(s, immutable)
	case apierrors.IsForbidden(err):
		d.forbidden(s.object, err)
	case apierrors.IsNotFound(err) && strings.HasPrefix(err.Error(), "namespaces "):
		d.problem(s.object, "its namespace "+s.ref.Namespace+" does not exist", "create it, or add it to objects")
	default:
		d.problem(s.object, "the server rejects it: "+withoutPreamble(err), "")
	}
	s.blocked = true
}

// awaited returns the changing step that an object depends on, if its refusal may be for want of that.
func (d *draft) awaited(s *step) *step {
	var needed []render.Ref
	switch {
	case s.ref.Group == groupRBAC && valueAt(s.desired, "roleRef") != nil && !cluster.IsRejection(s.refusal):
		role := render.Ref{Group: groupRBAC, Kind: textAt(s.desired, "roleRef", "kind"), Name: textAt(s.desired, "roleRef", "name")}
		if role.Kind == "Role" {
			role.Namespace = s.ref.Namespace
		}
		needed = append(needed, role)
	case s.kind.IsCustom():
		needed = append(needed, definitionRef(s.kind.Resource+"."+s.ref.Group))
	case kindOf(s.ref) == kindPod && strings.Contains(s.refusal.Error(), "serviceaccount"):
		needed = append(needed, render.Ref{Kind: kindAccount, Namespace: s.ref.Namespace, Name: textAt(s.desired, "spec", "serviceAccountName")})
	}
	for _, ref := range needed {
		if other := d.byRef[ref]; other != nil && other.changes() {
			return other
		}
	}
	return nil
}

func (d *draft) refuseImmutable(s *step, immutable []string) {
	replace := "pass --replace " + s.ref.String() + " to delete it and create it anew"
	if holdsData(s.ref) {
		replace += ", with --delete-data, since what it holds is lost"
	}
	live, _, _ := unstructured.NestedStringMap(s.live.Object, "spec", "selector", "matchLabels")
	wanted, _, _ := unstructured.NestedStringMap(s.desired.Object, "spec", "selector", "matchLabels")
	if rolls(s.ref) && s.workload != "" && !d.restores() && len(live) > 0 && !maps.Equal(live, wanted) {
		cure := replace + ", or keep the running one by adding these lines to the service:\nselector:"
		for _, key := range slices.Sorted(maps.Keys(live)) {
			cure += fmt.Sprintf("\n  %s: %q", key, live[key])
		}
		d.report(&d.plan.Problems, Problem{s.ref, d.target.locate(s.object, "", "selector"), "spec.selector differs from the running one, and cannot change", cure})
		return
	}
	// For some kinds the server names only the whole spec.
	if slices.Equal(immutable, []string{"spec"}) {
		if changed := fixedParts(s); len(changed) > 0 {
			immutable = changed
		}
	}
	d.problem(s.object, strings.Join(immutable, ", ")+" cannot change", "undo that, or "+replace)
}

// fixedParts returns the changed fields of a StatefulSet's or a claim's spec that are not known to be mutable.
func fixedParts(s *step) []string {
	mutable := []string{"replicas", "ordinals", "template", "updateStrategy", "minReadySeconds", "revisionHistoryLimit", "persistentVolumeClaimRetentionPolicy", "resources"}
	var parts []string
	for _, difference := range s.differences {
		rest, inSpec := strings.CutPrefix(difference.Path, "spec.")
		if name := rest[:strings.IndexAny(rest+".", ".[ ")]; inSpec && !slices.Contains(mutable, name) {
			parts = append(parts, "spec."+name)
		}
	}
	return slices.Compact(parts)
}

// immutableFields returns the fields for whose change the server has refused an update.
func immutableFields(err error) []string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return nil
	}
	signs := []string{"immutable", "may not change", "may not be changed", "cannot change", "updates to statefulset spec", "updates to parameters", "can not be less than"}
	var names []string
	for _, cause := range status.ErrStatus.Details.Causes {
		if slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(cause.Message, sign) }) && !slices.Contains(names, cause.Field) {
			names = append(names, cause.Field)
		}
	}
	return names
}

// isAllocated reports whether a Service asks for an address or port that is taken, as by the one that it replaces.
func isAllocated(err error) bool {
	return err != nil && strings.Contains(err.Error(), "already allocated")
}

func isPolicyDenial(err error) bool {
	return strings.Contains(err.Error(), "denied the request") || strings.Contains(err.Error(), "denied request")
}

// withoutPreamble drops the server's naming of the object, which a problem does itself.
func withoutPreamble(err error) string {
	message := err.Error()
	if _, rest, found := strings.Cut(message, `" is invalid: `); found {
		return rest
	}
	if _, rest, found := strings.Cut(message, `" is forbidden: `); found {
		return rest
	}
	if _, rest, found := strings.Cut(message, "): "); found && strings.HasPrefix(message, "failed to create typed") {
		return strings.Join(strings.Fields(strings.TrimPrefix(rest, "errors:")), " ")
	}
	return message
}
