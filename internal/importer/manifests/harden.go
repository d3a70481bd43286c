package manifests

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// hardener moves a finished description to the production preset.
type hardener struct {
	draft   *draft.Draft
	objects []*object
	index   *index
	fitter  fitter
}

// harden changes the preset, and notes all that follows from it.
// What the manifests say in so many words stays, and so do selectors, which cannot change.
func (h hardener) harden() error {
	before, err := render.App(h.draft.App)
	if err != nil {
		return err
	}
	h.draft.App.Preset = ""
	for _, w := range h.index.workloads {
		if !w.folded {
			continue
		}
		p := &proposal{workload: w}
		p.setKeys(h.draft.App.Services[w.GetName()], h.draft.App.Jobs[w.GetName()])
		h.hardenWorkload(p)
	}
	after, err := render.App(h.draft.App)
	if err != nil {
		return err
	}
	if changes := Hardenings(before, after); len(changes) > 0 {
		h.draft.Notes = append(h.draft.Notes, changes...)
		h.draft.Note(diag.Position{}, diag.Hardened, "deploying this over what runs replaces its pods",
			"to move in first and harden later, import without --harden")
	}
	if slices.ContainsFunc(h.objects, func(o *object) bool { return !o.folded && templatePath(o.Unstructured) != "" }) {
		h.draft.Note(diag.Position{}, diag.NotHardened, "the workloads under objects are not hardened",
			"write them as services")
	}
	return nil
}

func (h hardener) hardenWorkload(p *proposal) {
	hard := p.clone()
	hard.pod.Preset = spec.PresetProduction
	for _, c := range hard.containers() {
		keepTimeToStart(c)
		// The order of ports says which a probe goes to, and that of variables what $(NAME) stands for.
		c.Order.Mounts, c.Order.Volumes = nil, nil
		if !slices.ContainsFunc(slices.Collect(maps.Values(c.Env)), func(v spec.EnvVar) bool { return strings.Contains(v.Value, "$(") }) {
			c.Order.Env = nil
		}
		maps.DeleteFunc(c.Env, func(name string, v spec.EnvVar) bool { return v.Field != "" && pods.PresetEnv[name] == v.Field })
	}
	hard.trimSecurity()
	hard.suitPlatforms()
	if valueOf(hard.pod.Affinity) == (corev1.Affinity{}) {
		hard.pod.Affinity = nil
	}
	h.keepAccess(hard)
	if hard.service != nil {
		h.avoidClashes(hard)
	}
	if _, refused := h.fitter.try(hard); refused != nil {
		p.pod.Preset = spec.PresetNone
		h.draft.Note(p.at, diag.NotHardened,
			p.String()+" keeps preset: none, since with the production preset "+refused.Message, refused.Cure)
		return
	}
	hard.pod.Preset = ""
	hard.addTo(h.draft.App)
	if valueOf(valueOf(hard.pod.Access).Token) && valueOf(p.pod.Access).Token == nil {
		h.draft.Note(p.at, diag.NotHardened, p.String()+" keeps its token for the Kubernetes API, which is now written out",
			"if it does not call the API, set access.token: false")
	}
	if kept := hard.keptRights(); len(kept) > 0 {
		h.draft.Note(p.at, diag.NotHardened, p.String()+" keeps what its manifest asks for: "+strings.Join(kept, ", "),
			"remove what it can do without")
	}
}

// keepAccess leaves the token with pods whose account some binding gives rights to, or that log in to Vault.
func (h hardener) keepAccess(p *proposal) {
	account, bound := cmp.Or(p.template.Spec.ServiceAccountName, "default"), false
	for _, o := range h.objects {
		if !o.folded {
			visit(o.Object, "subjects/*", func(subject mapping) {
				bound = bound || subject["kind"] == "ServiceAccount" && subject["name"] == account
			})
		}
	}
	if p.pod.ServiceAccount == nil && (bound || h.index.named("ServiceAccount", p.GetName()) != nil) {
		p.pod.ServiceAccount = &spec.ServiceAccount{Name: account}
	} else if reflect.DeepEqual(p.pod.ServiceAccount, &spec.ServiceAccount{}) {
		p.pod.ServiceAccount = nil
	}
	usesVault, _ := strconv.ParseBool(p.template.Annotations["vault.hashicorp.com/agent-inject"])
	if access := valueOf(p.pod.Access); (bound || usesVault) && access.Token == nil && valueOf(p.pod.ServiceAccount).Automount == nil {
		access.Token = new(true)
		p.pod.Access = &access
	}
}

// avoidClashes keeps the preset from adding a Service or budget where the app has one of its own.
func (h hardener) avoidClashes(p *proposal) {
	s := p.service
	served := slices.ContainsFunc(h.index.byKind["Service"], func(o *object) bool {
		return o.GetName() == p.GetName() || selects(o.typed.(*corev1.Service).Spec.Selector, p.workload)
	})
	switch {
	case s.Expose == nil && served && s.Kind != spec.KindStateful:
		s.Expose = &spec.Expose{Type: "none"}
	case reflect.DeepEqual(s.Expose, &spec.Expose{Type: "cluster"}) && s.Kind != spec.KindStateful:
		s.Expose = nil
	}
	if s.Budget == nil && slices.ContainsFunc(h.index.byKind["PodDisruptionBudget"], func(o *object) bool {
		budget, ok := o.typed.(*policyv1.PodDisruptionBudget)
		return o.GetName() == p.GetName() || ok && selects(valueOf(budget.Spec.Selector).MatchLabels, p.workload)
	}) {
		s.Budget = &spec.Budget{None: true}
	}
}
