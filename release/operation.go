package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/retry"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

const (
	defaultTimeout  = 10 * time.Minute
	defaultParallel = 10
	// leastToRecover is the time for undoing a deploy, and for recording its end, however short its own timeout.
	leastToRecover = time.Minute
	// lastWords is how long an interrupted operation takes at most to record that.
	lastWords = 5 * time.Second
	// readTimeout bounds the operations that only read, and so have no options.
	readTimeout = 2 * time.Minute
)

// operation is one call of a method of [Client].
type operation struct {
	client  *Client
	api     *cluster.Client
	app     engine.App
	opts    Options
	caller  string // as findings name it
	started time.Time
	report  *reporter
	trial   *trial

	// whileLocked, if set, is called when another process turns out to hold the lock.
	whileLocked func(context.Context)
}

func (c *Client) begin(app App, opts Options) (*operation, error) {
	for _, name := range []string{app.Name, app.Namespace} {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%w: %q cannot be the name of an app or a namespace", ErrNotFound, name)
		}
	}
	return c.newOperation(app, opts)
}

// query runs an operation that only reads.
func query[T any](ctx context.Context, c *Client, app App, read func(context.Context, *operation) (T, error)) (result T, err error) {
	op, err := c.begin(app, Options{})
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	result, err = read(ctx, op)
	return result, op.public(err)
}

func (c *Client) beginWith(app *render.Result, opts Options) (*operation, error) {
	if app == nil {
		return nil, errors.New("no rendered app was given")
	}
	op, err := c.begin(App{Name: app.App, Namespace: app.Namespace}, opts)
	if err == nil {
		op.report.secrets.Sensitive(app.Sensitive...)
	}
	return op, err
}

func (c *Client) newOperation(app App, opts Options) (op *operation, err error) {
	report := &reporter{app: engine.App(app), onEvent: opts.OnEvent, clusterFlags: c.clusterFlags, warned: map[string]bool{}}
	op = &operation{client: c, app: engine.App(app), opts: opts, caller: cmp.Or(opts.User, "you"), started: time.Now(), report: report}
	op.trial = &trial{op: op}
	op.api, err = cluster.New(c.config, c.http, cluster.Notify{
		Warning:  func(text string) { report.Warning("", render.Ref{}, text) },
		Retrying: func(cause error) { report.Warning("", render.Ref{}, "still trying: "+cause.Error()) },
		Secret: func(secret *unstructured.Unstructured) {
			if labels := secret.GetLabels(); labels[history.Label] == "" && labels["owner"] != "helm" { // those are records, and no values
				report.secrets.Learn(secret)
			}
		},
	})
	return op, err
}

func (op *operation) store() history.Store {
	return history.Store{API: op.api, Namespace: op.app.Namespace, App: op.app.Name}
}

func (op *operation) revisions() revisions { return revisions{op.store(), op.app, op.report} }

// timeout returns the time for one phase. The state is nil for a phase that follows no rollout.
func (op *operation) timeout(state *desired.State) time.Duration {
	if state == nil {
		return cmp.Or(op.opts.Timeout, defaultTimeout)
	}
	return cmp.Or(op.opts.Timeout, defaultTimeout+state.LongestTimeout())
}

func (op *operation) env(state *desired.State) (apply.Env, error) {
	typed, err := op.client.typed()
	if err != nil {
		return apply.Env{}, err
	}
	dynamic, err := op.client.dynamic()
	return apply.Env{
		API: op.api, Typed: typed, Report: op.report, Timeout: op.timeout(state), Parallel: cmp.Or(max(op.opts.Parallel, 0), defaultParallel),
		Rollout: rollout.Options{Dynamic: dynamic, Patience: op.opts.Patience, Redact: op.report.secrets.Mask, ClusterFlags: op.client.clusterFlags},
	}, err
}

func appCommand(app engine.App, words ...string) string {
	return fmt.Sprintf("berth %s --app %s -n %s", strings.Join(words, " "), app.Name, app.Namespace)
}

// public turns an error into one that may leave the package.
func (op *operation) public(err error) error {
	if damage, ok := errors.AsType[*history.Error](err); ok {
		return &HistoryError{App: App(op.app), Revision: damage.Number, Reason: damage.Reason, Cure: op.report.cureOf(damage)}
	}
	if retry.Code(err) == 0 {
		return err
	}
	if masked := op.report.secrets.Mask(err.Error()); masked != err.Error() {
		return errors.New(masked) // the cause would still hold the value
	}
	return err
}

// beyond returns a context that outlives ctx for long enough to record how things stand.
func beyond(ctx context.Context) (context.Context, context.CancelFunc) {
	detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), leastToRecover)
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, cancel) })
	return detached, func() { stop(); cancel() }
}
