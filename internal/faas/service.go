// Package faas translates an OpenFaaS Function into a description. It touches no cluster.
//
// [Service] gives the keys that a Function stands for, and is all that an import needs. [Translate] adds
// what only the operator's objects have, and [Render] passes that through package render.
package faas

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	openfaasv1 "github.com/berth/berth/api/openfaas/v1"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/keypath"
	"github.com/berth/berth/spec"
)

// The labels and annotations that OpenFaaS gives a meaning.
const (
	LabelFunction = "faas_function"
	LabelScaleMin = "com.openfaas.scale.min"

	AnnotationSpec           = "com.openfaas.function.spec"
	AnnotationProfile        = "com.openfaas.profile"
	AnnotationServiceAccount = "com.openfaas.serviceaccount"
	AnnotationHealthPath     = "com.openfaas.health.http.path"
	AnnotationHealthDelay    = "com.openfaas.health.http.initialDelay"
)

// What every function's container has.
const (
	Port       = 8080
	SecretsDir = "/var/openfaas/secrets"
)

// Settings are the operator's choices for all Functions. A zero field takes the value of [DefaultSettings].
type Settings struct {
	PullPolicy string
	// HTTPProbe asks the watchdog over HTTP, where the default looks for its lock file.
	HTTPProbe bool
	// NonRoot runs every container as user 12000.
	NonRoot bool

	ProbeDelay                *time.Duration
	ReadyTimeout, ReadyPeriod time.Duration
	LiveTimeout, LivePeriod   time.Duration
}

// DefaultSettings returns the settings that OpenFaaS starts with.
func DefaultSettings() Settings {
	return Settings{
		PullPolicy: string(corev1.PullAlways), ProbeDelay: new(3 * time.Second),
		ReadyTimeout: time.Second, ReadyPeriod: 10 * time.Second, LiveTimeout: time.Second, LivePeriod: 10 * time.Second,
	}
}

// Surroundings is what decides a Function's objects, beside the Function.
type Surroundings struct {
	Settings
	// Profiles holds those that exist, by name.
	Profiles map[string]*openfaasv1.ProfileSpec
	// ProfilesNamespace is where they were sought.
	ProfilesNamespace string
	// Secrets holds the types of those that exist, by name.
	Secrets map[string]corev1.SecretType
	// Selector is that of a Deployment that exists already, since it cannot change.
	Selector map[string]string
}

// Service returns the keys that a Function stands for under `preset: none`. It records what is wrong
// beneath at, the place of the Function's spec. Values that are only passed on are left to spec and render.
func Service(at keypath.Scope, fn *openfaasv1.Function, around Surroundings) *spec.Service {
	f := &fn.Spec
	s := &spec.Service{
		Container: spec.Container{
			Image:     f.Image,
			Ports:     map[string]spec.Port{"http": {Port: Port, Unnamed: true}}, // as on the pods that OpenFaaS started, which the Service must still reach
			Env:       environment(f),
			Health:    health(at.At("annotations"), f.Annotations, around.Settings),
			Resources: spec.Resources{Requests: amounts(f.Requests), Limits: amounts(f.Limits)},
			Security:  spec.Security{ReadOnly: new(f.ReadOnlyRootFilesystem), Escalation: new(false)},
			Volumes:   map[string]spec.Volume{},
		},
		Pod: spec.Pod{
			Images:      spec.Images{PullPolicy: cmp.Or(around.PullPolicy, DefaultSettings().PullPolicy)},
			Nodes:       nodes(at.At("constraints"), f.Constraints),
			Shutdown:    spec.Shutdown{Timeout: new(gracePeriod(at.At("environment"), f.Environment))},
			Labels:      map[string]string{LabelFunction: f.Name},
			Annotations: maps.Clone(f.Annotations),
		},
		Expose:   &spec.Expose{Type: "cluster"},
		Replicas: spec.Replicas{External: true, Min: MinReplicas(f)},
		Rollout:  spec.Rollout{Surge: new(intstr.FromInt32(1)), Unavailable: new(intstr.FromInt32(0)), History: new(int32(5))},
		Selector: around.Selector,
	}
	if len(s.Selector) == 0 {
		s.Selector = map[string]string{"app": f.Name, "controller": fn.Name}
	}
	if account := f.Annotations[AnnotationServiceAccount]; account != "" {
		s.ServiceAccount = &spec.ServiceAccount{Name: account}
	}
	if f.ReadOnlyRootFilesystem {
		s.Volumes["/tmp"] = spec.Volume{Empty: &spec.EmptyVolume{}}
	}
	addLabels(at.At("labels"), s, f.Labels)
	checkScaleMin(at.At("labels"), s.PodLabels)
	addSecrets(at.At("secrets"), s, f.Secrets, around.Secrets)
	addProfile(at.At("annotations", AnnotationProfile), s, f, around)
	return s
}

func environment(f *openfaasv1.FunctionSpec) map[string]spec.EnvVar {
	env := map[string]spec.EnvVar{}
	if f.Handler != "" {
		env["fprocess"] = spec.EnvVar{Value: f.Handler}
	}
	for name, value := range f.Environment {
		env[name] = spec.EnvVar{Value: value}
	}
	return env
}

func amounts(r *openfaasv1.FunctionResources) map[string]spec.Quantity {
	all := map[string]spec.Quantity{}
	if r != nil && r.CPU != "" {
		all["cpu"] = spec.Quantity(r.CPU)
	}
	if r != nil && r.Memory != "" {
		all["memory"] = spec.Quantity(r.Memory)
	}
	return all
}

// addLabels gives the pods the Function's labels, but for those by which the Deployment and the Service find them.
func addLabels(at keypath.Scope, s *spec.Service, labels map[string]string) {
	s.PodLabels = map[string]string{}
	for key, value := range labels {
		switch fixed := cmp.Or(s.Labels[key], s.Selector[key]); fixed {
		case "":
			s.PodLabels[key] = value
		case value:
		default:
			at.At(key).Warn(diag.ReservedName, fmt.Sprintf("the label %s selects the pods, so it stays %q", key, fixed),
				"remove it, or choose another name")
		}
	}
}

func addSecrets(at keypath.Scope, s *spec.Service, names []string, types map[string]corev1.SecretType) {
	var mounted []string
	for i, name := range names {
		switch kind, found := types[name]; {
		case slices.Contains(names[:i], name):
		case !found:
			at.At(strconv.Itoa(i)).Error(diag.UnknownReference, fmt.Sprintf("there is no Secret %q", name),
				"create it in the Function's namespace")
		case kind == corev1.SecretTypeDockercfg || kind == corev1.SecretTypeDockerConfigJson:
			s.Images.PullSecrets = append(s.Images.PullSecrets, name)
		default:
			mounted = append(mounted, name)
		}
	}
	if len(mounted) > 0 {
		s.Volumes[SecretsDir] = spec.Volume{Secrets: mounted, ReadOnly: new(true)}
	}
}
