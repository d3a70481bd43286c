package registry_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	server "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/registry"
	"github.com/berth/berth/spec"
	"github.com/berth/berth/tools/sandbox/port"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// anonymous is a client that reads no credentials of whoever runs the tests.
func anonymous(timeout time.Duration) *registry.Client {
	return registry.New(registry.Options{Timeout: timeout, Keychain: authn.NewMultiKeychain()})
}

// serve returns the host of a server on loopback.
func serve(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.Listener.Addr().String()
}

func newRegistry() http.HandlerFunc {
	return server.New(server.Logger(log.New(io.Discard, "", 0))).ServeHTTP
}

func newImage(t *testing.T, config v1.Config) v1.Image {
	image, err := mutate.Config(empty.Image, config)
	must(t, err)
	return image
}

// push stores an image or an index, and returns its digest.
func push(t *testing.T, image string, content interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}) string {
	t.Helper()
	ref, err := name.ParseReference(image)
	must(t, err)
	must(t, remote.Push(ref, content))
	digest, err := content.Digest()
	must(t, err)
	return digest.String()
}

func TestCheck(t *testing.T) {
	t.Parallel()
	store := newRegistry()
	host := serve(t, store)
	digest := push(t, host+"/api:1", newImage(t, v1.Config{}))
	noHead := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		store(w, r)
	})
	closed, err := port.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	defer closed.Release()

	want := map[string]string{
		host + "/api:1":                    "exists " + digest,
		host + "/api:gone@" + digest:       "exists " + digest,
		noHead + "/api:1":                  "exists " + digest,
		host + "/api:2":                    "missing ",
		host + "/other:1":                  "missing ",
		host + "/API:1":                    "not a valid image name",
		serve(t, http.NotFound) + "/api:1": "answered 404",
		closed.String() + "/api:1":         "cannot be reached",
	}
	images := []string{host + "/api:1"}
	for image := range want {
		images = append(images, image)
	}
	results := anonymous(time.Minute).Check(t.Context(), images)
	if len(results) != len(want) {
		t.Errorf("%d results for %d images", len(results), len(want))
	}
	for _, r := range results {
		if got := fmt.Sprint(r.State, " ", r.Digest, r.Reason); !strings.Contains(got, want[r.Image]) || (r.State == registry.Unchecked) != (r.Reason != "") {
			t.Errorf("%s: got %q, want %q", r.Image, got, want[r.Image])
		}
	}
}

func TestASilentRegistryIsGivenUpOnOnce(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	host := serve(t, func(_ http.ResponseWriter, r *http.Request) { requests.Add(1); <-r.Context().Done() })
	var images []string
	for i := range 100 {
		images = append(images, fmt.Sprintf("%s/app%d:1", host, i))
	}
	for _, r := range anonymous(500*time.Millisecond).Check(t.Context(), images) {
		if r.State != registry.Unchecked || !strings.Contains(r.Reason, "did not answer") {
			t.Fatalf("got %+v", r)
		}
	}
	if n := requests.Load(); n > 8 {
		t.Errorf("%d requests", n)
	}
}

func TestDockerCredentials(t *testing.T) {
	store := newRegistry()
	push(t, serve(t, store)+"/api:1", newImage(t, v1.Config{}))
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store(w, r)
	})
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	for password, want := range map[string]registry.State{"hunter2": registry.Exists, "mistyped": registry.Unchecked} {
		config := fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte("me:"+password)))
		must(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600))
		got := registry.New(registry.Options{Timeout: time.Minute}).Check(t.Context(), []string{host + "/api:1"})[0]
		if got.State != want || want == registry.Unchecked && !strings.Contains(got.Reason, "docker login") {
			t.Errorf("%s: got %+v", password, got)
		}
	}
}

func TestInspect(t *testing.T) {
	t.Parallel()
	host, client := serve(t, newRegistry()), anonymous(time.Minute)
	ports := map[string]struct{}{"53/udp": {}, "9090": {}, "8080/tcp": {}, "8080": {}, "99999/tcp": {}, "x": {}}
	push(t, host+"/api:ports", newImage(t, v1.Config{User: "65532:65532", ExposedPorts: ports}))
	push(t, host+"/api:root", newImage(t, v1.Config{}))
	push(t, host+"/api:arm", mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: newImage(t, v1.Config{}), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "windows", Architecture: "amd64"}}},
		mutate.IndexAddendum{Add: newImage(t, v1.Config{User: "nginx"}), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "arm64"}}},
	))
	for tag, want := range map[string]registry.Image{
		"ports": {User: "65532:65532", UID: new(int64(65532)), Ports: []registry.Port{{Number: 8080, Protocol: "TCP"}, {Number: 9090, Protocol: "TCP"}, {Number: 53, Protocol: "UDP"}}},
		"root":  {UID: new(int64(0))},
		"arm":   {User: "nginx"},
	} {
		got, err := client.Inspect(t.Context(), host+"/api:"+tag)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", tag, err, diff)
		}
	}
	if _, err := client.Inspect(t.Context(), host+"/api:none"); err == nil || !strings.Contains(err.Error(), "does not exist") {
		t.Errorf("got %v", err)
	}
}

func TestPin(t *testing.T) {
	t.Parallel()
	host, client := serve(t, newRegistry()), anonymous(time.Minute)
	pinned := map[string]string{}
	for _, image := range []string{"api:1", "api:2", "proxy:latest"} {
		pinned[image] = host + "/" + image + "@" + push(t, host+"/"+image, newImage(t, v1.Config{User: image}))
	}
	build := func(api, two, proxy string) *spec.App {
		containers := map[string]any{"containers": []any{map[string]any{"image": proxy}, map[string]any{"image": pinned["api:1"]}}}
		patch, err := json.Marshal(map[string]any{"spec": containers})
		must(t, err)
		return &spec.App{
			Name: "shop", Images: spec.Images{Registry: host, Tag: "1"},
			Services: map[string]*spec.Service{
				"api": {Container: spec.Container{Image: api}, Pod: spec.Pod{
					Init:     []spec.InitContainer{{Name: "same"}, {Name: "own", Container: spec.Container{Image: api}}},
					Sidecars: map[string]*spec.Sidecar{"proxy": {Container: spec.Container{Image: api}}},
					Patch:    map[string]json.RawMessage{"Deployment": patch},
				}},
				"local": {Container: spec.Container{Image: "local"}, Pod: spec.Pod{Images: spec.Images{PullPolicy: "Never"}}},
			},
			Jobs:    map[string]*spec.Job{"migrate": {Container: spec.Container{Image: two}, Pod: spec.Pod{Images: spec.Images{Tag: "2"}}}},
			Objects: []*unstructured.Unstructured{{Object: map[string]any{"spec": map[string]any{"template": containers}}}},
		}
	}
	same := func(want, got *spec.App) {
		t.Helper()
		a, _ := json.Marshal(want)
		b, _ := json.Marshal(got)
		if diff := cmp.Diff(string(a), string(b)); diff != "" || len(a) == 0 {
			t.Error(diff)
		}
	}

	app := build("api", "api", host+"/proxy")
	if found := client.CheckApp(t.Context(), app); len(found) > 0 {
		t.Error(found)
	}
	must(t, client.Pin(t.Context(), app))
	same(build(pinned["api:1"], pinned["api:2"], pinned["proxy:latest"]), app)

	app = build("api", "typo", serve(t, http.NotFound)+"/proxy")
	found := client.CheckApp(t.Context(), app)
	if len(found) != 3 || found[0].Warning || !found[1].Warning || !strings.HasPrefix(found[0].Error(), "jobs.migrate.image: ") ||
		found[0].Code != diag.ImageNotFound || found[1].Code != diag.ImageUnchecked {
		t.Errorf("want one error and two warnings, got:\n%v", found)
	}
	if list, ok := errors.AsType[diag.List](client.Pin(t.Context(), app)); !ok || len(list) != 3 || app.Services["api"].Image != "api" {
		t.Errorf("want three errors and no change, got %s and:\n%v", app.Services["api"].Image, list)
	}
}
