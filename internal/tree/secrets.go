package tree

import (
	"slices"
	"strings"
)

// HideSecrets keeps whatever may be a secret value under n out of the lines that findings show.
// It runs before anything is known to be well formed, so it errs on the side of hiding.
func HideSecrets(n *Node) {
	for _, item := range n.Items {
		HideSecrets(item)
	}
	for _, e := range n.Entries {
		switch {
		case e.Key == "configs", e.Key == "data" && n.Get("kind").String() == "ConfigMap":
		case e.Key == "data", e.Key == "stringData", e.Key == "base64", e.Key == "vars",
			strings.HasSuffix(e.Key, "/last-applied-configuration"):
			hide(e.Value)
		case e.Key == "secrets" && e.Value.Kind == Mapping:
			for _, secret := range e.Value.Entries {
				hide(secret.Value.Filter(func(key string) bool { return !slices.Contains(harmlessKeys, key) }))
			}
		default:
			HideSecrets(e.Value)
		}
	}
}

var harmlessKeys = []string{"files", "envFile", "fromEnv", "sops", "type", "live"}

func hide(n *Node) {
	if n.Kind == Scalar && n.File != nil {
		n.File.hideFrom(n.Line, n.Column)
		for i := range int32(strings.Count(n.Text, "\n")) {
			n.File.hideFrom(n.Line+1+i, 1)
		}
	}
	for _, item := range n.Items {
		hide(item)
	}
	for _, e := range n.Entries {
		if !e.Value.IsSet() && e.File != nil { // as in {password=hunter2}, where all is key
			e.File.hideFrom(e.Line, e.Column)
		}
		hide(e.Value)
	}
}

// MayHoldSecrets judges from the text alone, for a file that has no tree to go by.
func (f *File) MayHoldSecrets() bool {
	text := strings.ToLower(f.Text)
	return strings.Contains(text, "secret") && (strings.Contains(text, "data") || strings.Contains(text, "base64"))
}
