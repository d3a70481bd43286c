package release_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/chart"
	"github.com/berth/berth/load"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
)

func TestAnAppWithStandInsIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	loaded := func(description string, options load.Options) *render.Result {
		path := filepath.Join(t.TempDir(), "berth.yaml")
		must(0, os.WriteFile(path, []byte("name: shop\n"+description), 0o600))(t)
		options.Namespace = s.app.Namespace
		return must(render.App(must(load.File(t.Context(), path, options))(t)))(t)
	}
	refused := func(app *render.Result, want string, options ...option) {
		t.Helper()
		_, err := s.client.Plan(t.Context(), app, s.options(options...))
		wantError(t, err, nil, want)
		_, err = s.client.Deploy(t.Context(), app, s.options(options...))
		wantError(t, err, nil, want)
	}
	const two = "services: {api: {image: ghcr.io/acme/api:1}, web: {image: ghcr.io/acme/web:1}}\n"
	skip := load.Options{SkipSecrets: true}
	refused(loaded("vars: {password: null}\nsecrets: {db: {data: {password: '${{ password }}'}}}", skip), "secrets.db were not read")
	refused(loaded("vars: {user: null}\nsecrets: {db: {data: {user: '${{ user }}'}, generate: {password: 32}}}", skip), "secrets.db were not read")
	refused(loaded(two, load.Options{Only: []string{"api"}}), "loaded for api alone")
	refused(loaded(two, load.Options{Only: []string{"api"}}), "loaded for api alone", only("api", "web"))
	refused(must(chart.Render(t.Context(), s.render(chartOf("db", ""))))(t), "chart db was rendered without the cluster")
	_, err := s.client.History(t.Context(), s.app)
	wantError(t, err, release.ErrNoApp)

	wantEqual(t, loaded(two+"secrets: {db: {generate: {password: 32}}}", skip).CheckDeployable(nil), nil)
	wantEqual(t, loaded(two, load.Options{Only: []string{"api", "web"}}).CheckDeployable([]string{"web"}), nil)
}
