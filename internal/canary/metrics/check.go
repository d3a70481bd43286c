package metrics

import (
	"context"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
)

const checkTimeout = 10 * time.Second

// Check tries the queries on the stable version. Its findings name no object.
func (r *Reader) Check(ctx context.Context, now time.Time) engine.Findings {
	findings := r.checkOwn()
	if findings.Blocks() {
		return findings
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	ask := func(query string) (model.Matrix, error) {
		return r.client.queryRange(ctx, query, promv1.Range{Start: now, End: now, Step: time.Second})
	}
	stable, hasRequests := r.queries(r.versions()[0]), true
	for _, counter := range r.counters() {
		answer, err := ask(stable.of[counter])
		rejected, isRejected := errors.AsType[*rejectedError](err)
		switch {
		case isRejected:
			findings.Add(engine.Problem.Of(diag.QueryRejected, "Prometheus rejects the query for %s: %s", counter, rejected.reason).
				Cured("correct it under metrics.of"))
		case errors.Is(err, errNoToken):
			return append(findings, engine.Warning.Of(diag.MetricsUnreachable, "%v; without it, the canary gets no evidence", err).
				Cured("provide it, or correct metrics.token"))
		case err != nil:
			return append(findings, engine.Warning.Of(diag.MetricsUnreachable, "%v; until it answers, the canary gets no evidence", err).
				Cured("check metrics.prometheus, and your access to it"))
		case len(answer) > 0 || !hasRequests:
		case counter == slow && stable.buckets != "":
			buckets, _ := ask("count by (le) (" + stable.buckets + ")") // without them the finding is only less exact
			findings.Add(r.noSuchBucket(buckets, stable.perSecond))
		default:
			hasRequests = counter != requests
			findings.Add(r.empty(counter))
		}
	}
	return findings
}

func (r *Reader) empty(counter string) engine.Finding {
	cure := "check the query's names under metrics.of"
	switch of := r.canary.Metrics.Proxy; {
	case of != "":
		cure = "check that the service has had requests, and that this Prometheus scrapes " + of
	case counter != requests:
		cure += `; if its series appear only with the first such request, add "or 0 * " and the query for requests`
	}
	return engine.Warning.Of(diag.QueryEmpty, "the query for %s matches nothing; until it does, the canary gets no evidence", counter).Cured(cure)
}

func (r *Reader) noSuchBucket(buckets model.Matrix, perSecond float64) engine.Finding {
	var bounds []time.Duration
	for _, bucket := range buckets {
		if bound, err := strconv.ParseFloat(string(bucket.Metric["le"]), 64); err == nil && !math.IsInf(bound, 0) {
			bounds = append(bounds, time.Duration(math.Round(bound/perSecond*1e9)))
		}
	}
	if len(bounds) == 0 {
		return r.empty(slow)
	}
	slices.Sort(bounds)
	var words []string
	for _, bound := range slices.Compact(bounds) {
		words = append(words, bound.String())
	}
	return engine.Problem.Of(diag.NoSuchBucket, "%s does not count the requests that are slower than %s", r.canary.Metrics.Proxy, r.canary.Latency).
		Cured("set latency to one of " + strings.Join(words, ", ") + ", or add that bucket to its histogram")
}

var (
	namesVersion = regexp.MustCompile(`\$(service|track)\b`)
	takesRate    = regexp.MustCompile(`\b(i?rate|increase|i?delta)\s*\(`)
	sums         = regexp.MustCompile(`\bsum\s*(\(|by\b|without\b)`)
)

// checkOwn finds queries that Prometheus would run, and whose answers would mislead.
func (r *Reader) checkOwn() (findings engine.Findings) {
	m := r.canary.Metrics
	if m.Proxy != "" {
		return nil
	}
	written := map[string]string{requests: m.Requests, failures: m.Errors, slow: m.Slow}
	for _, counter := range r.counters() {
		switch query := written[counter]; {
		case !namesVersion.MatchString(query):
			findings.Add(engine.Problem.Of(diag.QueryMisleads, "the query for %s is the same for the canary and the stable version", counter).
				Cured("select by $service or $track"))
		case takesRate.MatchString(query):
			findings.Add(engine.Problem.Of(diag.QueryMisleads, "the query for %s gives a rate, and berth needs raw counters", counter).
				Cured(`write only the selector, as in http_requests_total{service="$service"}`))
		case sums.MatchString(query):
			findings.Add(engine.Warning.Of(diag.QueryMisleads, "the query for %s sums counters, so one that is reset or goes spoils a window", counter).
				Cured("leave out the sum: berth adds the series up itself"))
		}
	}
	return findings
}
