// Package registry asks image registries about images, with the user's Docker credentials.
//
// [Client.Check] says whether images exist, and [Client.CheckApp] does so for all of an app's, each
// at its line. [Client.Pin] rewrites an app to run its images by digest. [Client.Inspect] reads the
// ports and the user that an image declares. No layer is ever downloaded.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/berth/berth/diag"
)

// Options adjust a [Client].
type Options struct {
	// Timeout bounds the questions about one image. Default 10 s.
	Timeout time.Duration
	// Keychain finds credentials. Default: Docker's configuration, and its credential helpers.
	Keychain authn.Keychain
}

// Client talks to registries. It is safe for concurrent use.
type Client struct {
	timeout  time.Duration
	keychain authn.Keychain
}

// New returns a client that has made no request yet.
func New(opts Options) *Client {
	return &Client{timeout: cmp.Or(opts.Timeout, 10*time.Second), keychain: cmp.Or(opts.Keychain, authn.Keychain(authn.DefaultKeychain))}
}

func (c *Client) puller() (*remote.Puller, error) {
	return remote.NewPuller(
		remote.WithAuthFromKeychain(c.keychain),
		remote.WithUserAgent("berth"),
		remote.WithRetryBackoff(remote.Backoff{Duration: 100 * time.Millisecond, Factor: 3, Jitter: 0.1, Steps: 3}),
	)
}

// within runs ask under a timeout, and gives up on it then even if it is in a credential
// helper, which takes no context.
func within[T Image | string](ctx context.Context, timeout time.Duration, ask func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var answer, none T
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = ask(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return answer, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// isMissing tells a registry's "no such image" from the 404 of a server that is no registry.
func isMissing(err error) bool {
	var answer *transport.Error
	return errors.As(err, &answer) && answer.StatusCode == http.StatusNotFound &&
		answer.Request != nil && strings.Contains(answer.Request.URL.Path, "/manifests/")
}

func isUnreachable(err error) bool {
	var network *net.OpError
	return errors.As(err, &network) || errors.Is(err, context.DeadlineExceeded)
}

// reason says in one short line why a registry gave no answer.
func (c *Client) reason(host string, err error) string {
	var answer *transport.Error
	var network *net.OpError
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("%s did not answer within %s", host, c.timeout)
	case errors.As(err, &answer) && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		return fmt.Sprintf("%s denies access, so the repository is private or does not exist (`docker login %[1]s` may help)", host)
	case answer != nil:
		return fmt.Sprintf("%s answered %d %s", host, answer.StatusCode, http.StatusText(answer.StatusCode))
	case errors.As(err, &network):
		return fmt.Sprintf("%s cannot be reached: %v", host, network.Err)
	}
	text := err.Error()
	return diag.Printable(text[:min(len(text), 300)])
}
