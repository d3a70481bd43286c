package chart_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/chart"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/chartsource"
	"github.com/berth/berth/internal/chartsource/charttest"
	"github.com/berth/berth/spec"
)

func TestFetchChoosesTheNewestVersionInTheRange(t *testing.T) {
	fromBothSources(t, func(_ *testing.T, c *checkout) {
		for _, version := range []string{"1.9.0", "1.10.0", "2.0.0+build.1", "3.0.0-rc.1", "v0.5.0"} {
			c.Publish("db", version, nil)
		}
		for wanted, version := range map[string]string{
			"": "2.0.0+build.1", "^1": "1.10.0", "~1.9": "1.9.0", "1.0.0": "1.0.0", "3.0.0-rc.1": "3.0.0-rc.1", "0.5.0": "v0.5.0", "2.0.0+build.1": "2.0.0+build.1",
		} {
			c.wantVersion(wanted, version)
		}
		c.wantRefusal(c.remote("db", "4.0.0"), diag.ChartNotFound, "has no version 4.0.0; the newest it has: 3.0.0-rc.1, 2.0.0+build.1")
		c.wantRefusal(c.remote("bd", "1.0.0"), diag.ChartNotFound, "bd")
		c.wantRefusal(&spec.Chart{Chart: "db", Repo: "http://" + c.Host}, diag.ChartNotFound, "there is no http://"+c.Host+"/index.yaml")
		c.wantRefusal(c.remote("db", "latest"), diag.InvalidValue, "neither a version nor a range")
	})
}

func TestFetchTakesAReferencesTagOrDigest(t *testing.T) {
	c := newCheckout(t)
	answer, err := http.Get("http://" + c.Host + "/v2/charts/db/manifests/1.0.0")
	if err != nil {
		t.Fatal(err)
	}
	answer.Body.Close()
	digest := "@" + answer.Header.Get("Docker-Content-Digest")
	c.Publish("db", "2.0.0", nil)
	for _, suffix := range []string{":1.0.0", digest, ":1.0.0" + digest} {
		for range 2 { // looked up, and pinned
			c.emptyCache()
			if db := (&spec.Chart{Chart: c.Registry + "/db" + suffix}); c.fetch(db) != nil || db.Version != "1.0.0" {
				t.Errorf("%s gave version %q: %v", suffix, db.Version, c.fetch(db))
			}
		}
	}
	c.wantRefusal(&spec.Chart{Chart: c.Registry + "/db" + digest, Version: "2.0.0"}, diag.ChartNotFound, "is version 1.0.0, and not 2.0.0")
}

func TestFetchLogsInAsHelmDoes(t *testing.T) {
	fromBothSources(t, func(_ *testing.T, c *checkout) {
		c.Behave(charttest.Behavior{Password: "hush"})
		c.wantRefusal(c.remote("db", "1.0.0"), diag.ChartDenied, "log in with helm")
		c.logIn("hush-wrong")
		c.wantRefusal(c.remote("db", "1.0.0"), diag.ChartDenied, "log in with helm")
		c.logIn("hush")
		c.wantVersion("1.0.0", "1.0.0")
	})
}

func TestFetchFindsLoginsElsewhere(t *testing.T) {
	for variable, file := range map[string]string{"HELM_REGISTRY_CONFIG": "config.json", "HELM_REPOSITORY_CONFIG": "repositories.yaml", "DOCKER_CONFIG": ""} {
		t.Run(variable, func(t *testing.T) {
			c, dir := newCheckout(t), t.TempDir()
			c.oci = file != "repositories.yaml"
			c.Behave(charttest.Behavior{Password: "hush"})
			c.write(dir, c.Logins("hush"))
			t.Setenv(variable, filepath.Join(dir, file))
			c.wantVersion("1.0.0", "1.0.0")
		})
	}
}

func TestABrokenCredentialHelperStopsOnlyAPrivateChart(t *testing.T) {
	c := newCheckout(t)
	c.oci = true
	c.write(c.home, map[string]string{"config.json": `{"credsStore": "not-installed"}`})
	c.wantVersion("1.0.0", "1.0.0")
	c.Behave(charttest.Behavior{Password: "hush"})
	c.wantRefusal(c.remote("db", "^1"), diag.ChartDenied, "the stored ones cannot be read")
}

func TestALoginGoesToNoOtherHost(t *testing.T) {
	fromBothSources(t, func(t *testing.T, c *checkout) {
		mirror := charttest.Serve(t)
		mirror.Publish("db", "1.0.0", nil)
		c.logIn("hush")
		for _, b := range []charttest.Behavior{{Password: "hush", Redirect: mirror.Host}, {Password: "hush", ListAt: mirror.Repo}} {
			if c.oci && b.ListAt != "" {
				continue
			}
			c.Behave(b)
			c.emptyCache()
			c.wantVersion("1.0.0", "1.0.0")
			if requests := mirror.Requests(); len(requests) != 1 || requests[0].Header.Get("Authorization") != "" {
				t.Errorf("with %+v the mirror got %+v", b, requests)
			}
		}
	})
}

func TestARepositorysOwnAuthorityIsTrusted(t *testing.T) {
	c := newCheckout(t)
	secure := httptest.NewUnstartedServer(c.Server)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	c.Repo = secure.URL + "/charts"
	c.wantRefusal(c.remote("db", ""), diag.ChartUnavailable, "certificate")
	c.write(c.home, map[string]string{
		"ca.pem":            string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})),
		"repositories.yaml": fmt.Sprintf("repositories: [{name: a, url: %q, caFile: %q}]", c.Repo, filepath.Join(c.home, "ca.pem")),
	})
	c.wantVersion("", "1.0.0")
}

func TestASourceThatFailsIsOneError(t *testing.T) {
	fromBothSources(t, func(_ *testing.T, c *checkout) {
		c.Behave(charttest.Behavior{Cut: true})
		c.wantRefusal(c.remote("db", "1.0.0"), diag.ChartUnavailable, "the connection to "+c.Host+" failed: unexpected EOF")
		c.Behave(charttest.Behavior{Down: true})
		c.wantRefusal(c.remote("db", "1.0.0"), diag.ChartUnavailable, c.Host+" answered 503")
		c.Behave(charttest.Behavior{})
		c.wantVersion("1.0.0", "1.0.0")
	})
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	c := newCheckout(t)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	c.options.Timeout = 50 * time.Millisecond
	c.wantRefusal(&spec.Chart{Chart: "db", Repo: silent.URL}, diag.ChartUnavailable, "did not answer in time")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := chart.Fetch(ctx, c.app(c.remote("db", "")), c.options); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled fetch gave %v", err)
	}
}

func TestABadArchiveIsRefused(t *testing.T) {
	with := func(more ...charttest.Entry) []byte { return charttest.Archive("db", "2.0.0", more...) }
	half := charttest.Archive("half", "1.0.0", charttest.Entry{Name: "half/zeros", Size: chartsource.MaxUnpacked/2 + 1})
	nested := charttest.Archive("inner", "1.0.0")
	for range chartsource.MaxNesting {
		nested = charttest.Archive("inner", "1.0.0", charttest.Entry{Name: "inner/charts/inner.tgz", Text: string(nested)})
	}
	many := make([]charttest.Entry, chartsource.MaxFiles)
	for i := range many {
		many[i].Name = fmt.Sprint("db/", i)
	}
	cases := []struct {
		archive []byte
		code    diag.Code
		text    string
	}{
		{with(charttest.Entry{Name: "db/../../out"}), diag.BadArchive, `"db/../../out", which is outside the chart's folder`},
		{with(charttest.Entry{Name: `db\..\out`}), diag.BadArchive, "outside the chart's folder"},
		{with(charttest.Entry{Name: "/db/out"}), diag.BadArchive, "outside the chart's folder"},
		{with(charttest.Entry{Name: "other/out"}), diag.BadArchive, "outside the chart's folder"},
		{with(charttest.Entry{Name: "db/link", Link: "../../out"}), diag.BadArchive, "a link"},
		{with(charttest.Entry{Name: "db/charts/a.tgz", Text: string(charttest.Tar(charttest.Entry{Name: "../out"}))}), diag.BadArchive, "charts/a.tgz: the archive holds"},
		{with(charttest.Entry{Name: "db/zeros", Size: chartsource.MaxUnpacked}), diag.LimitExceeded, "unpacks to more than 64 MiB"},
		{with(charttest.Entry{Name: "db/charts/a.tgz", Text: string(half)}, charttest.Entry{Name: "db/charts/b.tgz", Text: string(half)}), diag.LimitExceeded, "more than 64 MiB"},
		{with(charttest.Entry{Name: "db/charts/a.tgz", Text: string(nested)}), diag.LimitExceeded, "nested more than 10 deep"},
		{with(many...), diag.LimitExceeded, "more than 20000 files"},
		{with(charttest.Entry{Name: "db/" + strings.Repeat("a", chartsource.MaxPath)}), diag.LimitExceeded, "a path of more than"},
		{make([]byte, chartsource.MaxArchive+1), diag.LimitExceeded, "larger than 20 MiB"},
		{[]byte("<html>"), diag.BadArchive, "not a gzipped tar"},
		{with()[:len(with())-6], diag.BadArchive, "damaged"},
		{charttest.Tar(charttest.Entry{Name: "db/values.yaml"}), diag.BadArchive, "no Chart.yaml"},
		{with(charttest.Entry{Name: "db/requirements.yaml", Text: "dependencies: [{name: out, repository: 'file://../out'}]"}), diag.BadArchive, "lacks its dependency out"},
	}
	fromBothSources(t, func(t *testing.T, c *checkout) {
		local := t.TempDir()
		for _, bad := range cases {
			c.Publish("db", "2.0.0", bad.archive)
			c.wantRefusal(c.remote("db", "2.0.0"), bad.code, bad.text)
			if !c.oci {
				c.write(local, map[string]string{"db.tgz": string(bad.archive)})
				c.wantRefusal(&spec.Chart{Path: filepath.Join(local, "db.tgz")}, bad.code, bad.text)
			}
		}
	})
}

func TestADigestInTheDescriptionNeedsNoLock(t *testing.T) {
	fromBothSources(t, func(t *testing.T, c *checkout) {
		c.dir = ""
		digest := c.wantVersion("1.0.0", "1.0.0").Digest
		pinned := func(version string) *spec.Chart {
			db := c.remote("db", version)
			db.Digest = digest
			return db
		}
		c.Requests()
		if err := c.fetch(pinned("1.0.0")); err != nil {
			t.Fatal(err)
		}
		c.wantNoRequest()
		// The cache has that digest, and must not pass it off as the new version.
		c.Publish("db", "1.1.0", nil)
		c.wantRefusal(pinned("1.1.0"), diag.ChartChanged, "and digest is "+digest)
	})
}

func TestARestrictionHoldsForEveryRequest(t *testing.T) {
	fromBothSources(t, func(t *testing.T, c *checkout) {
		mirror, logins := charttest.Serve(t), t.TempDir()
		mirror.Publish("db", "1.0.0", nil)
		own := map[bool]string{false: c.Repo, true: c.Registry}[c.oci]
		digest := c.wantVersion("1.0.0", "1.0.0").Digest
		c.Requests()

		// Neither the lock nor the cache is a way around it.
		for _, sources := range [][]string{nil, {own + "-b"}, {strings.TrimSuffix(own, "s")}, {mirror.Repo, mirror.Registry}} {
			c.options.Restrict = &chart.Restriction{Sources: sources}
			db := c.remote("db", "1.0.0")
			db.Digest = digest
			c.wantRefusal(db, diag.AddressNotAllowed, "not among the allowed sources")
		}
		c.wantNoRequest()

		c.options.Restrict = &chart.Restriction{Sources: []string{own}}
		c.write(logins, charttest.Files("db", "1.0.0"))
		c.wantRefusal(&spec.Chart{Path: logins}, diag.SourceNotAllowed, "no local chart")
		c.Behave(charttest.Behavior{Redirect: mirror.Host})
		c.wantRefusal(c.remote("db", "1.0.0"), diag.AddressNotAllowed, "http://"+mirror.Host)
		if !c.oci {
			for _, elsewhere := range []string{mirror.Repo, mirror.Registry, "../private", c.Repo + "/%2e%2e/private"} {
				c.Behave(charttest.Behavior{ListAt: elsewhere})
				c.wantRefusal(c.remote("db", "1.0.0"), diag.AddressNotAllowed, "not among the allowed sources")
			}
		}
		if requests := mirror.Requests(); len(requests) > 0 {
			t.Errorf("the mirror was asked for %s", requests[0].URL)
		}

		// The process's own logins are not the descriptions'.
		c.Behave(charttest.Behavior{Password: "hush", Redirect: mirror.Host})
		c.logIn("hush")
		c.write(c.home, c.Logins("hush"))
		c.wantRefusal(c.remote("db", "1.0.0"), diag.ChartDenied, c.Host)
		c.write(logins, c.Logins("hush"))
		c.options.Restrict = &chart.Restriction{Sources: []string{own, "http://" + mirror.Host}, CredentialsDir: logins}
		c.wantVersion("1.0.0", "1.0.0")
	})
}
