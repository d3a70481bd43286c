package registry

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/errgroup"
)

// State is what a registry said of an image.
type State string

// The states of an image.
const (
	Exists  State = "exists"
	Missing State = "missing"
	// Unchecked means that the registry could not be asked, or would not say.
	Unchecked State = "unchecked"
)

// Result is the answer for one image.
type Result struct {
	Image string `json:"image"`
	State State  `json:"state"`
	// Digest is set if the image exists. That of a multi-platform image is the index's.
	Digest string `json:"digest,omitempty"`
	// Reason says why the image is unchecked.
	Reason string `json:"reason,omitempty"`
}

const requestsPerRegistry = 8

// Check asks for each image once, several at a time, and returns the results sorted by image.
func (c *Client) Check(ctx context.Context, images []string) []Result {
	images = slices.Compact(slices.Sorted(slices.Values(images)))
	results := make([]Result, len(images))
	hosts := map[string][]question{}
	for i, image := range images {
		results[i] = Result{Image: image, State: Unchecked}
		ref, err := name.ParseReference(image)
		if err != nil {
			results[i].Reason = "it is not a valid image name"
			continue
		}
		host := ref.Context().RegistryStr()
		hosts[host] = append(hosts[host], question{ref, &results[i]})
	}
	var all sync.WaitGroup
	for host, questions := range hosts {
		all.Go(func() { c.ask(ctx, host, questions) })
	}
	all.Wait()
	return results
}

type question struct {
	ref    name.Reference
	result *Result
}

// ask puts the questions to one registry. If that proves unreachable before it has answered any,
// the rest share its fate, so that a hundred images take no longer to give up on than one.
func (c *Client) ask(ctx context.Context, host string, questions []question) {
	var mu sync.Mutex
	var answered bool
	puller, hopeless := c.puller()

	var group errgroup.Group
	group.SetLimit(requestsPerRegistry)
	for _, q := range questions {
		group.Go(func() error {
			mu.Lock()
			err := hopeless
			mu.Unlock()
			if err == nil {
				q.result.Digest, err = within(ctx, c.timeout, func(ctx context.Context) (string, error) { return digest(ctx, puller, q.ref) })
			}
			switch {
			case err == nil:
				q.result.State = Exists
			case isMissing(err):
				q.result.State = Missing
			default:
				q.result.Reason = c.reason(host, err)
			}
			mu.Lock()
			defer mu.Unlock()
			if answered = answered || !isUnreachable(err); !answered {
				hopeless = err
			}
			return nil
		})
	}
	_ = group.Wait() // every error is in a result
}

// digest prefers HEAD, which Docker Hub does not count as a pull. Not every registry supports it.
func digest(ctx context.Context, puller *remote.Puller, ref name.Reference) (string, error) {
	head, err := puller.Head(ctx, ref)
	if err == nil {
		return head.Digest.String(), nil
	}
	var answer *transport.Error
	if isUnreachable(err) || errors.As(err, &answer) && answer.StatusCode != http.StatusMethodNotAllowed {
		return "", err
	}
	manifest, err := puller.Get(ctx, ref)
	if err != nil {
		return "", err
	}
	return manifest.Digest.String(), nil
}
