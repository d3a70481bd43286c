package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/berth/berth/chart"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/chartsource"
	"github.com/berth/berth/internal/helmrecord"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/spec"
)

// localFiles reads a chart's folder or archive, and notes if that is not the release's chart.
func (r *Release) localFiles(ctx context.Context, d *draft.Draft, source string) []spec.ChartFile {
	local := &spec.Chart{Chart: "./local", Path: source}
	err := chart.Fetch(ctx, &spec.App{Charts: map[string]*spec.Chart{"local": local}}, chart.FetchOptions{Locked: true})
	var named chartsource.Metadata
	if err == nil {
		named, err = chartsource.MetadataOf(local.Files)
	}
	at, recorded := diag.Position{File: source}, r.record.Chart.Metadata
	switch {
	case err != nil:
		d.Note(at, diag.Prerequisite, "this cannot be read as a whole chart", "berth check says why")
		return nil
	case named.Name != recorded.Name || named.Version != recorded.Version:
		d.Note(at, diag.BehaviorChanged,
			fmt.Sprintf("this is the chart %s %s, and the release has %s %s, so adopting it is an upgrade", named.Name, named.Version, recorded.Name, recorded.Version),
			"to change nothing, name the release's chart")
	}
	return local.Files
}

// recordedFiles returns Helm's copy of the chart, which lacks any subchart.
func (r *Release) recordedFiles() ([]spec.ChartFile, error) {
	source := r.record.Chart
	metadata, err := yaml.Marshal(source.Metadata)
	if err != nil {
		return nil, err
	}
	values, err := yaml.JSONToYAML(orEmpty(source.Values))
	if err != nil {
		return nil, err
	}
	recorded := slices.Concat([]helmrecord.File{{Name: "Chart.yaml", Data: metadata}, {Name: "values.yaml", Data: values}}, source.Templates, source.Files)
	if len(source.Schema) > 0 {
		recorded = append(recorded, helmrecord.File{Name: "values.schema.json", Data: source.Schema})
	}
	files := make([]spec.ChartFile, len(recorded))
	for i, file := range recorded {
		if !filepath.IsLocal(file.Name) {
			return nil, fmt.Errorf("the recorded chart has a file outside its folder, %q; name the chart's source after --chart", file.Name)
		}
		files[i] = spec.ChartFile{Name: path.Clean(file.Name), Data: file.Data}
	}
	return files, nil
}

func orEmpty(values json.RawMessage) json.RawMessage {
	if len(values) == 0 || string(values) == "null" {
		return json.RawMessage("{}")
	}
	return values
}
