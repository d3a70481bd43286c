package cli

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/berth/berth/internal/chartsource/charttest"
	"github.com/berth/berth/tools/sandbox/port"
)

// registry starts an image registry at $REGISTRY, and one that is out of order at $BROKEN.
func serveRegistry(ts *testscript.TestScript, _ bool, _ []string) {
	for variable, handler := range map[string]http.Handler{
		"REGISTRY": registry.New(registry.Logger(log.New(io.Discard, "", 0))),
		"BROKEN":   http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	} {
		server := httptest.NewServer(handler)
		ts.Defer(server.Close)
		ts.Setenv(variable, strings.TrimPrefix(server.URL, "http://"))
	}
}

// push IMAGE USER PORT... pushes an image, and sets $DIGEST.
func pushImage(ts *testscript.TestScript, _ bool, args []string) {
	config := v1.Config{User: args[1], ExposedPorts: map[string]struct{}{}}
	for _, port := range args[2:] {
		config.ExposedPorts[port] = struct{}{}
	}
	image, err := mutate.Config(empty.Image, config)
	ts.Check(err)
	ref, err := name.ParseReference(args[0])
	ts.Check(err)
	ts.Check(remote.Write(ref, image))
	digest, err := image.Digest()
	ts.Check(err)
	ts.Setenv("DIGEST", digest.String())
}

// kubeconfig FILE CASE writes the sandbox's kubeconfig with something changed.
func writeKubeconfig(ts *testscript.TestScript, _ bool, args []string) {
	c := scriptCluster(ts)
	file, err := clientcmd.LoadFromFile(c.Kubeconfig)
	ts.Check(err)
	context := file.Contexts[file.CurrentContext]
	cluster := file.Clusters[context.Cluster]
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		ts.Check(err)
		ts.Defer(func() { _ = listener.Close() })
		return listener
	}
	switch args[1] {
	case "refused":
		closed, err := port.Reserve()
		ts.Check(err)
		ts.Defer(closed.Release)
		cluster.Server = "https://" + closed.String()
	case "silent":
		cluster.Server = "https://" + listen().Addr().String()
	case "untrusted":
		cluster.CertificateAuthority = ""
		cluster.CertificateAuthorityData, _ = expiredCertificate(ts)
	case "expired-certificate":
		certificate, key := expiredCertificate(ts)
		file.AuthInfos[context.AuthInfo] = &api.AuthInfo{ClientCertificateData: certificate, ClientKeyData: key}
	case "expired-token":
		file.AuthInfos[context.AuthInfo] = &api.AuthInfo{Token: "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":1700000000}`)) + ".e30"}
	case "plugin": // the rest is its command line; $TOKEN is a real one, of an account without rights
		ts.Setenv("TOKEN", c.ServiceAccount(scriptT(ts), c.Namespace(scriptT(ts)), "plugin").Config.BearerToken)
		file.AuthInfos[context.AuthInfo] = &api.AuthInfo{Exec: &api.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: args[2], Args: args[3:], InteractiveMode: api.NeverExecInteractiveMode,
		}}
	case "elsewhere": // the current context is a second one
		file.Clusters["elsewhere"] = &api.Cluster{Server: "https://" + listen().Addr().String()}
		file.Contexts["elsewhere"], file.CurrentContext = &api.Context{Cluster: "elsewhere", AuthInfo: context.AuthInfo}, "elsewhere"
	default:
		ts.Fatalf("no case %s", args[1])
	}
	ts.Check(clientcmd.WriteToFile(*file, ts.MkAbs(args[0])))
}

func expiredCertificate(ts *testscript.TestScript) (certificate, key []byte) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	ts.Check(err)
	template := &x509.Certificate{NotAfter: time.Date(2020, 1, 2, 3, 4, 0, 0, time.UTC)}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, public, private)
	ts.Check(err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	ts.Check(err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

// chart-server [down|up] starts a chart repository at $REPO and a registry at $OCI, or has them fail or work again.
func serveCharts(ts *testscript.TestScript, _ bool, args []string) {
	server := ts.Value("charts").(func() *charttest.Server)()
	server.Behave(charttest.Behavior{Down: slices.Contains(args, "down")})
	ts.Setenv("REPO", server.Repo)
	ts.Setenv("OCI", server.Registry)
}

// publish CHART VERSION [FILE] publishes a chart there. An empty file of that name makes it another archive.
func publishChart(ts *testscript.TestScript, _ bool, args []string) {
	var more []charttest.Entry
	for _, file := range args[2:] {
		more = append(more, charttest.Entry{Name: args[0] + "/" + file})
	}
	ts.Value("charts").(func() *charttest.Server)().Publish(args[0], args[1], charttest.Archive(args[0], args[1], more...))
}
