package main

import (
	"strings"
	"testing"
)

// The run includes the check that the peers yield berth's objects.
func TestOneRow(t *testing.T) {
	report, err := run(t.Context(), options{rows: []string{"render-one"}, tools: allTools, runs: 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"| Render 1 service | berth |", "| helm |", "| kustomize |", "| Render 1 service: time, to Helm's | 0.333 |"} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
}

func TestReport(t *testing.T) {
	r := results{
		{"unchanged", berth}: {{9, 30, 41, 0}, {1, 10, 41, 0}, {2, 20, 41, 0}},
		{"unchanged", helm}:  {{30, 60, 200, 100}, {10, 80, 200, 100}},
	}
	const want = `| Work | Tool | Time | Range | To Helm | Memory | Requests | Writes |
| --- | --- | --: | --: | --: | --: | --: | --: |
| The same again, unchanged | berth | 2 s | 1–9 | 0.10 | 20 MiB | 41 | 0 |
|  | helm | 20 s | 10–30 | 1.00 | 70 MiB | 200 | 100 |

| Goal for berth | At most | Measured | |
| --- | --: | --: | --- |
| Unchanged: time, to Helm's | 0.06 | 0.1 | **missed** |
| Unchanged: requests | 40 | 41 | **missed** |
| Unchanged: writes | 0 | 0 | met |
`
	if got := r.table() + r.goalTable(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWrongOptionsAreRefused(t *testing.T) {
	for _, o := range []options{{rows: []string{"rendr"}, runs: 1}, {tools: []string{"ko"}, runs: 1}, {runs: 0}} {
		if o.check() == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}
