package connect

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"
)

// ContextError means that the context that was asked for does not exist, or is another cluster than
// the description's.
type ContextError struct {
	// Message says what is wrong, and Cure what to do.
	Message, Cure string
	// Required says that the description's `context` is what cannot be met.
	Required bool
}

func (e *ContextError) Error() string { return e.Message + "; " + e.Cure }

// Contexts returns the names of a kubeconfig's contexts, sorted.
func Contexts(kubeconfig string) []string {
	file, err := loadingRules(kubeconfig).Load()
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(file.Contexts))
}

// chooseContext returns the context to use, given the one asked for by flag and what the description requires.
func chooseContext(file *api.Config, asked, required string) (string, error) {
	name := cmp.Or(asked, file.CurrentContext)
	switch {
	case asked != "" && file.Contexts[asked] == nil:
		return "", &ContextError{Message: fmt.Sprintf("the kubeconfig has no context %q", asked), Cure: "it has " + contextList(file)}
	case required == "":
		return name, nil
	case isURL(required):
		matching := slices.DeleteFunc(slices.Collect(maps.Keys(file.Contexts)), func(n string) bool { return !sameServer(serverOf(file, n), required) })
		if asked == "" && len(matching) == 1 {
			return matching[0], nil
		}
		return name, nil // Open holds its server against the URL
	case file.Contexts[required] == nil:
		return "", &ContextError{
			Message:  fmt.Sprintf("the description is for the context %q, and the kubeconfig has only %s", required, contextList(file)),
			Cure:     "add that context; where the names of contexts vary, write the API server's URL instead",
			Required: true,
		}
	case asked != "" && !sameServer(serverOf(file, asked), serverOf(file, required)):
		return "", otherCluster(required, asked, serverOf(file, asked))
	}
	return cmp.Or(asked, required), nil
}

func otherCluster(required, name, server string) error {
	return &ContextError{
		Message:  fmt.Sprintf("the description is for %s, and %s is another cluster (%s)", required, name, server),
		Cure:     "choose a context of the right cluster with --context, or another stage",
		Required: true,
	}
}

func serverOf(file *api.Config, name string) string {
	if context := file.Contexts[name]; context != nil && file.Clusters[context.Cluster] != nil {
		return file.Clusters[context.Cluster].Server
	}
	return ""
}

func contextList(file *api.Config) string {
	const most = 8
	names := slices.Sorted(maps.Keys(file.Contexts))
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func isURL(text string) bool {
	text = strings.ToLower(text)
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// sameServer compares two addresses. The path counts, since a proxy may serve many clusters under one host.
func sameServer(a, b string) bool { return a != "" && canonical(a) == canonical(b) }

func canonical(server string) string {
	if !isURL(server) {
		server = "https://" + server
	}
	u, err := url.Parse(server)
	if err != nil {
		return server
	}
	port := cmp.Or(u.Port(), map[string]string{"https": "443", "http": "80"}[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port + strings.TrimRight(u.Path, "/")
}
