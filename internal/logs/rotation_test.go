package logs

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { os.Exit(sandboxtest.Run(m)) }

// A mounted Secret changes under a running pod, which the sandbox's containers cannot print. So the
// Secrets are the sandbox's, and the log is the test's.
func TestAStreamMasksAValueAsSoonAsItIsRotated(t *testing.T) {
	t.Parallel()
	c := sandboxtest.Shared(t)
	namespace, printed := c.Namespace(t), make(chan string, 1)
	transport, err := rest.TransportFor(c.Config)
	if err != nil {
		t.Fatal(err)
	}
	host, err := url.Parse(c.Config.Host)
	if err != nil {
		t.Fatal(err)
	}
	proxy := &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(host) }}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/log") || r.URL.Query().Has("previous") {
			proxy.ServeHTTP(w, r)
			return
		}
		for line := range printed {
			fmt.Fprintln(w, time.Now().Format(time.RFC3339Nano), line)
			_ = http.NewResponseController(w).Flush()
		}
	}))
	defer server.Close()
	defer close(printed)

	secrets := c.Client.CoreV1().Secrets(namespace)
	secret := func(name, value string) *corev1.Secret {
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": "shop"}},
			StringData: map[string]string{"key": value},
		}
	}
	for _, s := range []*corev1.Secret{secret("mounted", "value-0"), secret("unused", "x7")} {
		if _, err := secrets.Create(t.Context(), s, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "api", Namespace: namespace}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "api", Args: []string{"--pw=x7"}}},
		Volumes:    []corev1.Volume{{VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "mounted"}}}},
	}}
	reader, err := Open(t.Context(), kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}), nil, Options{Secrets: "app=shop"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	lines := make(chan string, 1)
	go func() { stop(reader.newTail(pod, "api").read(ctx, true, func(l Line) { lines <- l.Text })) }()
	for i := range 3 {
		if _, err := secrets.Update(ctx, secret("mounted", fmt.Sprint("value-", i)), metav1.UpdateOptions{}); err != nil {
			t.Fatal(err)
		}
		printed <- fmt.Sprintf("--pw=x7 value-0 value-%d", i)
		select {
		case got := <-lines:
			if got != "--pw=*** *** ***" {
				t.Errorf("after %d rotations: %q", i, got)
			}
		case <-ctx.Done():
			t.Fatal(context.Cause(ctx))
		}
	}
}
