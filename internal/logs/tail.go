package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/redact/podsecrets"
)

// tail reads one container's output, through all its runs.
type tail struct {
	reader    *Reader
	pod       *corev1.Pod
	container string
	// wasThere says that the container had run when the reader was made. All that any other prints is new.
	wasThere bool
	// resumed says that its log has been opened before.
	resumed  bool
	position position
}

func (r *Reader) newTail(pod *corev1.Pod, container string) *tail {
	wasThere := slices.ContainsFunc(r.pods, func(p *corev1.Pod) bool {
		return p.UID == pod.UID && slices.ContainsFunc(r.readable(p), func(c corev1.ContainerStatus) bool { return c.Name == container })
	})
	return &tail{reader: r, pod: pod, container: container, wasThere: wasThere}
}

// read passes on the lines that it has not passed on before.
func (t *tail) read(ctx context.Context, follow bool, emit func(Line)) error {
	if err := t.stream(ctx, follow, emit); err != nil {
		return fmt.Errorf("read the log of %s: %w", sourceOf(t.pod, t.container), err)
	}
	return nil
}

func (t *tail) stream(ctx context.Context, follow bool, emit func(Line)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A pod that is rolled back goes within a second, and then its Secrets do. So those that are new are read first,
	// then the logs are opened, and only then comes the look at the Secrets that may have to wait its turn.
	if _, err := t.reader.secrets.ForPod(ctx, t.pod); err != nil {
		return err
	}
	current, err := t.open(ctx, t.request(follow, t.reader.options.Previous))
	if err != nil {
		return err
	}
	defer current.Close()
	var previous io.ReadCloser
	since := t.reader.opened
	if follow {
		previous, since = t.openPrevious(ctx), time.Now()
	}
	if previous != nil {
		defer previous.Close()
	}
	masker, err := t.reader.secrets.Open(ctx, t.pod, t.reader.options.Secrets, since)
	if err != nil {
		return err
	}
	t.resumed = true
	if previous != nil {
		t.warnOfPrevious(ctx, output{tail: t, masker: masker, follow: true, stampedOnly: true, emit: emit}.copy(ctx, previous))
	}
	return output{tail: t, masker: masker, follow: follow, emit: emit}.copy(ctx, current)
}

// openPrevious opens the run that may have been missed, if there is one: a container that crashes at once is restarted
// before its log is opened. It is asked for after the current run, so that no restart can come between the two.
func (t *tail) openPrevious(ctx context.Context) io.ReadCloser {
	if t.wasThere && !t.resumed {
		return nil
	}
	previous, err := t.open(ctx, t.request(false, true))
	t.warnOfPrevious(ctx, err)
	return previous
}

func (t *tail) warnOfPrevious(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !hasNoLog(err) && !errors.Is(err, podsecrets.ErrUnmaskable) {
		t.reader.options.OnWarning(fmt.Sprintf("read the previous log of %s: %v", sourceOf(t.pod, t.container), err))
	}
}

// hasNoLog reports a pod that has just gone, or a container that has no such run.
func hasNoLog(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) }

func (t *tail) open(ctx context.Context, request *corev1.PodLogOptions) (io.ReadCloser, error) {
	return t.reader.client.CoreV1().Pods(t.pod.Namespace).GetLogs(t.pod.Name, request).Stream(ctx)
}

func (t *tail) request(follow, previous bool) *corev1.PodLogOptions {
	options := t.reader.options
	request := &corev1.PodLogOptions{Container: t.container, Follow: follow, Previous: previous, Timestamps: true}
	// Not as a time, since the node's clock is not this one. Rounding up may add a line, and loses none.
	seconds := func(d time.Duration) *int64 { return new(int64(math.Ceil(d.Seconds()))) }
	switch {
	case !t.position.last.IsZero():
		request.SinceTime = &metav1.Time{Time: t.position.last}
	case !t.wasThere:
	case t.resumed && (previous || options.Tail != nil || options.Since > 0):
		request.SinceSeconds = seconds(time.Since(t.reader.opened))
	default:
		if request.TailLines = options.Tail; options.Since > 0 {
			request.SinceSeconds = seconds(options.Since)
		}
	}
	return request
}
