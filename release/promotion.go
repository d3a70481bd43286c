package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/rollout"
)

// ErrUnproven means that an app is unhealthy, or is not at a good revision.
var ErrUnproven = errors.New("its images are not proven")

// Images holds the image of each container, by the name of the service or job and then by the container's.
type Images map[string]map[string]string

// ProvenImages is what a healthy app runs.
type ProvenImages struct {
	// Images is meant for load.Options.Images.
	Images   Images
	Revision *Revision
	// Idle names the services that have no pod, whose images may never have run.
	Idle []string
}

// ImagesFrom returns the images of the revision that an app is at. It returns an [ErrUnproven]
// unless that revision succeeded, and the app runs its images and is healthy now.
func (c *Client) ImagesFrom(ctx context.Context, app App) (*ProvenImages, error) {
	return query(ctx, c, app, func(ctx context.Context, op *operation) (*ProvenImages, error) { return op.imagesFrom(ctx) })
}

func (op *operation) imagesFrom(ctx context.Context) (*ProvenImages, error) {
	unproven := func(format string, args ...any) error {
		return fmt.Errorf("%s, so %w; see %s", fmt.Sprintf(format, args...), ErrUnproven, op.report.suggest("status"))
	}
	h, err := op.revisions().history(ctx)
	if err != nil {
		return nil, err
	}
	current := currentRevision(h.Index)
	if h.Index.Current().State != history.Succeeded {
		return nil, unproven("revision %d of %s has not succeeded (%s)", current.Number, op.app, current.State)
	}
	status, err := op.status(ctx, "")
	if err != nil {
		return nil, err
	} else if status.Revision.Number != current.Number {
		return nil, unproven("a deploy of %s has just begun", op.app)
	} else if !status.Healthy {
		var names []string
		for _, w := range status.Workloads {
			if w.State != rollout.Ready {
				names = append(names, w.Name)
			}
		}
		return nil, unproven("%s is unhealthy (%s)", op.app, strings.Join(names, ", "))
	}
	for _, drift := range status.Drift {
		if slices.ContainsFunc(drift.Fields, func(f FieldChange) bool { return strings.HasSuffix(f.Path, "].image") }) {
			return nil, unproven("an image of %s in %s was changed by hand", drift.Object, op.app)
		}
	}
	state, err := op.revisions().read(ctx, h, h.Index.Current())
	if err != nil {
		return nil, err
	}
	proof := &ProvenImages{Images: state.Images(), Revision: current}
	for _, w := range status.Workloads {
		if proof.Images[w.Name] != nil && engine.Has(w.Object, kinds.Rolls) && w.Ready == 0 {
			proof.Idle = append(proof.Idle, w.Name)
		}
	}
	return proof, nil
}
