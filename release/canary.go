package release

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/berth/berth/internal/canary"
	"github.com/berth/berth/internal/canary/evidence"
	"github.com/berth/berth/internal/canary/objects"
	"github.com/berth/berth/internal/engine/apply"
)

// The causes of a [Failure] in which a canary was aborted though its pods were sound.
const (
	// CanaryFailed means that its request counters spoke against it, or that they said too little in time.
	CanaryFailed = apply.CanaryFailed
	// CanaryAborted means that a person asked for it, or an earlier process had begun it.
	CanaryAborted = apply.CanaryAborted
)

// CanaryPhase is how far the canaries of a revision have come.
type CanaryPhase string

// The phases.
const (
	PhaseStart   CanaryPhase = "start"   // the pods start and are tested, without traffic
	PhaseStep    CanaryPhase = "step"    // they get a share of the traffic
	PhaseConfirm CanaryPhase = "confirm" // a person must decide
	PhasePromote CanaryPhase = "promote"
	PhaseAbort   CanaryPhase = "abort"
)

// CanaryTask is what is being done within a phase. More may be added.
type CanaryTask string

// The tasks.
const (
	TaskIsolate CanaryTask = "isolate" // the stable Services are kept off the canary's pods
	TaskScale   CanaryTask = "scale"   // the canary gets its pods, before a step's weight is set
	TaskRoute   CanaryTask = "route"   // the weight is set
	TaskTest    CanaryTask = "test"    // the test jobs run
	TaskWatch   CanaryTask = "watch"   // the pods and the counters are looked at
	TaskWait    CanaryTask = "wait"    // a person must decide
	TaskUnroute CanaryTask = "unroute" // all traffic goes to the stable pods
	TaskRoll    CanaryTask = "roll"    // all that has waited is deployed
	TaskRemove  CanaryTask = "remove"  // the canary is deleted
	TaskDone    CanaryTask = "done"
)

// CanaryVerdict is what the request counters say of a canary so far.
type CanaryVerdict string

// The verdicts.
const (
	VerdictUndecided CanaryVerdict = "undecided"
	VerdictPass      CanaryVerdict = "pass"
	VerdictFail      CanaryVerdict = "fail"
)

var verdictOf = map[evidence.Outcome]CanaryVerdict{evidence.Pass: VerdictPass, evidence.Fail: VerdictFail}

// Canary is how the canaries of a revision stand. They step together.
type Canary struct {
	// Revision is the one on trial, and Stable the one that it is compared with.
	Revision int         `json:"revision"`
	Stable   int         `json:"stable"`
	Phase    CanaryPhase `json:"phase"`
	// Task is what is being done within the phase, and Since when that began.
	Task  CanaryTask `json:"task"`
	Since time.Time  `json:"since"`
	// Step counts from 1 to Steps, confirmations included.
	Step  int `json:"step"`
	Steps int `json:"steps"`
	// Reason says why they are aborted, or wait where no step asks for it.
	Reason string `json:"reason,omitempty"`
	// Rolled says that the promotion has begun to replace the stable pods.
	Rolled   bool            `json:"rolled,omitempty"`
	Services []CanaryService `json:"services"`
}

// CanaryService is how one service's canary stands.
type CanaryService struct {
	Name string `json:"name"`
	// Weight is the step's percentage of the traffic. Share is the true one, which differs where pods and not routes divide it.
	Weight int `json:"weight"`
	Share  int `json:"share"`
	Pods   int `json:"pods"`
	// Canary and Stable are counted over the same windows, in all steps so far.
	Canary RequestCounts `json:"canary"`
	Stable RequestCounts `json:"stable"`
	// Verdict is empty without counters.
	Verdict CanaryVerdict `json:"verdict,omitempty"`
	// Message says the counts in words, if there are any.
	Message string `json:"message,omitempty"`
}

// RequestCounts is what one version has answered. Slow requests are counted only under `latency`.
type RequestCounts struct {
	Requests int64 `json:"requests"`
	Errors   int64 `json:"errors"`
	Slow     int64 `json:"slow,omitempty"`
}

func (r *reporter) describeCanary(revision int, rules canary.Rules, state canary.State) *Canary {
	shown := &Canary{
		Revision: revision, Stable: state.Stable, Since: state.Since,
		Phase: CanaryPhase(r.Printable(string(state.Phase))), Task: CanaryTask(r.Printable(string(state.Task))),
		Step: state.Step + 1, Steps: rules.Steps(), Reason: r.Printable(state.Reason), Rolled: state.Rolled,
	}
	for _, s := range state.Services {
		own, total := rules.Services[s.Name], s.Evidence.Total
		service := CanaryService{
			Name: r.Printable(s.Name), Weight: int(s.Weight), Share: int(math.Round(100 * objects.Share(own, s.Position(), s.Replicas))), Pods: int(s.Pods),
			Canary: RequestCounts(total.Canary), Stable: RequestCounts(total.Stable), Message: strings.Join(rules.Counts(s), "; "),
		}
		if own.Metrics != nil {
			service.Verdict = cmp.Or(verdictOf[s.Evidence.Verdict().Outcome], VerdictUndecided)
		}
		shown.Services = append(shown.Services, service)
	}
	return shown
}
