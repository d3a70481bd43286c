package render

import (
	"cmp"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/internal/names"
	"github.com/berth/berth/spec"
)

func (w *workload) renderIngress(meta metav1.ObjectMeta, service string, group []route) {
	routing := w.app.Routing
	ingress := &networkingv1.Ingress{ObjectMeta: meta}
	if routing.Class != "" {
		ingress.Spec.IngressClassName = &routing.Class
	}
	for _, routes := range groupBy(group, byHost) {
		rule := &networkingv1.HTTPIngressRuleValue{}
		for _, r := range routes {
			port := networkingv1.ServiceBackendPort{Name: r.backend.name}
			if port.Name == "" || r.Port != nil && r.Port.Type == intstr.Int {
				port = networkingv1.ServiceBackendPort{Number: r.backend.onService}
			}
			rule.Paths = append(rule.Paths, networkingv1.HTTPIngressPath{
				Path: r.Path, PathType: new(cmp.Or(networkingv1.PathType(r.PathType), networkingv1.PathTypePrefix)),
				Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: service, Port: port}},
			})
		}
		ingress.Spec.Rules = append(ingress.Spec.Rules, networkingv1.IngressRule{Host: routes[0].Host, IngressRuleValue: networkingv1.IngressRuleValue{HTTP: rule}})
	}

	// cert-manager issues every certificate that an Ingress with its annotation names, and two
	// Ingresses must not ask for the same one.
	issued := false
	secretOf := func(r route) string {
		tls := valueOr(r.TLS, spec.TLS{None: routing.Issuer == "" || r.Host == ""})
		switch {
		case tls.None:
			return ""
		case routing.Issuer != "" && w.app.Secrets[tls.Secret] == nil:
			issued = true
			return cmp.Or(tls.Secret, names.WithSuffix(meta.Name, "tls", names.MaxLabel))
		}
		return w.secretName(cmp.Or(tls.Secret, names.WithSuffix(w.name, "tls", names.MaxLabel)))
	}
	for _, routes := range groupBy(group, secretOf) {
		if secret := secretOf(routes[0]); secret != "" {
			hosts, _ := hostsAndPaths(routes)
			ingress.Spec.TLS = append(ingress.Spec.TLS, networkingv1.IngressTLS{Hosts: hosts, SecretName: secret})
		}
	}
	if issued {
		ingress.Annotations = merged(map[string]string{"cert-manager.io/cluster-issuer": routing.Issuer}, ingress.Annotations)
	}
	w.add("Ingress", ingress)
}
