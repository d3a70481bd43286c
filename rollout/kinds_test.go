package rollout_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/rollout"
)

func object(t *testing.T, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	version, kind, _ := strings.Cut(kind, " ")
	data, err := yaml.YAMLToJSON([]byte("{apiVersion: " + version + ", kind: " + kind + ", metadata: {name: a, generation: 2}, " + fields + "}"))
	must(t, err)
	u := &unstructured.Unstructured{}
	must(t, u.UnmarshalJSON(data))
	return u
}

func TestRuleOfEachKind(t *testing.T) {
	t.Parallel()
	const (
		deployment, stateful, daemon, job = "apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 DaemonSet", "batch/v1 Job"
		three                             = "spec: {replicas: 3}, status: {observedGeneration: 2, "
		twoOld                            = "status: {observedGeneration: 2, replicas: 3, updatedReplicas: 1, availableReplicas: 3}"
		nodes                             = "status: {observedGeneration: 2, desiredNumberScheduled: 3, currentNumberScheduled: 3, "
	)
	for _, c := range []struct{ kind, fields, want string }{
		{deployment, three + "replicas: 3, updatedReplicas: 3, availableReplicas: 3}", "ready: 3 of 3 pods ready"},
		{deployment, "status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}", "progressing: waiting for the controller"},
		{deployment, three + "replicas: 4, updatedReplicas: 1, availableReplicas: 3}", "progressing: 1 of 3 pods updated"},
		{deployment, three + "replicas: 6, updatedReplicas: 3, availableReplicas: 3}", "progressing: 0 of 3 pods ready"},
		{deployment, three + "replicas: 4, updatedReplicas: 3, availableReplicas: 4}", "progressing: waiting for 1 pod to stop"},
		{deployment, "spec: {replicas: 0}", "ready: scaled to zero"},
		{deployment, "spec: {replicas: 0}, status: {observedGeneration: 2, replicas: 2, updatedReplicas: 2}", "progressing: waiting for 2 pods to stop"},

		{stateful, "spec: {replicas: 3}, " + twoOld, "progressing: 1 of 3 pods updated"},
		{stateful, "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}}, " + twoOld, "progressing: 1 of 2 pods updated"},
		{stateful, "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, " + twoOld, "ready: 3 of 3 pods ready; 2 of 3 pods keep the old revision until the partition is lowered"},
		{stateful, "spec: {replicas: 3, updateStrategy: {type: OnDelete}}, " + twoOld, "ready: 3 of 3 pods ready; 2 of 3 pods keep the old revision until they are deleted, as the update strategy is OnDelete"},

		{daemon, nodes + "updatedNumberScheduled: 3, numberAvailable: 3}", "ready: 3 of 3 pods ready"},
		{daemon, nodes + "updatedNumberScheduled: 2, numberAvailable: 3}", "progressing: 2 of 3 pods updated"},
		{daemon, nodes + "updatedNumberScheduled: 3, numberAvailable: 2}", "progressing: 2 of 3 pods ready"},
		{daemon, "status: {observedGeneration: 2}", "ready: 0 of 0 pods ready; no node is fit to run its pods"},

		{job, "status: {active: 1, ready: 1, failed: 1}", "progressing: running; 1 attempt failed; the Job tries again"},
		{job, "status: {conditions: [{type: Complete, status: 'True'}]}", "ready: completed"},
		{job, "status: {failed: 3, conditions: [{type: Failed, status: 'True'}]}", "failed: the job failed (3 attempts)"},
		{job, "spec: {activeDeadlineSeconds: 9}, status: {conditions: [{type: FailureTarget, status: 'True', reason: DeadlineExceeded}]}", "failed: the job did not finish within 9 s"},
		{"batch/v1 CronJob", "spec: {}", "ready: scheduled"},
		{"v1 Pod", "status: {phase: Running}", "progressing: starting"},
		{"v1 Pod", "status: {phase: Succeeded}", "ready: completed"},
		{"v1 Pod", "status: {phase: Failed}", "failed: the pod failed"},

		{"v1 PersistentVolumeClaim", "status: {phase: Pending}", "ready: not bound yet"},
		{"v1 Service", "spec: {type: LoadBalancer}", "ready: "},
		{"policy/v1 PodDisruptionBudget", "status: {observedGeneration: 1, currentHealthy: 0, desiredHealthy: 2}", "ready: "},
		{"apiextensions.k8s.io/v1 CustomResourceDefinition", "status: {}", "progressing: Install in progress"},
		{"example.com/v1 Deployment", "spec: {replicas: 3}", "ready: "},
		{"example.com/v1 Database", "status: {conditions: [{type: Ready, status: 'False', message: \"creating\\e[2J\"}]}", `progressing: creating\x1b[2J`},
		{"example.com/v1 Database", "status: {conditions: [{type: Stalled, status: 'True'}]}", "failed: its controller reports a failure"},
	} {
		s := rollout.Judge(rollout.Snapshot{Object: object(t, c.kind, c.fields), Now: epoch}, rollout.Patience{})
		if got := strings.Join(append([]string{string(s.State) + ": " + s.Message}, s.Warnings...), "; "); got != c.want {
			t.Errorf("%s {%s}\n got %s\nwant %s", c.kind, c.fields, got, c.want)
		}
	}
}
