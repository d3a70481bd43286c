package spec

import (
	"cmp"
	"strings"
)

// Images completes short image names.
type Images struct {
	// Goes before an image that has no registry, tag or digest of its own.
	Registry string `json:"registry,omitempty"`
	// Goes after an image that has neither tag nor digest. `--tag` sets the one at the top level.
	// Without a tag, images stay as written.
	Tag string `json:"tag,omitempty" form:"tag"`
	// When the kubelet pulls.
	// Default: Kubernetes' own rule.
	PullPolicy string `json:"pullPolicy,omitempty" enum:"Always,IfNotPresent,Never"`
	// Secrets that hold registry credentials.
	PullSecrets []string `json:"pullSecrets,omitempty" form:"name"`
	// An architecture other than `amd64` turns `name` into `name_arch`.
	Arch string `json:"arch,omitempty" form:"label"`
	// Gives `registry:name-tag`, for a registry without nested repositories.
	Flat *bool `json:"flat,omitempty"`
}

// Over returns i with what it leaves unset taken from base, as a service's images lie over the app's.
func (i Images) Over(base Images) Images {
	i.Registry, i.Tag = cmp.Or(i.Registry, base.Registry), cmp.Or(i.Tag, base.Tag)
	i.PullPolicy, i.Arch = cmp.Or(i.PullPolicy, base.PullPolicy), cmp.Or(i.Arch, base.Arch)
	i.Flat = cmp.Or(i.Flat, base.Flat)
	if i.PullSecrets == nil {
		i.PullSecrets = base.PullSecrets
	}
	return i
}

// Resolve returns the reference that a container with this image runs.
func (i Images) Resolve(image string) string {
	if i.Tag == "" || image == "" || strings.ContainsAny(image[strings.LastIndex(image, "/")+1:], ":@") {
		return image
	}
	first, _, nested := strings.Cut(image, "/")
	hasRegistry := nested && (strings.ContainsAny(first, ".:") || first == "localhost")
	if i.Arch != "" && i.Arch != "amd64" {
		image += "_" + i.Arch
	}
	registry := strings.TrimSuffix(i.Registry, "/")
	switch {
	case registry == "" || hasRegistry:
		return image + ":" + i.Tag
	case i.Flat != nil && *i.Flat:
		return registry + ":" + strings.ReplaceAll(image, "/", "-") + "-" + i.Tag
	}
	return registry + "/" + image + ":" + i.Tag
}
