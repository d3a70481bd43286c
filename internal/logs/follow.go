package logs

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/internal/redact/podsecrets"
)

// retryAfter is the pause before a stream that broke is opened again. Unlike a request, a stream is
// never given up: the user follows it until they stop.
const retryAfter = 2 * time.Second

// Follow passes on lines as they come, until the context ends or the cluster refuses.
func (r *Reader) Follow(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	f := &following{reader: r, stop: stop, containers: map[containerKey]*follower{}}
	for _, s := range r.selections {
		pods := cache.NewFilteredListWatchFromClient(r.client.CoreV1().RESTClient(), "pods", s.Namespace,
			func(options *metav1.ListOptions) { options.LabelSelector = s.Selector })
		informer := cache.NewSharedInformer(pods, &corev1.Pod{}, 0)
		if err := informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { f.refused(err) }); err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(pod any) { f.changed(ctx, pod.(*corev1.Pod)) },
			UpdateFunc: func(_, pod any) { f.changed(ctx, pod.(*corev1.Pod)) },
			DeleteFunc: f.deleted,
		}); err != nil {
			return err
		}
		f.running.Go(func() { informer.RunWithContext(ctx) })
	}
	f.running.Wait()
	return context.Cause(ctx)
}

// following is one call of Follow.
type following struct {
	reader  *Reader
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu         sync.Mutex
	containers map[containerKey]*follower
}

type containerKey struct {
	pod  types.UID
	name string
}

// follower reads one container through all its restarts.
type follower struct {
	restarts  int32
	restarted chan struct{} // closed when the pod is gone
	isRunning atomic.Bool
}

func (f *following) refused(err error) {
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		f.stop(err)
	}
}

func (f *following) changed(ctx context.Context, pod *corev1.Pod) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, status := range f.reader.readable(pod) {
		key := containerKey{pod.UID, status.Name}
		c, known := f.containers[key]
		if !known {
			c = &follower{restarts: status.RestartCount, restarted: make(chan struct{}, 1)}
			f.containers[key] = c
		}
		c.isRunning.Store(status.State.Running != nil)
		if !known {
			f.running.Go(func() { f.follow(ctx, c, f.reader.newTail(pod, status.Name)) })
		} else if c.restarts != status.RestartCount && len(c.restarted) == 0 {
			c.restarts = status.RestartCount
			c.restarted <- struct{}{}
		}
	}
}

func (f *following) deleted(object any) {
	if last, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = last.Obj
	}
	pod, ok := object.(*corev1.Pod)
	f.mu.Lock()
	defer f.mu.Unlock()
	for key, c := range f.containers {
		if ok && key.pod == pod.UID {
			close(c.restarted)
			delete(f.containers, key)
		}
	}
}

func (f *following) follow(ctx context.Context, c *follower, t *tail) {
	for r := f.reader; ; {
		err := t.read(ctx, true, func(l Line) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.options.OnLine(l)
		})
		if apierrors.IsNotFound(err) && !t.resumed {
			r.options.OnWarning(sourceOf(t.pod, t.container) + " went before its log could be read")
			return
		}
		if f.refused(err); err != nil && ctx.Err() == nil && !hasNoLog(err) {
			r.options.OnWarning(err.Error())
		}
		var retry <-chan time.Time
		if err != nil && !errors.Is(err, podsecrets.ErrUnmaskable) || c.isRunning.Load() {
			retry = time.After(retryAfter)
		}
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case _, open := <-c.restarted:
			if !open {
				return
			}
		}
	}
}
