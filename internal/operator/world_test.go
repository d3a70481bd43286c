package operator_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/internal/operator/operatortest"
	"github.com/berth/berth/release"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { operatortest.Main(m) }

var (
	get    = metav1.GetOptions{}
	create = metav1.CreateOptions{}
	remove = metav1.DeleteOptions{}
	all    = metav1.ListOptions{}
)

// world is a namespace that an operator serves. Its account "deployer" has the role edit there.
type world struct {
	*sandboxtest.Cluster
	t            testing.TB
	namespace    string
	installation *operatortest.Installation
	operator     *operatortest.Process
	engine       *release.Client
}

// newWorld makes the test parallel, and gives it an operator of its own.
func newWorld(t *testing.T) *world {
	t.Parallel()
	w := newNamespace(t, sandboxtest.Shared(t))
	w.start("-n", w.namespace)
	return w
}

func newNamespace(t testing.TB, c *sandboxtest.Cluster) *world {
	w := &world{Cluster: c, t: t, namespace: c.Namespace(t)}
	w.engine = must(release.New(c.Config))(t)
	w.grant("deployer", w.namespace, "edit")
	return w
}

func (w *world) start(flags ...string) {
	w.installation = operatortest.Install(w.t, w.Cluster, flags...)
	w.operator = w.installation.Start(w.t)
}

// startWithStandby starts two operators, of which the first leads.
func (w *world) startWithStandby(flags ...string) (standby *operatortest.Process) {
	w.installation = operatortest.Install(w.t, w.Cluster, flags...)
	w.installation.LeaderElection = true
	w.operator = w.installation.Start(w.t)
	w.await("the first operator to lead", func() bool { return strings.Contains(w.operator.Log(w.t), "Starting workers") })
	return w.installation.Start(w.t)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// grant gives an account of the world's namespace a role that includes edit, and returns once that holds.
func (w *world) grant(account, namespace, role string) {
	ctx := w.t.Context()
	_, err := w.Client.CoreV1().ServiceAccounts(w.namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: account}}, create)
	if !apierrors.IsAlreadyExists(err) {
		check(w.t, err)
	}
	must(w.Client.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: account},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: w.namespace, Name: account}},
	}, create))(w.t)
	w.awaitRight(account, namespace, true)
}

func (w *world) awaitRight(account, namespace string, allowed bool) {
	w.await("the change of rights", func() bool {
		return must(w.Client.AuthorizationV1().SubjectAccessReviews().Create(w.t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + w.namespace + ":" + account,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "create", Resource: "secrets"},
			},
		}, create))(w.t).Status.Allowed == allowed
	})
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, what, holds)
}

func (w *world) apps() dynamic.ResourceInterface {
	return w.Dynamic.Resource(v1alpha1.GroupVersion.WithResource("apps")).Namespace(w.namespace)
}

// newApp returns an App with a spec in YAML. Its account is "deployer" unless that names another.
func newApp(t testing.TB, name, spec string) *unstructured.Unstructured {
	keys := map[string]any{"serviceAccountName": "deployer"}
	check(t, yaml.Unmarshal([]byte(strings.ReplaceAll(spec, "\t", "")), &keys))
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": v1alpha1.GroupVersion.String(), "kind": "App", "metadata": map[string]any{"name": name}, "spec": keys,
	}}
}

func (w *world) apply(name, spec string) {
	w.t.Helper()
	must(w.apps().Apply(w.t.Context(), name, newApp(w.t, name, spec), metav1.ApplyOptions{FieldManager: "test", Force: true}))(w.t)
}

func (w *world) patch(name, patch string) {
	w.t.Helper()
	must(w.apps().Patch(w.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))(w.t)
}

// service is the spec of an app with one service.
func service(name, tag string, replicas int) string {
	return fmt.Sprintf("services: {%s: {image: 'registry.test/api:%s', port: 8080, replicas: %d, shutdown: {delay: 0}}}\n", name, tag, replicas)
}

type app struct{ v1alpha1.App }

func (w *world) app(name string) *app {
	w.t.Helper()
	var a app
	check(w.t, json.Unmarshal(must(must(w.apps().Get(w.t.Context(), name, get))(w.t).MarshalJSON())(w.t), &a.App))
	return &a
}

// ready returns the Ready condition, if that speaks of the present generation.
func (a *app) ready() metav1.Condition {
	if c := meta.FindStatusCondition(a.Status.Conditions, v1alpha1.ConditionReady); c != nil && c.ObservedGeneration == a.Generation {
		return *c
	}
	return metav1.Condition{}
}

func (a *app) kstatus(t testing.TB) status.Status {
	content := must(runtime.DefaultUnstructuredConverter.ToUnstructured(&a.App))(t)
	return must(status.Compute(&unstructured.Unstructured{Object: content}))(t).Status
}

func (w *world) awaitReason(name, reason string) (a *app) {
	w.t.Helper()
	defer func() {
		if w.t.Failed() && a != nil {
			w.t.Logf("the status of %s:\n%s", name, must(yaml.Marshal(a.Status))(w.t))
		}
	}()
	w.await(name+" to have the reason "+reason, func() bool {
		a = w.app(name)
		return a.ready().Reason == reason
	})
	return a
}

func (w *world) awaitReady(name string) *app {
	w.t.Helper()
	return w.awaitReason(name, v1alpha1.ReasonDeployed)
}

func (w *world) deleteApp(name string) {
	w.t.Helper()
	check(w.t, w.apps().Delete(w.t.Context(), name, remove))
	w.await(name+" to be gone", func() bool {
		_, err := w.apps().Get(w.t.Context(), name, get)
		return apierrors.IsNotFound(err)
	})
}

// deployment returns nil if there is none.
func (w *world) deployment(name string) *appsv1.Deployment {
	w.t.Helper()
	d, err := w.Client.AppsV1().Deployments(w.namespace).Get(w.t.Context(), name, get)
	if apierrors.IsNotFound(err) {
		return nil
	}
	check(w.t, err)
	return d
}

func (w *world) tag(deployment string) string {
	w.t.Helper()
	d := w.deployment(deployment)
	if d == nil {
		return ""
	}
	_, tag, _ := strings.Cut(d.Spec.Template.Spec.Containers[0].Image, ":")
	return tag
}

func (w *world) awaitTag(deployment, tag string) {
	w.t.Helper()
	w.await(deployment+" to have the tag "+tag, func() bool { return w.tag(deployment) == tag })
}

// editTag changes a Deployment's image by hand.
func (w *world) editTag(deployment, tag string) {
	w.t.Helper()
	patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "registry.test/api:%s"}]`, tag)
	must(w.Client.AppsV1().Deployments(w.namespace).Patch(w.t.Context(), deployment, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: "kubectl-edit"}))(w.t)
}

// wantHistory compares the states of an app's revisions.
func (w *world) wantHistory(name string, want ...release.State) {
	w.t.Helper()
	var got []release.State
	for _, revision := range must(w.engine.History(w.t.Context(), release.App{Name: name, Namespace: w.namespace}))(w.t) {
		got = append(got, revision.State)
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("the history of %s is %v, want %v", name, got, want)
	}
}

// events returns an App's Events as lines of "type reason: message".
func (w *world) events(name string) string {
	var lines strings.Builder
	options := metav1.ListOptions{FieldSelector: "involvedObject.kind=App,involvedObject.name=" + name}
	for _, e := range must(w.Client.CoreV1().Events(w.namespace).List(w.t.Context(), options))(w.t).Items {
		fmt.Fprintf(&lines, "%s %s: %s\n", e.Type, e.Reason, e.Message)
	}
	return lines.String()
}

func (w *world) awaitEvent(name, text string) {
	w.t.Helper()
	w.await("an Event with "+text, func() bool { return strings.Contains(w.events(name), text) })
}

// poke has the operator reconcile an app whose Deployment it watches, and waits until it has read the app's objects.
func (w *world) poke(deployment string) {
	w.t.Helper()
	reconciles := func() int {
		return len(slices.DeleteFunc(w.installation.Account.Requests(w.t), func(r sandboxtest.Request) bool {
			return r.Verb != "list" || r.Resource != "deployments"
		}))
	}
	before := reconciles()
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"poked": "%d"}}}`, before)
	must(w.Client.AppsV1().Deployments(w.namespace).Patch(w.t.Context(), deployment, types.MergePatchType, patch, metav1.PatchOptions{}))(w.t)
	w.await("a reconcile", func() bool { return reconciles() > before })
}

// writes returns what the operator has written or tried dry, but for its Lease and Events.
func (w *world) writes() []sandboxtest.Request {
	return slices.DeleteFunc(w.installation.Account.Requests(w.t), func(r sandboxtest.Request) bool {
		return !r.IsWrite() || r.Namespace == w.installation.Namespace || r.Resource == "events"
	})
}

func wantText(t testing.TB, what, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", what, want, got)
		}
	}
}
