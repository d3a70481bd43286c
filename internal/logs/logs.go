// Package logs reads what the containers of many pods print, as one stream of lines.
//
// [Reader.Read] merges what has been printed so far by time. [Reader.Follow] goes on with what comes,
// through restarts, and takes up the pods that a rollout brings. The values of the Secrets that a pod
// uses are masked in its lines, those of before and after a rotation alike.
package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/internal/redact/podsecrets"
)

// Selection is some pods: those of a namespace that match a label selector.
type Selection struct{ Namespace, Selector string }

// Line is one line of a container's output. Its Text is not escaped for a terminal.
type Line struct {
	Time      time.Time `json:"time"`
	Pod       string    `json:"pod"`
	Container string    `json:"container"`
	Text      string    `json:"text"`
	// Source is the pod's name, with the container's if the pod has several.
	Source string `json:"-"`
}

// Options say what to read, and who gets it.
type Options struct {
	// Container limits the lines to containers of that name.
	Container string
	// Since leaves out lines older than that, and Tail all but the last so many of each container.
	Since time.Duration
	Tail  *int64
	// Previous reads each container's run before the current one.
	Previous bool
	// Secrets is a label selector for more Secrets to mask, beside those that each pod uses.
	Secrets string
	// Mask, if set, masks values that no Secret has any more.
	Mask func(string) string
	// OnLine gets the lines. Its calls never overlap.
	OnLine func(Line)
	// OnWarning is told of each container whose output cannot be read.
	OnWarning func(message string)
}

// Reader reads the output of some pods.
type Reader struct {
	client     kubernetes.Interface
	selections []Selection
	options    Options
	secrets    *podsecrets.Reader
	opened     time.Time
	// pods are those that were there when the reader was made.
	pods []*corev1.Pod
	mu   sync.Mutex // held while OnLine runs
}

// Open finds the pods.
func Open(ctx context.Context, client kubernetes.Interface, selections []Selection, options Options) (*Reader, error) {
	r := &Reader{client: client, selections: selections, options: options, secrets: podsecrets.NewReader(client), opened: time.Now()}
	for _, s := range selections {
		list, err := client.CoreV1().Pods(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: s.Selector})
		if err != nil {
			return nil, fmt.Errorf("list pods: %w", err)
		}
		for i := range list.Items {
			r.pods = append(r.pods, &list.Items[i])
		}
	}
	slices.SortFunc(r.pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name+" "+string(a.UID), b.Name+" "+string(b.UID)) })
	r.pods = slices.CompactFunc(r.pods, func(a, b *corev1.Pod) bool { return a.UID == b.UID })
	return r, nil
}

// Pods returns how many pods there were when the reader was made.
func (r *Reader) Pods() int { return len(r.pods) }

// Sources returns the Source of each of their containers that has something to read.
func (r *Reader) Sources() []string {
	var sources []string
	for _, pod := range r.pods {
		for _, status := range r.readable(pod) {
			sources = append(sources, sourceOf(pod, status.Name))
		}
	}
	return sources
}

// readable returns the containers that have run, or with Previous those that have run before.
func (r *Reader) readable(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.DeleteFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		ranBefore, runs := c.LastTerminationState.Terminated != nil, c.State.Running != nil || c.State.Terminated != nil
		return r.options.Container != "" && c.Name != r.options.Container || !ranBefore && (r.options.Previous || !runs)
	})
}

func sourceOf(pod *corev1.Pod, container string) string {
	if len(pod.Spec.InitContainers)+len(pod.Spec.Containers) > 1 {
		return pod.Name + "/" + container
	}
	return pod.Name
}

// Read passes on what has been printed so far, in order of time. It fails if nothing could be read.
func (r *Reader) Read(ctx context.Context) error {
	type feed struct {
		lines chan Line
		next  *Line
		err   error
	}
	var feeds []*feed
	for _, pod := range r.pods {
		for _, status := range r.readable(pod) {
			f := &feed{lines: make(chan Line, 64)}
			feeds = append(feeds, f)
			go func() {
				defer close(f.lines)
				f.err = r.newTail(pod, status.Name).read(ctx, false, func(l Line) { f.lines <- l })
			}()
		}
	}
	var failures []error
	for all := len(feeds); ; {
		feeds = slices.DeleteFunc(feeds, func(f *feed) bool {
			if f.next != nil {
				return false
			}
			l, open := <-f.lines
			if f.next = &l; !open && f.err != nil {
				failures = append(failures, f.err)
			}
			return !open
		})
		if len(feeds) == 0 {
			return r.report(ctx, failures, all)
		}
		earliest := slices.MinFunc(feeds, func(a, b *feed) int { return a.next.Time.Compare(b.next.Time) })
		r.options.OnLine(*earliest.next)
		earliest.next = nil
	}
}

func (r *Reader) report(ctx context.Context, failures []error, all int) error {
	if err := ctx.Err(); err != nil {
		return err
	} else if all > 0 && len(failures) == all && !slices.ContainsFunc(failures, func(err error) bool { return errors.Is(err, podsecrets.ErrUnmaskable) }) {
		return failures[0]
	}
	for _, err := range failures {
		r.options.OnWarning(err.Error())
	}
	return nil
}
