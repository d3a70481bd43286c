// Package operatortest runs the operator as its users do: as a process of the real program, under
// the service account that `berth operator manifests` creates, with the arguments that it prints.
package operatortest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

var program func() (string, error)

// Main takes the place of [sandboxtest.Main].
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "berth-operator-")
	if err != nil {
		panic(err)
	}
	program = sync.OnceValues(func() (string, error) {
		path := filepath.Join(dir, "berth")
		if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "github.com/berth/berth/cmd/berth").CombinedOutput(); err != nil {
			return "", fmt.Errorf("build berth: %w\n%s", err, output)
		}
		return path, nil
	})
	status := sandboxtest.Run(m)
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// Program returns the path of berth, which the first call builds.
func Program(t testing.TB) string {
	t.Helper()
	path, err := program()
	check(t, err)
	return path
}

// Installation is an operator's manifests, applied.
type Installation struct {
	// Namespace is the operator's own, which no other installation shares.
	Namespace string
	// Account is the cluster as the operator sees it. Its requests include those made as others.
	Account *sandboxtest.Cluster
	// Objects are the manifests, and Args the arguments of their container.
	Objects []unstructured.Unstructured
	Args    []string
	// LeaderElection is for the tests that need it. A leader exits if a busy sandbox keeps it from its Lease
	// for 20 s, and here no kubelet would start it again.
	LeaderElection bool
}

// Install applies what `berth operator manifests` prints with the flags, but for the Deployment, whose
// simulated pods would do nothing. On a shared sandbox the flags should include -n.
func Install(t testing.TB, c *sandboxtest.Cluster, flags ...string) *Installation {
	t.Helper()
	in := &Installation{Namespace: c.Name(t)}
	cmd := exec.CommandContext(t.Context(), Program(t), append([]string{"operator", "manifests", "-o", "json", "--operator-namespace", in.Namespace}, flags...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	var list unstructured.UnstructuredList
	check(t, list.UnmarshalJSON(output))
	in.Objects = list.Items

	var deployment appsv1.Deployment
	for _, object := range in.Objects {
		if object.GetKind() == "Deployment" {
			check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment))
			continue
		}
		check(t, apply(t.Context(), c, &object))
	}
	in.Args = deployment.Spec.Template.Spec.Containers[0].Args
	in.Account = c.ServiceAccount(t, in.Namespace, deployment.Spec.Template.Spec.ServiceAccountName)
	for _, object := range in.Objects {
		in.awaitEffect(t, object)
	}
	return in
}

// crds holds the CRDs that have been applied, by cluster and name. The App's schema is large, and
// the API server answers little else while all tests apply it at once.
var crds = struct {
	sync.Mutex
	applied map[string]bool
}{applied: map[string]bool{}}

func apply(ctx context.Context, c *sandboxtest.Cluster, object *unstructured.Unstructured) (err error) {
	if key := c.Config.Host + " " + object.GetName(); object.GetKind() == "CustomResourceDefinition" {
		crds.Lock()
		defer crds.Unlock()
		if crds.applied[key] {
			return nil
		}
		defer func() { crds.applied[key] = err == nil }()
	}
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	_, err = c.Dynamic.Resource(resource).Namespace(object.GetNamespace()).Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "test", Force: true})
	return err
}

// awaitEffect waits until a CRD is served, or a role that the operator is bound to holds.
func (in *Installation) awaitEffect(t testing.TB, object unstructured.Unstructured) {
	t.Helper()
	text := func(from map[string]any, path ...string) string {
		value, _, _ := unstructured.NestedString(from, path...)
		return value
	}
	switch object.GetKind() {
	case "CustomResourceDefinition":
		versions, _, _ := unstructured.NestedSlice(object.Object, "spec", "versions")
		groupVersion := text(object.Object, "spec", "group") + "/" + text(versions[0].(map[string]any), "name")
		sandboxtest.Eventually(t, object.GetName()+" to be served", func() bool {
			served, err := in.Account.Client.Discovery().ServerResourcesForGroupVersion(groupVersion)
			return err == nil && slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool {
				return r.Name == text(object.Object, "spec", "names", "plural")
			})
		})
	case "Role":
		var role rbacv1.Role
		check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role))
		rule := role.Rules[0]
		asked := authorizationv1.ResourceAttributes{Namespace: role.Namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: rule.Resources[0]}
		if len(rule.ResourceNames) > 0 {
			asked.Name = rule.ResourceNames[0]
		}
		sandboxtest.Eventually(t, "the role "+role.Name+" to hold", func() bool { return in.May(t, asked) })
	}
}

// May reports whether the operator's own account has a permission.
func (in *Installation) May(t testing.TB, what authorizationv1.ResourceAttributes) bool {
	t.Helper()
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &what}}
	review, err := in.Account.Client.AuthorizationV1().SelfSubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
	check(t, err)
	return review.Status.Allowed
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
