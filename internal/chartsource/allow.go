package chartsource

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
)

// Allowlist holds the addresses that a client may ask, each with all that lies beneath it. A nil one allows any.
type Allowlist struct{ prefixes []place }

// place is an address in the parts by which it is compared, so that /team is no prefix of /team-b.
type place struct {
	origin   string
	segments []string
}

// NewAllowlist takes addresses such as oci://registry.example.com/charts and https://charts.example.com.
func NewAllowlist(prefixes []string) (*Allowlist, error) {
	list := &Allowlist{}
	for _, prefix := range prefixes {
		u, err := url.Parse(prefix)
		if err != nil || u.User != nil || strings.ContainsAny(prefix, "?#*") {
			return nil, errAllowlistForm
		}
		p, ok := placeOf(u)
		if !ok || u.Host == "" || !slices.Contains([]string{"oci", "https", "http"}, u.Scheme) {
			return nil, errAllowlistForm
		}
		list.prefixes = append(list.prefixes, p)
	}
	return list, nil
}

var errAllowlistForm = errors.New("write a prefix such as oci://registry.example.com/charts or https://charts.example.com, without a login, a query or a *")

// placeOf fails for a path that a server might read as another, by dots or by a second decoding.
func placeOf(u *url.URL) (place, bool) {
	p := place{origin: origin(u), segments: strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })}
	return p, !strings.Contains(strings.ToLower(u.EscapedPath()), "%2f") && !slices.ContainsFunc(p.segments, func(s string) bool {
		return strings.Trim(s, ". ") == "" || strings.ContainsAny(s, `\;%`) || diag.Printable(s) != s || strings.Contains(s, "\t")
	})
}

// origin returns scheme://host, with the port unless it is the scheme's own.
func origin(u *url.URL) string {
	usual := ":443"
	if u.Scheme == "http" {
		usual = ":80"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usual)
}

func (l *Allowlist) check(u *url.URL) error {
	if l == nil {
		return nil
	}
	p, ok := placeOf(u)
	if ok && slices.ContainsFunc(l.prefixes, func(prefix place) bool {
		n := len(prefix.segments)
		return p.origin == prefix.origin && len(p.segments) >= n && slices.Equal(p.segments[:n], prefix.segments)
	}) {
		return nil
	}
	return fail(diag.AddressNotAllowed, "use an allowed source, or have this one allowed", "%s is not among the allowed sources of charts", shown(u))
}

// Check refuses a source that is not allowed. A client checks each request too.
func (l *Allowlist) Check(s Source) error {
	address := s.Repo
	if address == "" {
		address = s.Chart
	}
	if s.IsOCI() {
		address, _, _ = strings.Cut(address, "@")
	}
	u, err := url.Parse(address)
	if err != nil {
		return err
	}
	return l.check(u)
}

// shown returns an address without its login and its query, which may be a signature.
func shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }
