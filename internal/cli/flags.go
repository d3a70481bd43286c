package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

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

// duration is a flag that takes a length of time above zero. As in a description, a bare number is seconds.
type duration struct{ value *time.Duration }

func (d duration) Type() string { return "DURATION" }

func (d duration) String() string {
	if *d.value == 0 {
		return ""
	}
	return d.value.String()
}

func (d duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value <= 0 {
		return errors.New("write a time such as 90s, 5m or 2h")
	}
	*d.value = value
	return nil
}

// count is a flag that takes a whole number from some least one up.
type count struct {
	value *int
	least int
}

func (c count) String() string { return strconv.Itoa(*c.value) }
func (c count) Type() string   { return "int" }

func (c count) Set(text string) error {
	value, err := strconv.Atoi(text)
	if err != nil || value < c.least {
		return errors.New("write a number from " + strconv.Itoa(c.least) + " up")
	}
	*c.value = value
	return nil
}

// objectList is a flag that takes objects as KIND/NAME.
type objectList struct{ objects *[]string }

func (l objectList) String() string { return strings.Join(*l.objects, ",") }
func (l objectList) Type() string   { return "KIND/NAME" }

func (l objectList) Set(text string) error {
	for object := range strings.SplitSeq(text, ",") {
		if kind, name, _ := strings.Cut(object, "/"); kind == "" || name == "" {
			return errors.New("write KIND/NAME, such as StatefulSet/db")
		}
		*l.objects = append(*l.objects, object)
	}
	return nil
}
