package release

import (
	"testing"

	"github.com/berth/berth/rollout"
)

func TestOnlyTroubleIsUnhealthy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status rollout.Status
		want   Health
	}{
		{rollout.Status{State: rollout.Ready, Warnings: []string{"it is scaled"}}, Healthy},
		{rollout.Status{State: rollout.Progressing}, NotReady},
		{rollout.Status{State: rollout.Progressing, Warnings: []string{"the new pods crash"}}, Unhealthy},
		{rollout.Status{State: rollout.Failed}, Unhealthy},
	} {
		if got := healthOf([]WorkloadStatus{{Status: c.status}}); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.status, got, c.want)
		}
	}
}
