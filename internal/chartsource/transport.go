package chartsource

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/berth/berth/diag"
)

// roundTripper sees every request, and so every redirect and every request for a token.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: 30 * time.Second,
		ForceAttemptHTTP2:     true,
		IdleConnTimeout:       10 * time.Second,
	}
}

// send makes one request, whose answer fails once it is longer than limit.
func send(transport http.RoundTripper, r *http.Request, limit int64) (*http.Response, error) {
	response, err := transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if response.ContentLength > limit {
		response.Body.Close()
		return nil, tooLarge(shown(r.URL), limit)
	}
	response.Body = limitedBody{http.MaxBytesReader(nil, response.Body, limit), r.URL}
	return response, nil
}

type limitedBody struct {
	io.ReadCloser
	address *url.URL
}

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if long, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = tooLarge(shown(b.address), long.Limit)
	}
	return n, err
}

func isLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

func notEncrypted(u *url.URL) error {
	return fail(diag.AddressNotAllowed, "have it served with TLS", "the chart would come from %s, without TLS", shown(u))
}
