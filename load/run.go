package load

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// policy says what an entry point does. The steps of [run] know no entry point.
type policy struct {
	// readsFiles lets a description read files and the environment, and be a script.
	readsFiles bool
	// needsSecrets runs sops, and makes a secret value that is not at hand an error.
	needsSecrets bool
	// wholeApp is false to read only the keys that say which app this is.
	wholeApp bool
	// warns renders even a valid app, and looks for what is allowed but probably not meant.
	warns bool
}

var (
	filePolicy     = policy{readsFiles: true, needsSecrets: true, wholeApp: true}
	inlinePolicy   = policy{needsSecrets: true, wholeApp: true}
	checkPolicy    = policy{readsFiles: true, wholeApp: true, warns: true}
	explainPolicy  = policy{readsFiles: true, wholeApp: true}
	identifyPolicy = policy{readsFiles: true}
)

// source returns the top-level mapping of a description, or nil if it has reported why there is none.
type source func(*reader) *tree.Node

func atPath(path string) source { return func(r *reader) *tree.Node { return r.open(path) } }

// loaded is what one run has found. After a mistake the app is partial, or nil.
type loaded struct {
	app      *spec.App
	tree     *tree.Node // the description once all is merged
	vars     *variables
	findings diag.List
	// unquotable holds the values and parts of secrets that some other key may show.
	unquotable []string
}

func (l loaded) result(ctx context.Context) (*spec.App, error) {
	if err := errorOf(ctx, l.findings); err != nil {
		return nil, err
	}
	return l.app, nil
}

// run takes a description through the steps of loading:
//
//	read ─▶ layers ─ merge ─▶ one tree ─ compose ─▶ whole workloads ─ decode ─▶ spec.App ─ validate
//
// Each step goes on after a mistake where it can, so that all mistakes are reported at once.
func run(ctx context.Context, p policy, source source, options Options) loaded {
	report := newReport(ctx)
	reader := newReader(report, p, options)
	vars, failed := reader.vars, func() loaded { return loaded{findings: report.list()} }

	layers, ok := reader.layers(source(reader))
	if !ok {
		return failed()
	}
	if !p.wholeApp {
		layers = layers.only(identityKeys)
	}
	if p.wholeApp {
		vars.lacks = newLacks(options)
	}
	merged := mergeLayers(normalizer{report: report, vars: vars}, layers)
	if report.stopped {
		return failed()
	}
	root := composeWorkloads(report, merged)
	if report.stopped {
		return failed()
	}

	only := selection(options.Only)
	if lacks := vars.lacks; lacks != nil {
		root = withNeededTag(lacks, only.withStandIns(lacks, withImages(lacks, root, options)), options)
	}

	decoder := decoder{report: report, vars: vars}
	app := decoder.identity(root, options)
	if p.readsFiles {
		app.Dir = filepath.Dir(layers.root.File().Name)
	}
	var inCharts []string
	if p.wholeApp {
		sources := dataSources{files: reader.files, needsSecrets: p.needsSecrets, lookupEnv: options.LookupEnv, kept: options.KeptSecrets}
		data := readData(ctx, decoder, sources, root, app)
		decoder.settings(root, app)
		root = readObjects(decoder, reader.files, root, app)
		root, inCharts = readCharts(decoder, sources, only, root, app)
		if vars.lacks != nil && !report.stopped {
			vars.lacks.settle(report, only, data, root, app)
		}
		vars.checkNames(root.Place, reader.ranScript)
	}
	app.Only = slices.Clone(options.Only)
	if options.Tag != "" {
		app.Images.Tag = options.Tag
	}
	if report.stopped {
		return failed()
	}
	secrets := append(secretValues(app), inCharts...)
	copies := hideCopies(root, vars, secrets)
	shared := findSharing(root, vars)
	unquotable := slices.Concat(shared.quotable, copies, variablesInSecrets(vars, secrets), inCharts)
	app.Source, app.Sensitive = root, slices.Compact(slices.Sorted(slices.Values(append(shared.values, inCharts...))))
	app.Warnings = redact.Findings(report.requoted(report.warnings), unquotable)

	if p.warns || report.count() > 0 || app.Validate() != nil {
		report.addUnlessReported(renderFindings(app))
	}
	if p.warns {
		warnOfOverriddenDefaults(report, merged, app.Stage)
		warnOfReplacedLists(report, layers)
	}
	findings := redact.Findings(report.list(), unquotable)
	if p.warns { // these quote no value, and a word masked in them would give one away
		findings = append(findings, shared.warnings...)
	}
	return loaded{app: app, tree: root, vars: vars, findings: findings, unquotable: unquotable}
}

// renderFindings returns what validating and rendering find. Some mistakes show only once the defaults apply.
func renderFindings(app *spec.App) diag.List {
	result, err := render.App(app)
	if err == nil {
		return result.Warnings
	}
	if findings, ok := errors.AsType[diag.List](err); ok {
		return findings
	}
	return diag.List{{Code: diag.Failed, Message: err.Error()}}
}
