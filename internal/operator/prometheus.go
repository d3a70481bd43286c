package operator

import (
	"errors"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/keypath"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

const (
	urlRefused   = "the operator may not read this Prometheus"
	tokenRefused = "an App may not read the operator's environment"
)

// allowedPrometheus lists the URLs that the operator asks for Apps. Any other would let an App send
// requests from the operator's place in the network.
type allowedPrometheus []string

// allows is true of any Service, since the API server decides whether the App's account may proxy to it.
func (urls allowedPrometheus) allows(address string) bool {
	return !strings.Contains(address, "://") || slices.ContainsFunc(urls, func(url string) bool {
		return strings.TrimSuffix(url, "/") == strings.TrimSuffix(address, "/")
	})
}

// check refuses a URL at the first deploy already, which takes no canary.
func (urls allowedPrometheus) check(app *spec.App) diag.List {
	at := keypath.NewScope(app.Source)
	if app.Metrics != nil && !urls.allows(app.Metrics.Prometheus) {
		at.At("metrics", "prometheus").Error(diag.AddressNotAllowed, urlRefused,
			"name a Service as NAMESPACE/SERVICE:PORT, or have the URL added to the operator's --allow-prometheus")
	}
	return at.List()
}

// admit is asked before each query, whatever its rules came from.
func (urls allowedPrometheus) admit(m render.Metrics) error {
	switch {
	case !urls.allows(m.Prometheus):
		return errors.New(urlRefused)
	case m.Token != nil && m.Token.Env != "":
		return errors.New(tokenRefused)
	}
	return nil
}

func checkToken(app *spec.App) diag.List {
	at := keypath.NewScope(app.Source)
	if m := app.Metrics; m != nil && m.Token != nil && m.Token.Env != "" {
		at.At("metrics", "token", "env").Error(diag.SourceNotAllowed, tokenRefused, "put the token into a Secret, and write token: {secret: NAME}")
	}
	return at.List()
}
