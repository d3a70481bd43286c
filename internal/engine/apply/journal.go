package apply

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
)

// Journal keeps a revision's record while an operation goes on. What is stored never claims more
// than has happened: an object's entry is blanked before it is written, and filled in afterwards.
// The notes that apply makes in it can be made in a nil Journal, which keeps none.
type Journal struct {
	store history.Store
	index history.Index

	saving sync.Mutex
	mu     sync.Mutex
	record *history.Record
	// inventory is the truth so far. intended has a blank entry for each object that is about to be written.
	inventory, intended map[render.Ref]history.Entry
}

// Continue returns a journal that goes on with the latest revision's record.
func Continue(store history.Store, h *observe.History) *Journal {
	record := history.Record{}
	if h.Latest != nil {
		record = *h.Latest
	}
	record.Jobs, record.Ledger.Runs = slices.Clone(record.Jobs), map[string]history.Run{}
	maps.Copy(record.Ledger.Runs, h.Ledger.Runs)
	return &Journal{store: store, index: h.Index, record: &record, inventory: maps.Clone(h.Entries)}
}

// Intend notes what a plan is about to write, and what it has found out.
func (j *Journal) Intend(p *plan.Plan) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.intended, j.record.Ledger.Writers = map[render.Ref]history.Entry{}, p.Writers
	if p.Policy.Prune != engine.PruneNothing {
		maps.DeleteFunc(j.inventory, func(ref render.Ref, _ history.Entry) bool { return p.Step(ref) == nil })
		for _, r := range p.Removals {
			j.inventory[r.Ref] = r.Entry
		}
		for _, entry := range p.Leftovers {
			j.inventory[entry.Ref] = entry
		}
	}
	for _, s := range p.Steps {
		entry := j.inventory[s.Ref]
		entry.Ref, entry.Version, entry.Base, entry.Retired = s.Ref, s.Kind.Version, s.Base, false
		switch {
		case s.Blocked:
		case s.Changes():
			entry.Digest, entry.Fields, entry.Scale = "", "", s.Scale
			entry.Adopted = entry.Adopted || s.Found != nil
			entry.Unproven = entry.Unproven || s.HasVerdict() && s.AffectsHealth() && p.Policy.Follow
			j.intended[s.Ref] = entry
		case s.Stale, s.NoValues && s.Live != nil:
			entry.Digest, entry.Fields, entry.Scale = s.Digest, fields.Digest(s.Live, s.Manager()), s.Scale
			j.inventory[s.Ref] = entry
		case s.Known:
			j.inventory[s.Ref] = entry
		}
	}
	j.intendHooks(p)
}

// NoteWriters keeps what a plan has found out about claims, though the plan is not carried out.
func (j *Journal) NoteWriters(p *plan.Plan) {
	j.locked(func() { j.record.Ledger.Writers = p.Writers })
}

func (j *Journal) locked(change func()) {
	if j != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		change()
	}
}

func (j *Journal) amend(ref render.Ref, change func(*history.Entry)) {
	j.locked(func() {
		if entry, ok := j.inventory[ref]; ok {
			change(&entry)
			j.inventory[ref] = entry
		}
	})
}

// attempt notes that a write may reach the cluster from now on.
func (j *Journal) attempt(ref render.Ref) {
	j.locked(func() {
		if entry, ok := j.intended[ref]; ok {
			j.inventory[ref] = entry
			delete(j.intended, ref)
		}
	})
}

// abandon drops the writes that were intended and never begun.
func (j *Journal) abandon() { j.locked(func() { clear(j.intended) }) }

func (j *Journal) applied(s *plan.Step, live *unstructured.Unstructured) {
	j.amend(s.Ref, func(entry *history.Entry) {
		if s.ReplicasOnly {
			entry.Digest, entry.Fields = s.Entry.Digest, s.Entry.Fields // what differed before still does
		} else {
			entry.Digest, entry.Fields = s.Digest, fields.Digest(live, s.Manager())
		}
	})
}

func (j *Journal) proven(ref render.Ref) {
	j.amend(ref, func(entry *history.Entry) { entry.Unproven = false })
}

func (j *Journal) retire(ref render.Ref) {
	j.amend(ref, func(entry *history.Entry) { entry.Retired = true })
}

// forget notes that an object is gone, or no longer the app's.
func (j *Journal) forget(ref render.Ref) {
	j.locked(func() {
		delete(j.inventory, ref)
		j.record.Ledger.Writers = slices.DeleteFunc(slices.Clone(j.record.Ledger.Writers), func(w history.Writer) bool {
			return engine.Is(ref, kinds.Claim) && w.RanOn(ref) && !j.hasClaimOf(w)
		})
	})
}

func (j *Journal) hasClaimOf(w history.Writer) bool {
	for ref := range j.inventory {
		if engine.Is(ref, kinds.Claim) && w.Claim.Includes(ref.Name) {
			return true
		}
	}
	return false
}

// recordRun stores how a run stands.
func (j *Journal) recordRun(ctx context.Context, r *plan.Run, entry history.Run) error {
	j.noteRun(r, entry)
	return j.Save(ctx)
}

// recordRefusedRun stores that a Job was never created, and so has done nothing irreversible.
func (j *Journal) recordRefusedRun(ctx context.Context, r *plan.Run, entry history.Run, before *history.Start) error {
	j.noteRun(r, entry)
	j.locked(func() {
		others := slices.IndexFunc(j.record.Jobs, func(job history.Job) bool { return job.Irreversible && job.Name != r.Workload })
		if j.record.Ledger.Irreversible = before; others >= 0 {
			j.record.Ledger.Irreversible = &history.Start{Job: j.record.Jobs[others].Name, Revision: j.record.Number}
		}
	})
	return j.Save(ctx)
}

func (j *Journal) noteRun(r *plan.Run, entry history.Run) {
	j.locked(func() {
		j.record.Ledger.Runs[r.Workload] = entry
		if r.Job.Irreversible {
			j.record.Ledger.Irreversible = &history.Start{Job: r.Workload, Revision: j.record.Number}
		}
		j.record.Jobs = append(slices.DeleteFunc(j.record.Jobs, func(job history.Job) bool { return job.Name == r.Workload }),
			history.Job{Name: r.Workload, When: r.Job.When, Irreversible: r.Job.Irreversible, State: entry.State})
	})
}

// recordEarlierRun stores the outcome of a run that another revision started.
func (j *Journal) recordEarlierRun(ctx context.Context, job string, entry history.Run) error {
	j.locked(func() { j.record.Ledger.Runs[job] = entry })
	return j.Save(ctx)
}

// snapshot returns a copy of the record as it should be stored now.
func (j *Journal) snapshot() *history.Record {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries := maps.Clone(j.inventory)
	maps.Copy(entries, j.intended)
	record := *j.record
	record.Jobs, record.Ledger.Runs = slices.Clone(record.Jobs), maps.Clone(record.Ledger.Runs)
	record.Ledger.Inventory = slices.SortedFunc(maps.Values(entries), func(a, b history.Entry) int { return engine.CompareRefs(a.Ref, b.Ref) })
	return &record
}

// History returns the history as it stands, this revision included.
func (j *Journal) History() *observe.History { return observe.NewHistory(j.index, j.snapshot()) }

// Save stores the record.
func (j *Journal) Save(ctx context.Context) error {
	j.saving.Lock()
	defer j.saving.Unlock()
	return j.store.Save(ctx, j.snapshot())
}
