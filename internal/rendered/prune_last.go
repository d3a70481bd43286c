package rendered

import (
	"maps"
	"strings"

	"github.com/berth/berth/render"
)

// AddPruneLast has Argo CD prune the configs and secrets at the end of a sync. It would otherwise do so in
// their own wave, which is the first, while the old pods still use them.
func AddPruneLast(objects []render.Object) {
	const key = "argocd.argoproj.io/sync-options"
	for _, object := range objects {
		if ref := object.Ref(); ref.Group != "" || ref.Kind != "ConfigMap" && ref.Kind != "Secret" {
			continue
		}
		annotations := map[string]string{}
		maps.Copy(annotations, object.GetAnnotations())
		if options := annotations[key]; !strings.Contains(options, "PruneLast=") {
			annotations[key] = strings.TrimPrefix(options+",PruneLast=true", ",")
			object.SetAnnotations(annotations)
		}
	}
}
