package rollout_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/rollout"
)

// A source is a file of kubernetes/kubernetes, or an issue on GitHub.

func TestTimelinesOfPulls(t *testing.T) {
	const (
		source    = "pkg/kubelet/images/image_manager.go"
		unpack    = `failed to pull and unpack image "` + image + `": `
		reset     = unpack + "failed to copy: read tcp 10.0.0.7:41822->192.0.2.4:443: read: connection reset by peer"
		timeout   = containerd + `failed to do request: Head "https://ghcr.io/v2/acme/api/manifests/2": dial tcp 192.0.2.4:443: i/o timeout`
		notFound  = "rpc error: code = NotFound desc = " + containerd + image + ": not found"
		anonymous = containerd + "failed to authorize: failed to fetch anonymous token: unexpected status from GET request to https://ghcr.io/token: 401 Unauthorized"
		refused   = containerd + "pull access denied, repository does not exist or may require authorization: authorization failed: no basic auth credentials"
		mirrors   = "initializing source docker://" + image + ": (Mirrors also failed: [mirror.test/acme/api:2: reading manifest 2 in mirror.test/acme/api: manifest unknown]): " + image + ": "
	)
	// once is a pull that fails at its first attempt and not at its second.
	once := func(message string) []beat {
		return []beat{each([]int{1, 18}, app.pulls), at(4, app.failsPull(message)), at(5, app.backsOff), at(25, app.pulled, app.starts)}
	}
	// always is a pull that fails within a second at each attempt.
	always := func(message string) []beat {
		return []beat{
			each([]int{1, 14, 40, 85, 170, 335}, app.pulls), each([]int{2, 15, 41, 86, 171, 336}, app.failsPull(message)),
			each([]int{3, 27, 53, 66, 98, 111, 124, 137, 150, 183}, app.backsOff),
		}
	}
	pullSecret := at(0, with(eachPod(func(pod *corev1.Pod) { pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "registry"}} })))
	noSecretYet := at(1, kubeletWarns("FailedToRetrieveImagePullSecret", "Unable to retrieve some image pull secrets (registry); attempting to pull the image may not succeed."))

	replayAll(t, []timeline{
		{name: "an unknown tag", source: source, beats: always(notFound), want: failsAt(2, rollout.UnknownImage, "image")},
		{name: "a large image", source: source, beats: []beat{at(1, app.pulls), at(500, app.pulled, app.starts)}, warns: 61, want: readyAt(500)},
		{name: "a first error late in a download, and a long retry", source: source + ", kubernetes/kubernetes#59376", beats: []beat{
			at(1, app.pulls), at(150, app.failsPull(reset)), at(151, app.backsOff), at(163, app.pulls), at(420, app.pulled), at(422, app.starts),
		}, warns: 61, want: readyAt(422)},
		{name: "two slow attempts fail and the third does not", source: source, beats: []beat{
			each([]int{1, 112, 240}, app.pulls), each([]int{100, 215}, app.failsPull(reset)), each([]int{101, 216, 228}, app.backsOff), at(330, app.pulled, app.starts),
		}, warns: 61, want: readyAt(330)},
		{name: "a registry that never answers", source: source, beats: []beat{
			each([]int{1, 44, 100, 175}, app.pulls), each([]int{31, 74, 130, 205}, app.failsPull(timeout)), each([]int{32, 86, 143, 156}, app.backsOff),
		}, warns: 31, want: failsAt(151, rollout.PullFailed, "image")},
		{name: "an outage, with patience for it", source: source, patience: rollout.Patience{Pull: 10 * time.Minute},
			beats: append(always(timeout), at(590, app.pulls), at(595, app.pulled, app.starts)), warns: 2, want: readyAt(595)},
		{name: "a parent snapshot is not found", source: "containerd/containerd#10835",
			beats: once("rpc error: code = NotFound desc = " + unpack + `failed to prepare extraction snapshot "extract-1 sha256:aa": parent snapshot sha256:bb does not exist: not found`),
			warns: 4, want: readyAt(25)},
		{name: "a cache lacks a blob", source: "containerd core/remotes/docker/fetcher.go",
			beats: once("rpc error: code = NotFound desc = " + unpack + "failed to copy: httpReadSeeker: failed open: content at https://cache.test/v2/acme/api/blobs/sha256:aa not found: not found"),
			warns: 4, want: readyAt(25)},
		{name: "a mirror lacks the tag, and the registry is slow", source: "containers/image docker/docker_image_src.go",
			beats: once(mirrors + `pinging container registry ghcr.io: Get "https://ghcr.io/v2/": dial tcp 192.0.2.4:443: i/o timeout`), warns: 4, want: readyAt(25)},
		{name: "the mirror and the registry lack the tag", source: "containers/image docker/docker_image_src.go",
			beats: always(mirrors + "reading manifest 2 in ghcr.io/acme/api: manifest unknown"), want: failsAt(2, rollout.UnknownImage, "image")},
		{name: "a wrong tag, tried with a login and without", source: "Azure/AKS#4052",
			beats: always("[" + notFound + ", " + anonymous + "]"), want: failsAt(2, rollout.UnknownImage, "image")},
		{name: "a first login is refused and the second is not", source: "Azure/AKS#4052", beats: once(anonymous), warns: 4, want: readyAt(25)},
		{name: "a pull secret that comes late", source: "kubernetes/kubernetes#119891",
			beats: append(always(refused), pullSecret, noSecretYet, at(200, app.pulls), at(205, app.pulled, app.starts)), warns: 2, want: readyAt(205)},
		{name: "a pull secret that never comes", source: "kubernetes/kubernetes#119891",
			beats: append(always(refused), pullSecret, noSecretYet), warns: 2, want: failsAt(302, rollout.PullDenied, "images.pullSecrets")},
		{name: "a wrong password", source: source, beats: append(always(refused), pullSecret), warns: 2, want: failsAt(62, rollout.PullDenied, "images.pullSecrets")},
		{name: "the kubelet's own limit on pulls", source: "tilt-dev/tilt#5893",
			beats: append(always("pull QPS exceeded"), at(200, app.pulls), at(210, app.pulled, app.starts)), warns: 2, want: readyAt(210)},
		{name: "a rate limit that lasts", source: "red-hat-storage/ocs-ci#4494",
			beats: always("reading manifest 2 in ghcr.io/acme/api: toomanyrequests: too many pulls"), warns: 2, want: failsAt(122, rollout.PullFailed, "image")},
		{name: "another container's pull holds the status back", source: "kubernetes/kubernetes#81450", beats: []beat{
			at(1, app.pulls), at(2, app.failsPull(reset), proxy.pulls), at(300, proxy.pulled, proxy.starts), at(301, app.pulls), at(310, app.pulled, app.starts),
		}, warns: 2, want: readyAt(310)},
	})
}

func TestTimelinesOfSetup(t *testing.T) {
	const (
		staleCache = "failed to sync secret cache: timed out waiting for the condition"
		noAddress  = `Failed to create pod sandbox: plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address to container`
		reserved   = `failed to reserve container name "main_api_shop_0": name "main_api_shop_0" is reserved for "5e1f"`
	)
	failsMount := func(message string) action {
		return kubeletWarns("FailedMount", `MountVolume.SetUp failed for volume "v" : `+message)
	}
	attaches := func(kind, reason, message string) action {
		return says("attachdetach-controller", kind, reason, message)
	}
	var (
		retries  = []int{1, 2, 3, 5, 9, 17, 33, 65, 129, 251, 373} // the pause doubles, up to two minutes
		timesOut = kubeletWarns("FailedMount", "Unable to attach or mount volumes: unmounted volumes=[data], unattached volumes=[]: timed out waiting for the condition")
		attached = attaches("Normal", "SuccessfulAttachVolume", `AttachVolume.Attach succeeded for volume "pvc-1"`)
		chowns   = kubeletWarns("VolumePermissionChangeInProgress", "Setting volume ownership for /var/lib/kubelet/pods/a/mount is taking longer than expected")
		noDriver = failsMount("kubernetes.io/csi: driver name disk.csi.test not found in the list of registered CSI drivers")
	)
	replayAll(t, []timeline{
		{name: "a stale cache, and then a long pull", source: "kubernetes/kubernetes#99475",
			beats: []beat{at(1, failsMount(staleCache)), at(2, app.pulls), at(400, app.pulled, app.starts)}, warns: 1, want: readyAt(400)},
		{name: "a stale cache after a long pull", source: "pkg/kubelet/util/manager/watch_based_manager.go", beats: []beat{
			at(1, app.pulls), at(400, app.pulled, app.cannot("CreateContainerConfigError", staleCache)), at(412, app.starts),
		}, warns: 61, want: readyAt(412)},
		{name: "a ConfigMap that is not registered", source: "kubernetes/kubernetes#105204",
			beats: []beat{each(retries[:6], failsMount(`object "shop"/"kube-root-ca.crt" not registered`)), at(33, app.starts)}, warns: 1, want: readyAt(33)},
		{name: "a runtime that is slow to create, after a long pull", source: "containerd/containerd#4604", beats: []beat{
			at(1, app.pulls), at(200, app.pulled), at(320, app.cannot("CreateContainerError", "context deadline exceeded")),
			every(13, 321, 480, app.pulled, app.cannot("CreateContainerError", reserved)), at(490, app.starts),
		}, warns: 61, want: readyAt(490)},
		{name: "a name that stays reserved", source: "amazonlinux/amazon-linux-2023#1097", beats: []beat{
			at(1, app.pulled), at(121, app.cannot("CreateContainerError", "context deadline exceeded")),
			every(13, 122, horizon, app.pulled, app.cannot("CreateContainerError", reserved)),
		}, warns: 121, want: failsAt(421, rollout.CannotStart, "image")},
		{name: "no address at first, after a long attach", source: "aws/amazon-vpc-cni-k8s#3494",
			beats: []beat{at(290, attached), every(12, 295, 440, kubeletWarns("FailedCreatePodSandBox", noAddress)), at(450, app.starts)}, warns: 295, want: readyAt(450)},
		{name: "no address ever", source: "aws/amazon-vpc-cni-k8s#2814",
			beats: []beat{every(12, 1, horizon, kubeletWarns("FailedCreatePodSandBox", noAddress))}, warns: 1, want: failsAt(301, rollout.CannotStart, "")},
		{name: "a new node's volume driver comes late", source: "pkg/volume/csi/csi_client.go",
			beats: []beat{each(retries[:9], noDriver), at(252, app.starts)}, warns: 1, want: readyAt(252)},
		{name: "a volume driver never comes", source: "kubernetes-csi/csi-driver-nfs#918",
			beats: []beat{each(retries, noDriver), every(135, 124, horizon, timesOut)}, warns: 1, want: failsAt(301, rollout.MountFailed, "volumes")},
		{name: "a mount that fails for a minute", source: "pkg/util/goroutinemap/exponentialbackoff",
			beats: []beat{each(retries[:8], failsMount("mount failed: exit status 32")), at(124, timesOut), at(130, app.starts)}, warns: 1, want: readyAt(130)},
		{name: "a mount that always fails", source: "pkg/util/goroutinemap/exponentialbackoff",
			beats: []beat{each(retries, failsMount("mount failed: exit status 32")), at(124, timesOut)}, warns: 1, want: failsAt(129, rollout.MountFailed, "volumes")},
		{name: "a cured error, and then a long walk for fsGroup", source: "pkg/volume/volume_linux.go", beats: []beat{
			at(1, failsMount(staleCache)), at(8, attached), every(60, 40, 580, chowns), every(135, 124, 580, timesOut), at(590, app.starts),
		}, warns: 1, want: readyAt(590)},
		{name: "the same on a kubelet that does not tell of the walk", source: "pkg/volume/volume_linux.go",
			beats: []beat{at(1, failsMount(staleCache)), every(135, 124, 400, timesOut), at(410, app.starts)}, warns: 1, want: readyAt(410)},
		{name: "a volume that is detached by force", source: "digitalocean/csi-digitalocean#111", beats: []beat{
			at(1, attaches("Warning", "FailedAttachVolume", `Multi-Attach error for volume "pvc-1" Volume is already exclusively attached to one node and can't be attached to another`)),
			every(135, 124, 300, timesOut), at(365, attached), at(380, app.starts),
		}, warns: 1, want: readyAt(380)},
		{name: "a volume that the old pod holds", source: "Azure/AKS#477", beats: []beat{
			at(1, attaches("Warning", "FailedAttachVolume", `Multi-Attach error for volume "pvc-1" Volume is already used by pod(s) api-old-0`)),
			at(2, failsMount(staleCache)), every(135, 124, horizon, timesOut),
		}, warns: 1, want: failsAt(121, rollout.MountFailed, "volumes")},
	})
}

func TestTimelinesOfRoom(t *testing.T) {
	autoscaler := func(reason, message string) action { return says("cluster-autoscaler", "Normal", reason, message) }
	var (
		pending  = at(0, fitsNowhere(noCPU))
		scalesUp = autoscaler("TriggeredScaleUp", "pod triggered scale-up: [{spot 3->4 (max: 9)}]")
		backOff  = autoscaler("NotTriggerScaleUp", "pod didn't trigger scale-up: 1 in backoff after failed scale-up")
		noRoom   = func(at int) outcome { return failsAt(at, rollout.Unschedulable, "resources.requests.cpu") }
	)
	const silent = "kubernetes/autoscaler filter_out_schedulable.go"
	replayAll(t, []timeline{
		{name: "a node that is on its way already", source: silent, beats: []beat{pending, at(280, scheduled), at(290, app.starts)}, warns: 1, want: readyAt(290)},
		{name: "no word of a node", source: silent, beats: []beat{pending}, warns: 1, want: noRoom(300)},
		{name: "no word, and no patience", source: silent, patience: rollout.Patience{Schedule: 20 * time.Second}, beats: []beat{pending}, warns: 1, want: noRoom(20)},
		{name: "another group after a failed scale-up", source: "kubernetes/autoscaler#198", beats: []beat{
			pending, at(8, scalesUp), at(70, autoscaler("FailedScaleUp", "Node scale up in zone a failed: out of resources")), at(80, backOff),
			at(90, autoscaler("TriggeredScaleUp", "pod triggered scale-up: [{regular 1->2 (max: 9)}]")), at(480, scheduled), at(490, app.starts),
		}, warns: 1, want: readyAt(490)},
		{name: "a group in back-off recovers", source: "kubernetes/autoscaler#3115",
			beats: []beat{pending, every(10, 5, 200, backOff), at(210, scalesUp), at(400, scheduled), at(410, app.starts)}, warns: 1, want: readyAt(410)},
		{name: "a group stays in back-off", source: "Azure/AKS#2543", beats: []beat{pending, every(10, 5, horizon, backOff)}, warns: 1, want: noRoom(300)},
		{name: "no group would fit the pod", source: "kubernetes/autoscaler eventing_scale_up_processor.go",
			beats: []beat{pending, every(10, 5, horizon, autoscaler("NotTriggerScaleUp", "pod didn't trigger scale-up: 2 Insufficient cpu"))}, warns: 1, want: noRoom(35)},
		{name: "a nominated node never takes the pod", source: "aws/karpenter-provider-aws#3575",
			beats: []beat{pending, every(120, 2, horizon, says("karpenter", "Normal", "Nominated", "Pod should schedule on: node/a"))}, warns: 1, want: noRoom(602)},
		{name: "no pool has the pod's label", source: "kubernetes-sigs/karpenter#1162", beats: []beat{
			at(0, fitsNowhere("0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector.")),
			at(2, says("karpenter", "Warning", "FailedScheduling", `Failed to schedule pod, incompatible with nodepool "default", label "tier" does not have known values`)),
		}, warns: 1, want: failsAt(32, rollout.Unschedulable, "nodes")},
	})
}

func TestTimelinesOfProbes(t *testing.T) {
	const (
		source   = "pkg/kubelet/prober/worker.go"
		tooLate  = `Get "http://10.0.0.9:8080/healthz": context deadline exceeded (Client.Timeout exceeded while awaiting headers)`
		noAnswer = `Get "http://10.0.0.9:8080/healthz": dial tcp 10.0.0.9:8080: connect: connection refused`
	)
	probe := func(period, timeout, failures, successes int32) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: httpProbe.ProbeHandler, PeriodSeconds: period, TimeoutSeconds: timeout, FailureThreshold: failures, SuccessThreshold: successes}
	}
	var (
		slowStartup = app.has(func(c *corev1.Container) { c.StartupProbe = probe(2, 10, 30, 1) })
		plain       = func(c *corev1.Container) { c.ReadinessProbe = probe(10, 1, 3, 1) }
		hook        = func(c *corev1.Container) { c.Lifecycle = &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{}} }
		// startedAt is a status that arrives long after its container has started.
		startedAt = func(at int) action {
			return func(r *replay) { app.status(r).State.Running.StartedAt.Time = second(at).Add(r.skew) }
		}
	)
	const target = "target-health.elbv2.k8s.aws/api"
	replayAll(t, []timeline{
		{name: "probes time out, and the last one passes", source: source,
			beats: []beat{at(1, slowStartup, app.starts), every(10, 12, 292, app.failsProbe("Startup", tooLate)), at(295, app.passes)}, warns: 11, want: readyAt(295)},
		{name: "all thirty time out", source: source, beats: []beat{
			at(1, slowStartup, app.starts), every(10, 12, 302, app.failsProbe("Startup", tooLate)), at(302, app.killedBy("startup")),
		}, warns: 11, want: failsAt(307, rollout.ProbeFailed, "health.timeout")},
		{name: "readiness needs five successes, a minute apart", source: source, beats: []beat{
			at(1, app.has(func(c *corev1.Container) { c.ReadinessProbe = probe(60, 1, 3, 5) }), app.starts),
			each([]int{2, 62}, app.failsProbe("Readiness", noAnswer)), at(362, app.passes),
		}, warns: 11, want: readyAt(362)},
		{name: "a program that listens late, and then warms up", source: source, beats: []beat{
			at(1, app.has(plain), app.starts), every(10, 2, 82, app.failsProbe("Readiness", noAnswer)),
			every(10, 92, 172, app.failsProbe("Readiness", "HTTP probe failed with statuscode: 503")), at(182, app.passes),
		}, warns: 11, want: readyAt(182)},
		{name: "never ready", source: source, beats: []beat{at(1, app.has(plain), app.starts), every(10, 2, horizon, app.failsProbe("Readiness", noAnswer))},
			warns: 11, want: failsAt(101, rollout.ProbeFailed, "health")},
		{name: "a postStart hook holds the status back", source: "kubernetes/kubernetes#85966", beats: []beat{
			at(1, app.has(plain), app.has(hook), app.pulled), at(200, app.starts, startedAt(1)), every(10, 205, 245, app.failsProbe("Readiness", noAnswer)), at(255, app.passes),
		}, warns: 200, want: readyAt(255)},
		{name: "a postStart hook never ends", source: "kubernetes/kubernetes#81450", beats: []beat{
			at(1, app.has(hook), app.event("Normal", "Started", "Started container main")), at(601, outOfTime),
		}, warns: 61, want: failsAt(601, rollout.ProgressDeadline, "rollout.timeout")},
		{name: "a sidecar's pull holds the status back", source: "kubernetes/kubernetes#81450", beats: []beat{
			at(1, app.has(plain), app.pulled, proxy.pulls), at(400, proxy.pulled, proxy.starts, app.starts, startedAt(1)), at(408, app.passes),
		}, warns: 61, want: readyAt(408)},
		{name: "a liveness probe kills it again and again", source: source, beats: []beat{
			at(0, app.has(plain), app.has(func(c *corev1.Container) { c.LivenessProbe = probe(10, 1, 3, 1) })), each([]int{1, 32, 63, 94}, app.starts),
			every(10, 10, 90, app.failsProbe("Liveness", noAnswer)), each([]int{31, 62, 93}, app.killedBy("liveness"), app.exits(137, "Error")),
		}, warns: 11, want: failsAt(93, rollout.ProbeFailed, "health")},
		{name: "a load balancer is slow to register the pod", source: "kubernetes-sigs/aws-load-balancer-controller#1960", beats: []beat{
			at(1, gate(target, false, ""), app.starts), at(200, gate(target, false, "Elb.RegistrationInProgress")), at(420, gate(target, true, "")),
		}, warns: 6, want: readyAt(420)},
		{name: "a load balancer's check never passes", source: "kubernetes-sigs/aws-load-balancer-controller#2857",
			beats: []beat{at(1, gate(target, false, "Target.FailedHealthChecks"), app.starts)}, warns: 6, want: failsAt(301, rollout.ReadinessGate, "")},
		{name: "nothing ever sets the gate", source: "kubernetes-sigs/aws-load-balancer-controller#3665", patience: rollout.Patience{Gate: time.Minute},
			beats: []beat{at(1, gate(target, false, ""), app.starts)}, warns: 6, want: failsAt(61, rollout.ReadinessGate, "")},
	})
}

func TestTimelinesOfCrashes(t *testing.T) {
	const (
		source = "pkg/kubelet/kuberuntime/kuberuntime_manager.go"
		shim   = "failed to create containerd task: failed to create shim task: "
	)
	probed := func(c *corev1.Container) { c.ReadinessProbe = httpProbe }
	// The first restart comes at once, and the next ones after 10, 20 and 40 s.
	loop := []beat{each([]int{1, 4, 18, 42, 86}, app.starts), each([]int{3, 6, 20, 44, 88}, app.crashes), each([]int{7, 21, 45, 89}, app.loops)}
	slowProxy := func(until int) []beat {
		return []beat{at(0, app.has(probed), proxy.has(probed)), at(1, proxy.starts), every(2, 2, until-1, proxy.failsProbe("Readiness", "HTTP probe failed with statuscode: 503")), at(until, proxy.passes)}
	}
	replayAll(t, []timeline{
		{name: "a worker that is ready and then dies", source: source, beats: append([]beat{at(0, minReady(10))}, loop...), warns: 3, want: failsAt(20, rollout.Crash, "image")},
		{name: "a worker that stays up", source: source, beats: []beat{at(0, minReady(10)), at(1, app.starts)}, want: readyAt(11)},
		{name: "a crash on record, and ready again for a moment", source: source,
			beats: []beat{at(1, app.starts, app.crashes), each([]int{2, 16}, app.starts), each([]int{4, 18}, app.crashes), at(5, app.loops)}, warns: 1, want: failsAt(18, rollout.Crash, "image")},
		{name: "one crash, and then it stays up", source: "cloudfoundry/cf-for-k8s#189",
			beats: []beat{at(1, app.starts, app.crashes), at(2, app.starts)}, warns: 1, want: readyAt(12)},
		{name: "crashes until the mesh's proxy is ready", source: "istio/istio#4341",
			beats: append(slowProxy(25), each([]int{1, 4, 18, 42}, app.starts), each([]int{3, 6, 20}, app.crashes), each([]int{7, 21}, app.loops), at(44, app.passes)),
			warns: 3, want: readyAt(52)},
		{name: "crashes although the proxy is ready", source: "istio/istio#4341", beats: append(slowProxy(4), loop...), warns: 3, want: failsAt(20, rollout.Crash, "image")},
		{name: "crashes beside a proxy that waits for it", source: source, beats: append(slowProxy(horizon), loop...), warns: 3, want: failsAt(61, rollout.Crash, "image")},
		{name: "a command that does not exist", source: "pkg/kubelet/container/sync_result.go",
			beats: []beat{at(1, app.failsStart(shim+`OCI runtime create failed: runc create failed: unable to start container process: exec: "srve": executable file not found in $PATH: unknown`))},
			want:  failsAt(1, rollout.CannotStart, "image")},
		{name: "a busy node fails three starts", source: "pkg/kubelet/container/sync_result.go", beats: []beat{
			at(0, app.has(probed)), each([]int{1, 30, 70}, app.failsStart(shim+"context deadline exceeded")), at(100, app.starts), at(102, app.passes),
		}, warns: 1, want: readyAt(110)},
	})
}

func TestTimelinesOfLostPods(t *testing.T) {
	const disruptions = "pkg/registry/core/pod/storage/eviction.go"
	var (
		outOfCPU = rejected("OutOfcpu", "Node didn't have enough resource: cpu, requested: 500, used: 3600, capacity: 3900")
		drained  = disrupted("EvictionByEvictionAPI", "Eviction API: evicting")
		killed   = []action{app.exits(143, "Error"), phase(corev1.PodFailed)}
		givesUp  = jobEnds(batchv1.JobFailureTarget, "BackoffLimitExceeded")
		probed   = app.has(func(c *corev1.Container) { c.ReadinessProbe = httpProbe })
	)
	replayAll(t, []timeline{
		{name: "rejected once", source: "kubernetes/kubernetes#115325", beats: []beat{at(1, outOfCPU), at(2, replaced), at(5, app.starts)}, warns: 1, want: readyAt(5)},
		{name: "rejected for ever", source: "kubernetes/kubernetes#38806",
			beats: []beat{at(1, outOfCPU), every(2, 2, 100, replaced, outOfCPU)}, warns: 1, want: failsAt(30, rollout.NodeRejected, "resources")},
		{name: "evicted once", source: "kubernetes/kubernetes#91600", beats: []beat{
			at(1, probed, app.starts), at(8, evicted("The node was low on resource: ephemeral-storage."), replaced), at(10, app.starts), at(15, app.passes),
		}, warns: 8, want: readyAt(15)},
		{name: "each pod outgrows its disk limit", source: "kubernetes/kubernetes#80348", beats: []beat{
			every(20, 1, 200, probed, app.starts), every(20, 20, 200, evicted("Pod ephemeral local storage usage exceeds the total limit of containers 1Mi."), replaced),
		}, warns: 11, want: failsAt(60, rollout.Evicted, "resources.limits.ephemeral-storage")},
		{name: "four drains in a row", source: disruptions, beats: []beat{
			every(20, 1, 81, probed, app.starts), every(20, 18, 78, drained, replaced), at(85, app.passes),
		}, warns: 11, want: readyAt(85)},
		{name: "a drain under a job without retries", source: disruptions, beats: []beat{
			at(0, asJob(0)), at(1, app.starts), at(20, drained, jobCounts(0, 1), givesUp),
		}, want: failsAt(20, rollout.Evicted, "retries")},
		{name: "a drained job that exits 0 at SIGTERM", source: "pkg/controller/job/job_controller.go", beats: []beat{
			at(0, asJob(0)), at(1, app.starts), at(20, drained, jobCounts(0, 1), app.exits(0, "Completed"), phase(corev1.PodSucceeded), givesUp),
		}, want: failsAt(20, rollout.Evicted, "retries")},
		{name: "a drain under a job with a retry", source: disruptions, beats: []beat{
			at(0, asJob(1)), at(1, app.starts), at(20, drained, jobCounts(0, 1)), at(21, killed...), at(31, replaced, jobCounts(1, 1)), at(32, app.starts),
			at(60, app.exits(0, "Completed"), phase(corev1.PodSucceeded), jobEnds(batchv1.JobComplete, "CompletionsReached")),
		}, warns: 20, want: readyAt(60)},
		{name: "a spot node shuts down under a job", source: "pkg/kubelet/nodeshutdown", beats: []beat{
			at(0, asJob(0)), at(1, app.starts), at(20, killed...), at(20, jobCounts(0, 1), givesUp, with(eachPod(func(pod *corev1.Pod) {
				pod.Status.Reason, pod.Status.Message = "Terminated", "Pod was terminated in response to imminent node shutdown."
			}))),
		}, want: failsAt(20, rollout.Evicted, "retries")},
		{name: "a job that fails by itself after a drain", source: disruptions, beats: []beat{
			at(0, asJob(1)), at(1, app.starts), at(20, drained, jobCounts(0, 1)), at(21, killed...), at(31, replaced), at(32, app.starts),
			at(40, app.crashes, phase(corev1.PodFailed), jobCounts(0, 2), givesUp),
		}, warns: 20, want: failsAt(40, rollout.JobFailed, "image")},
	})
}
