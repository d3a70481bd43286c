package v1alpha1

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheOperatorsKeysStandBesideTheDescriptions(t *testing.T) {
	const text = `{"Suspend":1,"adopt":true,"serviceAccountName":"deployer","services":{"api":null},"stage":"prod","suspend":true,"takeOver":true}`
	var spec AppSpec
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	want := AppSpec{
		Description:        map[string]json.RawMessage{"Suspend": []byte(`1`), "services": []byte(`{"api":null}`)},
		ServiceAccountName: "deployer", Stage: "prod", Suspend: true, Adopt: true, TakeOver: true,
	}
	if diff := cmp.Diff(want, spec); diff != "" {
		t.Error(diff)
	}
	if again, err := json.Marshal(spec); err != nil || string(again) != text {
		t.Errorf("got %s, %v; want %s", again, err, text)
	}
}

func TestACopySharesNothing(t *testing.T) {
	build := func() *AppList {
		return &AppList{Items: []App{{
			ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"a"}},
			Spec:       AppSpec{Description: map[string]json.RawMessage{"a": []byte(`1`)}},
			Status: AppStatus{
				Conditions: []metav1.Condition{{}}, Revision: new(int64(1)), LastDeploy: &Deploy{}, Diagnosis: []Finding{{Evidence: []string{"a"}}},
			},
		}}}
	}
	original := build()
	copied := original.DeepCopyObject().(*AppList)
	if diff := cmp.Diff(original, copied); diff != "" {
		t.Fatal(diff)
	}
	app := &copied.Items[0]
	app.Finalizers[0], app.Spec.Description["a"][0], app.Status.Diagnosis[0].Evidence[0] = "b", '2', "b"
	app.Status.Conditions[0].Type, *app.Status.Revision, app.Status.LastDeploy.Generation = "b", 2, 2
	if diff := cmp.Diff(build(), original); diff != "" {
		t.Error(diff)
	}
}
