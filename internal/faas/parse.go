package faas

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	openfaasv1 "github.com/berth/berth/api/openfaas/v1"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/keypath"
	"github.com/berth/berth/spec"
)

// ProfileNames returns the Profiles that a Function takes, in order.
func ProfileNames(f *openfaasv1.FunctionSpec) []string {
	var names []string
	for name := range strings.SplitSeq(f.Annotations[AnnotationProfile], ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// checkScaleMin refuses a minimum that MinReplicas would pass over, since the Function would then run with one pod.
// It takes such a label off the pods, where a sign would be reported again as a mistake in a label's syntax.
func checkScaleMin(at keypath.Scope, podLabels map[string]string) {
	text := podLabels[LabelScaleMin]
	if _, err := strconv.ParseUint(text, 10, 31); text != "" && err != nil {
		at.At(LabelScaleMin).Error(diag.InvalidValue, fmt.Sprintf("%s cannot be %q", LabelScaleMin, text),
			fmt.Sprintf("write a whole number from 0 to %d, without a sign", math.MaxInt32))
		delete(podLabels, LabelScaleMin)
	}
}

// MinReplicas returns the fewest pods that a running Function has, or nil if it does not say.
func MinReplicas(f *openfaasv1.FunctionSpec) *int32 {
	least, err := strconv.ParseInt(f.Labels[LabelScaleMin], 10, 32)
	if err != nil || least <= 0 {
		return nil
	}
	return new(int32(least))
}

// Replicas returns the replicas that a Function's Deployment is to have, given those that it has, if any.
// The gateway does the scaling, so they are only ever raised to the minimum, and not from zero.
func Replicas(f *openfaasv1.FunctionSpec, current *int32) *int32 {
	least := MinReplicas(f)
	if current == nil || least != nil && *current > 0 && *current < *least {
		return least
	}
	return current
}

func nodes(at keypath.Scope, constraints []string) map[string]string {
	labels := map[string]string{}
	for i, constraint := range constraints {
		key, value, found := strings.Cut(constraint, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(strings.TrimPrefix(value, "="))
		switch earlier, taken := labels[key]; {
		case !found || len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0:
			at.At(strconv.Itoa(i)).Error(diag.InvalidValue,
				fmt.Sprintf("the constraint %q is not a node label and its value", constraint),
				"write KEY=VALUE, or take a Profile with an affinity")
		case taken && earlier != value:
			at.At(strconv.Itoa(i)).Error(diag.ConflictingKeys,
				fmt.Sprintf("no node has both %s=%s and %s=%s", key, earlier, key, value),
				"keep one of the constraints")
		default:
			labels[key] = value
		}
	}
	return labels
}

// gracePeriod lets a call that has just begun run to its timeout.
func gracePeriod(at keypath.Scope, environment map[string]string) time.Duration {
	return duration(at, environment, "write_timeout", 30*time.Second) + 2*time.Second
}

// duration reads an entry as whole seconds. A bare number counts seconds, as it does for the watchdog.
func duration(at keypath.Scope, entries map[string]string, key string, fallback time.Duration) time.Duration {
	const longest = 365 * 24 * time.Hour
	text := entries[key]
	if text == "" {
		return fallback
	}
	if strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > longest {
		at.At(key).Error(diag.InvalidValue, fmt.Sprintf("%s cannot be %q", key, entries[key]),
			"write a duration such as 30s or 2m")
		return fallback
	}
	return d.Truncate(time.Second)
}

func health(at keypath.Scope, annotations map[string]string, settings Settings) *spec.Health {
	const watchdogPath = "/_/health"
	defaults := DefaultSettings()
	check := spec.Check{Delay: new(duration(at, annotations, AnnotationHealthDelay, *cmp.Or(settings.ProbeDelay, defaults.ProbeDelay)))}
	if path := cmp.Or(annotations[AnnotationHealthPath], watchdogPath); settings.HTTPProbe || path != watchdogPath {
		check.HTTP, check.Port = "/"+strings.TrimPrefix(path, "/"), new(intstr.FromInt32(Port))
	} else {
		check.Exec = []string{"cat", "/tmp/.lock"}
	}
	timings := func(timeout, period time.Duration) *spec.Check {
		return &spec.Check{Timeout: &timeout, Period: &period, Successes: 1, Failures: 3}
	}
	return &spec.Health{
		Check: check,
		Ready: timings(cmp.Or(settings.ReadyTimeout, defaults.ReadyTimeout), cmp.Or(settings.ReadyPeriod, defaults.ReadyPeriod)),
		Live:  timings(cmp.Or(settings.LiveTimeout, defaults.LiveTimeout), cmp.Or(settings.LivePeriod, defaults.LivePeriod)),
	}
}
