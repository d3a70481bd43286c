package release

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/history"
)

// History returns an app's revisions, oldest first. It reads their summaries and not their content.
func (c *Client) History(ctx context.Context, app App) ([]Revision, error) {
	return query(ctx, c, app, func(ctx context.Context, op *operation) ([]Revision, error) { return op.history(ctx) })
}

func (op *operation) history(ctx context.Context) ([]Revision, error) {
	index, err := op.store().Index(ctx)
	if err != nil {
		return nil, err
	} else if len(index.Headers) == 0 {
		return nil, noSuchApp(op.app)
	}
	revisions := make([]Revision, len(index.Headers))
	for i, h := range index.Headers {
		revisions[i] = op.report.listed(h)
		revisions[i].Current = h.Number == index.Current().Number
	}
	return revisions, nil
}

// List returns the latest revision of each app in a namespace, or in all if that is empty.
func (c *Client) List(ctx context.Context, namespace string) ([]Revision, error) {
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, fmt.Errorf("%w: %q cannot be the name of a namespace", ErrNotFound, namespace)
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	op, err := c.newOperation(App{Namespace: namespace}, Options{})
	if err != nil {
		return nil, err
	}
	index, err := op.store().Index(ctx)
	if err != nil {
		return nil, err
	}
	latest := []Revision{}
	for i, h := range index.Headers {
		if next := index.Headers[i+1:]; len(next) == 0 || next[0].App != h.App || next[0].Namespace != h.Namespace {
			revision := op.report.listed(h)
			revision.Current = h.State != history.RolledBack
			latest = append(latest, revision)
		}
	}
	return latest, nil
}

// listed is revisionOf for a list, in which a revision may be one that cannot be read.
func (r *reporter) listed(h history.Header) Revision {
	if h.Err != nil {
		h.Err = &history.Error{Reason: h.Err.Reason, Cure: r.cureOf(h.Err)}
	}
	return revisionOf(h)
}

// revisionOf makes a stored summary safe to print, since anyone who can write Secrets may have written it.
func revisionOf(h history.Header) Revision {
	clean := diag.Printable
	r := Revision{
		App: h.App, Namespace: h.Namespace, Number: h.Number, State: State(clean(h.State)), Stage: clean(h.Stage), Time: h.Time,
		User: clean(h.User), Commit: clean(h.Commit), Manager: clean(h.Manager), Note: clean(h.Note), Cause: clean(h.Cause),
		Dirty: h.Dirty, Message: clean(strings.Join(strings.Fields(h.Message), " ")), Changed: changedOf(h.Changed),
	}
	if h.Err != nil {
		r.Unreadable = "it " + h.Err.Reason + "; " + h.Err.Cure
	}
	for _, job := range h.Jobs {
		r.Jobs = append(r.Jobs, JobRun{Name: clean(job.Name), When: clean(job.When), Irreversible: job.Irreversible, State: clean(job.State)})
	}
	return r
}

// currentRevision returns the revision that the cluster is at, or nil.
func currentRevision(index history.Index) *Revision {
	h := index.Current()
	if h == nil {
		return nil
	}
	revision := revisionOf(*h)
	revision.Current = true
	return &revision
}

func noSuchApp(app engine.App) error {
	return fmt.Errorf("app %s %w in namespace %s", app.Name, ErrNoApp, app.Namespace)
}
