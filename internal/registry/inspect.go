package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Image is what an image declares about running it.
type Image struct {
	// Ports are the exposed ones: TCP first, each protocol's in rising order.
	Ports []Port
	// User is as the image has it: empty, a name or a number, perhaps with ":group".
	User string
	// UID is the user's number: 0 for root or no user, and nil for any other name.
	UID *int64
}

// Port is an exposed port.
type Port struct {
	Number int32
	// Protocol is TCP, UDP or SCTP.
	Protocol string
}

var protocols = []string{"TCP", "UDP", "SCTP"}

// Inspect reads an image's configuration. Of a multi-platform image it takes linux/amd64, or
// else the first for Linux.
func (c *Client) Inspect(ctx context.Context, image string) (Image, error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return Image{}, fmt.Errorf("%q is not a valid image name", image)
	}
	found, err := within(ctx, c.timeout, func(ctx context.Context) (Image, error) { return c.inspect(ctx, ref) })
	switch {
	case isMissing(err):
		return Image{}, fmt.Errorf("the image %s does not exist", image)
	case errors.Is(err, context.Canceled):
		return Image{}, err
	case err != nil:
		return Image{}, fmt.Errorf("read the image %s: %s", image, c.reason(ref.Context().RegistryStr(), err))
	}
	return found, nil
}

func (c *Client) inspect(ctx context.Context, ref name.Reference) (Image, error) {
	puller, err := c.puller()
	if err != nil {
		return Image{}, err
	}
	manifest, err := puller.Get(ctx, ref)
	if err != nil {
		return Image{}, err
	}
	image, err := linuxImage(manifest)
	if err != nil {
		return Image{}, err
	}
	file, err := image.ConfigFile()
	if err != nil {
		return Image{}, err
	}
	return describe(file.Config), nil
}

func linuxImage(manifest *remote.Descriptor) (v1.Image, error) {
	if !manifest.MediaType.IsIndex() {
		return manifest.Image()
	}
	index, err := manifest.ImageIndex()
	if err != nil {
		return nil, err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	for _, wanted := range []v1.Platform{{OS: "linux", Architecture: "amd64"}, {OS: "linux"}} {
		for _, entry := range list.Manifests {
			if entry.Platform == nil || entry.Platform.Satisfies(wanted) {
				return index.Image(entry.Digest)
			}
		}
	}
	return nil, errors.New("it is not built for Linux")
}

func describe(config v1.Config) Image {
	image := Image{User: config.User}
	user, _, _ := strings.Cut(config.User, ":")
	if user == "" || user == "root" {
		user = "0"
	}
	if uid, err := strconv.ParseUint(user, 10, 31); err == nil {
		image.UID = new(int64(uid))
	}
	for exposed := range config.ExposedPorts {
		text, protocol, _ := strings.Cut(exposed, "/")
		protocol = strings.ToUpper(cmp.Or(protocol, "tcp"))
		if number, err := strconv.ParseUint(text, 10, 16); err == nil && number > 0 && slices.Contains(protocols, protocol) {
			image.Ports = append(image.Ports, Port{Number: int32(number), Protocol: protocol})
		}
	}
	slices.SortFunc(image.Ports, func(a, b Port) int {
		return cmp.Or(cmp.Compare(slices.Index(protocols, a.Protocol), slices.Index(protocols, b.Protocol)), cmp.Compare(a.Number, b.Number))
	})
	image.Ports = slices.Compact(image.Ports)
	return image
}
