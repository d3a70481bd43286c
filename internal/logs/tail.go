package logs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/redact/podsecrets"
)

// longestLine bounds a line. Of a longer one half as much is shown, so that a secret's value which
// the bound has cut in two, and which masking would miss, is not.
const longestLine = 2 << 20

// tail reads one container's output, and remembers how far it has come.
type tail struct {
	reader    *Reader
	pod       *corev1.Pod
	container string
	// last is the time of the last line, and atLast how many lines have had that time.
	last   time.Time
	atLast int
}

func (r *Reader) newTail(pod *corev1.Pod, container string) *tail {
	return &tail{reader: r, pod: pod, container: container}
}

// read passes on the lines that it has not passed on before.
func (t *tail) read(ctx context.Context, follow bool, emit func(Line)) error {
	source := sourceOf(t.pod, t.container)
	if err := t.stream(ctx, follow, func(at time.Time, text string) {
		emit(Line{Time: at, Pod: t.pod.Name, Container: t.container, Text: text, Source: source})
	}); err != nil {
		return fmt.Errorf("read the log of %s: %w", source, err)
	}
	return nil
}

var errUnmaskable = errors.New("the values cannot be masked")

// checkMaskable refuses a finished pod whose Secret berth has deleted, as after the rollback of a failed job.
// A pod that runs is shown all the same: berth deletes nothing under it, and its log may be needed urgently.
func (t *tail) checkMaskable(masker *podsecrets.Masker) error {
	gone := masker.Gone()
	i := slices.IndexFunc(gone, redact.IsNamedAfterContent)
	if phase := t.pod.Status.Phase; i < 0 || phase != corev1.PodSucceeded && phase != corev1.PodFailed {
		return nil
	}
	return fmt.Errorf("its Secret/%s is gone, so %w; kubectl logs shows the log as it is", gone[i], errUnmaskable)
}

func (t *tail) stream(ctx context.Context, follow bool, emit func(time.Time, string)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	since := t.reader.opened
	if follow {
		since = time.Now()
	}
	masker, err := t.reader.secrets.Open(ctx, t.pod, t.reader.options.Secrets, since)
	if err != nil {
		return err
	}
	unmaskable := t.checkMaskable(masker)
	body, err := t.reader.client.CoreV1().Pods(t.pod.Namespace).GetLogs(t.pod.Name, t.request(follow)).Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	// The server resumes at a whole second, so a second request begins with lines that are known.
	known, catchingUp := t.atLast, t.atLast > 0
	for line := range receive(ctx, body) {
		if line.err == nil && follow {
			line.err = masker.Update(ctx, line.arrived)
		}
		if errors.Is(line.err, io.EOF) {
			return nil
		} else if line.err != nil {
			return line.err
		} else if unmaskable != nil { // only now, since the options may leave no line to show
			return unmaskable
		}
		stamp, text, _ := strings.Cut(line.text, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			at, text = t.last, line.text
		}
		if catchingUp && at.Equal(t.last) {
			known--
		}
		if catchingUp = catchingUp && !at.After(t.last) && known >= 0; catchingUp {
			continue
		}
		if !at.Equal(t.last) {
			t.last, t.atLast = at, 0
		}
		t.atLast++
		if text = masker.Mask(text); t.reader.options.Mask != nil {
			text = t.reader.options.Mask(text)
		}
		if !line.whole {
			text = text[:max(len(text)-longestLine/2, 0)] + "…"
		}
		emit(at, text)
	}
	return ctx.Err()
}

func (t *tail) request(follow bool) *corev1.PodLogOptions {
	options := t.reader.options
	request := &corev1.PodLogOptions{Container: t.container, Follow: follow, Previous: options.Previous, Timestamps: true}
	if !t.last.IsZero() {
		request.SinceTime = &metav1.Time{Time: t.last}
		return request
	}
	// What a pod prints that has come since the start is all new.
	if t.reader.wasThere(t.pod) {
		request.TailLines = options.Tail
	}
	if options.Since > 0 {
		request.SinceSeconds = new(int64(math.Ceil(options.Since.Seconds())))
	}
	return request
}

// readLine returns a line without its end, or as much of it as longestLine allows.
func readLine(in *bufio.Reader) (text string, whole bool, err error) {
	var b strings.Builder
	for whole = true; ; {
		part, more, err := in.ReadLine()
		if err != nil && b.Len() == 0 {
			return "", false, err
		}
		if whole = whole && b.Len() < longestLine; whole {
			b.Write(part)
		}
		if !more {
			return b.String(), whole, nil
		}
	}
}
