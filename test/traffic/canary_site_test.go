//go:build traffic

package traffic

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/release"
	"github.com/berth/berth/tools/sandbox"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

// counted is the key that has Traefik's counters judge a site's canaries.
const counted = "metrics: {prometheus: '" + inCluster + "', of: traefik}"

// flow is a load in progress, and its answers so far.
type flow struct {
	site    *site
	stop    func()
	mu      sync.Mutex
	answers []sandbox.Answer
}

// send starts a load, and returns once Prometheus has counted some of it.
func (s *site) send(load sandbox.Load) *flow {
	s.t.Helper()
	load.Host = s.host
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	f := &flow{site: s, stop: func() { cancel(); running.Wait() }}
	s.t.Cleanup(f.stop)
	running.Go(func() {
		load.Send(ctx, s.urls, func(a sandbox.Answer) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.answers = append(f.answers, a)
		})
	})
	sandboxtest.Eventually(s.t, "the first scrape", func() bool {
		return s.query(`sum(traefik_service_requests_total{service=~".*`+s.namespace+`.*"}) > 5`) != ""
	})
	return f
}

// count returns how many of the requests that were sent in a time match, and how many there were.
func (f *flow) count(from, to time.Time, match func(sandbox.Answer) bool) (matching, all int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.answers {
		if !a.Sent.Before(from) && a.Sent.Before(to) {
			if all++; match(a) {
				matching++
			}
		}
	}
	return matching, all
}

func version(v string) func(sandbox.Answer) bool {
	return func(a sandbox.Answer) bool { return strings.Contains(a.Image, ":"+v+"-") }
}

// endsOn checks that one version answers from now on, that no request was ever dropped, and that nothing of a canary is left.
func (f *flow) endsOn(v string) {
	s, since := f.site, time.Now()
	s.t.Helper()
	sandboxtest.Eventually(s.t, "more answers", func() bool {
		_, all := f.count(since, time.Now(), version(v))
		return all >= 40
	})
	f.stop()
	if matching, all := f.count(since, time.Now(), version(v)); matching != all {
		s.t.Errorf("version %s gave %d of the last %d answers", v, matching, all)
	}
	dropped := slices.DeleteFunc(slices.Clone(f.answers), func(a sandbox.Answer) bool { return a.Dropped == "" })
	if s.t.Logf("dropped %d of %d requests", len(dropped), len(f.answers)); len(dropped) > 0 {
		s.t.Errorf("requests were dropped, from %+v to %+v", dropped[0], dropped[len(dropped)-1])
	}
	s.hasNoCanary()
}

var leftOver = regexp.MustCompile(`(?m)(api|web)-canary|^lease|berth.dev/track`)

func (s *site) hasNoCanary() {
	s.t.Helper()
	if left := s.kubectl("get", "deployments,replicasets,pods,services,httproutes,leases", "-o", "name"); leftOver.MatchString(left) {
		s.t.Errorf("left behind:\n%s", left)
	}
	if specs := s.kubectl("get", "services,httproutes", "-o", "jsonpath={.items[*].spec}"); leftOver.MatchString(specs) {
		s.t.Errorf("requests are still steered: %s", specs)
	}
	var status release.Status
	must(s.t, json.Unmarshal([]byte(s.berth(0, "status", "-o", "json")), &status))
	if status.Canary != nil || len(status.Drift) > 0 {
		s.t.Errorf("the status has the canary %+v and the drift %+v", status.Canary, status.Drift)
	}
}

// process is a berth that is running.
type process struct {
	site   *site
	cmd    *exec.Cmd
	lines  *bufio.Scanner
	log    strings.Builder
	events []release.Event
}

func (s *site) start(args ...string) *process {
	s.t.Helper()
	cmd := s.command(append(args, "--progress", "json")...)
	stderr, err := cmd.StderrPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	p := &process{site: s, cmd: cmd, lines: bufio.NewScanner(stderr)}
	p.lines.Buffer(nil, 1<<20)
	return p
}

// until reads on to the first state of the canaries that matches. It returns nil if the process ends first.
func (p *process) until(match func(*release.Canary) bool) *release.Canary {
	for p.lines.Scan() {
		var e release.Event
		must(p.site.t, json.Unmarshal(p.lines.Bytes(), &e))
		if p.events = append(p.events, e); e.Type != release.EventPlanned {
			fmt.Fprintln(&p.log, p.lines.Text())
		}
		if e.Canary != nil && match(e.Canary) {
			return e.Canary
		}
	}
	return nil
}

func (p *process) untilWatched(weight int) {
	p.site.t.Helper()
	if p.until(func(c *release.Canary) bool { return c.Task == release.TaskWatch && c.Services[0].Weight == weight }) == nil {
		p.site.t.Fatalf("the canary never came to %d%%:\n%s", weight, &p.log)
	}
}

func (p *process) wait(status int) *process {
	p.site.t.Helper()
	p.until(func(*release.Canary) bool { return false })
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != status {
		p.site.t.Fatalf("%v gave %v, want the status %d:\n%s", p.cmd.Args[1:], err, status, &p.log)
	}
	return p
}

// weights returns those that the first service was watched at, in order, and from when to when.
func (p *process) weights() (weights []int, spans [][2]time.Time) {
	watching := false
	for _, e := range p.events {
		if e.Canary == nil {
			continue
		}
		if watching {
			spans[len(spans)-1][1] = e.Canary.Since
		}
		if is := e.Canary.Task == release.TaskWatch; is && !watching {
			weights, spans = append(weights, e.Canary.Services[0].Weight), append(spans, [2]time.Time{e.Canary.Since})
		}
		watching = e.Canary.Task == release.TaskWatch
	}
	return weights, spans
}

func (p *process) failures() (failures []string) {
	for _, e := range p.events {
		if e.Failure != nil {
			failures = append(failures, fmt.Sprintf("%s: %s: %s", e.Failure.Workload, e.Failure.Diagnosis.Cause, e.Failure.Diagnosis.Summary))
		}
	}
	return failures
}
