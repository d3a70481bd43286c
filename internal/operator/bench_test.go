package operator_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/operator/operatortest"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

var (
	benchApps       = flag.Int("apps", 300, "how many Apps the benchmark deploys")
	benchNamespaces = flag.Int("namespaces", 30, "how many namespaces they are in")
	benchUnrelated  = flag.Int("unrelated", 5000, "how many Secrets and ConfigMaps of 4 KiB lie beside them, half and half")
	benchRest       = flag.Duration("rest", time.Minute, "how long the operator is watched at rest")
)

const (
	memoryGoalMiB = 250
	benchSpec     = `
		services: {NAME: {image: "registry.test/api:1", port: 8080, health: /healthz, replicas: 0, envFrom: [{config: NAME}, {secret: NAME}]}}
		configs: {NAME: {data: {COLOR: blue}}}
		secrets: {NAME: {data: {PASSWORD: hunter2}}}`
)

// BenchmarkOperator measures one operator for a whole cluster of its own. It reads /proc, so it needs Linux.
func BenchmarkOperator(b *testing.B) {
	for b.Loop() {
		c := sandboxtest.Private(b)
		installation := operatortest.Install(b, c)
		installation.LeaderElection = true
		worlds := make([]*world, *benchNamespaces)
		for i := range worlds {
			worlds[i] = newNamespace(b, c)
			worlds[i].installation = installation
		}
		populate(b, worlds)

		start, process := time.Now(), installation.Start(b)
		awaitAllReady(b, process)
		b.ReportMetric(time.Since(start).Seconds(), "s-to-converge")

		w := worlds[0]
		written := len(w.writes())
		time.Sleep(*benchRest)
		atRest := len(w.writes()) - written
		b.ReportMetric(float64(written)/float64(*benchApps), "writes/app")
		b.ReportMetric(float64(atRest), "writes-at-rest")
		b.ReportMetric(residentMiB(b, process, "VmRSS"), "MiB-at-rest")
		b.ReportMetric(slowestRepair(b, worlds).Seconds(), "s-slowest-repair")
		peak := residentMiB(b, process, "VmHWM")

		check(b, process.Stop())
		written, start, process = len(w.writes()), time.Now(), installation.Start(b)
		awaitAllReady(b, process)
		b.ReportMetric(time.Since(start).Seconds(), "s-to-restart")
		onRestart := len(w.writes()) - written
		b.ReportMetric(float64(onRestart), "writes-on-restart")
		peak = max(peak, residentMiB(b, process, "VmHWM"))
		b.ReportMetric(peak, "MiB-peak")
		if atRest+onRestart > 0 || peak > memoryGoalMiB {
			b.Errorf("%d writes at rest, %d on a restart and %.0f MiB; the goal is none, and %d MiB", atRest, onRestart, peak, memoryGoalMiB)
		}
	}
	b.ReportMetric(0, "ns/op")
}

func benchName(i int) string { return "app-" + strconv.Itoa(i) }

func populate(b *testing.B, worlds []*world) {
	ctx, data := b.Context(), map[string]string{"data": strings.Repeat("x", 4<<10)}
	var group errgroup.Group
	group.SetLimit(16)
	for i := range *benchUnrelated / 2 {
		w, meta := worlds[i%len(worlds)], metav1.ObjectMeta{Name: "unrelated-" + strconv.Itoa(i)}
		group.Go(func() error {
			_, err := w.Client.CoreV1().Secrets(w.namespace).Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: data}, create)
			if err == nil {
				_, err = w.Client.CoreV1().ConfigMaps(w.namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: data}, create)
			}
			return err
		})
	}
	check(b, group.Wait())
	for i := range *benchApps {
		worlds[i%len(worlds)].apply(benchName(i), strings.ReplaceAll(benchSpec, "NAME", benchName(i)))
	}
}

func awaitAllReady(b *testing.B, process *operatortest.Process) {
	ready := regexp.MustCompile(`(?m)^berth_app_ready\{.*\} 1$`)
	for deadline := time.Now().Add(20 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		process.MustRun(b)
		metrics, _ := operatortest.Get(process.Metrics + "/metrics")
		if count := len(ready.FindAllString(metrics, -1)); count == *benchApps {
			return
		} else if time.Now().After(deadline) {
			b.Fatalf("only %d Apps are ready", count)
		}
	}
}

// slowestRepair edits some Deployments by hand, one after another, and returns the longest that one stayed so.
func slowestRepair(b *testing.B, worlds []*world) time.Duration {
	var took []time.Duration
	for i := range min(20, *benchApps) {
		w, name := worlds[i%len(worlds)], benchName(i)
		start := time.Now()
		w.editTag(name, "by-hand")
		w.awaitTag(name, "1")
		took = append(took, time.Since(start))
	}
	return slices.Max(took)
}

func residentMiB(b *testing.B, process *operatortest.Process, field string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid)))(b)
	kiB := regexp.MustCompile(field + `:\s*(\d+) kB`).FindSubmatch(status)[1]
	return must(strconv.ParseFloat(string(kiB), 64))(b) / 1024
}
