package plan

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/retry"
)

// examineUpdate finds what an apply leads to, after any patches of the field managers that it needs.
func (x examiner) examineUpdate(ctx context.Context, s *Step) error {
	// The server refuses any change of claim templates, so a growth is left out of the dry run.
	manifest := s.Manifest
	if s.Prelude.Growth != nil {
		manifest = withTemplateSizes(manifest, templateSizes(s.Live))
	}
	managed, err := WithManagers(ctx, x.api, s.Address(), s.Live)
	if err != nil {
		return err
	}
	managed, _ = fields.WithoutRepeats(managed)
	migration, err := x.migration(s, manifest)
	if err != nil {
		return err
	}
	a, err := x.tryUpdate(ctx, s, managed, migration)
	if err == nil && retry.IsOldVersion(a.rejection) && hasOtherVersions(s) {
		migration.Restate = true
		a, err = x.tryUpdate(ctx, s, managed, migration)
	}
	if err == nil && apierrors.IsInvalid(a.rejection) && immutableFields(a.rejection) == nil && s.Action != Adopt {
		a, err = x.tryWithoutRemnants(ctx, s, managed, migration, a)
	}
	// Kubernetes sees a changed port or kind of probe as one field gone and another added, so a
	// manual edit can stay beside the desired field and make the object invalid.
	for _, migration.Displace = range []fields.Displace{fields.DisplaceAlternatives, fields.DisplaceAll} {
		if err == nil && apierrors.IsInvalid(a.rejection) && immutableFields(a.rejection) == nil && (s.Drifted() || fields.HasEditors(s.Live)) {
			var displaced answer
			if displaced, err = x.tryUpdate(ctx, s, managed, migration); displaced.after != nil {
				a = displaced
			}
		}
	}
	if err != nil {
		return err
	}

	if s.After, s.rejection = a.after, a.rejection; s.After == nil {
		s.After = fields.Overlay(s.Live, manifest)
	}
	if staysHeadless(s) {
		s.rejection = apierrors.NewInvalid(engine.GroupKind(s.Ref), s.Ref.Name, field.ErrorList{field.Forbidden(field.NewPath("spec", "clusterIP"), "field is immutable")})
	}
	if s.LeavesReplicas() && (migration.Adopt || migration.Recover || fields.Applied(s.Live, cluster.Manager, "spec", "replicas")) {
		replicas := fields.Number(s.Live, "spec", "replicas")
		s.Prelude.HandOver, s.Prelude.Notes = true, append(s.Prelude.Notes, "hands over its "+engine.Count(replicas, "replica")+", without scaling")
		s.After = s.After.DeepCopy()
		fields.Set(s.After, replicas, "spec", "replicas")
	}
	if growth := s.Prelude.Growth; growth != nil {
		s.After, s.Prelude.Notes = withTemplateSizes(s.After, templateSizes(s.Manifest)), append(s.Prelude.Notes, growth.notes()...)
	}
	spareRepeats(s)
	s.Differences = fields.Diff(s.Live, s.After)
	if s.Action == Adopt {
		return rememberAsFound(x.plan.App, s)
	}
	return nil
}

// tryWithoutRemnants is for a block that the description drops and a controller's field keeps half
// alive, as an injected CA does a CRD's webhook. If that is not why the update is rejected, the answer stands.
func (x examiner) tryWithoutRemnants(ctx context.Context, s *Step, managed *unstructured.Unstructured, m fields.Migration, rejected answer) (_ answer, err error) {
	if x.plan.Previous == nil {
		return rejected, nil
	}
	if m.Previous, err = x.plan.Previous(s.Ref, m.Recover); err != nil {
		return rejected, err
	}
	m.Remnants = true
	split, err := m.Of(managed)
	if err != nil || len(split.From) == 0 {
		return rejected, err
	}
	a, err := dryOverwrite(ctx, x.api, s, split.Predict())
	if a.after == nil {
		return rejected, err
	}
	s.Prelude.Migration, s.Prelude.Notes = &m, migrationNotes(m, split)
	return a, nil
}

// migration returns the rules by which berth takes an object's fields from others.
func (x examiner) migration(s *Step, manifest *unstructured.Unstructured) (m fields.Migration, err error) {
	m = fields.Migration{
		Manager: cluster.Manager, Desired: manifest, Claim: strandedFields(s), Adopt: s.Action == Adopt,
		Template: s.template(), RevertEdits: x.plan.Policy.RevertEdits,
	}
	m.Recover = !m.Adopt && !s.Is(kinds.Namespace) && fields.Digest(s.Live, cluster.Manager) == ""
	if x.plan.Previous != nil && !m.Adopt && (m.Recover || fields.HasEditors(s.Live)) {
		m.Previous, err = x.plan.Previous(s.Ref, m.Recover) // a backup can be of any age
	}
	return m, err
}

// tryUpdate makes one dry run. If it passes, or is the step's first, its migration becomes the step's.
func (x examiner) tryUpdate(ctx context.Context, s *Step, managed *unstructured.Unstructured, m fields.Migration) (answer, error) {
	certain := len(m.Claim) > 0 || m.Adopt || m.Recover || m.Restate
	if !certain && m.Displace == fields.DisplaceNothing && !fields.HasEditors(s.Live) {
		return dryApply(ctx, x.api, s.Address(), m.Desired, s.Manager())
	}
	split, err := m.Of(managed)
	if err != nil {
		return answer{}, err
	}
	if !certain && len(split.From) == 0 {
		return dryApply(ctx, x.api, s.Address(), m.Desired, s.Manager())
	}
	a, err := dryOverwrite(ctx, x.api, s, split.Predict())
	if a.after != nil || m.Displace == fields.DisplaceNothing {
		s.Prelude.Migration, s.Prelude.Notes = &m, migrationNotes(m, split)
	}
	return a, err
}

func migrationNotes(m fields.Migration, split *fields.Split) (notes []string) {
	if m.Restate {
		notes = append(notes, "moves the record of who manages its fields to "+m.Desired.GetAPIVersion())
	}
	for _, path := range m.Claim {
		notes = append(notes, "takes over "+strings.Join(path, ".")+", to remove it")
	}
	switch from := strings.Join(split.From, ", "); {
	case m.Displace != fields.DisplaceNothing:
		notes = append(notes, "takes over what a manual edit has put in place of its fields, to remove it")
	case from == "":
	case m.Adopt || m.Recover:
		notes = append(notes, "takes over the fields of "+from)
	case len(m.Claim) == 0:
		notes = append(notes, "takes over from "+from+" what the description does not have, to remove it")
	}
	return notes
}

// strandedFields returns fields that the server filled in and that an apply would leave behind,
// though they contradict the desired object.
func strandedFields(s *Step) (stranded [][]string) {
	for _, strategy := range []string{"strategy", "updateStrategy"} {
		path := []string{"spec", strategy, "rollingUpdate"}
		kind := fields.Text(s.Manifest, "spec", strategy, "type")
		if s.Has(kinds.Rolls) && kind != "" && kind != "RollingUpdate" && !fields.Has(s.Manifest, path...) && fields.Has(s.Live, path...) {
			stranded = append(stranded, path)
		}
	}
	// The server copies serviceAccountName to this deprecated field, and from there back again.
	template := s.template()
	account, deprecated := slices.Concat(template, []string{"spec", "serviceAccountName"}), slices.Concat(template, []string{"spec", "serviceAccount"})
	if template != nil && !fields.Has(s.Manifest, account...) && !fields.Has(s.Manifest, deprecated...) && fields.Has(s.Live, deprecated...) &&
		(fields.Digest(s.Live, cluster.Manager) == "" || s.Action == Adopt || fields.Applied(s.Live, cluster.Manager, account...)) {
		stranded = append(stranded, deprecated)
	}
	return stranded
}

// staysHeadless reports whether a Service is meant to get an address. The server would quietly not give it
// one, or for a load balancer or a node port refuse the None that it has kept.
func staysHeadless(s *Step) bool {
	return s.Is(kinds.Service) && (s.rejection == nil || apierrors.IsInvalid(s.rejection)) &&
		fields.Text(s.After, "spec", "clusterIP") == corev1.ClusterIPNone && fields.Text(s.Manifest, "spec", "type") != string(corev1.ServiceTypeExternalName) &&
		fields.Text(s.Manifest, "spec", "clusterIP") == "" && !fields.Has(s.Manifest, "spec", "clusterIPs")
}

// reportAdditions warns of what people have added to a pod template and the plan leaves there.
func reportAdditions(p *Plan, s *Step) (findings engine.Findings) {
	if p.Policy.RevertEdits || p.Policy.FromHistory || s.Blocked || s.Held || s.Action == Replace {
		return nil
	}
	for _, addition := range s.Additions() {
		removed := slices.ContainsFunc(s.Differences, func(d fields.Difference) bool {
			return d.After == "" && (strings.HasPrefix(d.Path, addition.Path) || strings.HasPrefix(addition.Path, d.Path))
		})
		if !removed && (s.Found == nil || !addition.Deployed) {
			findings.Add(s.Finding(engine.Warning, diag.ManualAddition, "%s was added by hand (%s), and stays", addition.Path, addition.Editor).
				CuredBy(diag.Remedy{Flag: "--revert-edits"}, "write it in the description, or pass --revert-edits to remove it"))
		}
	}
	return findings
}
