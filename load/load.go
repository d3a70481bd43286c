// Package load reads a description into a [spec.App].
//
// [File] reads a berth.yaml or berth.star with all that it refers to. [Bytes] and [JSON] read a description that
// may touch no file and no environment variable. All merge includes, the stage, defaults and profiles,
// replace variables, and return every mistake at once as a [diag.List]. [Check] does so for every stage
// and without secret values.
package load

import (
	"context"
	"maps"
	"slices"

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
	// SkipSecrets has [File] do without the values of secrets, and without the variables that only they use.
	// They keep their plain names. Package release refuses to plan or deploy an app that lacks such values.
	SkipSecrets bool
	// Only names services, jobs, charts and groups. What these, the jobs that come from them and their configs,
	// secrets and claims do not use may be unset or absent. Other parts then have stand-ins or are left out, so
	// package release refuses the app unless DeployOptions.Only keeps to these names. An unknown name is no error.
	Only []string
	// KeptSecrets holds the Data and Paths that secrets have already. Of such a secret, only the sources of other keys are read.
	KeptSecrets map[string]spec.Content
	// Images holds images by service or job and by container, in place of those that are written.
	Images map[string]map[string]string
	// LookupEnv reads the variables of fromEnv. If nil, it is os.LookupEnv.
	LookupEnv func(name string) (string, bool)
}

// File loads the description at path, which is a file or the folder that holds it.
func File(ctx context.Context, path string, options Options) (*spec.App, error) {
	p := filePolicy
	p.needsSecrets = !options.SkipSecrets
	return run(ctx, p, atPath(path), options).result(ctx)
}

// Bytes loads a description in YAML or JSON, which findings call name. Any key that would read
// a file or the environment is refused.
func Bytes(ctx context.Context, name string, data []byte, options Options) (*spec.App, error) {
	parse := func(r *reader) *tree.Node { return r.parse(name, data) }
	return run(ctx, inlinePolicy, parse, options).result(ctx)
}

// JSON is [Bytes] for a description that is already decoded, as in an unstructured Kubernetes object, where it
// lies under the key root, such as "spec". Positions have no file or line, and their keys start with root.
func JSON(ctx context.Context, root string, description map[string]any, options Options) (*spec.App, error) {
	convert := func(r *reader) *tree.Node {
		n, findings := tree.FromJSON(root, description)
		r.report.add(findings...)
		return n
	}
	return run(ctx, inlinePolicy, convert, options).result(ctx)
}

// Identify returns an app with only the name, namespace, context and stage of the description at path.
// It overlooks mistakes in other keys, so that a broken description does not stand in the way of a rollback.
func Identify(ctx context.Context, path string, options Options) (*spec.App, error) {
	return run(ctx, identifyPolicy, atPath(path), options).result(ctx)
}

// Stages returns the names of the stages of the description at path, sorted.
func Stages(ctx context.Context, path string, options Options) ([]string, error) {
	r := newReader(newReport(ctx), filePolicy, options)
	root := r.open(path)
	if root == nil {
		return nil, errorOf(ctx, r.report.list())
	}
	return stageNames(r.withIncludes(root)), nil
}

// Parts returns the names that [Options.Only] can select, sorted. It overlooks the mistakes that leave them known.
func Parts(ctx context.Context, path string, options Options) ([]string, error) {
	found := run(ctx, explainPolicy, atPath(path), options)
	app := found.app
	if app == nil {
		return nil, errorOf(ctx, found.findings)
	}
	names := slices.Collect(maps.Keys(app.Services))
	names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(app.Jobs)), maps.Keys(app.Charts))
	for _, group := range app.AllGroups() {
		names = append(names, group.Name)
	}
	slices.Sort(names)
	return names, nil
}

func errorOf(ctx context.Context, findings diag.List) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return findings.Err()
}
