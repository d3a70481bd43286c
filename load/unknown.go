package load

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// elsewhere gives berth's key for what Kubernetes, Helm charts and Compose call otherwise.
var elsewhere = map[string]string{
	"environment": "env", "entrypoint": "command", "workingDir": "workdir", "containerPort": "port", "targetPort": "port",
	"healthcheck": "health", "readinessProbe": "health", "livenessProbe": "health", "replicaCount": "replicas",
	"nodeSelector": "nodes", "securityContext": "security", "volumeMounts": "volumes", "initContainers": "init",
	"depends_on": "needs", "dependsOn": "needs", "ingress": "host", "serviceAccountName": "serviceAccount",
	"configMap": "config", "configMaps": "configs", "storageClass": "class", "backoffLimit": "retries", "cron": "schedule",
}

// unknownKey reports a key and returns the one that was most likely meant, if any.
func (l *loader) unknownKey(e tree.Entry, keys *shape.Struct) string {
	// Enough to act on; comparing millions more with every known key would take long.
	const mostSuggestions = 1000
	meant, cure := elsewhere[e.Key], ""
	if len(l.findings) > mostSuggestions {
		l.exhausted = true
		return ""
	}
	holders := holdersOf(e.Key, keys)
	switch isTop := keys.Field("defaults") != nil; { // where defaults holds nearly every key
	case keys.Field(meant) != nil:
	case len(holders) > 0 && !isTop:
		meant = ""
	default:
		meant = shape.Nearest(e.Key, keys.Keys())
	}
	key := e.Key
	switch cut := strings.IndexAny(key, ":="); {
	case strings.HasPrefix(key, "\u00a0"):
		cure = "it is indented with no-break spaces, as from a web page; use ordinary ones"
	case cut > 0:
		key, cure = key[:cut+1]+"…", "write KEY: VALUE, with a space after the colon"
	case meant != "":
		cure = fmt.Sprintf("try %q", meant)
	case len(holders) > 0:
		cure = "put it under " + strings.Join(holders, " or ")
	default:
		cure = shape.Suggest(key, keys.Keys())
	}
	l.fail(e.Place, fmt.Sprintf("unknown key %q", key), cure)
	return meant
}

// holdersOf returns the keys that have key one level beneath them.
func holdersOf(key string, keys *shape.Struct) []string {
	var holders []string
	for _, field := range keys.Fields {
		t := shape.Deref(field.Type)
		if t == reflect.TypeFor[[]spec.Route]() {
			t = t.Elem()
		}
		if t.Kind() == reflect.Struct && kindOf(t) == tree.Mapping && shape.Of(t).Field(key) != nil {
			holders = append(holders, field.Key)
		}
	}
	return holders
}
