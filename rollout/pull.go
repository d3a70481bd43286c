package rollout

import (
	"strings"
)

// pullFailure reads the kubelet's reason first and the runtime's text second. The texts are those
// of containerd, CRI-O and Docker; one that is not known is given time, as it may be the network's.
func (q inquiry) pullFailure(c container) *symptom {
	message := c.status.State.Waiting.Message
	// Before Kubernetes 1.32 the back-off's message does not repeat the error.
	if e := q.lastEvent(c.pod.UID, `Failed to pull image "`+c.Image+`"`, "Failed"); e != nil && c.waiting() == "ImagePullBackOff" && !strings.Contains(message, `": `) {
		message = e.Message
	}
	message = strings.TrimPrefix(message, `Back-off pulling image "`+c.Image+`": ErrImagePull: `)
	s := &symptom{evidence: []string{pullPreamble().ReplaceAllString(message, "")}, key: []string{"image"}}

	switch text := withoutReferences(message); {
	case c.waiting() == "InvalidImageName":
		s.cause, s.text = InvalidImage, "the image name "+c.Image+" is not valid"
		s.cure = "write it as registry/name:tag, with the name in lower case"
	case c.waiting() == "ErrImageNeverPull":
		s.cause, s.text = UnknownImage, "the image "+c.Image+" is not on the node, and may not be pulled"
		s.key, s.cure = []string{"images", "pullPolicy"}, "load the image onto the nodes, or set images.pullPolicy to IfNotPresent"
	case containsAny(text, "no match for platform", "no matching manifest", "no image found in"):
		s.cause, s.text = UnknownImage, "the image "+c.Image+" is not built for the node's platform"
		s.cure = "build it for the nodes' architecture, or choose other nodes with `nodes`"
	case strings.Contains(text, "repository does not exist"):
		// Docker Hub gives one answer for a private repository and for none.
		s.cause, s.text = PullDenied, "the image "+c.Image+" does not exist, or is private"
		s.cure = "check its name; if it is private, " + pullSecretCure(c)
	case containsAny(text, "unauthorized", "authentication required", "authorization failed", "403 forbidden", "denied:", "is denied", "access denied", "no basic auth credentials"):
		s.cause, s.text = PullDenied, "the registry refuses to give out "+c.Image
		s.key, s.cure = []string{"images", "pullSecrets"}, pullSecretCure(c)
		s.began, s.patience = placedAt(c.pod), q.patience.Pull
	case containsAny(text, ": not found", "manifest unknown", "name unknown", "manifest for not found", "404 not found") && !strings.Contains(text, "content digest"):
		s.cause, s.text = UnknownImage, "the image "+c.Image+" does not exist"
		s.cure = "check the name and the tag, and that the image was pushed"
	default:
		s.cause, s.text = PullFailed, "the image "+c.Image+" cannot be pulled"
		s.cure = "check the registry's name, and that the nodes can reach it"
		s.began, s.patience = placedAt(c.pod), q.patience.Pull
		if strings.Contains(text, "qps exceeded") { // the kubelet's own limit, met when many pods start at once
			s.patience = q.patience.Mount
		}
	}
	return s
}

func pullSecretCure(c container) string {
	var names []string
	for _, secret := range c.pod.Spec.ImagePullSecrets {
		names = append(names, secret.Name)
	}
	if len(names) == 0 {
		return "name a Secret with the registry's credentials in images.pullSecrets"
	}
	return "check that the pull secret (" + strings.Join(names, ", ") + ") exists and holds valid credentials for this registry"
}

// pullPreamble is what containerd puts before the reason, which names the image twice more.
var pullPreamble = pattern(`(?:rpc error: code = \w+ desc = )?failed to pull and unpack image "[^"]*": (?:failed to resolve reference "[^"]*": )?`)

var imageReference = pattern(`\S*(?:/|\w:\w)\S*?(:?)(?:\s+|$)`)

// withoutReferences drops images and URLs from a message, so that their names are not read as errors.
func withoutReferences(message string) string {
	return strings.ReplaceAll(imageReference().ReplaceAllString(strings.ToLower(message), "$1 "), "  ", " ")
}
