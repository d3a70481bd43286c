package operator

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/berth/berth/chart"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/chartsource"
	"github.com/berth/berth/internal/keypath"
	"github.com/berth/berth/spec"
)

// ChartCredentialsDir is where the operator's pod has the Secret with the logins for charts.
const ChartCredentialsDir = "/etc/berth/charts"

// Charts say where the Apps' charts may come from. The zero value allows none.
type Charts struct {
	// Sources and CredentialsDir are those of a [chart.Restriction].
	Sources        []string
	CredentialsDir string
}

func (c Charts) fetchOptions() chart.FetchOptions {
	return chart.FetchOptions{
		Restrict: &chart.Restriction{Sources: c.Sources, CredentialsDir: c.CredentialsDir},
		// The temporary folder is the only one that the pod can write.
		CacheDir: filepath.Join(os.TempDir(), name+"-charts-"+strconv.Itoa(os.Getuid())), CacheLimit: 128 << 20, Timeout: time.Minute,
	}
}

func (r *reconciler) fetchCharts(ctx context.Context, app *spec.App) error {
	if len(app.Charts) == 0 {
		return nil
	}
	permit, err := r.fetching.acquire(ctx)
	if err != nil {
		return err
	}
	defer permit.release()
	if err := chart.Fetch(ctx, app, r.charts); err != nil {
		findings, _ := errors.AsType[diag.List](err)
		for i, f := range findings {
			if f.Code == diag.AddressNotAllowed {
				findings[i].Cure = "use a source with TLS that the operator's --allow-charts names, or have one added there"
			}
		}
		return err
	}
	for _, c := range app.Charts {
		c.Files = r.chartFiles.share(c.Digest, c.Files)
	}
	return nil
}

// sharedFiles lets the Apps that wait for their deploys hold one copy of a chart between them.
type sharedFiles struct {
	mu       sync.Mutex
	byDigest map[string][]spec.ChartFile
	size     int
}

func (s *sharedFiles) share(digest string, files []spec.ChartFile) []spec.ChartFile {
	const mostKept = 32 << 20
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.byDigest[digest]; known != nil {
		return known
	}
	size := 0
	for _, file := range files {
		size += len(file.Data)
	}
	if s.size += size; s.byDigest == nil || s.size > mostKept {
		s.byDigest, s.size = map[string][]spec.ChartFile{}, size
	}
	s.byDigest[digest] = files
	return files
}

// checkCharts refuses a range of versions, which would let a repair upgrade a chart.
func checkCharts(app *spec.App) diag.List {
	at := keypath.NewScope(app.Source).At("charts")
	for key, c := range app.Charts {
		if c == nil {
			continue
		}
		if source, err := chartsource.NewSource(c.Chart, c.Repo, c.Version); err == nil && !source.IsFixed() {
			at.At(key, "version").Error(diag.ChartNotPinned, "an App has no berth.lock, so its charts need exact versions",
				"write one such as 16.2.1; berth render --as-app does so")
		}
	}
	return at.List()
}

// isAboutSource reports whether a finding may pass without an edit of the App.
func isAboutSource(f diag.Finding) bool {
	return f.Code == diag.ChartUnavailable || f.Code == diag.ChartDenied || f.Code == diag.ChartNotFound
}
