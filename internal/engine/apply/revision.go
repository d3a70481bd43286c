package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/plan"
)

const longestCause = 1000

// Open records a plan as the next revision, pending. The first adoption is preceded by revision 0, with what it found.
func Open(ctx context.Context, store history.Store, p *plan.Plan, summary history.Summary) (*Journal, error) {
	h, content := p.History(), p.Desired.Content()
	j := Continue(store, h)
	if content.Adopted = p.Adopted(); h.Latest == nil && len(content.Adopted) > 0 {
		found := summary
		found.State, found.Commit, found.Note = history.Succeeded, "", "as found before the adoption"
		found.Message, found.Dirty, found.Changed = "", false, history.Changed{}
		zero, err := store.Create(ctx, 0, found, history.Ledger{}, &history.Content{Objects: content.Adopted, Sensitive: content.Sensitive})
		if err != nil {
			return nil, err
		}
		j.index, content.Adopted = j.index.With(zero.Header), nil
	}
	j.Intend(p)
	j.ForgetCanary()
	j.record.Ledger.Digest, summary.State = p.Desired.Digest, history.Pending
	var err error
	if j.record, err = store.Create(ctx, h.Next(), summary, j.snapshot().Ledger, content); err != nil {
		return nil, err
	}
	if h.Latest != nil && h.Latest.State == history.Pending {
		abandoned := *h.Latest
		abandoned.State, abandoned.Cause = history.Interrupted, "its process ended without a word"
		err = store.Save(ctx, &abandoned)
	}
	return j, err
}

// Header returns the summary of the journal's revision.
func (j *Journal) Header() history.Header { return j.snapshot().Header }

// Succeed makes the revision a good one. What has never been healthy does not become good with it.
func (j *Journal) Succeed(p *plan.Plan, unhealthy []*plan.Step) {
	j.record.State, j.record.Ledger.Groups = history.Succeeded, goodGroups(p.Desired)
	for _, s := range p.Steps {
		if !s.Known || s.Entry.Good != nil || !slices.Contains(unhealthy, s) {
			j.amend(s.Ref, func(entry *history.Entry) { entry.Good, entry.Unproven = new(j.record.Number), false })
		}
	}
}

// End gives the revision another state than succeeded.
func (j *Journal) End(state, cause string) {
	j.record.State, j.record.Cause = state, strings.ToValidUTF8(cause[:min(len(cause), longestCause)], "")
}

// KeepEvidence stores why the revision has failed.
func (j *Journal) KeepEvidence(failures []history.Failure) { j.record.Failures = failures }

// BackAt notes that the cluster is at other content than the revision's own.
func (j *Journal) BackAt(digest string) { j.record.Ledger.Digest = digest }

// Restate follows a revision that was rolled back with a good one, for a rollback that has led to
// no stored content. The journal is the new revision's from then on.
func (j *Journal) Restate(ctx context.Context, back *plan.Plan, summary history.Summary) error {
	failed := j.snapshot()
	j.index = j.index.With(failed.Header)
	j.record.Number++
	for _, s := range back.Steps {
		j.amend(s.Ref, func(entry *history.Entry) {
			if !entry.Adopted || entry.Good != nil { // what only the failed deploy adopted is never to be deleted
				entry.Good = new(j.record.Number)
			}
		})
	}
	summary.State = history.Succeeded
	record, err := j.store.Create(ctx, j.record.Number, summary, j.snapshot().Ledger, back.Desired.Content())
	if err == nil {
		j.record = record
	}
	return err
}

// Trim deletes the revisions that are no longer kept.
func (j *Journal) Trim(ctx context.Context) error { return j.store.Trim(ctx, j.index.With(j.Header())) }
