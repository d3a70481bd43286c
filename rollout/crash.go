package rollout

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const commandCure = "check that the command exists in the image and may be run"

// crash explains a container that has exited. A kubelet shows one between two starts as waiting
// or as terminated, so this goes by the restart count and the last exit.
func (q inquiry) crash(c container) *symptom {
	exit := cmp.Or(c.status.State.Terminated, c.status.LastTerminationState.Terminated)
	if exit == nil || exit.Reason == "ContainerStatusUnknown" || exit.ExitCode == 0 && (c.finite || c.isInit() || c.pod.Spec.RestartPolicy != corev1.RestartPolicyAlways) {
		return nil
	}
	s := abnormalExit(c.Container, exit)
	switch {
	case s != nil && s.cause == OutOfMemory:
		s.text = c.says("run out of memory", "runs out of memory")
	case s != nil:
		s.text = c.says("cannot start", "cannot start")
	default:
		if s = q.probeKill(c); s != nil {
			break
		}
		s = &symptom{cause: Crash, text: c.says("crash", "crashes"), details: []string{exitText(exit)}, key: []string{"image"},
			cure: "look for the reason in the log; check what changed in the image, its arguments and its environment"}
		if exit.ExitCode == 0 {
			s.text, s.key = c.says("exit instead of serving", "exits instead of serving"), programKey(c.Container)
			s.cure = "a service must stay in the foreground; make it a job if it is meant to end"
		}
	}
	if exit.Message != "" {
		s.output = append(s.output, exit.Message)
	}
	if c.status.RestartCount > 0 {
		s.details = append(s.details, "restarted "+times(c.status.RestartCount))
	}
	s.logged, s.began, s.patience = true, placedAt(c.pod), q.patience.Crash
	// A container that runs again may be the start that succeeds. A Job counts its own retries.
	running := c.status.State.Running != nil || c.waiting() == "ContainerCreating" || c.waiting() == "PodInitializing"
	s.harmless = c.finite || running || c.status.RestartCount < q.patience.Restarts
	return s
}

// abnormalExit explains an exit that was not the program's own doing, or returns nil.
func abnormalExit(c *corev1.Container, exit *corev1.ContainerStateTerminated) *symptom {
	switch exit.Reason {
	case "OOMKilled":
		if limit := c.Resources.Limits.Memory(); !limit.IsZero() {
			return &symptom{cause: OutOfMemory, details: []string{"limit " + limit.String()},
				key: []string{"resources", "limits", "memory"}, cure: "raise resources.memory above " + limit.String()}
		}
		return &symptom{cause: OutOfMemory, details: []string{"no limit"},
			key: []string{"resources", "requests", "memory"}, cure: "the node ran short: set resources.memory to what the program needs"}
	case "StartError", "ContainerCannotRun":
		if strings.Contains(exit.Message, "mount") {
			return &symptom{cause: CannotStart, key: []string{"volumes"}, cure: "check the mount paths; a file cannot be mounted over a folder"}
		}
		if strings.Contains(exit.Message, "memory limit too low") {
			return &symptom{cause: OutOfMemory, key: []string{"resources", "limits", "memory"}, cure: "raise resources.memory"}
		}
		if len(c.Command) > 0 {
			return &symptom{cause: CannotStart, key: []string{"command"}, cure: commandCure}
		}
		return &symptom{cause: CannotStart, key: programKey(c), cure: commandCure}
	}
	return nil
}

// programKey returns the key that has the last word on what a container runs.
func programKey(c *corev1.Container) []string {
	switch {
	case len(c.Args) > 0:
		return []string{"args"}
	case len(c.Command) > 0:
		return []string{"command"}
	}
	return []string{"image"}
}

func exitText(exit *corev1.ContainerStateTerminated) string {
	return fmt.Sprintf("exit code %d", exit.ExitCode)
}

func times(n int32) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return fmt.Sprintf("%d times", n)
}
