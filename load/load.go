// Package load reads a description into a [spec.App].
//
// [File] reads a berth.yaml or berth.star with all that it refers to. [Bytes] reads a description that
// may touch no file and no environment variable. Both merge includes, the stage, defaults and profiles,
// replace variables, and return every mistake at once as a [diag.List]. [Check] does so for every stage
// and without secret values.
package load

import (
	"context"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// Options choose among what a description offers, as the command line's flags do.
type Options struct {
	// Stage is the stage to load. If empty, the description must have no stages or a defaultStage.
	Stage string
	// Vars set variables. One that the description neither declares nor uses is an error.
	Vars map[string]string
	// Tag replaces images.tag.
	Tag string
	// Namespace replaces the description's.
	Namespace string
	// LookupEnv reads the variables of fromEnv. If nil, it is os.LookupEnv.
	LookupEnv func(name string) (string, bool)
}

// File loads the description at path, which is a file or the folder that holds it.
func File(ctx context.Context, path string, options Options) (*spec.App, error) {
	l := newLoader(ctx, options)
	return l.result(l.app(l.open(path)))
}

// Bytes loads a description in YAML or JSON, which findings call name. Any key that would read
// a file or the environment is refused.
func Bytes(ctx context.Context, name string, data []byte, options Options) (*spec.App, error) {
	l := newLoader(ctx, options)
	l.sealed = true
	return l.result(l.app(l.parse(name, data)))
}

// Identify returns an app with only the name, namespace, context and stage of the description at path.
// It overlooks mistakes in other keys, so that a broken description does not stand in the way of a rollback.
func Identify(ctx context.Context, path string, options Options) (*spec.App, error) {
	l := newLoader(ctx, options)
	l.identifying = true
	return l.result(l.app(l.open(path)))
}

// Stages returns the names of the stages of the description at path, sorted.
func Stages(ctx context.Context, path string, options Options) ([]string, error) {
	l := newLoader(ctx, options)
	root := l.open(path)
	if root == nil {
		return nil, l.err()
	}
	return stageNames(l.withIncludes(root)), nil
}

// loader is the state of one load.
type loader struct {
	ctx     context.Context //nolint:containedctx // a loader lasts for one call
	options Options
	// sealed refuses files and the environment. checking does without secret values.
	// identifying reads only what Identify returns.
	sealed, checking, identifying bool
	// scripted says that Starlark ran, which may read any stage and any variable.
	scripted bool

	stage     string
	variables variables
	including []string // the files being included, outermost first
	weight    int      // nodes read so far
	exhausted bool     // a limit was passed, so nothing more is tried

	tree        *tree.Node // the merged description
	stageLayer  *tree.Node // the stage's own keys
	beforeStage *tree.Node // the description without them
	findings    diag.List
	misread     map[*tree.Node]bool // values that have a finding and are still in the tree
}

func newLoader(ctx context.Context, options Options) *loader {
	return &loader{ctx: ctx, options: options, stage: options.Stage, variables: newVariables(), misread: map[*tree.Node]bool{}}
}

func (l *loader) fail(at tree.Place, message, cure string) {
	l.findings = append(l.findings, diag.Finding{Position: at.Position(), Message: message, Cure: cure})
}

// invalid records a mistake and returns the node that stands in its place.
func (l *loader) invalid(at tree.Place, message, cure string) *tree.Node {
	l.fail(at, message, cure)
	return &tree.Node{Place: at, Kind: tree.Invalid}
}

func (l *loader) err() error {
	if err := l.ctx.Err(); err != nil {
		return err
	}
	return l.findings.Err()
}

func (l *loader) result(app *spec.App) (*spec.App, error) {
	if app != nil && (len(l.findings) > 0 || app.Validate() != nil) {
		l.judge(app)
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return app, nil
}
