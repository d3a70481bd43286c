package metrics

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/render"
)

// The counters, by the names of their keys.
const (
	requests = "requests"
	failures = "errors"
	slow     = "slow"
)

// version is one track of a service.
type version struct{ track, service, deployment string }

// queries select the raw counters of one version.
type queries struct {
	of map[string]string
	// buckets selects the histogram behind slow, and perSecond is its unit. The app's own queries have neither.
	buckets   string
	perSecond float64
}

func (r *Reader) versions() [2]version {
	c := r.canary
	return [2]version{{render.TrackStable, c.StableService, r.deployment}, {render.TrackCanary, c.Service, c.Name}}
}

func (r *Reader) counters() []string {
	if r.canary.Latency > 0 {
		return []string{requests, failures, slow}
	}
	return []string{requests, failures}
}

func (r *Reader) queries(v version) queries {
	switch r.canary.Metrics.Proxy {
	case "traefik":
		return r.traefik(v)
	case "istio":
		return r.istio(v)
	}
	return r.own(v)
}

var notInTraefiksNames = regexp.MustCompile(`[^\pL\pN]+`)

// traefik names a backend NAMESPACE-SERVICE-http-PORT. Older versions leave out the protocol, and newer ones put
// the route first and the backend's index last. Under a ServiceMonitor, the label becomes exported_service.
func (r *Reader) traefik(v version) queries {
	name := notInTraefiksNames.ReplaceAllString(r.client.namespace+"-"+v.service, "-")
	pattern := strconv.Quote(`((http|grpc)route-.+-svc-)?` + name + `(-http|-grpc)?-[0-9]+@kubernetesgateway`)
	selector := func(metric, more string) string {
		return fmt.Sprintf("(%[1]s{service=~%[2]s%[3]s} or %[1]s{exported_service=~%[2]s%[3]s})", "traefik_service_"+metric, pattern, more)
	}
	return r.standard(selector, "requests_total", "request_duration_seconds", 1, `,code=~"5.."`)
}

// istio takes the callers' reports, which also have the requests that never reached a pod.
func (r *Reader) istio(v version) queries {
	matchers := fmt.Sprintf("destination_workload_namespace=%q,destination_workload=%q", r.client.namespace, v.deployment)
	if r.canary.Weighted {
		matchers = fmt.Sprintf("destination_service_namespace=%q,destination_service_name=%q", r.client.namespace, v.service)
	}
	selector := func(metric, more string) string {
		return fmt.Sprintf(`istio_%s{reporter=~"source|waypoint",%s%s}`, metric, matchers, more)
	}
	return r.standard(selector, "requests_total", "request_duration_milliseconds", 1000,
		`,response_code=~"5.."`, `,grpc_response_status=~"2|4|12|13|14|15"`)
}

// standard makes the queries for a proxy's counter of requests and its histogram of their durations.
func (r *Reader) standard(selector func(metric, more string) string, counter, histogram string, perSecond float64, failed ...string) queries {
	all, errors := selector(counter, ""), ""
	for _, matcher := range failed {
		errors += selector(counter, matcher) + " or "
	}
	// Prometheus 3 writes the bound 5 as 5.0.
	bound := regexp.QuoteMeta(number(float64(r.canary.Latency)*perSecond/1e9)) + `(\.0)?`
	return queries{buckets: selector(histogram+"_bucket", ""), perSecond: perSecond, of: map[string]string{
		requests: all,
		failures: errors + "0 * " + all,
		slow:     selector(histogram+"_count", "") + " - ignoring(le) " + selector(histogram+"_bucket", ",le=~"+strconv.Quote(bound)),
	}}
}

var placeholder = regexp.MustCompile(`\$(namespace|service|track|latency)\b`)

func (r *Reader) own(v version) queries {
	if v.service == "" {
		v.service = v.deployment
	}
	values := map[string]string{
		"$namespace": r.client.namespace, "$service": v.service, "$track": v.track, "$latency": number(float64(r.canary.Latency) / 1e9),
	}
	fill := func(query string) string {
		return placeholder.ReplaceAllStringFunc(query, func(name string) string { return asText(values[name]) })
	}
	m := r.canary.Metrics
	return queries{of: map[string]string{requests: fill(m.Requests), failures: fill(m.Errors), slow: fill(m.Slow)}}
}

// asText spells a value so that it ends no string, whichever quotes a query has put around it.
func asText(value string) string {
	quoted := strconv.Quote(value)
	return strings.NewReplacer(`\"`, `\x22`, `\\`, `\\`, "'", `\x27`, "`", `\x60`).Replace(quoted[1 : len(quoted)-1])
}

func number(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// labelCounter tells the series of the joint query apart.
const labelCounter = "berth_counter"

// joint asks for all counters at once, so that they are of one moment.
func (r *Reader) joint() string {
	var parts []string
	for _, v := range r.versions() {
		queries := r.queries(v)
		for _, counter := range r.counters() {
			// The line ends, since a query may end in a comment.
			parts = append(parts, fmt.Sprintf(`label_replace((%s`+"\n"+`),%q,"%s %s","","")`, queries.of[counter], labelCounter, v.track, counter))
		}
	}
	return strings.Join(parts, " or ")
}
