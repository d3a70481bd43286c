package chart

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/spec"
)

// UpdateOptions adjust [Update].
type UpdateOptions struct {
	// Locked must not be set.
	FetchOptions
	// Charts are the keys of those to look up anew. If there are none, all are. One that no app has is an error.
	Charts []string
	// AcceptChanged pins an archive that has changed though its version has not. Otherwise that is an error.
	AcceptChanged bool
	// Prune removes the pins that none of the apps uses.
	Prune bool
}

// PinChange is what became of one pin. A new one has no Before, and a removed one no After.
type PinChange struct {
	Before Pin `json:"before,omitzero"`
	After  Pin `json:"after,omitzero"`
}

// Update pins each chart to the newest version in its range, and returns what has changed. The apps are stages of one
// description. If it has vendored archives, they follow. After an error from a chart, the lock is as it was.
func Update(ctx context.Context, apps []*spec.App, options UpdateOptions) ([]PinChange, error) {
	if options.Locked {
		return nil, errors.New("an update changes " + LockFile + ", which Locked forbids")
	}
	for _, key := range options.Charts {
		if !slices.ContainsFunc(apps, func(app *spec.App) bool { return app.Charts[key] != nil }) {
			return nil, fmt.Errorf("the description has no chart %q", key)
		}
	}
	f, err := lockingFetcher(apps, options.FetchOptions)
	if err != nil {
		return nil, err
	}
	f.renews = func(key string) bool { return len(options.Charts) == 0 || slices.Contains(options.Charts, key) }
	f.acceptsChanged, f.repairsVendored = options.AcceptChanged, true
	if err := f.fetchApps(ctx, apps); err != nil {
		return nil, err
	}
	return f.save(options.Prune)
}

func lockingFetcher(apps []*spec.App, options FetchOptions) (*fetcher, error) {
	if len(apps) == 0 || apps[0].Dir == "" || options.Restrict != nil {
		return nil, errors.New("only a description that is a file has a " + LockFile)
	}
	return newFetcher(apps[0].Dir, options)
}

// save writes the pins that are in use to the lock, unless they are there.
func (f *fetcher) save(prune bool) ([]PinChange, error) {
	if f.dir == "" || f.options.Locked || len(f.used) == 0 && !prune {
		return nil, nil
	}
	lock, err := f.lock()
	if err != nil {
		return nil, err
	}
	changes := f.changesTo(lock, prune)
	if len(changes) == 0 {
		return nil, nil
	}
	err = changeLock(f.dir, func(current pins) pins {
		for _, change := range changes {
			current = slices.DeleteFunc(current, func(p Pin) bool { return p == change.Before || p.source() == change.After.source() })
			if change.After != (Pin{}) {
				current = append(current, change.After)
			}
		}
		lock = current
		return current
	})
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		if change.Before == (Pin{}) && f.options.OnPin != nil {
			f.options.OnPin(change.After)
		}
	}
	if f.hasVendored() {
		_, err = f.writeVendored(lock)
	}
	return changes, err
}

func (f *fetcher) changesTo(lock pins, prune bool) []PinChange {
	var changes []PinChange
	for source, used := range f.used {
		if before, _ := lock.find(source); before != used.Pin {
			changes = append(changes, PinChange{Before: before, After: used.Pin})
		}
	}
	slices.SortFunc(changes, func(a, b PinChange) int { return comparePins(a.After, b.After) })
	for _, pin := range lock {
		if _, isUsed := f.used[pin.source()]; prune && !isUsed {
			changes = append(changes, PinChange{Before: pin})
		}
	}
	return changes
}
