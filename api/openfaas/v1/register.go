package v1

import (
	_ "embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API version of Functions and Profiles.
var GroupVersion = schema.GroupVersion{Group: "openfaas.com", Version: "v1"}

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Function{}, &FunctionList{}, &Profile{}, &ProfileList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

var (
	//go:embed crds/openfaas.com_functions.yaml
	functionCRD string
	//go:embed crds/openfaas.com_profiles.yaml
	profileCRD string
)

// CRDs returns the two CustomResourceDefinitions as YAML documents.
func CRDs() []byte { return []byte(functionCRD + profileCRD) }
