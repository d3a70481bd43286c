package pods

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Reference is a pod's use of another object in its namespace.
type Reference struct {
	Kind, Name string
	// Key is set if one key of a Secret or ConfigMap is used.
	Key      string
	Optional bool
	// Pull marks a pull secret, which a pod can do without if its images are public.
	Pull bool
	// Container and Path say where a description would have it, such as "env", "DB_PASSWORD".
	Container string
	Path      []string
}

// References returns the Secrets, ConfigMaps, claims and the account that a pod uses.
func References(pod *corev1.Pod) []Reference {
	var refs []Reference
	if account := Account(pod); account != "default" {
		refs = append(refs, Reference{Kind: "ServiceAccount", Name: account, Path: []string{"serviceAccount"}})
	}
	for _, secret := range pod.Spec.ImagePullSecrets {
		refs = append(refs, Reference{Kind: "Secret", Name: secret.Name, Pull: true, Path: []string{"images", "pullSecrets"}})
	}
	containers := Containers(pod)
	for _, c := range containers {
		for _, ref := range environment(c) {
			ref.Container = c.Name
			refs = append(refs, ref)
		}
	}
	for _, volume := range pod.Spec.Volumes {
		container, path := "", []string{"volumes"}
		for _, c := range slices.Backward(containers) {
			if i := slices.IndexFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name }); i >= 0 {
				container, path = c.Name, []string{"volumes", c.VolumeMounts[i].MountPath}
			}
		}
		for _, ref := range sources(volume) {
			ref.Container, ref.Path = container, path
			refs = append(refs, ref)
		}
	}
	return slices.DeleteFunc(refs, func(ref Reference) bool { return ref.Name == "" })
}

// Account returns the name of a pod's service account.
func Account(pod *corev1.Pod) string {
	if pod.Spec.ServiceAccountName == "" {
		return "default"
	}
	return pod.Spec.ServiceAccountName
}

func environment(c corev1.Container) []Reference {
	var refs []Reference
	add := func(kind, name, key string, optional *bool, path ...string) {
		refs = append(refs, Reference{Kind: kind, Name: name, Key: key, Optional: optional != nil && *optional, Path: path})
	}
	for _, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		if from := env.ValueFrom.SecretKeyRef; from != nil {
			add("Secret", from.Name, from.Key, from.Optional, "env", env.Name)
		}
		if from := env.ValueFrom.ConfigMapKeyRef; from != nil {
			add("ConfigMap", from.Name, from.Key, from.Optional, "env", env.Name)
		}
	}
	for _, env := range c.EnvFrom {
		if from := env.SecretRef; from != nil {
			add("Secret", from.Name, "", from.Optional, "envFrom")
		}
		if from := env.ConfigMapRef; from != nil {
			add("ConfigMap", from.Name, "", from.Optional, "envFrom")
		}
	}
	return refs
}

func sources(volume corev1.Volume) []Reference {
	var refs []Reference
	add := func(kind, name string, items []corev1.KeyToPath, optional *bool) {
		ref := Reference{Kind: kind, Name: name, Optional: optional != nil && *optional}
		refs = append(refs, ref)
		for _, item := range items {
			ref.Key = item.Key
			refs = append(refs, ref)
		}
	}
	switch {
	case volume.Secret != nil:
		add("Secret", volume.Secret.SecretName, volume.Secret.Items, volume.Secret.Optional)
	case volume.ConfigMap != nil:
		add("ConfigMap", volume.ConfigMap.Name, volume.ConfigMap.Items, volume.ConfigMap.Optional)
	case volume.PersistentVolumeClaim != nil:
		add("PersistentVolumeClaim", volume.PersistentVolumeClaim.ClaimName, nil, nil)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if from := source.Secret; from != nil {
				add("Secret", from.Name, from.Items, from.Optional)
			}
			if from := source.ConfigMap; from != nil {
				add("ConfigMap", from.Name, from.Items, from.Optional)
			}
		}
	}
	return refs
}

// IsLive reports whether a pod runs, or may yet.
func IsLive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !HasEnded(pod)
}

// HasEnded reports whether a pod has succeeded or failed.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsReady reports whether a pod takes traffic.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// LacksAccount reports whether admission has refused a pod because its service account does not exist.
func LacksAccount(err error) bool {
	return err != nil && strings.Contains(err.Error(), "error looking up service account")
}
