package ui

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/release"
)

// Revision prints one revision: its facts, its images, why it failed and how it differs from the one before.
func (c *Console) Revision(r *release.RevisionDetail) {
	s, current := c.out, ""
	if r.Current {
		current = " (current)"
	}
	lines := s.prose(2, bold.of(r.App), plain.of(place(r.Stage, r.Namespace)+", "), bold.f("revision %d%s: ", r.Number, current), stateOf(r.Revision))
	var rows []line
	fact := func(title, text string) {
		if text != "" {
			rows = append(rows, line{dim.of(title), plain.of(text)})
		}
	}
	fact("message", r.Message)
	fact("note", r.Note)
	if !r.Time.IsZero() {
		fact("deployed", r.Time.Local().Format("2006-01-02 15:04:05 MST")+", "+ago(r.Time, time.Now()))
	}
	fact("user", r.User)
	if r.Dirty {
		fact("commit", r.Commit+", with uncommitted edits")
	} else {
		fact("commit", r.Commit)
	}
	fact("manager", r.Manager)
	fact("jobs", jobsOf(r.Revision))
	if len(r.Failures) == 0 {
		fact("cause", causeOf(r.Revision))
	}
	lines = append(lines, s.fit(10, table(rows, 0))...)

	rows = nil
	for _, name := range slices.Sorted(maps.Keys(r.Images)) {
		rows = append(rows, line{bold.of(name), plain.of(imagesOf(r.Images[name]))})
	}
	if len(rows) > 0 {
		lines = slices.Concat(lines, []line{nil}, s.fit(4, table(rows, 0)))
	}
	for _, f := range r.Failures {
		lines = slices.Concat(lines, []line{nil}, s.failure(f))
	}
	if r.Diff != nil {
		lines = slices.Concat(lines, []line{nil}, s.diff(r.Diff))
	} else if changed := s.changed(r.Changed); len(changed) > 0 {
		lines = slices.Concat(lines, []line{nil}, changed)
	}
	c.print(s, lines...)
}

// imagesOf names the containers only if there are several.
func imagesOf(byContainer map[string]string) string {
	var images []string
	for _, name := range slices.Sorted(maps.Keys(byContainer)) {
		if len(byContainer) == 1 {
			return byContainer[name]
		}
		images = append(images, name+"="+byContainer[name])
	}
	return strings.Join(images, ", ")
}

// Diff prints how two revisions differ.
func (c *Console) Diff(diff *release.Diff) { c.print(c.out, c.out.diff(diff)...) }

func (s *stream) diff(diff *release.Diff) []line {
	return slices.Concat(
		[]line{{plain.of("from revision "), bold.f("%d", diff.From), plain.of(" to revision "), bold.f("%d", diff.To)}},
		s.changes(&release.Plan{Namespace: diff.Namespace, Changes: diff.Changes}),
		[]line{{bold.f("%d different, %d the same", len(diff.Changes), diff.Unchanged)}})
}

// changed says in a few lines what a revision changed, images first.
func (s *stream) changed(changed release.Changed) (lines []line) {
	// Services and jobs often share an image.
	var order []release.ImageChange
	users := map[release.ImageChange][]string{}
	for _, c := range changed.Images {
		key := release.ImageChange{Before: c.Before, After: c.After}
		if users[key] == nil {
			order = append(order, key)
		}
		users[key] = append(users[key], strings.TrimSuffix(c.Workload+"/"+c.Container, "/"))
	}
	for _, c := range order {
		text := c.After
		if c.Before != "" {
			text = c.Before + " → " + withoutRepository(c.After, c.Before)
		}
		lines = append(lines, s.prose(4, plain.of("  "+strings.Join(users[c], ", ")+": "), cyan.of(shortDigests(text)))...)
	}
	if changed.MoreImages > 0 {
		lines = append(lines, line{dim.of("  and " + Count(changed.MoreImages, "more image"))})
	}
	var parts []string
	for i, c := range changed.Objects {
		part := c.Object.String()
		if i == 0 || changed.Objects[i-1].Action != c.Action {
			part = lookOf(c.Action).done + " " + part
		}
		if paths := strings.Join(c.Paths, ", "); c.MorePaths > 0 {
			part += " (" + paths + ", …)"
		} else if paths != "" {
			part += " (" + paths + ")"
		}
		parts = append(parts, part)
	}
	if changed.MoreObjects > 0 {
		parts = append(parts, "and "+Count(changed.MoreObjects, "more object"))
	}
	if len(parts) > 0 {
		lines = append(lines, s.prose(4, dim.of("  "+strings.Join(parts, ", ")))...)
	}
	return lines
}

// withoutRepository returns only an image's tag if another is of the same repository.
func withoutRepository(image, other string) string {
	name, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") && strings.HasPrefix(other, name[:colon+1]) {
		return image[colon+1:]
	}
	return image
}

var longDigest = regexp.MustCompile(`(@sha256:[0-9a-f]{12})[0-9a-f]{52}`)

func shortDigests(text string) string { return longDigest.ReplaceAllString(text, "$1…") }
