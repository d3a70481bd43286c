package rollout

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// reference names a Secret or ConfigMap, and perhaps one of its keys.
type reference struct {
	secret    bool
	name, key string
}

var (
	absentObject    = pattern(`(?i)\b(secret|configmap)s? "([^"]+)" not found`)
	absentEnvKey    = pattern(`couldn't find key (\S+) in (Secret|ConfigMap) [^/\s]+/(\S+)`)
	absentVolumeKey = pattern(`references non-existent (secret|config) key: (\S+)`)
	volumeName      = pattern(`for volume "([^"]+)"`)
)

// createFailure explains a container that the kubelet or the runtime would not create.
func (q inquiry) createFailure(c container) *symptom {
	message := c.status.State.Waiting.Message
	if ref, ok := absentIn(message); ok {
		s := q.absence(ref, message)
		s.key = envKey(c.Container, ref)
		return s
	}
	s := &symptom{cause: NeedsRoot, evidence: []string{message}, key: []string{"security", "user"}}
	switch {
	case strings.Contains(message, "non-numeric user"):
		s.text, s.cure = "the image names its user, so the kubelet cannot tell that it is not root", "set security.user to that user's number"
	case containsAny(message, "will run as root", "breaks non-root policy"):
		s.text = "the image " + c.Image + " runs as root, which the pod forbids"
		s.cure = "set security.user to a number that the image can run as, or to 0 if it needs root"
	default:
		s.cause, s.text = CannotStart, c.says("cannot be created", "cannot be created")
		s.evidence, s.output = nil, []string{message} // a runtime may quote the environment
		s.key, s.cure = []string{"image"}, "mend what the runtime names"
		if containsAny(message, "no command specified", "executable file") {
			s.key, s.cure = []string{"command"}, commandCure
		}
		s.began, s.patience = placedAt(c.pod), q.patience.Pull
	}
	return s
}

// setupFailure explains a pod whose containers have not been tried yet. Only events tell of that.
func (q inquiry) setupFailure(pod *corev1.Pod) *symptom {
	e := q.lastEvent(pod.UID, "", "FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "SuccessfulAttachVolume", "Pulling", "Pulled")
	if e == nil || e.Type != corev1.EventTypeWarning {
		return nil
	}
	if e.Reason == "FailedCreatePodSandBox" {
		return &symptom{cause: CannotStart, text: "the node cannot set up the new pods", evidence: []string{e.Message},
			cure: "look at the node's network plugin and runtime", began: placedAt(pod), patience: q.patience.Mount}
	}
	if strings.Contains(e.Message, "Unable to attach or mount") { // a mere summary of an earlier event
		e = cmp.Or(q.lastEvent(pod.UID, "for volume", "FailedMount", "FailedAttachVolume"), e)
	}
	s := &symptom{cause: MountFailed, text: "a volume of the new pods cannot be mounted", evidence: []string{e.Message},
		cure: "check the volume's source, and that no pod on another node holds it", began: placedAt(pod), patience: q.patience.Mount}
	volume := ""
	if m := volumeName().FindStringSubmatch(e.Message); m != nil {
		volume = m[1]
	}
	if ref, ok := absentIn(e.Message); ok {
		ref.name = cmp.Or(ref.name, sourceOf(pod, volume, ref.key))
		s = q.absence(ref, e.Message)
	}
	s.key = []string{"volumes"}
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if i := slices.IndexFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume }); i >= 0 {
			s.container, s.key = c.Name, []string{"volumes", c.VolumeMounts[i].MountPath}
			break
		}
	}
	return s
}

func absentIn(message string) (reference, bool) {
	if m := absentObject().FindStringSubmatch(message); m != nil {
		return reference{secret: strings.EqualFold(m[1], "secret"), name: m[2]}, true
	}
	if m := absentEnvKey().FindStringSubmatch(message); m != nil {
		return reference{secret: m[2] == "Secret", name: m[3], key: m[1]}, true
	}
	if m := absentVolumeKey().FindStringSubmatch(message); m != nil {
		return reference{secret: m[1] == "secret", key: m[2]}, true
	}
	return reference{}, false
}

func (q inquiry) absence(ref reference, message string) *symptom {
	s := &symptom{cause: MissingConfig, absent: ref, evidence: []string{message}}
	object, section := "the ConfigMap "+ref.name, "configs"
	if ref.secret {
		s.cause, object, section = MissingSecret, "the Secret "+ref.name, "secrets"
	}
	s.text, s.cure = object+" does not exist", "create it, declare it under "+section+", or correct its name"
	if ref.key != "" {
		s.text, s.cure = object+" has no key "+ref.key, "add the key, or correct its name"
	}
	if q.excused[ref] || q.excused[reference{secret: ref.secret, name: ref.name}] {
		s.harmless, s.text = true, "the new pods wait for "+object
	}
	return s
}

// envKey returns the key through which a container uses a Secret or ConfigMap.
func envKey(c *corev1.Container, ref reference) []string {
	for _, env := range c.Env {
		var used reference
		if from := env.ValueFrom; from != nil && from.SecretKeyRef != nil {
			used = reference{true, from.SecretKeyRef.Name, from.SecretKeyRef.Key}
		} else if from != nil && from.ConfigMapKeyRef != nil {
			used = reference{false, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key}
		}
		if used.secret == ref.secret && used.name == ref.name && (ref.key == "" || used.key == ref.key) {
			return []string{"env", env.Name}
		}
	}
	return []string{"envFrom"}
}

// sourceOf returns the name of the Secret or ConfigMap from which a volume takes a key.
func sourceOf(pod *corev1.Pod, volume, key string) string {
	takes := func(items []corev1.KeyToPath) bool {
		return slices.ContainsFunc(items, func(item corev1.KeyToPath) bool { return item.Key == key })
	}
	for _, v := range pod.Spec.Volumes {
		switch {
		case v.Name != volume:
		case v.Secret != nil:
			return v.Secret.SecretName
		case v.ConfigMap != nil:
			return v.ConfigMap.Name
		case v.Projected != nil:
			for _, source := range v.Projected.Sources {
				if source.Secret != nil && takes(source.Secret.Items) {
					return source.Secret.Name
				}
				if source.ConfigMap != nil && takes(source.ConfigMap.Items) {
					return source.ConfigMap.Name
				}
			}
		}
	}
	return volume
}
