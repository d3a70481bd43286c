package render_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"
)

// withAPI returns a description with keys for the service api, beside a database, and more top-level keys.
func withAPI(keys, more string) string {
	return "name: shop\nservices:\n  db: {image: db:1, port: 5432}\n  api: {image: api:1, port: 8080, " + keys + "}\n" + more
}

func TestPlatformWarningsAndTheirCures(t *testing.T) {
	t.Parallel()
	const (
		vault   = "podAnnotations: {vault.hashicorp.com/agent-inject: 'true'}"
		linkerd = "podAnnotations: {linkerd.io/inject: enabled}"
		nlb     = "expose: {type: loadbalancer, annotations: {service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip}}"
		alb     = "routing: {class: alb}"
		bind    = "ports: {web: 80}, security: {capabilities: [NET_BIND_SERVICE]"
	)
	// Each warning is its code and the key of its remedy.
	for _, c := range []struct{ keys, more, want string }{
		{"host: a.example.com, health: /healthz, ports: {web: 80}", "routing: {class: nginx, issuer: acme}", ""},

		{"expose: loadbalancer, allow: [db, {namespace: x}]", "", "blocks-route allow.cidrs"},
		{"expose: loadbalancer, allow: [db, 10.0.0.0/16]", "", ""},
		{"host: a.example.com, allow: [{namespace: x}]", "routing: {class: gce}", "blocks-route allow.cidrs"},
		{"host: a.example.com, allow: 35.191.0.0/16", "routing: {class: gce}", ""},
		{"host: a.example.com, allow: [db]", "", "blocks-route "},
		{"host: a.example.com, allow: [ingress/traefik]", "", ""},

		{"routes: [{tls: wildcard}]", "routing: {issuer: acme}", "not-issued routes[0].tls.issue"},
		{"routes: [{tls: {secret: wildcard, issue: false}}]", "routing: {issuer: acme}", ""},
		{"routes: [{tls: wildcard}]", "routing: {issuer: acme}\nsecrets: {wildcard: {live: true}}", ""},
		{"routes: [{tls: wildcard}]", "", ""},

		{nlb, "", "drops-requests shutdown.delay"},
		{nlb + ", shutdown: {delay: 30s}", "", ""},
		{nlb + ", hooks: {preStop: [sleep, '30']}", "", ""},
		{"host: a.example.com", alb, "drops-requests shutdown.delay"},
		{"host: a.example.com, expose: node", alb, ""},
		{"expose: node, routes: [{annotations: {alb.ingress.kubernetes.io/target-type: ip}}]", "", "drops-requests shutdown.delay"},

		{vault, "", "pods-refused access.token"},
		{vault + ", access: {token: true}", "", ""},
		{vault + ", access: {events: true}", "", ""},
		{vault + ", preset: none", "", ""},

		{linkerd, "", "no-effect health"},
		{linkerd + ", health: /healthz", "", ""},
		{linkerd + ", annotations: {config.linkerd.io/skip-inbound-ports: '25,8000-8100'}", "", ""},
		{"podAnnotations: {linkerd.io/inject: disabled}", "namespace: {annotations: {linkerd.io/inject: enabled}}", "no-effect services.db.health"},

		{"env: {DB_HOST: db}", "", "service-link serviceLinks"},
		{"args: ['--port=$(DB_PORT)']", "", "service-link serviceLinks"},
		{"env: {DB_HOST: db}, envFrom: [{config: c}]", "configs: {c: {data: {A: b}}}", "service-link serviceLinks"},
		{"env: {DB_HOST: db}, envFrom: [{config: c, prefix: DB_}]", "configs: {c: {data: {PORT: 5432}}}", ""},
		{"env: {DB_HOST: db, DB_PORT: 5432}", "", ""},
		{"env: {DB_HOST: db}, serviceLinks: false", "", ""},
		{"env: {MAIL_HOST: mail.example.com}", "", ""},

		{bind + "}", "", "no-effect security.lowPorts"},
		{bind + ", lowPorts: true}", "", ""},
		{bind + ", user: 0}", "", ""},

		{"kind: stateful, security: {user: platform}, volumes: {/data: {size: 1Gi, owner: 1}}", "", "pods-refused "},
	} {
		var got []string
		for _, w := range mustRender(t, withAPI(c.keys, c.more)).Warnings {
			got = append(got, string(w.Code)+" "+strings.TrimPrefix(w.Remedy.Key, "services.api."))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s %s: got %q, want %q", c.keys, c.more, got, c.want)
		}
	}
}

func TestPlatformMistakes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ keys, more, want string }{
		{"allow: [10.0.0.1/16]", "", "not a valid CIDR"},
		{"allow: [10.0.0.1]", "", "not a valid CIDR"},
		{"allow: {services: [10.0.0.0/8]}", "", "is an address"},
		{"allow: [billing/Api]", "", "not a valid name"},
		{"sidecars: {s: {security: {user: platform}}}", "", "holds for the whole pod"},
		{"sidecars: {s: {security: {lowPorts: true}}}", "", "holds for the whole pod"},
		{"hostNetwork: true, security: {lowPorts: true}", "", "network of its node"},
		{"routes: [{tls: {secret: c, issue: true}}]", "", "there is no issuer"},
		{"routes: [{tls: {secret: c, issue: true}}]", "routing: {issuer: acme}\nsecrets: {c: {data: {a: b}}}", "would overwrite"},
		{"routes: [{tls: {secret: c, issue: true}}, {path: /a, tls: c}]", "routing: {issuer: acme}", "would overwrite"},
	} {
		if _, err := tryRender(t, withAPI(c.keys, c.more)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.keys, err, c.want)
		}
	}
}

func TestAPlatformUserLeavesEveryIDOut(t *testing.T) {
	t.Parallel()
	for _, security := range []string{"{user: platform}", "{user: platform, pod: {}}"} {
		result := mustRender(t, withAPI("security: "+security+", sidecars: {s: {image: s:1}}, init: [{name: i}]", ""))
		pod := find[appsv1.Deployment](t, result, "Deployment/api").Spec.Template.Spec
		text, err := yaml.Marshal(pod)
		if err != nil {
			t.Fatal(err)
		}
		for _, field := range []string{"runAsUser", "runAsGroup", "fsGroup"} {
			if strings.Contains(string(text), field) {
				t.Errorf("%s leaves %s in:\n%s", security, field, text)
			}
		}
		for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
			if pod.SecurityContext.RunAsNonRoot == nil && c.SecurityContext.RunAsNonRoot == nil {
				t.Errorf("with %s, %s may run as root", security, c.Name)
			}
		}
	}
}

func TestAllowNamesAddressesAndOtherNamespaces(t *testing.T) {
	t.Parallel()
	var want []networkingv1.NetworkPolicyPeer
	if err := yaml.UnmarshalStrict([]byte(`
- namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: billing}}
  podSelector: {matchLabels: {app.kubernetes.io/name: worker}}
- ipBlock: {cidr: 10.0.0.0/16}
- ipBlock: {cidr: "2001:db8::/32"}`), &want); err != nil {
		t.Fatal(err)
	}
	for _, allow := range []string{
		`[billing/worker, 10.0.0.0/16, "2001:db8::/32"]`,
		`[{service: worker, namespace: "${{ ns }}"}, {cidr: "${{ vpc }}"}, {cidr: "2001:db8::/32"}]`,
		`{services: [billing/worker], cidrs: [10.0.0.0/16, "2001:db8::/32"]}`,
	} {
		result := mustRender(t, withAPI("allow: "+allow, "vars: {ns: billing, vpc: 10.0.0.0/16}"))
		if diff := cmp.Diff(want, find[networkingv1.NetworkPolicy](t, result, "NetworkPolicy/api").Spec.Ingress[0].From); diff != "" {
			t.Errorf("%s:\n%s", allow, diff)
		}
	}
}

func TestTheIssuerNeverGetsAnOwnCertificate(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ routes, more, want string }{
		{"{host: a.test}", "", "api: issued api-tls"},
		{"{host: a.test, tls: wildcard}", "", "api: wildcard"},
		{"{host: a.test, tls: {issue: false}}", "", "api: api-tls"},
		{"{host: a.test, tls: {secret: named, issue: true}}", "", "api: issued named"},
		{"{host: a.test, tls: wildcard}, {host: b.test, tls: false}", "", "api: wildcard"},
		{"{host: a.test, tls: wildcard}, {host: b.test}", "", "api: issued api-tls; api-own-tls: wildcard"},
		{"{host: a.test, tls: own}, {host: b.test}", "secrets: {own: {live: true}}", "api: issued api-tls; api-own-tls: own"},
		{"{host: a.test, tls: api-tls}, {host: b.test}", "", "api: api-tls"},
		{"{host: a.test}", "secrets: {api-tls: {live: true}}", "api: api-tls"},
		{"{host: a.test}", "objects: [{apiVersion: v1, kind: Secret, metadata: {name: api-tls}}]", "api: api-tls"},
		{"{host: a.test}, {host: b.test, tls: {secret: named, issue: true}}", "secrets: {api-tls: {live: true}}",
			"api: issued named; api-own-tls: api-tls"},
	} {
		result := mustRender(t, withAPI("routes: ["+c.routes+"]", "routing: {issuer: acme}\n"+c.more))
		var got []string
		for _, object := range result.Objects {
			if object.GetKind() != "Ingress" {
				continue
			}
			text := object.GetName() + ":"
			if object.GetAnnotations()["cert-manager.io/cluster-issuer"] != "" {
				text += " issued"
			}
			for _, tls := range find[networkingv1.Ingress](t, result, object.Ref().String()).Spec.TLS {
				text += fmt.Sprint(" ", tls.SecretName)
			}
			got = append(got, text)
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s %s: got %q, want %q", c.routes, c.more, got, c.want)
		}
	}
}
