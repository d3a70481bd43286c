package spec

import (
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Canary tries a new version on a share of the traffic before it replaces the old one.
type Canary struct {
	// Percentages of the traffic, in rising order. `confirm` waits for a person, so `[confirm, 100]` is blue-green.
	// Default: `[10, 50]`.
	Steps []intstr.IntOrString `json:"steps,omitempty" form:"step"`
	// How long each step is watched at least.
	// Default: 2m.
	Hold *time.Duration `json:"hold,omitempty" range:"1,"`
	// A job that runs before the canary gets traffic. It finds the canary in `BERTH_CANARY_URL`,
	// or in `BERTH_CANARY_HOST` and `BERTH_CANARY_PORT`.
	Test string `json:"test,omitempty"`
	// A header that reaches the canary at any weight. It needs routes via `gateway` or `istio`, or the mesh.
	Header *CanaryHeader `json:"header,omitempty"`
	// Requests slower than this are judged as errors are, on their own.
	Latency *time.Duration `json:"latency,omitempty" form:"fine" range:"1,"`
	// An error rate that aborts at once, given enough requests, unless the stable version shares it.
	// Default: 5%.
	Ceiling Percent `json:"ceiling,omitempty" range:"1,100"`
	// What happens when the evidence is still too thin at the rollout's timeout.
	// Default: `confirm`.
	Inconclusive string `json:"inconclusive,omitempty" enum:"confirm,abort,promote"`
}

// StepConfirm is the step of a canary that waits for a person.
const StepConfirm = "confirm"

// stepWeight is 0 for [StepConfirm], and for a step that is not valid.
func stepWeight(step intstr.IntOrString) int32 {
	text := strings.TrimSuffix(step.String(), "%")
	if !isNumber(text, 1, 100) {
		return 0
	}
	weight, _ := strconv.ParseInt(text, 10, 32)
	return int32(weight)
}

// CanaryHeader is a header that takes a request to the canary.
type CanaryHeader struct {
	// The header's name. Required.
	Name string `json:"name,omitempty" form:"header"`
	// The value that it must have.
	// Default: `true`.
	Value string `json:"value,omitempty" form:"headerValue"`
}
