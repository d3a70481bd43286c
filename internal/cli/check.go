package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/ui"
	"github.com/berth/berth/load"
)

// checkReport is the result of check -o json.
type checkReport struct {
	Valid    bool      `json:"valid"`
	Stages   []string  `json:"stages"`
	Findings diag.List `json:"findings"`
}

func newCheck(inv *invocation) *cobra.Command {
	var description descriptionFlags
	var output string
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find the mistakes in a description, without a cluster",
		Long: `Loads and renders every stage, or the one that you name, and reports all that is
wrong, each with its line and what to write. It needs neither a cluster nor the
values of secrets, so it suits a pre-commit hook.`,
		Example: `  berth check
  berth check -f deploy/ --stage prod -o json`,
		SuggestFor: []string{"lint", "validate"},
		Args:       arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			stages, findings := load.Check(cmd.Context(), description.path, description.options)
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			report := checkReport{
				Valid:    findings.Err() == nil,
				Stages:   slices.DeleteFunc(stages, func(stage string) bool { return stage == "" }),
				Findings: append(diag.List{}, findings...),
			}
			inv.Findings(findings)
			if output == formatJSON {
				inv.JSON(report)
			} else if report.Valid {
				inv.Done("%s", report.summary())
			}
			if !report.Valid {
				return exitStatus(exitWrong)
			}
			return nil
		},
	}
	description.add(cmd)
	addOutput(cmd, &output, formatText, formatJSON)
	return cmd
}

func (r checkReport) summary() string {
	text := "the description is valid"
	if len(r.Stages) > 0 {
		text += " for " + strings.Join(r.Stages, ", ")
	}
	if len(r.Findings) > 0 {
		text += ", with " + ui.Count(len(r.Findings), "warning")
	}
	return text
}
