package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// The values of --output.
const (
	formatText     = "text"
	formatJSON     = "json"
	formatYAML     = "yaml"
	formatMarkdown = "markdown"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	choices []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "string" }

func (c choice) Set(value string) error {
	if !slices.Contains(c.choices, value) {
		return errors.New("choose " + oneOf(c.choices))
	}
	*c.value = value
	return nil
}

func oneOf(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// addChoice adds a flag whose default is the first of its choices.
func addChoice(cmd *cobra.Command, value *string, name, shorthand, usage string, choices ...string) {
	*value = choices[0]
	cmd.Flags().VarP(choice{value, choices}, name, shorthand, usage+": "+oneOf(choices))
	completeFlag(cmd, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// addOutput adds -o. The first format is the default.
func addOutput(cmd *cobra.Command, value *string, formats ...string) {
	addChoice(cmd, value, "output", "o", "the result's `FORMAT`", formats...)
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // no such flag
	}
}

// refuseWith returns a usage error if a flag is given together with any of some others.
func refuseWith(cmd *cobra.Command, flag string, others ...string) error {
	for _, other := range others {
		if cmd.Flags().Changed(flag) && cmd.Flags().Changed(other) {
			return usagef("--%s does not go with --%s", other, flag)
		}
	}
	return nil
}

// variables is the flag --var.
type variables map[string]string

func (v *variables) String() string { return "" }
func (v *variables) Type() string   { return "KEY=VALUE" }

func (v *variables) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("write KEY=VALUE")
	}
	if *v == nil {
		*v = variables{}
	}
	(*v)[key] = value
	return nil
}

// word is a flag that may be left out, but not be empty. A script that passes an unset variable
// as a stage, a tag or a namespace must not quietly get the default one.
type word struct{ value *string }

func (w word) String() string { return *w.value }
func (w word) Type() string   { return "string" }

func (w word) Set(value string) error {
	if strings.TrimSpace(value) == "" {
		return errors.New("it is empty")
	}
	*w.value = value
	return nil
}
