package operator

import "github.com/berth/berth/diag"

// cureOfMistake returns a finding's cure, naming an App's keys instead of the command line's flags.
func cureOfMistake(f diag.Finding) string {
	switch {
	case f.Code == diag.StageRequired:
		return "choose one with spec.stage, or set defaultStage"
	case f.Code == diag.UnknownStage && f.Remedy.Key != "" && f.Remedy.Value == "":
		return "add it under stages, or leave out spec.stage"
	case f.Code == diag.UnsetVariable:
		return "give it a value under vars"
	case f.Code == diag.ChartDenied:
		return "check the chart's name, or have a login added to the Secret of the operator's --chart-secret"
	case f.Code == diag.ChartUnavailable:
		return "the operator tries again"
	case f.Code == diag.ImageUntagged:
		return "set " + f.Remedy.Key
	}
	return f.Cure
}
