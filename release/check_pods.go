package release

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// maker is a step or a run that makes pods.
type maker struct {
	*step
	pod *corev1.Pod
	// admitted is the pod with what admission adds, such as a LimitRange's defaults, if it was tried.
	admitted *corev1.Pod
	crowded  error // a quota has no room for one more
}

// makers returns the steps that bring new pods or more of them, and the runs.
func (d *draft) makers() []*maker {
	var all []*maker
	add := func(s *step) {
		if pod := pods.Of(s.desired); pod != nil {
			all = append(all, &maker{step: s, pod: pod})
		}
	}
	for _, s := range d.steps {
		if s.newPods() || s.changes() && hasPods(s.ref) && numberAt(s.after, "spec", "replicas") > numberAt(s.live, "spec", "replicas") {
			add(s)
		}
	}
	for _, r := range d.runs {
		add(r.step)
	}
	return all
}

// checkPods finds the pods that admission would refuse, which a workload's own dry run does not.
func (d *draft) checkPods(ctx context.Context) error {
	makers := slices.DeleteFunc(d.makers(), func(m *maker) bool { return m.blocked || kindOf(m.ref) == kindPod })
	changing := slices.IndexFunc(d.steps, func(s *step) bool {
		return s.changes() && slices.Contains([]string{kindNamespace, "LimitRange", "ResourceQuota", "PriorityClass", "RuntimeClass"}, s.ref.Kind)
	}) >= 0
	var trials sync.Map
	if err := each(makers, func(m *maker) error { return d.checkPod(ctx, m, &trials, changing) }); err != nil {
		return err
	}
	// The server's warning about a workload says again what the refusal of its pods does.
	d.plan.Warnings = slices.DeleteFunc(d.plan.Warnings, func(w Problem) bool {
		violation, ok := strings.CutPrefix(w.Message, "would violate PodSecurity")
		return ok && slices.ContainsFunc(d.plan.Problems, func(p Problem) bool { return strings.HasSuffix(p.Message, violation) })
	})
	return d.checkQuotas(ctx, makers)
}

func (d *draft) checkPod(ctx context.Context, m *maker, trials *sync.Map, rulesChange bool) error {
	if namespace := d.byRef[namespaceRef(m.ref.Namespace)]; d.lacksNamespace(m.ref) || namespace != nil && namespace.changes() {
		if err := d.judgeSecurity(m); err != nil || d.lacksNamespace(m.ref) {
			return err
		}
	}
	pod := m.pod.DeepCopy()
	if account := d.byRef[render.Ref{Kind: kindAccount, Namespace: pod.Namespace, Name: pods.Account(pod)}]; account != nil && account.live == nil {
		pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = "", ""
		d.unchecked(nil, "pods whose service account is new were tried with the default one")
	}
	trial, _ := trials.LoadOrStore(trialKey(pod), sync.OnceValues(func() (*unstructured.Unstructured, error) { return d.tryPod(ctx, pod) }))
	admitted, err := trial.(func() (*unstructured.Unstructured, error))()
	if err == nil {
		m.admitted = pods.Of(admitted)
		return nil
	} else if cluster.Code(err) == 0 {
		return err
	}
	switch message := withoutPreamble(err); {
	case lacksPermission(err):
		d.unchecked(nil, "pods were not put to admission, since you may not create pods")
		return d.judgeSecurity(m)
	case lacksAccount(err) && pods.Account(pod) != "default":
		return d.judgeSecurity(m) // checkReferences reports the account
	case lacksAccount(err), cluster.IsWebhookDown(err), strings.Contains(message, "status unknown for quota"), strings.Contains(message, "does not support dry run"):
		d.unchecked(nil, "pods cannot be tried yet: "+message)
		return d.judgeSecurity(m)
	case rulesChange && apierrors.IsForbidden(err):
		d.unchecked(m.object, "its pods cannot be tried until this deploy has changed the rules for them; today: "+message)
		return d.judgeSecurity(m)
	case strings.Contains(message, "exceeded quota"):
		m.crowded = err
	default:
		d.refusePods(m, message)
	}
	return nil
}

func (d *draft) tryPod(ctx context.Context, pod *corev1.Pod) (*unstructured.Unstructured, error) {
	for try := 1; ; try++ {
		admitted, err := d.api.Create(ctx, cluster.Pods, pod, cluster.Write{DryRun: true})
		// Controllers take a moment to furnish a new namespace and to count a new quota.
		early := err != nil && (lacksAccount(err) && pods.Account(pod) == "default" || strings.Contains(err.Error(), "status unknown for quota"))
		if !early || try == 5 || cluster.Sleep(ctx, 200*time.Millisecond) != nil {
			return admitted, err
		}
	}
}

func lacksAccount(err error) bool {
	return strings.Contains(err.Error(), "error looking up service account")
}

// trialKey is equal for pods that differ only in what names their service, so that one trial serves them all.
func trialKey(pod *corev1.Pod) string {
	bare := pod.DeepCopy()
	bare.GenerateName, bare.Spec.Affinity, bare.Spec.TopologySpreadConstraints = "", nil, nil
	delete(bare.Labels, "app.kubernetes.io/name")
	for i := range bare.Spec.Containers {
		if bare.Spec.Containers[i].Name+"-" == pod.GenerateName {
			bare.Spec.Containers[i].Name = ""
		}
	}
	key, _ := json.Marshal(bare) // a pod always can be
	return string(key)
}

// judgeSecurity applies Pod Security by the labels that the namespace will have.
func (d *draft) judgeSecurity(m *maker) error {
	namespace := d.home.live
	if s := d.byRef[namespaceRef(m.ref.Namespace)]; s != nil && s.after != nil {
		namespace = s.after
	} else if m.ref.Namespace != d.app.Namespace {
		namespace = d.live[namespaceRef(m.ref.Namespace)]
	}
	if namespace == nil {
		if !d.lacksNamespace(m.ref) {
			d.unchecked(nil, "Pod Security was not judged, since the labels of namespace "+m.ref.Namespace+" are not known")
		}
		return nil
	}
	violation, err := pods.Violation(m.pod, namespace.GetLabels())
	if violation != "" {
		d.refusePods(m, violation)
	}
	return err
}

func (d *draft) refusePods(m *maker, message string) {
	p := Problem{Object: m.ref, Position: m.position, Message: "its pods would be refused: " + message}
	switch {
	case strings.Contains(message, "PodSecurity"):
		p.Position, p.Cure = d.target.locate(m.object, "", "security"), "drop what needs the privilege, or deploy to a namespace that allows it"
	case strings.Contains(message, "usage per") || strings.Contains(message, "quota") || strings.Contains(message, "ratio"):
		p.Position, p.Cure = d.target.locate(m.object, "", "resources"), "set resources or replicas within the namespace's limits, or have those raised"
	}
	d.report(&d.plan.Problems, p)
}
