package operatortest

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/berth/berth/tools/sandbox/port"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

// Process is a running operator.
type Process struct {
	*os.Process
	// Metrics and Health are the URLs of its endpoints, without a path.
	Metrics, Health string

	log  string
	wait func() error
}

// Start runs an operator until the test ends, and returns once it is ready. A test that fails shows its log.
func (in *Installation) Start(t testing.TB) *Process {
	t.Helper()
	metrics, health := freeAddress(t), freeAddress(t)
	p := &Process{Metrics: "http://" + metrics, Health: "http://" + health, log: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.log)
	check(t, err)
	defer log.Close()
	cmd := exec.Command(Program(t), slices.Concat(in.Args,
		[]string{"--kubeconfig", in.Account.Kubeconfig, "--metrics-address", metrics, "--health-address", health})...)
	if !in.LeaderElection {
		cmd.Args = append(cmd.Args, "--leader-election=false")
	}
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	p.Process, p.wait = cmd.Process, sync.OnceValue(cmd.Wait)
	t.Cleanup(func() {
		_ = p.Kill()
		if _ = p.wait(); t.Failed() {
			t.Logf("the log of the operator with process id %d:\n%s", p.Pid, p.Log(t))
		}
	})
	go func() { _ = p.wait() }()
	sandboxtest.Eventually(t, "the operator to be ready", func() bool {
		p.MustRun(t)
		_, ok := Get(p.Health + "/readyz")
		return ok
	})
	return p
}

// MustRun fails the test if the operator has ended.
func (p *Process) MustRun(t testing.TB) {
	t.Helper()
	if p.Signal(syscall.Signal(0)) != nil {
		t.Fatal("the operator has ended:", p.wait())
	}
}

// Stop asks the operator to stop, as a kubelet does, and returns how it has ended.
func (p *Process) Stop() error {
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.wait()
}

// Log returns all that the operator has printed.
func (p *Process) Log(t testing.TB) string {
	t.Helper()
	log, err := os.ReadFile(p.log)
	check(t, err)
	return string(log)
}

// Get returns what an endpoint answers, and whether that is a success.
func Get(url string) (string, bool) {
	response, err := http.Get(url)
	if err != nil {
		return err.Error(), false
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err == nil && response.StatusCode == http.StatusOK
}

func freeAddress(t testing.TB) string {
	t.Helper()
	reserved, err := port.Reserve()
	check(t, err)
	t.Cleanup(reserved.Release)
	return reserved.String()
}
