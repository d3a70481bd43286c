package connect

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// How long a cluster may take to accept a connection, and then to answer for the first time.
const (
	connectPatience = 5 * time.Second
	answerPatience  = 15 * time.Second
)

// firstContact watches requests until the cluster has answered one. A fault after that is for the
// command to retry, since the cluster is known to be there.
type firstContact struct {
	cluster *Cluster
	fail    func(error)

	start               sync.Once
	connected, answered atomic.Bool
}

func (f *firstContact) wrap(next http.RoundTripper) http.RoundTripper {
	if f.fail == nil {
		return next
	}
	return &watchedTransport{f, next}
}

type watchedTransport struct {
	*firstContact
	next http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the transport beneath, to close its connections.
func (t *watchedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.answered.Load() {
		return t.next.RoundTrip(request)
	}
	t.start.Do(func() {
		t.failUnless(&t.connected, connectPatience)
		t.failUnless(&t.answered, answerPatience)
	})
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { t.connected.Store(true) }}
	response, err := t.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	switch {
	case t.answered.Load() || request.Context().Err() != nil:
	case err != nil:
		if hopeless := t.explain(err); hopeless != nil {
			t.fail(hopeless)
		}
	case response.StatusCode == http.StatusUnauthorized:
		t.fail(t.cluster.Unauthorized())
	default:
		t.connected.Store(true)
		t.answered.Store(true)
	}
	return response, err
}

func (f *firstContact) failUnless(done *atomic.Bool, patience time.Duration) {
	time.AfterFunc(patience, func() {
		if !done.Load() {
			f.fail(f.unreachable(fmt.Sprintf("no answer within %s", patience)))
		}
	})
}

// explain returns the message for an error that trying again will not mend, and otherwise nil.
func (f *firstContact) explain(err error) error {
	var (
		untrusted *tls.CertificateVerificationError
		notTLS    tls.RecordHeaderError
		lookup    *net.DNSError
		network   *net.OpError
		system    *os.SyscallError
	)
	switch {
	case errors.As(err, &untrusted):
		return fmt.Errorf("cannot trust %s: %s; get a fresh kubeconfig", f.cluster, oneLine(untrusted.Err))
	case errors.As(err, &notTLS):
		return f.unreachable("what answers there does not speak TLS")
	case errors.As(err, &lookup):
		return f.unreachable(lookup.Name + ": " + lookup.Err)
	case !errors.As(err, &network):
		return nil
	case network.Op == "remote error": // the server ended the handshake
		if _, expiry := f.cluster.expiry(); !expiry.IsZero() {
			return f.cluster.Unauthorized()
		}
		return f.unreachable(network.Err.Error())
	case network.Op == "proxyconnect":
		return f.unreachable("the proxy: " + network.Err.Error())
	case network.Op == "dial" && errors.As(err, &system):
		return f.unreachable(system.Err.Error())
	}
	return nil
}

func (f *firstContact) unreachable(reason string) error {
	return fmt.Errorf("cannot reach %s: %s; check that it is up, or choose another with --context", f.cluster, reason)
}
