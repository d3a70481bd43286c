package ui

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
)

// serving says whether anything answers for a workload that is not ready.
func serving(w release.WorkloadStatus) []span {
	switch {
	case w.OldServing == 1:
		return []span{green.of("1 old pod still serves")}
	case w.OldServing > 1:
		return []span{green.f("%d old pods still serve", w.OldServing)}
	case w.State == rollout.Failed && w.Desired > 0 && w.Ready == 0 && w.Object.Group == "apps":
		return []span{red.of("down: no pod is available")}
	}
	return nil
}

// runs says how a scheduled job last ended, and when it runs next.
func runs(schedule *release.Schedule, now time.Time) span {
	text, look := "no run yet", dim
	if last := schedule.Last; last != nil {
		if text, look = "last run "+last.State+" "+ago(last.Time, now), plain; last.State == "failed" {
			look = red
		}
	}
	if running := schedule.Running; running != nil && schedule.Last == nil {
		text = "started " + ago(running.Time, now)
	} else if running != nil {
		text += ", another started " + ago(running.Time, now)
	}
	if schedule.Suspended {
		text += "; suspended"
	} else if !schedule.Next.IsZero() {
		text += "; next " + schedule.Next.Local().Format("Jan 2 15:04 MST")
	}
	return look.of(text)
}

// pods lists a workload's pods and recent warnings, if the status has them.
func (s *stream) pods(w release.WorkloadStatus, now time.Time) (lines []line) {
	if len(w.Pods) > 0 {
		// The images tell old pods from new ones.
		mixed := slices.ContainsFunc(w.Pods, func(pod release.PodStatus) bool { return !slices.Contains(w.Images, pod.Image) })
		rows := []line{header("POD", "STATE", "RESTARTS", "CREATED", "NODE")}
		for _, pod := range w.Pods {
			state := yellow.of(pod.State)
			if pod.Ready && pod.State == "Running" {
				state = green.of("Ready")
			} else if pod.State == "Succeeded" {
				state = green.of(pod.State)
			}
			rows = append(rows, line{plain.of(pod.Name), state, plain.of(strconv.Itoa(int(pod.Restarts))), plain.of(ago(pod.Created, now)), plain.of(pod.Node)})
		}
		aligned := table(rows, 1)
		lines = append([]line{nil}, s.fit(4, aligned[:1])...)
		for i, pod := range w.Pods {
			lines = append(lines, s.fit(4, aligned[i+1:i+2])...)
			if mixed {
				lines = append(lines, line{dim.of("  " + shortDigests(pod.Image))})
			}
			if pod.LastExit != "" {
				lines = append(lines, s.prose(4, dim.of("  last ended "+ago(pod.LastRestart, now)+": "+pod.LastExit))...)
			}
		}
	}
	if len(w.Events) > 0 {
		lines = append(lines, nil, line{bold.of("Recent warnings")})
	}
	for _, e := range w.Events {
		when := ago(e.Time, now)
		if e.Count > 1 {
			when += fmt.Sprintf(", %d times", e.Count)
		}
		lines = append(lines, s.prose(4, dim.of("  "+when+"  "), plain.of(e.Object.String()+" "), yellow.of(e.Reason+": "), plain.of(e.Message))...)
	}
	return lines
}
