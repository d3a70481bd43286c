package chart

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/chartsource"
	"github.com/berth/berth/internal/keypath"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/spec"
)

// FetchOptions adjust [Fetch]. The zero value suits a program that runs as a user, with that user's logins and cache.
type FetchOptions struct {
	// Locked makes a chart that neither berth.lock nor its digest pins an error. Otherwise it is added to the lock.
	Locked bool
	// CacheDir keeps the archives. Default: berth/charts in the user's cache folder.
	CacheDir string
	// CacheLimit is how many bytes the cache may hold. Default 1 GiB.
	CacheLimit int64
	// Timeout bounds the download of one archive. Default 2 minutes.
	Timeout time.Duration
	// Restrict is for descriptions that others have written.
	Restrict *Restriction
	// OnPin is called for each pin that was added to the lock.
	OnPin func(Pin)
	// OnWarning is called if [Fetch] cannot write the lock. The charts are fetched all the same.
	// [Update] and [Vendor] return that as an error, and never call it.
	OnWarning func(diag.Finding)
}

// Restriction keeps a description from all that is the process's own: its files, its lock and its logins.
type Restriction struct {
	// Sources are the addresses that may be asked, each with all that lies beneath it, such as
	// oci://registry.example.com/charts. They hold for redirects and for the URLs in an index too.
	Sources []string
	// CredentialsDir may hold logins for them: a config.json as Docker's, and a repositories.yaml as Helm's.
	CredentialsDir string
}

// Fetch fills in the Files of each chart that has none, and the exact Version and the Digest of each that is not local.
// It asks no server for an archive that is pinned, and is vendored or in the cache.
//
// An error is a [diag.List], unless the context has ended. The lock is then as it was, and
// those charts that could be fetched have their files.
func Fetch(ctx context.Context, app *spec.App, options FetchOptions) error {
	if len(app.Charts) == 0 {
		return nil
	}
	f, err := newFetcher(app.Dir, options)
	if err != nil {
		return err
	}
	if err := f.fetchApps(ctx, []*spec.App{app}); err != nil {
		return err
	}
	if _, err := f.save(false); err != nil && options.OnWarning != nil {
		options.OnWarning(diag.Finding{
			Code: diag.ChartNotPinned, Warning: true, Message: "the charts are not pinned: " + err.Error(),
			Cure: "run berth charts update where the folder can be written",
		})
	}
	return nil
}

// fetcher gets the charts of one description, in any number of its stages.
type fetcher struct {
	options FetchOptions
	// dir holds the lock and the vendored archives. If it is empty, there are neither.
	dir    string
	client *chartsource.Client
	cache  chartsource.Cache
	// renews says whether a chart, by its key, is looked up anew though it is pinned.
	renews func(key string) bool
	// acceptsChanged lets a renewed pin have another digest for the same version.
	acceptsChanged bool
	// repairsVendored passes over a vendored archive that has changed.
	repairsVendored bool

	lock func() (pins, error)

	mu   sync.Mutex
	used map[chartsource.Source]pinned
}

func newFetcher(dir string, options FetchOptions) (*fetcher, error) {
	f := &fetcher{
		options: options, dir: dir, used: map[chartsource.Source]pinned{}, renews: func(string) bool { return false },
		client: &chartsource.Client{Timeout: cmp.Or(options.Timeout, 2*time.Minute), Credentials: chartsource.UserCredentials()},
		cache:  chartsource.Cache{Dir: options.CacheDir, Limit: cmp.Or(options.CacheLimit, 1<<30)},
	}
	if user, err := os.UserCacheDir(); f.cache.Dir == "" && err == nil {
		f.cache.Dir = filepath.Join(user, "berth", "charts")
	}
	if restriction := options.Restrict; restriction != nil {
		allowed, err := chartsource.NewAllowlist(restriction.Sources)
		if err != nil {
			return nil, diag.List{{Code: diag.InvalidValue, Message: "an allowed source of charts is not valid", Cure: err.Error()}}
		}
		f.dir, f.client.Allowed, f.client.Credentials = "", allowed, chartsource.CredentialsIn(restriction.CredentialsDir)
	}
	f.lock = sync.OnceValues(func() (pins, error) { return readLock(f.dir) })
	return f, nil
}

// fetchApps stops at the first stage that fails, since the others would mostly say the same.
func (f *fetcher) fetchApps(ctx context.Context, apps []*spec.App) error {
	for _, app := range apps {
		if findings := f.fetchApp(ctx, app); len(findings) > 0 {
			return cmp.Or(ctx.Err(), findings.Err())
		}
	}
	return nil
}

func (f *fetcher) fetchApp(ctx context.Context, app *spec.App) diag.List {
	keys := slices.Sorted(maps.Keys(app.Charts))
	errs := make([]error, len(keys))
	var group errgroup.Group
	group.SetLimit(4)
	if f.options.Restrict != nil {
		group.SetLimit(1) // so that whoever serves many descriptions can bound its memory
	}
	for i, key := range keys {
		if chart := app.Charts[key]; chart != nil && chart.Files == nil {
			group.Go(func() error {
				errs[i] = f.fetchChart(ctx, key, chart)
				return nil
			})
		}
	}
	_ = group.Wait() // the errors are in errs
	charts := keypath.NewScope(app.Source).At("charts")
	for i, err := range errs {
		if err != nil {
			recordFetchError(charts.At(keys[i]), err)
		}
	}
	return redact.Findings(charts.List(), app.Sensitive)
}

func recordFetchError(at keypath.Scope, err error) {
	if inLock, ok := errors.AsType[diag.Finding](err); ok {
		at.Add(inLock)
		return
	}
	e, ok := errors.AsType[*chartsource.Error](err)
	if !ok {
		e = &chartsource.Error{Code: diag.Failed, Message: err.Error()}
	}
	from := len(at.List())
	at.Error(e.Code, "chart "+at.Key()+": "+e.Message, e.Cure)
	if e.Code == diag.InvalidValue { // the line may hold a password
		at.List()[from].Position.Text = ""
	}
}

func (f *fetcher) fetchChart(ctx context.Context, key string, chart *spec.Chart) error {
	if chart.Path != "" {
		return f.readLocal(ctx, key, chart)
	}
	source, err := chartsource.NewSource(chart.Chart, chart.Repo, chart.Version)
	if err != nil {
		return err
	}
	pin, files, err := f.archive(ctx, wanted{Source: source, key: key, digest: chart.Digest}, &chartsource.Budget{})
	if err == nil {
		chart.Files, chart.Version, chart.Digest = files, pin.Version, pin.Digest
	}
	return err
}
