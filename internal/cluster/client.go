// Package cluster makes requests to the API server for any kind of object, and keeps at it.
//
// A [Client] serves one operation. It has no rate limiter: it bounds the requests in flight, and
// retries what may pass (429, 5xx, a broken connection) with backoff until the context ends. A server
// that has never answered is given up on within seconds. [Client.Resolve] finds a [Kind] without a
// request if it is built in, and otherwise reads the one group that it is in.
package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Concurrency bounds the requests that one client has in flight.
const Concurrency = 16

// Client makes the requests of one operation.
type Client struct {
	*session
	slots chan struct{}
	guard func(context.Context) error
}

// session is what a client shares with those derived from it.
type session struct {
	http   *http.Client
	server *url.URL
	notify Notify

	answered  atomic.Bool
	skew      atomic.Int64 // the server's clock minus ours
	refusedAt atomic.Pointer[time.Time]
	groups    sync.Map // schema.GroupVersion to *group
}

// Notify receives what a client has to say beside its answers.
type Notify struct {
	// Warning gets the server's warnings about a write, and Retrying the error of a request that is taking long.
	Warning, Retrying func(string)
}

// New returns a client.
func New(httpClient *http.Client, server *url.URL, notify Notify) *Client {
	return &Client{session: &session{http: httpClient, server: server, notify: notify}, slots: make(chan struct{}, Concurrency)}
}

// Guarded returns a client that calls guard before each attempt at a write. An error stops the write.
func (c *Client) Guarded(guard func(context.Context) error) *Client {
	return &Client{session: c.session, slots: c.slots, guard: guard}
}

// Express returns a client whose requests do not queue behind this one's.
func (c *Client) Express() *Client {
	return &Client{session: c.session, slots: make(chan struct{}, Concurrency)}
}

// Now returns the time by the server's clock, to within a second, once it has answered.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }

type request struct {
	method, path        string
	query               url.Values
	accept, contentType string
	body                []byte
}

func (r request) isDryRun() bool { return r.query.Has("dryRun") }

// send makes one attempt. The duration is how long the server asked to be left alone.
func (c *Client) send(ctx context.Context, r request) ([]byte, time.Duration, error) {
	address := c.server.JoinPath(r.path)
	address.RawQuery = r.query.Encode()
	req, err := http.NewRequestWithContext(ctx, r.method, address.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, 0, err
	}
	req.Header.Set("Accept", r.accept+"application/json")
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = resp.Body.Close() }()
	c.observe(r, resp.Header)
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, 0, err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, retryAfter(resp.Header), statusError(r, resp.StatusCode, body)
	}
	return body, 0, nil
}

func (c *Client) observe(r request, header http.Header) {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		c.skew.Store(int64(time.Until(date) + time.Second/2))
	}
	if r.method == http.MethodGet || strings.HasSuffix(r.path, "/pods") {
		return // what a trial pod is warned of, its workload is too
	}
	warnings, _ := utilnet.ParseWarningHeaders(header["Warning"])
	for _, warning := range warnings {
		c.notify.Warning(warning.Text)
	}
}

func statusError(r request, code int, body []byte) error {
	var status metav1.Status
	if json.Unmarshal(body, &status) == nil && status.Kind == "Status" && status.Message != "" {
		status.Code = int32(code)
		return &apierrors.StatusError{ErrStatus: status}
	}
	text := strings.TrimSpace(string(body[:min(len(body), 200)]))
	return apierrors.NewGenericServerResponse(code, r.method, schema.GroupResource{}, "", text, 0, false)
}
