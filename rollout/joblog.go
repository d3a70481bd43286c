package rollout

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/redact/podsecrets"
	"github.com/berth/berth/internal/retry"
)

const (
	longestLine = 4 << 10  // bytes of a log's line that are passed on
	lineBuffer  = 64 << 10 // more is read, so that a secret is masked whole before the cut
	// Once a Job has ended, its log may be silent this long, and take this long in all.
	drainSilence, drainLimit = 2 * time.Second, 10 * time.Second
)

// jobLog streams the logs of a Job's containers. A nil *jobLog streams nothing.
type jobLog struct {
	reader  reader
	onLine  func(string)
	lines   chan logLine
	started map[string]bool
	open    int
}

// logLine is a line, or the end of one stream.
type logLine struct {
	text string
	end  bool
}

func newJobLog(r reader, onLine func(string)) *jobLog {
	return &jobLog{reader: r, onLine: onLine, lines: make(chan logLine, 64), started: map[string]bool{}}
}

func (l *jobLog) output() <-chan logLine {
	if l == nil {
		return nil
	}
	return l.lines
}

func (l *jobLog) report(line logLine) {
	if line.end {
		l.open--
	} else {
		l.onLine(line.text)
	}
}

// follow starts a stream for each run of a container that has none yet.
func (l *jobLog) follow(ctx context.Context, pods []*corev1.Pod, job Object) {
	if l == nil {
		return
	}
	for _, pod := range pods {
		for _, c := range containerStatuses(pod) {
			run := pod.Name + "/" + c.Name + "/" + strconv.Itoa(int(c.RestartCount))
			ran := c.State.Running != nil || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil
			if !ran || l.started[run] || isSidecar(containerOf(pod, c.Name)) || !metav1.IsControlledBy(pod, job) && pod.UID != job.GetUID() {
				continue
			}
			l.started[run] = true
			l.open++
			go l.stream(ctx, pod, c.Name)
		}
	}
}

// drain passes on what is left of the logs of a Job that has ended.
func (l *jobLog) drain(ctx context.Context) {
	limit := time.After(drainLimit)
	for l != nil && l.open > 0 {
		select {
		case line := <-l.lines:
			l.report(line)
		case <-time.After(drainSilence):
			return
		case <-limit:
			return
		case <-ctx.Done():
			return
		}
	}
}

// stream follows one container's log to its end. After a break it goes on where it was.
func (l *jobLog) stream(ctx context.Context, pod *corev1.Pod, container string) {
	defer l.send(ctx, logLine{end: true})
	sent, backoff := 0, reopenBackoff
	for {
		err := l.copy(ctx, pod, container, &sent)
		if apierrors.IsForbidden(err) {
			l.send(ctx, logLine{text: "(no permission to read the log: pods/log)"})
		}
		if err == nil || isUnreadable(err) || errors.Is(err, podsecrets.ErrUnmaskable) || retry.Sleep(ctx, backoff.Step()) != nil {
			return
		}
	}
}

// isUnreadable reports whether the pod or its container is gone, or the user may not read its log.
func isUnreadable(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)
}

func (l *jobLog) copy(ctx context.Context, pod *corev1.Pod, container string, sent *int) error {
	mask, err := l.reader.maskFor(ctx, pod)
	if err != nil {
		return err
	}
	opts := &corev1.PodLogOptions{Container: container, Follow: true}
	body, err := l.reader.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, opts).Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	skip := *sent
	return eachLine(body, func(line string) {
		if skip--; skip < 0 {
			*sent++
			l.send(ctx, logLine{text: clip(mask(line), longestLine)})
		}
	})
}

func (l *jobLog) send(ctx context.Context, line logLine) {
	select {
	case l.lines <- line:
	case <-ctx.Done():
	}
}

// eachLine yields the start of each line. A line that an error cuts short is not yielded.
func eachLine(r io.Reader, yield func(string)) error {
	in := bufio.NewReaderSize(r, lineBuffer)
	for {
		start, err := in.ReadSlice('\n')
		line := string(start)
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = in.ReadSlice('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if line != "" {
			yield(strings.TrimRight(line, "\r\n"))
		}
		if err != nil {
			return nil
		}
	}
}
