package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/ui"
)

const commandsPage = "../../docs/commands.md"

const commandsIntroduction = `# Commands

<!-- Generated from the commands' help by "make generate". Do not edit. -->

A command finds the description in the current folder, or where ` + "`-f`" + ` says. One that works on a deployed app reads only
the app's name, namespace and context from it, or takes ` + "`--app NAME`" + ` instead; the namespace is then ` + "`-n`" + `, or else the
app's name, with the stage's appended if one is given. [Output](output.md) has the exit statuses and the JSON.

`

// clusterFlagNames are documented once.
var clusterFlagNames = map[string]bool{"context": true, "kubeconfig": true, "as": true, "as-group": true}

func testRoot() *cobra.Command {
	return newRoot(&invocation{Console: ui.NewConsole(nil, io.Discard, io.Discard, func(string) string { return "" })}, "berth")
}

// ownCommands returns the commands that do something, without those that cobra brings.
func ownCommands() (commands []*cobra.Command) {
	walk(testRoot(), func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() && cmd.Name() != "help" && cmd.Parent().Name() != "completion" {
			commands = append(commands, cmd)
		}
	})
	return commands
}

func TestCommandsPage(t *testing.T) {
	t.Parallel()
	var index, sections, cluster strings.Builder
	for _, cmd := range ownCommands() {
		path := cmd.CommandPath()
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", strings.TrimPrefix(path, "berth "), strings.ReplaceAll(path, " ", "-"), cmd.Short)
		fmt.Fprintf(&sections, "\n## %s\n\n`%s`\n\n%s.\n", path, cmd.UseLine(), cmd.Short)
		if cmd.Long != "" {
			fmt.Fprintf(&sections, "\n%s\n", cmd.Long)
		}
		fmt.Fprintf(&sections, "\n```sh\n%s\n```\n", strings.ReplaceAll(strings.TrimPrefix(cmd.Example, "  "), "\n  ", "\n"))
		var rows strings.Builder
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !clusterFlagNames[f.Name] {
				rows.WriteString(flagRow(f))
			} else if cmd.Name() == "deploy" {
				cluster.WriteString(flagRow(f))
			}
		})
		if rows.Len() > 0 {
			fmt.Fprintf(&sections, "\n| Flag | Meaning |\n| --- | --- |\n%s", rows.String())
		}
		if cmd.Flags().Lookup("kubeconfig") != nil {
			sections.WriteString("\nIt also takes the [flags that choose a cluster](#choosing-a-cluster).\n")
		}
	}
	want := commandsIntroduction + "| Command | Does |\n| --- | --- |\n" + index.String() +
		"\n## Choosing a cluster\n\nThese are kubectl's. A description's `context` takes the place of the current one, and then any other cluster is refused.\n\n" +
		"| Flag | Meaning |\n| --- | --- |\n" + cluster.String() + sections.String()
	if *update {
		if err := os.WriteFile(commandsPage, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := os.ReadFile(commandsPage)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("docs/commands.md is stale; run go generate ./internal/cli\n%s", diff)
	}
}

func flagRow(f *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(f)
	name := strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	if !map[string]bool{"": true, "false": true, "0": true, "0s": true, "[]": true}[f.DefValue] {
		usage += " (default: `" + f.DefValue + "`)"
	}
	return fmt.Sprintf("| `%s` | %s |\n", name, strings.NewReplacer("|", `\|`, "~", `\~`, "$", `\$`).Replace(usage))
}

func TestHelpHasRealExamplesAndFitsATerminal(t *testing.T) {
	t.Parallel()
	for _, cmd := range ownCommands() {
		examples := berthCommands(cmd.Example)
		if len(examples) == 0 {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, words := range examples {
			if err := checkCommandLine(words); err != nil {
				t.Errorf("%s: berth %s: %v", cmd.CommandPath(), strings.Join(words, " "), err)
			}
		}
		for line := range strings.SplitSeq(cmd.Long+"\n"+cmd.Example+"\n  completion  "+cmd.Short, "\n") {
			if len([]rune(line)) > helpWidth {
				t.Errorf("%s: too wide: %s", cmd.CommandPath(), line)
			}
		}
	}
}
