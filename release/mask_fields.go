package release

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
)

// fieldChanges masks differences. Of a Secret only the keys, the labels, the type and the lengths of generated values are shown.
func (r *reporter) fieldChanges(ref render.Ref, differences []fields.Difference) (changes []FieldChange) {
	for _, d := range differences {
		change := FieldChange{Path: d.Path, Before: hidden(d.Before), After: hidden(d.After)}
		if !engine.Is(ref, kinds.Secret) || strings.HasPrefix(d.Path, "metadata.labels") || d.Path == "type" || d.Path == "immutable" ||
			strings.HasPrefix(d.Path, "metadata.annotations") && strings.Contains(d.Path, render.AnnotationGenerate) {
			change.Before, change.After = r.MaskDiff(d, differences)
		}
		changes = append(changes, change)
	}
	return changes
}

func (r *reporter) MaskDiff(d fields.Difference, all []fields.Difference) (before, after string) {
	if r.movesToSecret(d, all) {
		return hidden(d.Before), hidden(d.After)
	}
	return r.secrets.MaskDiff(d.Before, d.After)
}

func hidden(value string) string {
	if value == "" {
		return ""
	}
	return "(secret)"
}

var variableValue = regexp.MustCompile(`^(.*\.env\[(.+)\])\.value$`)

// movesToSecret reports whether a difference is a variable's plain value, where the other side takes that
// variable from a Secret. It is then a secret too, though perhaps an earlier one.
func (r *reporter) movesToSecret(d fields.Difference, all []fields.Difference) bool {
	match := variableValue.FindStringSubmatch(d.Path)
	if match == nil || d.Before != "" && d.After != "" {
		return false
	}
	reference := match[1] + ".valueFrom.secretKeyRef"
	// With envFrom, only a key's name tells.
	return r.secrets.HasCredential(match[2]) || slices.ContainsFunc(all, func(other fields.Difference) bool { return strings.HasPrefix(other.Path, reference) })
}
