package load

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// judge adds what validating and rendering find, except where a mistake is already reported.
func (l *loader) judge(app *spec.App) {
	calls := callLocator{root: l.tree, values: map[diag.Position]callValue{}}
	judged := *app
	judged.Source = calls
	var found diag.List
	if result, err := render.App(&judged); err == nil {
		found = result.Warnings
	} else if !errors.As(err, &found) {
		found = diag.List{{Message: err.Error()}}
	}
	reported := map[diag.Position]bool{}
	for _, f := range l.findings {
		reported[f.Position] = true
	}
	for _, f := range found {
		known := reported[f.Position]
		if value, inScript := calls.values[f.Position]; inScript {
			f.Position, known = value.call, value.node.Kind == tree.Invalid || l.misread[value.node]
		}
		if !known {
			l.findings = append(l.findings, f)
		}
	}
}

// callLocator tells apart the values of one call in a script. They share a position, and a finding
// hides later ones at its position, so one mistake would hide all the call's others.
type callLocator struct {
	root   *tree.Node
	values map[diag.Position]callValue
}

type callValue struct {
	call diag.Position
	node *tree.Node
}

func (c callLocator) Locate(path ...string) diag.Position {
	at := c.root.Locate(path...)
	if filepath.Ext(at.File) != ".star" {
		return at
	}
	n := c.root
	for ; len(path) > 0 && n.Get(path[0]) != nil; path = path[1:] {
		n = n.Get(path[0])
	}
	own := at
	own.Text = fmt.Sprintf("%p", n)
	c.values[own] = callValue{at, n}
	return own
}
