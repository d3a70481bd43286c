package release

import (
	"errors"
	"net/http"
	"net/url"
	"sync"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Client works on the apps of one cluster. It is safe for concurrent use.
type Client struct {
	http   *http.Client
	server *url.URL
	// Following needs client-go's own clients, and only some operations follow anything.
	typed   func() (*kubernetes.Clientset, error)
	dynamic func() (*dynamic.DynamicClient, error)
}

// New returns a client. It makes no request and is cheap, so there may be one for each identity.
// The configuration's rate limit and timeout are not used: each operation bounds its requests in
// flight, and waits as long as the server asks it to.
func New(config *rest.Config) (*Client, error) {
	if config == nil {
		return nil, errors.New("no cluster configuration was given")
	}
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	if config.UserAgent == "" {
		config.UserAgent = "berth"
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	if server.Path == "" {
		server.Path = "/"
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return &Client{
		http: httpClient, server: server,
		typed:   sync.OnceValues(func() (*kubernetes.Clientset, error) { return kubernetes.NewForConfigAndClient(config, httpClient) }),
		dynamic: sync.OnceValues(func() (*dynamic.DynamicClient, error) { return dynamic.NewForConfigAndClient(config, httpClient) }),
	}, nil
}
