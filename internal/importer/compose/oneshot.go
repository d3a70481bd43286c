package compose

import (
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/berth/berth/diag"
)

var (
	taskName = pattern(`(?i)(^|[-_.])(init|initiali[sz]er?|set-?up|migrat(e|ions?|or)|seed(er)?|bootstrap|create[a-z]*|make|provision(er)?|` +
		`configur(e|ator)|install(er)?|chown|permissions)($|[-_.\d])|(?i)(^|[-_.])(initdb|dbinit)$`)
	serverName  = pattern(`(?i)(^|[-_.])(workers?|server|service|api|consumer|daemon|scheduler|web|ui|node)($|[-_.\d])`)
	serverImage = pattern(`(^|/)(postgres|mysql|mariadb|mongo|redis|valkey|memcached|rabbitmq|nats|kafka|(elastic|open)search|nginx|httpd|caddy|traefik)([:@]|$)`)
	endsItself  = pattern(`\bexit 0\W*$`)
	keepsAlive  = pattern(`sleep +(infinity|\d{4,}|\d+[hd])|tail +-[fF]|while +(true|:)|\bwait\W*$`)
	namesTask   = pattern(`(^|\s)(generate|gen-?keys?|keygen|init|migrate|setup|create)($|[\s;])`)
	namesServer = pattern(`(^|[\s/])(serve|server|start|runserver|worker|schedule|scheduler)($|[\s;])`)
)

// mayEnd reports whether Docker leaves a service alone once it has ended well.
func mayEnd(s types.ServiceConfig) bool {
	if s.Deploy != nil && s.Deploy.RestartPolicy != nil && s.Deploy.RestartPolicy.Condition != "" {
		return s.Deploy.RestartPolicy.Condition != "any"
	}
	return s.Restart == "" || s.Restart == types.RestartPolicyNo || strings.HasPrefix(s.Restart, types.RestartPolicyOnFailure)
}

func commandText(s types.ServiceConfig) string {
	return strings.Join(slices.Concat[[]string](s.Entrypoint, s.Command), " ")
}

// soundsLikeTask reports whether a service's name or script says that it does one thing and ends.
func soundsLikeTask(s types.ServiceConfig) bool {
	command := commandText(s)
	return mayEnd(s) && len(s.Ports)+len(s.Expose) == 0 && !keepsAlive().MatchString(command) && (endsItself().MatchString(command) ||
		s.NetworkMode == "none" && namesTask().MatchString(command) && !namesServer().MatchString(command) ||
		taskName().MatchString(s.Name) && !serverName().MatchString(s.Name) && !namesServer().MatchString(command))
}

// isOneShot reports whether a service is better a job, though nothing waits for its end.
func isOneShot(project *types.Project, s types.ServiceConfig) bool {
	for _, other := range project.Services {
		if other.DependsOn[s.Name].Condition == types.ServiceConditionHealthy {
			return false
		}
		for _, value := range other.Environment {
			if value != nil && (*value == s.Name && other.Name != s.Name || len(calledPorts(*value)[s.Name]) > 0 || strings.Contains(*value+"/", "://"+s.Name+"/")) {
				return false
			}
		}
	}
	return soundsLikeTask(s) && s.HealthCheck == nil && s.GetScale() == 1 && (s.Deploy == nil || s.Deploy.Mode != "global")
}

// noteEnd warns of a service that might end, since a Deployment would start it again and again.
func (w *workload) noteEnd() {
	command := commandText(w.from)
	serves := len(w.from.Ports)+len(w.from.Expose) > 0 || w.hasHealthcheck() ||
		w.from.NetworkMode != "none" && (w.isNamed || len(w.callers) > 0 && command == "")
	keepsData := slices.ContainsFunc(w.from.Volumes, func(v types.ServiceVolumeConfig) bool { return dataPath().MatchString(v.Target) })
	runsOn := keepsAlive().MatchString(command) || namesServer().MatchString(command) || serverName().MatchString(w.from.Name) ||
		command == "" && (serverImage().MatchString(w.from.Image) || keepsData)
	if soundsLikeTask(w.from) || mayEnd(w.from) && !serves && !runsOn {
		w.note("restart", diag.BehaviorChanged, "Kubernetes restarts a service whenever it ends",
			"if it is meant to end, move it under jobs with when: during, and without expose, health, replicas and rollout.strategy")
	}
}
