package sandbox

import (
	"context"
	"strconv"

	"github.com/berth/berth/tools/sandbox/port"
)

const (
	loopback = "127.0.0.1"
	kubectl  = "kubectl"
)

// The programs of the control plane.
const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

var components = []string{etcd, apiServer, controllerManager, scheduler}

type ports struct{ api, etcd, etcdPeer string }

// reservePorts holds the ports until ctx ends, since the API server may be restarted.
func reservePorts(ctx context.Context) (ports, error) {
	var p ports
	for _, number := range []*string{&p.api, &p.etcd, &p.etcdPeer} {
		reserved, err := port.Reserve()
		if err != nil {
			return p, err
		}
		context.AfterFunc(ctx, reserved.Release)
		*number = strconv.Itoa(int(reserved.Port()))
	}
	return p, nil
}

// arguments returns the command line of each component.
func (d Dir) arguments(p ports, traffic bool) map[string][]string {
	etcdURL, peerURL := "http://"+loopback+":"+p.etcd, "http://"+loopback+":"+p.etcdPeer
	ca, cert, key := d.certFile(authority), d.certFile("system"), d.keyFile("system")
	asClient := []string{
		"--kubeconfig=" + d.systemKubeconfig(), "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=1000", "--kube-api-burst=2000",
	}
	// The nodes send no heartbeat and attach nothing. Endpoints serve only the API server's proxy to Services.
	controllers := "*,-node-lifecycle-controller,-persistentvolume-attach-detach-controller,-endpointslice-mirroring-controller"
	if !traffic {
		controllers += ",-endpoints-controller"
	}
	return map[string][]string{
		etcd: {
			"--data-dir=" + d.path(etcdFolder), "--unsafe-no-fsync", "--election-timeout=500",
			"--logger=zap", "--log-level=error", "--enable-grpc-gateway=false",
			"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL,
			"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=default=" + peerURL,
		},
		apiServer: {
			"--etcd-servers=" + etcdURL,
			"--bind-address=" + loopback, "--secure-port=" + p.api,
			"--advertise-address=" + loopback, "--endpoint-reconciler-type=none",
			"--tls-cert-file=" + cert, "--tls-private-key-file=" + key, "--client-ca-file=" + ca,
			"--authorization-mode=RBAC", "--allow-privileged", "--service-cluster-ip-range=10.96.0.0/16",
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=" + key, "--service-account-signing-key-file=" + key,
			"--kubelet-client-certificate=" + cert, "--kubelet-client-key=" + key, "--kubelet-certificate-authority=" + ca,
			// The controller that would lift a new node's taint is off.
			"--disable-admission-plugins=TaintNodesByCondition",
			"--audit-policy-file=" + d.auditPolicy(), "--audit-log-path=" + d.auditLog(),
			"--audit-log-maxsize=100000", // in megabytes; a rotation would lose requests from a count
		},
		controllerManager: append([]string{
			"--controllers=" + controllers,
			"--service-account-private-key-file=" + key, "--root-ca-file=" + ca,
			"--flex-volume-plugin-dir=" + d.path(configFolder, "volume-plugins"),
		}, asClient...),
		scheduler: asClient,
		proxy:     {"--configFile=" + d.path(configFolder, "traefik.yaml")},
		metrics: {
			"--config.file=" + d.path(configFolder, "prometheus.yaml"), "--web.listen-address=" + metricsAddress,
			"--storage.tsdb.path=" + d.path(metricsFolder), "--storage.tsdb.retention.time=6h",
		},
	}
}
