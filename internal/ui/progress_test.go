package ui

import (
	"strings"
	"testing"

	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
)

func TestALogRepeatsThePlanOnlyIfItIsCutShort(t *testing.T) {
	t.Parallel()
	service, claim := render.Ref{Kind: "Service", Name: "api"}, render.Ref{Kind: "PersistentVolumeClaim", Name: "files"}
	plan := &release.Plan{
		Changes:  []release.Change{{Action: release.Delete, Object: service}},
		Warnings: []release.Problem{{Object: claim, Message: "it is kept"}},
	}
	for state, want := range map[release.State]int{release.Succeeded: 1, release.Interrupted: 2} {
		c, output := newTestConsole()
		p := c.Progress()
		p.Event(release.Event{Type: release.EventPlanned, Plan: plan})
		p.Event(release.Event{Type: release.EventApplied, Action: release.Delete, Object: service})
		p.Finish(&release.Outcome{State: state, Kept: []render.Ref{claim}})
		if text := output.String(); strings.Count(text, "Service/api") != want || strings.Count(text, "/files") != 1 {
			t.Errorf("%s: want the Service %d times and the claim once:\n%s", state, want, text)
		}
	}
}

func TestARollbackIsNotCalledHealthyWhileAServiceFails(t *testing.T) {
	t.Parallel()
	c, output := newTestConsole()
	c.Progress().Finish(&release.Outcome{
		State: release.RolledBack, RolledBackTo: &release.Revision{Number: 7},
		Failures: []release.Failure{{Workload: "api"}, {Workload: "web", Unchanged: true}},
	})
	if want := "↩ back at revision 7, with web still failing,"; !strings.HasPrefix(output.String(), want) {
		t.Errorf("got %q, want %q", output, want)
	}
}

func TestAnAppWithoutHistoryIsNotCalledNew(t *testing.T) {
	t.Parallel()
	for action, want := range map[release.Action]string{
		release.Create: "not deployed yet", release.Adopt: "not deployed yet",
		release.Update: "no revision found", release.Delete: "no revision found",
	} {
		if got := whereabouts(&release.Plan{Changes: []release.Change{{Action: action}}}); !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, want %q", action, got, want)
		}
	}
}

func TestARolloutWithoutTroubleIsNotCalledUnhealthy(t *testing.T) {
	t.Parallel()
	for health, want := range map[release.Health]string{release.NotReady: "is not ready yet", release.Unhealthy: "is unhealthy"} {
		console, output := newTestConsole()
		console.Status(&release.Status{Health: health, Workloads: []release.WorkloadStatus{{Name: "api"}}})
		if !strings.Contains(output.String(), want) {
			t.Errorf("want %q in:\n%s", want, output)
		}
	}
}
