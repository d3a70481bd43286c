package operator_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/internal/operator/operatortest"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

func TestAnAppGrantsNothingThatItsAccountLacks(t *testing.T) {
	t.Parallel()
	c := sandboxtest.Shared(t)
	w, other := newNamespace(t, c), c.Namespace(t)
	w.start("-n", w.namespace, "-n", other) // that the operator serves the other namespace too must not help
	ctx, core, rbac := t.Context(), w.Client.CoreV1(), w.Client.RbacV1()
	must(core.Secrets(other).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "private"}, StringData: map[string]string{"key": "the-neighbour's"},
	}, create))(t)

	specs := map[string]string{
		"binder": `objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: ` + w.namespace + `},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: nobody, namespace: ` + w.namespace + `}]}]`,
		"writer": `objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: note, namespace: ` + other + `}, data: {from: writer}}]`,
		// Adopting an object is how its content would get into the history, which the App's author can read.
		"reader": "adopt: true\nobjects: [{apiVersion: v1, kind: Secret, metadata: {name: private, namespace: " + other + "}}]",
	}
	for name, spec := range specs {
		w.apply(name, spec)
	}
	for name := range specs {
		refused := w.awaitReason(name, v1alpha1.ReasonBlocked)
		wantText(t, name+"'s message", refused.ready().Message, "system:serviceaccount:"+w.namespace+":deployer")
		if told := string(must(json.Marshal(refused.Status))(t)); strings.Contains(told, "neighbour") {
			t.Errorf("%s was told the Secret: %s", name, told)
		}
	}
	for _, r := range w.installation.Account.Requests(t) {
		isApps := r.Resource == "apps" || r.Resource == "events" || r.Resource == "namespaces" && r.Verb == "watch" || r.Namespace == w.installation.Namespace
		if !isApps && r.Succeeded() && (r.IsChange() || r.Namespace == other) {
			t.Errorf("this went through: %v", r)
		}
	}

	// With the rights, and nothing else changed, the same Apps are deployed.
	must(rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: w.namespace + "-deployer"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: w.namespace, Name: "deployer"}},
	}, create))(t)
	for name := range specs {
		w.awaitReady(name)
	}
	check(t, rbac.ClusterRoleBindings().Delete(ctx, w.namespace, remove))
	must(core.ConfigMaps(other).Patch(ctx, "note", types.MergePatchType, []byte(`{"data": {"from": "hand"}}`), metav1.PatchOptions{}))(t)
	w.await("drift outside the namespace to be undone", func() bool {
		_, err := rbac.ClusterRoleBindings().Get(ctx, w.namespace, get)
		return err == nil && must(core.ConfigMaps(other).Get(ctx, "note", get))(t).Data["from"] == "writer"
	})
}

func TestTheAccountMustExistInTheAppsNamespace(t *testing.T) {
	w := newWorld(t)
	w.apply("unnamed", service("a", "1", 0)+"serviceAccountName: ''")
	wantText(t, "the message", w.awaitReason("unnamed", v1alpha1.ReasonBlocked).ready().Message, "system:serviceaccount:"+w.namespace+":default")

	// Its binding outlives the account.
	check(t, w.Client.CoreV1().ServiceAccounts(w.namespace).Delete(t.Context(), "deployer", remove))
	w.apply("shop", service("api", "1", 0))
	if w.awaitReason("shop", v1alpha1.ReasonMissingAccount); w.deployment("api") != nil {
		t.Error("an account that does not exist has deployed")
	}
	w.ServiceAccount(t, w.namespace, "deployer")
	w.awaitReady("shop")

	for name, spec := range map[string]string{"elsewhere": "serviceAccountName: 'kube-system:default'", "not.a.label": "", "vague": "suspend: maybe"} {
		if _, err := w.apps().Create(t.Context(), newApp(t, name, spec), create); !apierrors.IsInvalid(err) {
			t.Errorf("creating the App %s with %q: %v, want it refused", name, spec, err)
		}
	}
}

func TestTheOperatorsOwnRightsAreNarrow(t *testing.T) {
	t.Parallel()
	w := newNamespace(t, sandboxtest.Shared(t))
	// A namespace that is gone, or where the rights are missing, must not hold up the others.
	w.installation = operatortest.Install(t, w.Cluster, "-n", w.namespace)
	w.installation.Args = append(w.installation.Args, "-n", w.Name(t))
	w.installation.Start(t)
	unserved := newNamespace(t, w.Cluster)
	unserved.apply("shop", service("api", "1", 0))
	w.apply("shop", service("api", "1", 0))
	w.awaitReady("shop")
	if status := unserved.app("shop").Status; status.ObservedGeneration != -1 || unserved.deployment("api") != nil {
		t.Errorf("an App in a namespace that is not served has the status %+v", status)
	}

	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: w.namespace}}
	var rights []string
	for _, rule := range must(w.installation.Account.Client.AuthorizationV1().SelfSubjectRulesReviews().Create(t.Context(), review, create))(t).Status.ResourceRules {
		if resources := strings.Join(rule.Resources, ","); !strings.HasPrefix(resources, "selfsubject") && resources != "clustertrustbundles" {
			rights = append(rights, resources+": "+strings.Join(rule.Verbs, " "))
		}
	}
	slices.Sort(rights)
	if want := []string{"apps/status: patch", "apps: get list watch patch", "events: create patch", "namespaces: watch", "serviceaccounts: get impersonate"}; !slices.Equal(rights, want) {
		t.Errorf("the operator may %q, want %q", rights, want)
	}
	if w.installation.May(t, authorizationv1.ResourceAttributes{Namespace: unserved.namespace, Verb: "impersonate", Resource: "serviceaccounts"}) {
		t.Error("the operator may impersonate in a namespace that it does not serve")
	}
}
