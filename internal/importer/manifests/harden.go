package manifests

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// presetEnv is the variables that the production preset sets itself, with their fields.
var presetEnv = map[string]string{
	"POD_NAME": "metadata.name", "POD_NAMESPACE": "metadata.namespace", "POD_UID": "metadata.uid",
	"NODE_NAME": "spec.nodeName", "POD_IP": "status.podIP", "POD_SERVICE_ACCOUNT": "spec.serviceAccountName",
}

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
		maps.DeleteFunc(c.Env, func(name string, v spec.EnvVar) bool { return v.Field != "" && presetEnv[name] == v.Field })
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

// clone copies a proposal's keys, as deep as hardening changes them.
func (p *proposal) clone() *proposal {
	c := &proposal{workload: p.workload}
	if p.service != nil {
		c.setKeys(new(*p.service), nil)
	} else {
		c.setKeys(nil, new(*p.job))
	}
	c.pod.Init, c.pod.Sidecars = slices.Clone(c.pod.Init), maps.Clone(c.pod.Sidecars)
	for name, sidecar := range c.pod.Sidecars {
		c.pod.Sidecars[name] = new(*sidecar)
	}
	for _, container := range c.containers() {
		container.Env = maps.Clone(container.Env)
	}
	return c
}

func (p *proposal) containers() []*spec.Container {
	all := []*spec.Container{p.main}
	for i := range p.pod.Init {
		all = append(all, &p.pod.Init[i].Container)
	}
	for _, sidecar := range p.pod.Sidecars {
		all = append(all, &sidecar.Container)
	}
	return all
}

// suitPlatforms writes what the preset would do if that did not restart the pods of older descriptions.
func (p *proposal) suitPlatforms() {
	usesLinks, low := false, false
	for _, c := range slices.Concat(p.template.Spec.InitContainers, p.template.Spec.Containers) {
		texts := slices.Concat(c.Command, c.Args, each(c.Env, func(v corev1.EnvVar) string { return v.Value }))
		usesLinks = usesLinks || linkVariable().MatchString(strings.ReplaceAll(strings.Join(texts, " "), "KUBERNETES_SERVICE_", ""))
		low = low || slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.ContainerPort < 1024 })
	}
	if p.pod.ServiceLinks == nil && !usesLinks {
		p.pod.ServiceLinks = new(false)
	}
	// The manifest's own sysctls may say otherwise.
	hasSysctls := len(valueOf(p.template.Spec.SecurityContext).Sysctls) > 0
	p.main.Security.LowPorts = low && !p.pod.HostNetwork && !p.mayRunAsRoot() && !hasSysctls
}

var linkVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_SERVICE_(HOST|PORT)|_PORT_\d+_(TCP|UDP)`) })

// trimSecurity removes the keys that say what the preset does anyway.
func (p *proposal) trimSecurity() {
	const presetID = 1000
	alone := len(p.containers()) == 1
	if s := &p.main.Security; s.Pod != nil && alone && s.Pod.SELinux == nil && s.Pod.AppArmor == nil {
		s.User, s.Group = cmp.Or(s.User, userOf(s.Pod.User)), cmp.Or(s.Group, s.Pod.Group)
		s.NonRoot, s.Seccomp, s.Pod = cmp.Or(s.NonRoot, s.Pod.NonRoot), cmp.Or(s.Seccomp, s.Pod.Seccomp), nil
	}
	for _, c := range p.containers() {
		s := &c.Security
		forget(&s.NonRoot, true)
		forget(&s.ReadOnly, true)
		forget(&s.Privileged, false)
		forget(&s.Escalation, false)
		forget(&s.FSGroup, presetID)
		if alone {
			forget(&s.User, intstr.FromInt32(presetID))
			if s.User == nil {
				forget(&s.Group, presetID)
			}
		}
		if s.Seccomp == string(corev1.SeccompProfileTypeRuntimeDefault) && alone {
			s.Seccomp = ""
		}
		if strings.EqualFold(strings.Join(s.Drop, " "), "ALL") && !p.mayRunAsRoot() && s.Privileged == nil {
			s.Drop = nil
		}
	}
}

func forget[T comparable](key **T, usual T) {
	if *key != nil && **key == usual {
		*key = nil
	}
}

func (p *proposal) mayRunAsRoot() bool {
	if user := valueOf(p.main.Security.Pod).User; user != nil && *user == 0 {
		return true
	}
	return slices.ContainsFunc(p.containers(), func(c *spec.Container) bool { return c.Security.User != nil && c.Security.User.IntVal == 0 })
}

// keptRights lists what the pods still have that Pod Security "restricted" forbids.
func (p *proposal) keptRights() []string {
	rights := map[string]bool{"root": p.mayRunAsRoot(), "hostNetwork": p.pod.HostNetwork, "hostPID": p.pod.HostPID, "hostIPC": p.pod.HostIPC}
	for _, c := range p.containers() {
		rights["privileged"] = rights["privileged"] || valueOf(c.Security.Privileged)
		rights["escalation"] = rights["escalation"] || valueOf(c.Security.Escalation)
		for _, capability := range c.Security.Capabilities {
			rights[capability] = capability != "NET_BIND_SERVICE"
		}
		for _, volume := range c.Volumes {
			rights["hostPath"] = rights["hostPath"] || volume.HostPath != ""
		}
	}
	maps.DeleteFunc(rights, func(_ string, kept bool) bool { return !kept })
	return slices.Sorted(maps.Keys(rights))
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
