package release

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/redact"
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

// movesToSecret reports whether a difference is a variable's plain value, where the other side takes that
// variable from a Secret, or may. It is then a secret too, though perhaps an earlier one.
func (r *reporter) movesToSecret(d fields.Difference, all []fields.Difference) bool {
	container, name, ok := d.Variable()
	if !ok || d.Before != "" && d.After != "" {
		return false
	}
	isKey := r.secrets.HasKey(name)
	return isKey && redact.SuggestsCredential(name) || slices.ContainsFunc(all, func(other fields.Difference) bool {
		if !strings.HasPrefix(other.Path, container+".envFrom") {
			return strings.HasPrefix(other.Path, container+".env["+name+"].valueFrom.secretKeyRef")
		}
		plain, secret := secretRefs(other.Path, other.Before), secretRefs(other.Path, other.After)
		if d.Before == "" {
			plain, secret = secret, plain
		}
		// The keys of a Secret that is not the app's are not known, so a further one may hold any variable.
		return secret > plain || secret > 0 && isKey
	})
}

// secretRefs counts the Secrets on one side of a difference in envFrom, which is the whole list or one field.
func secretRefs(path, value string) int {
	if value != "" && strings.Contains(path, ".secretRef") {
		return 1
	}
	return strings.Count(value, `"secretRef":`)
}
