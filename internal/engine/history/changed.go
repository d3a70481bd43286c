package history

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/berth/berth/render"
)

// The bounds of what a summary says of its changes. Every command lists all summaries, and an
// object's annotations may have 256 KiB.
const (
	mostImages    = 12
	mostObjects   = 12
	mostPaths     = 4
	mostReplaced  = 500
	longestName   = 120
	longestObject = 253 // only RBAC allows longer names
	longestImage  = 300
)

// Changed is what a revision set out to change. It names fields and never holds their values, but for images.
type Changed struct {
	Images  []ImageChange  `json:"images,omitempty"`
	Objects []ObjectChange `json:"objects,omitempty"`
	// MoreImages and MoreObjects count what there was no room for.
	MoreImages  int `json:"moreImages,omitempty"`
	MoreObjects int `json:"moreObjects,omitempty"`
	// Replaced has the [ImageChange.Mark] of each image that gave way, listed or not.
	Replaced []string `json:"replaced,omitempty"`
}

// ImageChange is a container's new image. Container is empty for the first, and Before for a new one.
type ImageChange struct {
	Workload  string `json:"workload"`
	Container string `json:"container,omitempty"`
	Before    string `json:"before,omitempty"`
	After     string `json:"after"`
}

// Mark is a short digest that stands for an image in this container.
func (c ImageChange) Mark(image string) string {
	sum := sha256.Sum256([]byte(c.Workload + "\n" + c.Container + "\n" + image))
	return hex.EncodeToString(sum[:4])
}

// ObjectChange is any other change. MorePaths counts the fields that there was no room for.
type ObjectChange struct {
	Action    string     `json:"action"`
	Object    render.Ref `json:"object"`
	Paths     []string   `json:"paths,omitempty"`
	MorePaths int        `json:"morePaths,omitempty"`
}

// Summarize returns as much of some changes as a summary has room for.
func Summarize(images []ImageChange, objects []ObjectChange) Changed {
	changed := Changed{MoreImages: max(len(images)-mostImages, 0), MoreObjects: max(len(objects)-mostObjects, 0)}
	for i, c := range images {
		if c.Before != "" && len(changed.Replaced) < mostReplaced {
			changed.Replaced = append(changed.Replaced, c.Mark(c.Before))
		}
		if i < mostImages {
			changed.Images = append(changed.Images, ImageChange{
				cut(c.Workload, longestName), cut(c.Container, longestName), cut(c.Before, longestImage), cut(c.After, longestImage),
			})
		}
	}
	for _, c := range objects[:min(len(objects), mostObjects)] {
		short := ObjectChange{Action: c.Action, Object: c.Object, MorePaths: max(len(c.Paths)-mostPaths, 0)}
		short.Object.Name = cut(c.Object.Name, longestObject)
		for _, path := range c.Paths[:min(len(c.Paths), mostPaths)] {
			short.Paths = append(short.Paths, cut(path, longestName))
		}
		changed.Objects = append(changed.Objects, short)
	}
	return changed
}

func cut(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}

// The bounds of a revision's evidence, which shares a Secret with up to 900 KiB of content.
const (
	mostFailures = 5
	mostLines    = 12
	longestLine  = 600
)

// Failure is why a revision failed, with its secret values masked.
type Failure struct {
	Workload  string     `json:"workload,omitempty"`
	Object    render.Ref `json:"object,omitzero"`
	Cause     string     `json:"cause"`
	Summary   string     `json:"summary"`
	Evidence  []string   `json:"evidence,omitempty"`
	Pod       string     `json:"pod,omitempty"`
	Container string     `json:"container,omitempty"`
	File      string     `json:"file,omitempty"`
	Line      int        `json:"line,omitempty"`
	Unchanged bool       `json:"unchanged,omitempty"`
}

// bounded returns the first few failures, each with the end of its evidence.
func bounded(failures []Failure) (kept []Failure) {
	for _, f := range failures[:min(len(failures), mostFailures)] {
		lines := f.Evidence[max(len(f.Evidence)-mostLines, 0):]
		f.Summary, f.Evidence = cut(f.Summary, longestLine), nil
		for _, line := range lines {
			f.Evidence = append(f.Evidence, cut(line, longestLine))
		}
		kept = append(kept, f)
	}
	return kept
}
