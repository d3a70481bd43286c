package release_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/release"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

const (
	oldVariable = ", {name: OLD, value: unused}"
	manifests   = `
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: api}
  spec:
    replicas: 2
    selector: {matchLabels: {app: api}}
    template:
      metadata: {labels: {app: api}}
      spec:
        containers:
          - name: server
            image: "api:1"
            ports: [{containerPort: 8080}]
            env: [{name: MODE, value: safe}` + oldVariable + `]
            envFrom: [{secretRef: {name: db}}]
- {apiVersion: v1, kind: Service, metadata: {name: api}, spec: {selector: {app: api}, ports: [{port: 80, targetPort: 8080}]}}
- {apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: ` + marker + `}}
`
	asObjects = "objects:" + manifests
)

var installers = map[string]func(*site){
	"kubectl": func(s *site) { s.run("kubectl", "apiVersion: v1\nkind: List\nitems:"+manifests, "apply", "-f", "-") },
	"kubectl server-side": func(s *site) {
		s.run("kubectl", "apiVersion: v1\nkind: List\nitems:"+manifests, "apply", "--server-side", "-f", "-")
	},
	"helm": func(s *site) { s.run("helm", "", "install", "legacy", s.chart()) },
}

func (s *site) chart() string {
	dir := s.t.TempDir()
	must(0, os.Mkdir(filepath.Join(dir, "templates"), 0o700))(s.t)
	documents := strings.ReplaceAll(strings.ReplaceAll(manifests, "\n- ", "\n---\n  "), "\n  ", "\n")
	for name, content := range map[string]string{"Chart.yaml": "{apiVersion: v2, name: legacy, version: 1.0.0}", "templates/all.yaml": documents} {
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))(s.t)
	}
	return dir
}

func installed(t *testing.T, install func(*site)) *site {
	s := newSite(t)
	install(s)
	sandboxtest.Eventually(t, "the app to run", func() bool { return s.deployment("api").Status.AvailableReplicas == 2 })
	return s
}

func TestAdoption(t *testing.T) {
	t.Parallel()
	for name, install := range installers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := installed(t, install)
			s.patch("Deployment/api", `{metadata: {annotations: {other/note: kept}}}`)
			pods := s.podIDs()
			s.blocked(asObjects, []string{"Deployment/api: it exists", "Secret/db: it exists", "--adopt"})

			outcome := s.deploy(asObjects, adopt)
			change := changeOf(t, outcome.Plan.Changes, "Deployment/api")
			wantEqual(t, []any{change.Action, len(change.Effects)}, []any{release.Adopt, 0})
			wantText(t, dump(change.Steps), "takes over the fields of")
			wantEqual(t, strings.Contains(dump(change.Fields), "path: spec"), false)
			wantEqual(t, s.podIDs(), pods)
			wantEqual(t, s.history(), []string{"0 succeeded", "1 succeeded"})
			wantNoMarker(t, dump(outcome))
			s.settled(asObjects)

			if name == "helm" {
				wantText(t, outcome.Plan.Warnings[0].Message, "helm uninstall legacy")
				_, command, _ := strings.Cut(outcome.Plan.Warnings[0].Cure, "kubectl ")
				s.run("kubectl", "", strings.Fields(command)...)
				wantEqual(t, strings.Contains(s.run("helm", "", "list"), "legacy"), false)
				s.settled(asObjects)
			}

			s.deploy(strings.Replace(asObjects, oldVariable, "", 1))
			wantEqual(t, len(s.deployment("api").Spec.Template.Spec.Containers[0].Env), 1)
			wantEqual(t, s.deployment("api").Annotations["other/note"], "kept")

			must(s.rollback(release.RollbackOptions{Revision: new(0)}))(t)
			wantEqual(t, len(s.deployment("api").Spec.Template.Spec.Containers[0].Env), 2)
		})
	}
}

const asService = `
services:
  api:
    image: "api:2"
    port: 8080
    container: server
`

func TestAdoptionByAService(t *testing.T) {
	t.Parallel()
	s := installed(t, installers["kubectl"])
	before, pods := s.deployment("api").Spec, s.podIDs()

	_, lines, _ := strings.Cut(s.blocked(asService, []string{"spec.selector differs"}, adopt).Problems[0].Cure, "\n")
	wantEqual(t, lines, "selector:\n  app: \"api\"")
	description := asService + "    replicas: external\n    " + strings.ReplaceAll(lines, "\n", "\n    ")

	// The plan shows what goes, although no apply has yet made it berth's.
	wantText(t, dump(changeOf(t, s.plan(description, adopt).Changes, "Deployment/api").Fields), "env[OLD].value")

	outcome := s.fail(release.RolledBack, strings.Replace(description, "api:2", "api:2-missing", 1), adopt)
	wantEqual(t, []any{outcome.RolledBackTo.Number, s.deployment("api").Spec, s.podIDs()}, []any{0, before, pods})
	wantEqual(t, s.names(""), []string{"Deployment/api", "Secret/db", "Service/api"})

	s.deploy(description)
	wantEqual(t, []any{*s.deployment("api").Spec.Replicas, strings.Contains(dump(s.deployment("api").Spec), "OLD")}, []any{int32(2), false})
	s.settled(description)
}

func TestAnAdoptedCronJobsDefaultsAreNoEdits(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const cron = `{"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "report"}, "spec": {"schedule": "0 3 * * *",
  "jobTemplate": {"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "report", "image": "report:1"}]}}}}}}`
	s.run("kubectl", cron, "apply", "-f", "-")
	wantEqual(t, s.plan("objects: ["+cron+"]", adopt).Warnings, nil)
	s.kubectl("set", "env", "cronjob/report", "DEBUG=1")
	wantText(t, s.plan("objects: ["+cron+"]", adopt).Warnings[0].Message, "env[DEBUG] was added by hand")
}

func TestFailedLaterAdoptionDeletesNothing(t *testing.T) {
	t.Parallel()
	s := installed(t, installers["kubectl server-side"])
	const worker = "services: {worker: {image: worker:1, replicas: 0}}\n"
	s.deploy(worker)
	pods := s.podIDs()
	s.fail(release.RolledBack, worker+strings.Replace(asObjects, "api:1", "api:2-missing", 1), adopt)
	wantEqual(t, changeOf(t, s.deploy(worker).Plan.Changes, "Deployment/api").Action, release.Disown)
	wantEqual(t, []any{s.podIDs(), s.deployment("api").Labels["berth.dev/app"]}, []any{pods, ""})
}

func TestLettingGoAndTakingBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	description := api("1", "port: 80", "env: {OLD: unused}")
	s.deploy(description)
	names, pods := s.names(""), s.podIDs()
	s.delete(release.DeleteOptions{KeepObjects: true})
	wantEqual(t, []any{s.names(""), s.podIDs(), strings.Contains(dump(s.objects()), "berth.dev/")}, []any{names, pods, false})
	wantEqual(t, must(s.client.List(t.Context(), s.app.Namespace))(t), []release.Revision{})

	s.blocked(description, []string{"--adopt"})
	s.deploy(description, adopt)
	wantEqual(t, s.podIDs(), pods)
	s.deploy(api("1", "port: 80"))
	wantEqual(t, strings.Contains(dump(s.deployment("api").Spec), "OLD"), false)
}
