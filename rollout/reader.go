package rollout

import (
	"bytes"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/redact/podsecrets"
)

const (
	fetchedLines = 40 // more than are shown, as the telling line may come before a stack trace
	fetchedBytes = 256 << 10
	// A node that does not answer must not hold up a rollback.
	evidenceTimeout = 5 * time.Second
)

// reader makes the single requests that a verdict needs.
type reader struct {
	client  kubernetes.Interface
	opts    Options
	clock   *serverClock
	secrets *podsecrets.Reader
}

func newReader(client kubernetes.Interface, opts Options) reader {
	return reader{client: client, opts: opts, clock: newServerClock(client), secrets: podsecrets.NewReader(client)}
}

func (r reader) redact(line string) string {
	if r.opts.Redact == nil {
		return line
	}
	return r.opts.Redact(line)
}

// maskFor returns the function that a pod's output must pass through.
func (r reader) maskFor(ctx context.Context, pod *corev1.Pod) (func(string) string, error) {
	masker, err := r.secrets.ForPod(ctx, pod)
	if err != nil {
		return nil, err
	}
	return func(line string) string { return r.redact(masker.Mask(line)) }, masker.Check()
}

func (r reader) list(ctx context.Context, s scope) (objects []Object, err error) {
	err = retryBriefly(ctx, func() error {
		objects, _, err = r.source(s).read(ctx, s)
		return err
	})
	return objects, err
}

// explain turns a symptom into a diagnosis, with the container's log if that can be had.
func (r reader) explain(ctx context.Context, o Object, s *symptom) *Diagnosis {
	if !s.logged && len(s.output) == 0 {
		return s.diagnose(o, "", r.redact)
	}
	ctx, cancel := context.WithTimeout(ctx, evidenceTimeout)
	defer cancel()
	mask, err := r.maskFor(ctx, s.pod)
	if err != nil {
		return r.withoutOutput(o, s, "the container's output is withheld: "+err.Error())
	}
	if !s.logged {
		return s.diagnose(o, "", mask)
	}
	log, err := r.tail(ctx, s.pod, s.container)
	d := s.diagnose(o, log, mask)
	if apierrors.IsForbidden(err) {
		d.Evidence = append(d.Evidence, "no permission to read the log (pods/log)")
	}
	return d
}

func (r reader) withoutOutput(o Object, s *symptom, why string) *Diagnosis {
	bare := *s
	bare.output = nil
	d := bare.diagnose(o, "", r.redact)
	d.Evidence = append(d.Evidence, tidy(why))
	return d
}

// tail returns the end of a container's log, or of its run before if the present one is silent.
func (r reader) tail(ctx context.Context, pod *corev1.Pod, container string) (string, error) {
	var log []byte
	var err error
	for _, previous := range []bool{false, true} {
		opts := &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: ptr.To[int64](fetchedLines), LimitBytes: ptr.To[int64](fetchedBytes)}
		err = retryBriefly(ctx, func() error {
			result := r.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, opts).Do(ctx)
			log, _ = result.Raw()
			return result.Error()
		})
		if err != nil || bytes.HasPrefix(log, []byte("unable to retrieve container logs")) {
			log = nil
		}
		if len(log) > 0 || apierrors.IsForbidden(err) {
			break
		}
	}
	if len(log) >= fetchedBytes { // the cut may have halved a secret, which no mask would match
		log = log[:bytes.LastIndexByte(log, '\n')+1]
	}
	return string(log), err
}

// existsByNow reports whether a Secret or ConfigMap that a kubelet misses has been created since, and
// if so adds it to awaited. The kubelet's error stands until its next try, which can be minutes away.
func (r reader) existsByNow(ctx context.Context, namespace string, ref reference, awaited map[reference]bool) bool {
	if ref.name == "" || awaited[ref] {
		return false
	}
	var keys map[string][]byte
	var text map[string]string
	err := retryBriefly(ctx, func() error {
		if ref.secret {
			secret, err := r.client.CoreV1().Secrets(namespace).Get(ctx, ref.name, metav1.GetOptions{})
			if err == nil {
				keys = secret.Data
			}
			return err
		}
		config, err := r.client.CoreV1().ConfigMaps(namespace).Get(ctx, ref.name, metav1.GetOptions{})
		if err == nil {
			text = config.Data
		}
		return err
	})
	_, inKeys := keys[ref.key]
	_, inText := text[ref.key]
	if err != nil || ref.key != "" && !inKeys && !inText {
		return false
	}
	awaited[ref] = true
	return true
}
