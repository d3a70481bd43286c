package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berth/berth/internal/chartsource/charttest"
	"github.com/berth/berth/load"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md and the scripts' expected output")

type withSandbox struct{ *testing.M }

func (m withSandbox) Run() int { return sandboxtest.Run(m.M) }

func TestMain(m *testing.M) {
	berth := func() { os.Exit(Main()) }
	testscript.Main(withSandbox{m}, map[string]func(){"berth": berth, pluginName: berth, completerName: berth})
}

// TestScripts runs testdata/script. Each script has a user of its own in $KUBECONFIG, and in $NS
// a name that no namespace has yet.
func TestScripts(t *testing.T) {
	t.Parallel()
	kubectl := sandboxtest.Tool(t, "kubectl")
	helm := sandboxtest.Tool(t, "helm")
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			t := env.T().(testing.TB)
			c := sandboxtest.Shared(t)
			env.Values["t"], env.Values["cluster"] = t, c
			env.Values["charts"] = sync.OnceValue(func() *charttest.Server { return charttest.Serve(t) })
			env.Setenv("KUBECONFIG", c.Kubeconfig)
			env.Setenv("SERVER", c.Config.Host)
			env.Setenv("NS", c.Name(t))
			env.Setenv("HELM", helm)
			env.Setenv("TERM", "xterm")
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("PATH", env.Getenv("PATH")+string(os.PathListSeparator)+filepath.Dir(kubectl))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "json": jsonValue, "edit": edit, "await": await, "eventually": eventually,
			"chart-server": serveCharts, "publish": publishChart,
			"get-forwarded": getForwarded, "documented-role": documentedRole,
			"no-request": noRequest, "no-change": noChange,
			"registry": serveRegistry, "push": pushImage, "kubeconfig": writeKubeconfig, "operator-deploys": operatorDeploys,
		},
	})
}

func scriptT(ts *testscript.TestScript) testing.TB { return ts.Value("t").(testing.TB) }

func scriptCluster(ts *testscript.TestScript) *sandboxtest.Cluster {
	return ts.Value("cluster").(*sandboxtest.Cluster)
}

// exits STATUS PROGRAM ARG... runs a program that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// json PATH PATTERN requires standard output to be one JSON document, whose value at a path such as changes.0.action matches.
func jsonValue(ts *testscript.TestScript, negated bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for step := range strings.SplitSeq(args[0], ".") {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[step]
		case []any:
			if value = nil; step == "length" {
				value = len(parent)
			} else if i, err := strconv.Atoi(step); err == nil && i < len(parent) {
				value = parent[i]
			}
		default:
			value = nil
		}
	}
	if text := fmt.Sprint(value); regexp.MustCompile("^(?s:"+args[1]+")$").MatchString(text) == negated {
		ts.Fatalf("%s is %s", args[0], text)
	}
}

// edit FILE OLD NEW replaces text that must be there.
func edit(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s has no %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o644))
}

// await FILE PATTERN waits until a program in the background has written something.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[1])
	var text []byte
	defer func() {
		if !pattern.Match(text) {
			ts.Logf("%s has:\n%s", args[0], text)
		}
	}()
	sandboxtest.Eventually(scriptT(ts), args[1]+" in "+args[0], func() bool {
		text, _ = os.ReadFile(ts.MkAbs(args[0]))
		return pattern.Match(text)
	})
}

// eventually PATTERN PROGRAM ARG... runs a program until its standard output matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	sandboxtest.Eventually(scriptT(ts), strings.Join(args, " "), func() bool {
		_ = ts.Exec(args[1], args[2:]...)
		return pattern.MatchString(ts.ReadFile("stdout"))
	})
}

// no-request requires that the script's user has asked nothing of the cluster so far.
func noRequest(ts *testscript.TestScript, negated bool, _ []string) {
	if requests := scriptCluster(ts).Requests(scriptT(ts)); (len(requests) == 0) == negated {
		ts.Fatalf("requests: %+v", requests)
	}
}

// no-change requires that the script's user has changed nothing in the cluster so far.
func noChange(ts *testscript.TestScript, negated bool, _ []string) {
	changes := slices.DeleteFunc(scriptCluster(ts).Requests(scriptT(ts)), func(r sandboxtest.Request) bool { return !r.IsChange() })
	if (len(changes) == 0) == negated {
		ts.Fatalf("changes: %+v", changes)
	}
}

// operator-deploys deploys the script's description under the operator's name.
func operatorDeploys(ts *testscript.TestScript, _ bool, _ []string) {
	ctx := scriptT(ts).Context()
	app, err := load.File(ctx, ts.MkAbs("."), load.Options{})
	ts.Check(err)
	result, err := render.App(app)
	ts.Check(err)
	client, err := release.New(scriptCluster(ts).Config)
	ts.Check(err)
	_, err = client.Deploy(ctx, result, release.DeployOptions{Options: release.Options{Manager: "the operator"}})
	ts.Check(err)
}
