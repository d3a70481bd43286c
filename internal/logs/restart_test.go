package logs

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/redact/podsecrets"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

const fatal = "fatal: cannot reach the database"

// restarting is a pod of the sandbox whose one container crashes.
type restarting struct {
	*sandboxtest.Cluster
	t         *testing.T
	namespace string
}

func newRestarting(t *testing.T) restarting {
	c := sandboxtest.Shared(t)
	return restarting{c, t, c.Namespace(t)}
}

func (r restarting) start(image string) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "api"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "api", Image: image}}}}
	sandboxtest.Eventually(r.t, "the namespace to admit a pod", func() bool {
		_, err := r.Client.CoreV1().Pods(r.namespace).Create(r.t.Context(), pod, metav1.CreateOptions{})
		return err == nil
	})
}

func (r restarting) await(holds func(corev1.ContainerStatus) bool) (pod *corev1.Pod) {
	sandboxtest.Eventually(r.t, "the container's state", func() bool {
		var err error
		pod, err = r.Client.CoreV1().Pods(r.namespace).Get(r.t.Context(), "api", metav1.GetOptions{})
		return err == nil && slices.ContainsFunc(pod.Status.ContainerStatuses, holds)
	})
	return pod
}

func (r restarting) open(options Options) *Reader {
	options.OnWarning = func(message string) { r.t.Error(message) }
	reader, err := Open(r.t.Context(), r.Client, []Selection{{Namespace: r.namespace}}, options)
	if err != nil {
		r.t.Fatal(err)
	}
	return reader
}

func TestFollowShowsARunThatEndedBeforeItsLogWasOpened(t *testing.T) {
	t.Parallel()
	r := newRestarting(t)
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	defer stop()
	var got []string
	reader := r.open(Options{Tail: new(int64(0)), OnLine: func(l Line) {
		if got = append(got, l.Text); strings.HasPrefix(l.Text, "listening") {
			stop()
		}
	}})
	r.start("api:1-flaky")
	r.await(func(c corev1.ContainerStatus) bool { return c.RestartCount == 1 && c.State.Running != nil })
	if err := reader.Follow(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if want := []string{fatal, "listening on :8080"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTailLeavesOutNothingOfALaterRun(t *testing.T) {
	t.Parallel()
	r := newRestarting(t)
	r.start("api:1-crash")
	pod := r.await(func(c corev1.ContainerStatus) bool { return c.LastTerminationState.Terminated != nil })
	tail := r.open(Options{Tail: new(int64(0))}).newTail(pod, "api")
	var got []Line
	read := func() {
		sandboxtest.Eventually(t, "the log", func() bool { return tail.read(t.Context(), true, func(l Line) { got = append(got, l) }) == nil })
	}
	read()
	before := r.await(func(corev1.ContainerStatus) bool { return true }).Status.ContainerStatuses[0].RestartCount
	r.await(func(c corev1.ContainerStatus) bool { return c.RestartCount > before })
	read()
	read()
	once := slices.CompactFunc(slices.Clone(got), func(a, b Line) bool { return a.Time.Equal(b.Time) })
	if len(got) == 0 || got[0].Text != fatal || len(once) != len(got) {
		t.Errorf("got %v, want each crash once", got)
	}
}

// A look at the app's Secrets may wait half a second, which is all that a pod of a failed rollout may have.
func TestALogIsOpenedBeforeTheAppsSecretsAreListed(t *testing.T) {
	t.Parallel()
	r := newRestarting(t)
	reader := r.open(Options{Secrets: "app=shop"})
	r.start("api:1-crash")
	pod := r.await(func(c corev1.ContainerStatus) bool { return c.LastTerminationState.Terminated != nil })

	config := rest.CopyConfig(r.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if strings.HasSuffix(request.URL.Path, "/secrets") {
				r.remove()
			}
			return next.RoundTrip(request)
		})
	})
	reader.secrets = podsecrets.NewReader(kubernetes.NewForConfigOrDie(config))
	var got []string
	if err := reader.newTail(pod, "api").read(t.Context(), true, func(l Line) { got = append(got, l.Text) }); err != nil || !slices.Contains(got, fatal) {
		t.Errorf("got %q, error %v", got, err)
	}

	var warnings []string
	reader.options.OnWarning = func(message string) { warnings = append(warnings, message) }
	(&following{reader: reader}).follow(t.Context(), &follower{}, reader.newTail(pod, "api"))
	if want := []string{"api went before its log could be read"}; !slices.Equal(warnings, want) {
		t.Errorf("got %q, want %q", warnings, want)
	}
}

func (r restarting) remove() {
	if err := r.Client.CoreV1().Pods(r.namespace).Delete(r.t.Context(), "api", *metav1.NewDeleteOptions(0)); err != nil {
		r.t.Error(err)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
