package compose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
)

// importAgain ends a cure. Import overwrites no file, and the description may have been edited since.
const importAgain = "import again into another folder"

// sharedNote is said once, for all the workloads that it is true of.
type sharedNote struct {
	at        diag.Position
	code      diag.Code
	workloads []string
}

// notebook gathers the notes on workloads, and the mistakes in them.
type notebook struct {
	source   *source
	shared   map[[2]string]*sharedNote // by message and cure
	mistakes diag.List
}

func newNotebook(s *source) *notebook {
	return &notebook{source: s, shared: map[[2]string]*sharedNote{}}
}

// add records what became of a key, given with dots, of a service or job.
func (b *notebook) add(section, name, key string, code diag.Code, message, cure string) {
	n := b.shared[[2]string{message, cure}]
	if n == nil {
		n = &sharedNote{code: code, at: b.source.locate(append([]string{section, name}, strings.Split(key, ".")...)...)}
		b.shared[[2]string{message, cure}] = n
	}
	if !slices.Contains(n.workloads, name) {
		n.workloads = append(n.workloads, name)
	}
}

func (b *notebook) fail(mistakes ...diag.Finding) { b.mistakes = append(b.mistakes, mistakes...) }

// flush adds the notes to the draft's, and sorts them all.
func (b *notebook) flush(d *draft.Draft) {
	for text, n := range b.shared {
		d.Note(n.at, n.code, someOf(n.workloads)+": "+b.source.variables.show(text[0]), b.source.variables.show(text[1]))
	}
	d.Notes = d.Notes.Sorted()
}

func someOf(names []string) string {
	const mostNamed = 6
	if len(names) > mostNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed-1], ", "), len(names)-mostNamed+1)
	}
	return strings.Join(names, ", ")
}
