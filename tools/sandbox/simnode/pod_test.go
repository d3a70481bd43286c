package simnode_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

func TestWhatBecomesOfAPod(t *testing.T) {
	t.Parallel()
	const (
		ready       = "Running running ready"
		crashing    = "Running CrashLoopBackOff<Error:1"
		unpulled    = "Pending ImagePullBackOff"
		misconfig   = "Pending CreateContainerConfigError"
		unmounted   = "Pending ContainerCreating"
		nonRoot     = "securityContext: {runAsNonRoot: true}"
		readOnly    = "image: 'app:readonly', securityContext: {readOnlyRootFilesystem: true}"
		httpProbe   = "{httpGet: {path: /healthz, port: web}}, ports: [{name: web, containerPort: 9000}]"
		never       = "restartPolicy: Never"
		unprivilege = "securityContext: {runAsUser: 1000}"
	)
	f := newFixture(t)
	tests := []struct{ name, container, spec, want, warning, log string }{
		{name: "healthy", container: "image: 'app:1'", want: ready, log: "listening on :8080\n"},
		{name: "words only in the tag", container: "image: 'crash.example:5000/missing'", want: ready},
		{name: "words only at a word's start", container: "image: 'app:nonroot-bloom'", spec: nonRoot, want: ready},
		{name: "missing", container: "image: 'app:missing'", want: unpulled, warning: "docker.io/library/app:missing: not found", log: "trying and failing to pull image"},
		{name: "word before a digest", container: "image: 'app:v2-missing@sha256:" + strings.Repeat("a", 64) + "'", want: unpulled},
		{name: "invalid", container: "image: 'App:1'", want: "Pending InvalidImageName", warning: "must be lowercase"},
		{name: "private", container: "image: 'app:private'", want: unpulled, warning: "401 Unauthorized"},
		{name: "private with a secret", container: "image: 'app:private'", spec: "imagePullSecrets: [{name: db}]", want: ready},
		{name: "offline", container: "image: 'app:offline'", want: unpulled, warning: "i/o timeout"},
		{name: "crash", container: "image: 'app:crash'", want: crashing, warning: "BackOff: Back-off restarting", log: "fatal: cannot reach the database\n"},
		{name: "oom", container: "image: 'app:oom'", want: "Running CrashLoopBackOff<OOMKilled:137"},
		{name: "flaky", container: "image: 'app:flaky'", want: "Running running<Error:1 ready"},
		{name: "root", container: "image: 'app:root'", spec: nonRoot, want: misconfig, warning: "image will run as root"},
		{name: "root with a user", container: "image: 'app:root', " + unprivilege, spec: nonRoot, want: ready},
		{name: "user 0", container: "image: 'app:1', securityContext: {runAsUser: 0}", spec: nonRoot, want: misconfig, warning: "breaks non-root policy"},
		{name: "unready", container: "image: 'app:unready', readinessProbe: " + httpProbe, want: "Running running", warning: `:9000/healthz": dial tcp`},
		{name: "unready at startup", container: "image: 'app:unready', startupProbe: {tcpSocket: {port: 80}, failureThreshold: 1000}", want: "Running running", warning: "Startup probe failed: dial tcp"},
		{name: "unready with no probe", container: "image: 'app:unready'", want: ready},
		{name: "slow", container: "image: 'app:slow', readinessProbe: " + httpProbe, want: ready, warning: "Readiness probe failed", log: "starting\nlistening"},
		{name: "readonly", container: readOnly, want: crashing, log: "open /var/cache/app/state: read-only file system"},
		{name: "readonly with a volume", container: readOnly + ", volumeMounts: [{name: v, mountPath: /var/cache}]", spec: "volumes: [{name: v, emptyDir: {}}]", want: ready},
		{name: "readonly with a writable root", container: "image: 'app:readonly'", want: ready},
		{name: "lowport", container: "image: 'app:lowport'", spec: unprivilege, want: crashing, log: "listen tcp :80: bind: permission denied"},
		{name: "lowport as root", container: "image: 'app:lowport'", want: ready},
		{name: "lowport with the capability", container: "image: 'app:lowport', securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}", spec: unprivilege, want: crashing},
		{name: "lowport with the sysctl", container: "image: 'app:lowport', " + unprivilege, spec: "securityContext: {sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: '0'}]}", want: ready},
		{name: "lowport as root without capabilities", container: "image: 'app:lowport', securityContext: {capabilities: {drop: [ALL]}}", want: crashing},
		{name: "lowport as root with the capability", container: "image: 'app:lowport', securityContext: {capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}", want: ready},
		{name: "escape", container: "image: 'app:escape'", want: crashing, log: "\x1b[2J"},
		{
			name: "leak", want: crashing, log: "PASSWORD=hunter2\nURL=db://hunter2@db\nmode=fast\n",
			container: "image: 'app:leak', envFrom: [{configMapRef: {name: settings}}], " +
				"env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}, {name: URL, value: 'db://$(PASSWORD)@db'}]",
		},

		{name: "one shot", container: "image: 'app:1'", spec: never, want: "Succeeded Completed:0", log: "done\n"},
		{name: "one shot that crashes", container: "image: 'app:crash'", spec: never, want: "Failed Error:1"},
		{name: "one shot that is retried", container: "image: 'app:flaky'", spec: "restartPolicy: OnFailure", want: "Succeeded Completed:0<Error:1"},
		{name: "one shot that hangs", container: "image: 'app:hang'", spec: never, want: ready, log: "starting\n"},
		{name: "init", container: "image: 'app:1'", spec: "initContainers: [{name: i, image: 'app:slow'}]", want: "Running Completed:0 running ready"},
		{
			name: "init that crashes", container: "image: 'app:1'", spec: "initContainers: [{name: i, image: 'app:crash'}]",
			want: "Pending CrashLoopBackOff<Error:1 PodInitializing", log: "waiting to start: PodInitializing",
		},
		{
			name: "sidecar of a one shot", container: "image: 'app:1'", spec: never + ", initContainers: [{name: i, image: 'app:1', restartPolicy: Always}]",
			want: "Succeeded Error:143 Completed:0",
		},

		{name: "no secret", container: "image: 'app:1', envFrom: [{secretRef: {name: none}}]", want: misconfig, warning: `Error: secret "none" not found`},
		{name: "optional secret", container: "image: 'app:1', envFrom: [{secretRef: {name: none, optional: true}}]", want: ready},
		{name: "no key", container: "image: 'app:1', env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: none}}}]", want: misconfig, warning: "couldn't find key none in ConfigMap"},
		{name: "no volume source", container: "image: 'app:1'", spec: "volumes: [{name: v, configMap: {name: none}}]", want: unmounted, warning: `FailedMount: MountVolume.SetUp failed for volume "v" : configmap "none" not found`},
		{name: "no volume key", container: "image: 'app:1'", spec: "volumes: [{name: v, secret: {secretName: db, items: [{key: none, path: p}]}}]", want: unmounted, warning: "non-existent secret key: none"},
		{name: "no projected source", container: "image: 'app:1'", spec: "volumes: [{name: v, projected: {sources: [{secret: {name: db}}, {secret: {name: none}}]}}]", want: unmounted, warning: `secret "none" not found`},
	}
	pods := make([]string, len(tests))
	for i, tt := range tests {
		pods[i] = f.start(t, tt.container, tt.spec)
	}
	for i, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			f.await(t, pods[i], tt.want)
			// A failing pod goes round through several states, and events lag behind its status.
			awaitText(t, tt.warning, func() string { return f.warnings(t, pods[i]) })
			awaitText(t, tt.log, func() string { return f.log(t, pods[i], corev1.PodLogOptions{}) })
		})
	}
}

func TestPodStartsOnceItsSecretExists(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	name := f.start(t, "image: 'app:1', envFrom: [{secretRef: {name: late}}]", "")
	f.await(t, name, "Pending CreateContainerConfigError")
	f.createSecret(t, "late")
	if status := f.await(t, name, "Running running ready").Status; status.PodIP == "" || status.StartTime == nil {
		t.Errorf("a running pod has the address %q and the start time %v", status.PodIP, status.StartTime)
	}
}

func TestDeploymentWaitsForMinReadySeconds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	deployments := f.Client.AppsV1().Deployments(f.namespace)
	created := time.Now()
	_, err := deployments.Create(t.Context(), parse[appsv1.Deployment](t, `{metadata: {name: api}, spec: {
		minReadySeconds: 3, selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: "app:1"}]}}}}`), metav1.CreateOptions{})
	must(t, err)
	sandboxtest.Eventually(t, "an available replica", func() bool {
		d, err := deployments.Get(t.Context(), "api", metav1.GetOptions{})
		return err == nil && d.Status.AvailableReplicas == 1
	})
	// Transition times are whole seconds.
	if waited := time.Since(created); waited < 2*time.Second {
		t.Errorf("available after %s", waited)
	}
	must(t, deployments.Delete(t.Context(), "api", metav1.DeleteOptions{}))
	sandboxtest.Eventually(t, "the pod to go", func() bool {
		pods, err := f.Client.CoreV1().Pods(f.namespace).List(t.Context(), metav1.ListOptions{})
		return err == nil && len(pods.Items) == 0
	})
}

func TestJobFailsAtItsDeadline(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	jobs := f.Client.BatchV1().Jobs(f.namespace)
	_, err := jobs.Create(t.Context(), parse[batchv1.Job](t, `{metadata: {name: stuck}, spec: {activeDeadlineSeconds: 2,
		template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:hang"}]}}}}`), metav1.CreateOptions{})
	must(t, err)
	sandboxtest.Eventually(t, "the job to fail", func() bool {
		job, err := jobs.Get(t.Context(), "stuck", metav1.GetOptions{})
		must(t, err)
		conditions := job.Status.Conditions
		return len(conditions) > 0 && conditions[len(conditions)-1].Type == batchv1.JobFailed
	})
}
