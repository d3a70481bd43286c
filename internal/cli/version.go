package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker in a release's build.
var version string

func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// versionReport is the result of version -o json.
type versionReport struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func newVersion(inv *invocation) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print berth's version",
		Example: `  berth version`,
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			report := versionReport{currentVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if output == formatJSON {
				inv.JSON(report)
			} else {
				inv.Printf("berth %s (%s, %s)", report.Version, report.Go, report.Platform)
			}
			return nil
		},
	}
	addOutput(cmd, &output, formatText, formatJSON)
	return cmd
}
