package manifests

import (
	"maps"

	"github.com/berth/berth/spec"
)

// shareLabels takes off the labels that every object has, and returns them for the app.
func shareLabels(objects []*object) map[string]string {
	const fewest = 3
	if len(objects) < fewest {
		return nil
	}
	shared := objects[0].GetLabels()
	for _, o := range objects {
		shared = common(shared, o.GetLabels())
	}
	for _, o := range objects {
		setLabels(o.Unstructured, without(o.GetLabels(), shared))
	}
	return shared
}

// labelKeys puts each label and annotation under the one key that reaches just the objects that have it.
func (p *proposal) labelKeys() {
	var selector map[string]string
	if p.service != nil {
		selector = p.service.Selector
	}
	if len(p.companions) > 0 {
		p.pod.ObjectLabels = p.GetLabels()
	}
	for _, c := range p.companions {
		p.pod.ObjectLabels = common(p.pod.ObjectLabels, c.GetLabels())
	}
	own := without(p.GetLabels(), p.pod.ObjectLabels)
	p.pod.Labels = common(own, p.template.Labels)
	p.pod.WorkloadLabels, p.pod.PodLabels = without(own, p.pod.Labels), without(p.template.Labels, p.pod.Labels, selector)

	p.pod.Annotations = common(p.GetAnnotations(), p.template.Annotations)
	p.pod.WorkloadAnnotations, p.pod.PodAnnotations = without(p.GetAnnotations(), p.pod.Annotations), without(p.template.Annotations, p.pod.Annotations)

	for _, c := range p.companions {
		switch labels := without(c.GetLabels(), p.pod.ObjectLabels); c.GetKind() {
		case "ServiceAccount":
			p.pod.ServiceAccount.Labels = labels
		case "Service":
			p.service.Expose.Labels = labels
			p.trimExpose()
		case "HorizontalPodAutoscaler":
			p.service.Replicas.Metadata = p.metadataKeys(c.object, labels)
		case "PodDisruptionBudget":
			p.service.Budget.Metadata = p.metadataKeys(c.object, labels)
		case "Role":
			p.pod.Access.Metadata = p.metadataKeys(c.object, labels)
		}
	}
}

// metadataKeys returns what sets a companion apart from one that is named and labelled as its workload, or nil.
func (p *proposal) metadataKeys(o *object, labels map[string]string) *spec.Metadata {
	keys := spec.Metadata{Labels: labels, Annotations: o.GetAnnotations()}
	if o.GetName() != p.GetName() {
		keys.Name = o.GetName()
	} else if len(keys.Labels)+len(keys.Annotations) == 0 {
		return nil
	}
	return &keys
}

// common returns the entries that two mappings share, or nil.
func common(a, b map[string]string) map[string]string { return without(a, without(a, b)) }

// without returns the entries of m that none of the others has, or nil.
func without(m map[string]string, others ...map[string]string) map[string]string {
	m = maps.Clone(m)
	for _, other := range others {
		maps.DeleteFunc(m, func(key, value string) bool {
			theirs, found := other[key]
			return found && theirs == value
		})
	}
	return orNil(m)
}
