package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// sample is one command's measurements. Dry runs and access reviews count as writes.
type sample struct{ seconds, mebibytes, requests, writes float64 }

// cell is one tool in one row.
type cell struct{ row, tool string }

type results map[cell][]sample

// median takes each field's median on its own. All are NaN for a cell that was not measured.
func (r results) median(row, tool string) sample {
	of := func(field func(sample) float64) float64 {
		values := r.sorted(cell{row, tool}, field)
		if len(values) == 0 {
			return math.NaN()
		}
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return sample{
		of(func(s sample) float64 { return s.seconds }),
		of(func(s sample) float64 { return s.mebibytes }),
		of(func(s sample) float64 { return s.requests }),
		of(func(s sample) float64 { return s.writes }),
	}
}

func (r results) sorted(c cell, field func(sample) float64) (values []float64) {
	for _, s := range r[c] {
		values = append(values, field(s))
	}
	slices.Sort(values)
	return values
}

func (r results) table() string {
	var text strings.Builder
	text.WriteString("| Work | Tool | Time | Range | To Helm | Memory | Requests | Writes |\n| --- | --- | --: | --: | --: | --: | --: | --: |\n")
	for _, s := range scenarios {
		for _, step := range s.steps {
			title := step.title
			for _, tool := range s.tools {
				times := r.sorted(cell{step.row, tool}, func(s sample) float64 { return s.seconds })
				if len(times) == 0 {
					continue
				}
				m, ratio, counts := r.median(step.row, tool), "", " | "
				if base := r.median(step.row, helm).seconds; !math.IsNaN(base) {
					ratio = fmt.Sprintf("%.2f", m.seconds/base)
				}
				if s.deploys {
					counts = fmt.Sprintf("%g | %g", m.requests, m.writes)
				}
				fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %.0f MiB | %s |\n",
					title, tool, seconds(m.seconds), spread(times), ratio, m.mebibytes, counts)
				title = ""
			}
		}
	}
	return text.String()
}

func spread(sorted []float64) string {
	if len(sorted) == 1 {
		return "one run"
	}
	return fmt.Sprintf("%.3g–%.3g", sorted[0], sorted[len(sorted)-1])
}

func seconds(s float64) string { return fmt.Sprintf("%.3g s", s) }

// goal holds when measured is no more than limit.
type goal struct {
	what            string
	measured, limit float64
}

func (r results) goals() []goal {
	ours := func(row string) sample { return r.median(row, berth) }
	against := func(tool, row string) float64 { return ours(row).seconds / r.median(row, tool).seconds }
	return []goal{
		{"Render 1 service: time, to Helm's", against(helm, "render-one"), 1.0 / 3},
		{"Render 1,000: time, to Helm's", against(helm, "render-1k"), 0.15},
		{"Render 1,000: memory, to Helm's", ours("render-1k").mebibytes / r.median("render-1k", helm).mebibytes, 1},
		{"Render 10,000: time, to that of 1,000", ours("render-10k").seconds / ours("render-1k").seconds, 12},
		{"Render 10,000: memory, to that of 1,000", ours("render-10k").mebibytes / ours("render-1k").mebibytes, 12},
		{"First deploy: time, to Helm's", against(helm, "first"), 1},
		{"First deploy: time, to kubectl's", against(kubectl, "first"), 1.1},
		{"Unchanged: time, to Helm's", against(helm, "unchanged"), 0.06},
		{"Unchanged: requests", ours("unchanged").requests, 40},
		{"Unchanged: writes", ours("unchanged").writes, 0},
		{"One image: time, to Helm's", against(helm, "image"), 0.12},
		{"One image: writes", ours("image").writes, 20},
		{"Unchanged, 250 services: requests beyond those for 25", ours("large").requests - ours("unchanged").requests, 0},
		{"A new tag for 250 services: time, to Helm's", against(helm, "tag"), 0.5},
		{"Delete: requests for each object", ours("delete").requests / (deletedServices * objectsPerService), 1.5},
		{"Unchanged chart: time, to Helm's", against(helm, "chart"), 1.0 / 3},
		{"Unchanged chart: writes", ours("chart").writes, 0},
		{"Unchanged, 50 ms added: time, to Helm's", against(helm, "remote-unchanged"), 1.0 / 3},
		{"One image, 50 ms added: time, to Helm's", against(helm, "remote-image"), 1.0 / 3},
	}
}

// goalTable leaves out the goals whose rows were not measured.
func (r results) goalTable() string {
	var text strings.Builder
	text.WriteString("\n| Goal for berth | At most | Measured | |\n| --- | --: | --: | --- |\n")
	for _, g := range r.goals() {
		if math.IsNaN(g.measured) {
			continue
		}
		verdict := "met"
		if g.measured > g.limit {
			verdict = "**missed**"
		}
		fmt.Fprintf(&text, "| %s | %.3g | %.3g | %s |\n", g.what, g.limit, g.measured, verdict)
	}
	return text.String()
}
