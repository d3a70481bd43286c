package platform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

// OpenShift writes these on each namespace.
const (
	annotationUsers  = "openshift.io/sa.scc.uid-range"
	annotationGroups = "openshift.io/sa.scc.supplemental-groups"
)

// CureIDs is the cure for pods that a security context constraint refuses for their ids.
const CureIDs = "write security: {user: platform}, without fsGroup or a volume's owner, unless the account may use other ids"

// CheckIDs warns of a user or fsGroup that OpenShift's restricted-v2 refuses in a namespace with some
// annotations. It is no error, since the pod's account may have been granted another constraint.
func CheckIDs(pod *corev1.PodSpec, annotations map[string]string) *Warning {
	first, last, assigned := firstBlock(annotations[annotationUsers])
	if !assigned {
		return nil
	}
	warn := func(format string, ids ...any) *Warning {
		return &Warning{
			Code: diag.PodsRefused, Key: []string{"security", "user"}, Value: spec.UserPlatform,
			Message: fmt.Sprintf("OpenShift gives this namespace "+format, ids...), Cure: CureIDs,
		}
	}
	shared := cmp.Or(pod.SecurityContext, &corev1.PodSecurityContext{})
	for _, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		own := cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
		if user := cmp.Or(own.RunAsUser, shared.RunAsUser); user != nil && (*user < first || *user > last) {
			return warn("the users %d to %d, and restricted-v2 refuses user %d", first, last, *user)
		}
	}
	// Of all the groups, only the first may own volumes.
	group, _, assigned := firstBlock(cmp.Or(annotations[annotationGroups], annotations[annotationUsers]))
	if assigned && shared.FSGroup != nil && *shared.FSGroup != group {
		return warn("the fsGroup %d, and restricted-v2 refuses %d", group, *shared.FSGroup)
	}
	return nil
}

// firstBlock reads the first of a list of START/SIZE or START-END.
func firstBlock(list string) (first, last int64, ok bool) {
	block, _, _ := strings.Cut(list, ",")
	var size int64
	if _, err := fmt.Sscanf(block, "%d/%d", &first, &size); err == nil {
		return first, first + size - 1, size > 0
	}
	_, err := fmt.Sscanf(block, "%d-%d", &first, &last)
	return first, last, err == nil && first <= last
}
