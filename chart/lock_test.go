package chart_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/chart"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/chartsource/charttest"
	"github.com/berth/berth/spec"
)

// stages returns an app for each wanted version of db.
func (c *checkout) stages(wanted ...string) (apps []*spec.App) {
	for _, version := range wanted {
		apps = append(apps, c.app(c.remote("db", version)))
	}
	return apps
}

func (c *checkout) wantUpdate(apps []*spec.App, options chart.UpdateOptions, want string) {
	c.t.Helper()
	options.FetchOptions = c.options
	changes, err := chart.Update(c.t.Context(), apps, options)
	var got []string
	for _, change := range changes {
		got = append(got, change.Before.Version+">"+change.After.Version)
	}
	if err != nil || strings.Join(got, " ") != want {
		c.t.Fatalf("the update made %q, want %q: %v", got, want, err)
	}
}

func TestAPinHoldsUntilItIsUpdated(t *testing.T) {
	fromBothSources(t, func(t *testing.T, c *checkout) {
		var pinned []string
		c.options.OnPin = func(pin chart.Pin) { pinned = append(pinned, pin.String()) }
		digest := c.wantVersion("^1", "1.0.0").Digest
		c.Publish("db", "1.1.0", nil)
		c.Requests()
		c.wantVersion("^1", "1.0.0")
		c.wantNoRequest()
		c.emptyCache()
		c.wantVersion("^1", "1.0.0")
		if len(pinned) != 1 || pinned[0] != "db 1.0.0" || !strings.Contains(c.lock(), digest) {
			t.Errorf("pinned %q in\n%s", pinned, c.lock())
		}

		c.Requests()
		c.wantVersion("1.0.0", "1.0.0")
		c.wantNoRequest()
		locked := c.options
		locked.Locked = true
		for want, options := range map[string]chart.UpdateOptions{
			`no chart "other"`: {FetchOptions: c.options, Charts: []string{"other"}},
			"Locked forbids":   {FetchOptions: locked},
		} {
			if _, err := chart.Update(t.Context(), c.stages("^1"), options); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		withOther := c.stages("^1")
		withOther[0].Charts["other"] = &spec.Chart{Files: []spec.ChartFile{{Name: "Chart.yaml"}}}
		c.wantUpdate(withOther, chart.UpdateOptions{Charts: []string{"other"}}, "")
		c.wantUpdate(c.stages("^1"), chart.UpdateOptions{}, "1.0.0>1.1.0")
		c.wantVersion("^1", "1.1.0")
		c.wantUpdate(c.stages("^1", "~1.0"), chart.UpdateOptions{Prune: true}, ">1.0.0 1.0.0>")
		c.wantUpdate(c.stages("^1", "~1.0"), chart.UpdateOptions{Prune: true}, "")
	})
}

func TestLockedNeverWritesTheLock(t *testing.T) {
	c := newCheckout(t)
	digest, lock := c.wantVersion("^1", "1.0.0").Digest, c.lock()
	c.options.Locked = true
	db := c.remote("db", "1.0.0")
	if db.Digest = digest; c.fetch(db) != nil || c.lock() != lock {
		t.Errorf("with a digest: %v, and the lock is\n%s", c.fetch(db), c.lock())
	}
	c.wantVersion("^1", "1.0.0")
	c.wantRefusal(c.remote("db", "1.0.0"), diag.ChartNotPinned, "run berth charts update db")
}

func TestAChangedArchiveIsRefusedUntilItIsAccepted(t *testing.T) {
	fromBothSources(t, func(t *testing.T, c *checkout) {
		c.wantVersion("^1", "1.0.0")
		c.Publish("db", "1.0.0", charttest.Archive("db", "1.0.0", charttest.Entry{Name: "db/new", Text: "new"}))
		if chartFile(c.wantVersion("^1", "1.0.0"), "new") != "" {
			t.Error("the cached archive was not used")
		}
		c.emptyCache()
		const cure = "run berth charts update db --accept-changed"
		for _, wanted := range []string{"^1", "1.0.0", "~1.0"} {
			c.wantRefusal(c.remote("db", wanted), diag.ChartChanged, cure)
		}
		_, err := chart.Update(t.Context(), c.stages("^1"), chart.UpdateOptions{FetchOptions: c.options})
		wantOneFinding(t, err, diag.ChartChanged, cure)

		c.wantUpdate(c.stages("^1"), chart.UpdateOptions{AcceptChanged: true}, "1.0.0>1.0.0")
		if chartFile(c.wantVersion("^1", "1.0.0"), "new") == "" {
			t.Error("the new archive was not used")
		}
	})
}

func TestAnArchiveMustBeTheOneThatItsSourceLists(t *testing.T) {
	c, mirror := newCheckout(t), charttest.Serve(t)
	mirror.Publish("db", "1.0.0", charttest.Archive("db", "1.0.0", charttest.Entry{Name: "db/new"}))
	c.Behave(charttest.Behavior{Redirect: mirror.Host})
	c.wantRefusal(c.remote("db", "1.0.0"), diag.ChartChanged, "since the repository's index was made")
}

func TestOneChartThatFailsLeavesTheLockAlone(t *testing.T) {
	c := newCheckout(t)
	app := c.app(c.remote("db", "1.0.0"))
	app.Charts["gone"] = c.remote("gone", "")
	wantOneFinding(t, chart.Fetch(t.Context(), app, c.options), diag.ChartNotFound, "charts.gone: ")
	if c.lock() != "" {
		t.Error(c.lock())
	}
}

func TestADamagedLockIsNotOverwritten(t *testing.T) {
	c := newCheckout(t)
	digest := c.wantVersion("^1", "1.0.0").Digest
	good := c.lock()
	_, entry, _ := strings.Cut(good, "charts:\n")
	for lock, text := range map[string]string{
		good + "<<<<<<< ours\n":                                   "berth.lock:8: the lock has a merge conflict",
		good + "extra: 1\n":                                       "cannot be read",
		strings.Replace(good, digest, "../../x", 1):               "berth.lock:4: the digest of db 1.0.0",
		strings.Replace(good, "1.0.0", "2.0.0", 1):                "db 2.0.0 is pinned for ^1",
		good + strings.Replace(entry, "1.0.0", "1.0.1", 1) + "\n": "pinned twice",
	} {
		c.write(c.dir, map[string]string{chart.LockFile: lock})
		c.wantRefusal(c.remote("db", "^1"), diag.BadLock, text)
	}
}

func TestALockThatCannotBeWrittenIsAWarning(t *testing.T) {
	c := newCheckout(t)
	var warned bool
	c.dir, c.options.OnWarning = filepath.Join(c.dir, "gone"), func(f diag.Finding) { warned = f.Code == diag.ChartNotPinned }
	if c.wantVersion("", "1.0.0"); !warned {
		t.Error("no warning")
	}
}

func TestFetchesAtOnceKeepEachOthersPins(t *testing.T) {
	c := newCheckout(t)
	const stages = 8
	var wg sync.WaitGroup
	for i := range stages {
		wg.Go(func() {
			if err := c.fetch(c.remote("db", fmt.Sprint("<", i+2))); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if cached, _ := os.ReadDir(c.options.CacheDir); strings.Count(c.lock(), "digest:") != stages || len(cached) != 1 {
		t.Errorf("the cache holds %v, and the lock:\n%s", cached, c.lock())
	}
}

func TestVendoredArchivesNeedNeitherServerNorCache(t *testing.T) {
	c := newCheckout(t)
	vendor := func() string {
		t.Helper()
		files, err := chart.Vendor(t.Context(), c.stages("^1", "1.0.0"), c.options)
		if err != nil || len(files) != 1 {
			t.Fatalf("vendored %q: %v", files, err)
		}
		return files[0]
	}
	wantOffline := func(version string) {
		t.Helper()
		c.emptyCache()
		c.Requests()
		c.wantVersion("^1", version)
		c.wantNoRequest()
	}
	file := vendor()
	wantOffline("1.0.0")

	c.write("", map[string]string{file: "changed"})
	c.wantRefusal(c.remote("db", "^1"), diag.ChartChanged, "restore it with berth charts vendor")
	vendor()
	wantOffline("1.0.0")

	c.Publish("db", "1.1.0", nil)
	c.write(c.dir, map[string]string{chart.VendorDir + "/README.md": "mine"})
	c.wantUpdate(c.stages("^1"), chart.UpdateOptions{Prune: true}, "1.0.0>1.1.0 1.0.0>")
	wantOffline("1.1.0")
	if left, _ := os.ReadDir(filepath.Dir(file)); len(left) != 2 || left[0].Name() != "README.md" {
		t.Errorf("the folder holds %v", left)
	}
}
