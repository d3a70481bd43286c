package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	firstBackoff   = 25 * time.Millisecond
	longestBackoff = 2 * time.Second
	attemptTimeout = 70 * time.Second // the server itself gives up after a minute
	connectTimeout = 6 * time.Second  // until the first answer
	strangerTries  = 6                // for a server that has never answered
	webhookTries   = 4                // for a dry run
	startupGrace   = 10 * time.Second
	quietRetries   = 5 * time.Second
)

var errNoConnection = errors.New("no connection within " + connectTimeout.String())

// do sends a request until it has an answer that waiting would not change.
func (c *Client) do(ctx context.Context, r request) ([]byte, error) {
	start, backoff, warned := time.Now(), firstBackoff, false
	for try := 1; ; try++ {
		body, pause, err := c.attempt(ctx, r)
		if err == nil {
			return body, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if final := c.giveUp(r, try, err); final != nil {
			return nil, final
		}
		if !warned && time.Since(start) > quietRetries {
			warned = true
			c.notify.Retrying(withoutURL(err).Error())
		}
		if Sleep(ctx, max(pause, backoff/2+rand.N(backoff))) != nil {
			return nil, fmt.Errorf("%w, after: %s", context.Cause(ctx), withoutURL(err).Error())
		}
		backoff = min(2*backoff, longestBackoff)
	}
}

// notSent is an error from before the request left: of the guard, or of a credential plugin.
type notSent struct{ error }

func (c *Client) attempt(ctx context.Context, r request) ([]byte, time.Duration, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	}
	if c.guard != nil && r.method != http.MethodGet && !r.isDryRun() {
		if err := c.guard(ctx); err != nil {
			return nil, 0, notSent{err}
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if c.answered.Load() {
		defer time.AfterFunc(attemptTimeout, func() { cancel(context.DeadlineExceeded) }).Stop()
		return c.send(ctx, r)
	}

	// The clock starts at the dial, since a credential plugin may be waiting for a person.
	var dialled atomic.Bool
	timer := time.AfterFunc(time.Hour, func() { cancel(errNoConnection) })
	defer timer.Stop()
	body, pause, err := c.send(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialled.Store(true); timer.Reset(connectTimeout) },
		GotConn: func(httptrace.GotConnInfo) { timer.Reset(attemptTimeout) },
	}), r)
	switch {
	case err == nil || Code(err) != 0:
		c.answered.Store(true)
	case !dialled.Load() && strings.Contains(err.Error(), "getting credentials"):
		err = notSent{fmt.Errorf("cannot sign in to the cluster at %s: %w", c.server.Redacted(), withoutURL(err))}
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return body, pause, err
}

// giveUp returns the error to end with, or nil if another attempt may fare better.
func (c *Client) giveUp(r request, try int, err error) error {
	if unsent, ok := errors.AsType[notSent](err); ok {
		return unsent.error
	}
	switch code := Code(err); {
	case code == 0 && !c.answered.Load() && (try >= strangerTries || errors.Is(err, errNoConnection)):
		return fmt.Errorf("cannot reach the cluster at %s: %w", c.server.Redacted(), withoutURL(err))
	case code == 0:
		if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
			c.refusedAt.Store(new(time.Now()))
		}
		return nil
	case (code == http.StatusUnauthorized || code == http.StatusForbidden) && c.justRestarted():
		return nil
	case code == http.StatusUnauthorized && try == 1:
		return nil // the transport has now renewed a credential that it can renew
	case code == http.StatusUnauthorized:
		return fmt.Errorf("the cluster at %s does not accept your credentials, which may have expired; sign in again: %w",
			c.server.Redacted(), err)
	case IsWebhookDown(err) && r.isDryRun() && try >= webhookTries, IsRejection(err):
		return err
	case code == http.StatusTooManyRequests || code >= http.StatusInternalServerError:
		return nil
	}
	return err
}

// justRestarted reports whether the server may still be loading its roles and tokens.
func (c *Client) justRestarted() bool {
	refused := c.refusedAt.Load()
	return refused != nil && time.Since(*refused) < startupGrace
}

// Code returns the HTTP status of an error, or zero if the server gave none.
func Code(err error) int {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return int(status.ErrStatus.Code)
	}
	return 0
}

// IsRejection reports whether the server found fault with an object's content. An apply that does
// not fit the schema is answered with a 500, so the code alone does not tell.
func IsRejection(err error) bool {
	switch Code(err) {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		return true
	case http.StatusInternalServerError:
		for _, sign := range []string{"failed to create typed", "failed to convert", "failed to prune", "too large", "larger than max", "cannot unmarshal"} {
			if strings.Contains(err.Error(), sign) {
				return true
			}
		}
	}
	return false
}

// IsWebhookDown reports whether the server could not reach an admission webhook.
func IsWebhookDown(err error) bool {
	return Code(err) == http.StatusInternalServerError && strings.Contains(err.Error(), "failed calling webhook")
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

func retryAfter(header http.Header) time.Duration {
	seconds, _ := strconv.Atoi(header.Get("Retry-After"))
	return time.Duration(seconds) * time.Second
}

// Sleep waits, or returns the cause of the context's end.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Await calls done at growing intervals, of a second at most, until it reports true or an error.
func Await(ctx context.Context, done func() (bool, error)) error {
	for pause := 2 * firstBackoff; ; pause = min(pause*3/2, time.Second) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
