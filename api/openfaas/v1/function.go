package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Function is a container that answers HTTP on port 8080, run as a Deployment behind a Service.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=`.spec.image`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Function struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec FunctionSpec `json:"spec"`
	// +optional
	Status FunctionStatus `json:"status,omitzero"`
}

// FunctionSpec says what a Function runs.
type FunctionSpec struct {
	// The name of the Deployment, its container and the Service.
	Name string `json:"name"`
	// The container's image.
	Image string `json:"image"`
	// The command that the watchdog runs. It becomes the variable fprocess.
	Handler string `json:"handler,omitempty"`
	// Annotations of the Deployment and its pods. Those under com.openfaas. also choose
	// Profiles, the service account and the health check.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Labels of the pods. com.openfaas.scale.min sets the fewest replicas.
	Labels map[string]string `json:"labels,omitempty"`
	// Environment variables. write_timeout also sets how long a pod may take to stop.
	Environment map[string]string `json:"environment,omitempty"`
	// Labels that a node must have, each as key=value or key == value.
	Constraints []string `json:"constraints,omitempty"`
	// Secrets of the Function's namespace. Registry credentials are used to pull the image,
	// and the keys of the others are files in /var/openfaas/secrets.
	Secrets []string `json:"secrets,omitempty"`
	// What the container may use at most.
	Limits *FunctionResources `json:"limits,omitempty"`
	// What the container is sure to get.
	Requests *FunctionResources `json:"requests,omitempty"`
	// Makes everything but /tmp read-only.
	// +optional
	ReadOnlyRootFilesystem bool `json:"readOnlyRootFilesystem"`
}

// FunctionResources is an amount of memory and CPU.
type FunctionResources struct {
	// A quantity such as 128Mi.
	Memory string `json:"memory,omitempty"`
	// A quantity such as 100m.
	CPU string `json:"cpu,omitempty"`
}

// The types of a Function's conditions, as kstatus reads them.
const (
	// ConditionReady is true once the spec is rolled out.
	ConditionReady = "Ready"
	// ConditionReconciling is present while it rolls out.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while something keeps it from rolling out.
	ConditionStalled = "Stalled"
)

// FunctionStatus says how a Function is doing.
type FunctionStatus struct {
	// The generation that the conditions are about.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready, and Reconciling or Stalled while Ready is false.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// FunctionList is a list of Functions.
//
// +kubebuilder:object:root=true
type FunctionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Function `json:"items"`
}
