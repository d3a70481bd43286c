package helm

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/names"
	"github.com/berth/berth/spec"
)

// AsChart describes the release as an entry of `charts`, with the values in use. The source is where the
// chart is: a folder, an archive, an oci:// reference or a repository's URL. It may be empty.
func (r *Release) AsChart(ctx context.Context, source string, options draft.Options) (*draft.Draft, error) {
	key, chart := names.Label(r.name), &spec.Chart{}
	if key != r.name {
		chart.Release = r.name
	}
	d := &draft.Draft{Notes: slices.Clone(r.notes), App: &spec.App{
		Name: cmp.Or(options.Name, key), Namespace: spec.Namespace{Name: r.namespace}, Charts: map[string]*spec.Chart{key: chart},
	}}
	if err := r.locate(d, chart, source, options.Out); err != nil {
		return nil, err
	}
	var files []spec.ChartFile
	if source != "" && !strings.Contains(source, "://") {
		files = r.localFiles(ctx, d, source)
	} else if !r.hasSubcharts() {
		files, _ = r.recordedFiles() // the values can be placed without them
	}
	return d, r.placeValues(ctx, d, chart, files, options.Out)
}

// locate writes the keys that say where the chart comes from.
func (r *Release) locate(d *draft.Draft, chart *spec.Chart, source, out string) (err error) {
	metadata := r.record.Chart.Metadata
	switch scheme, _, isURL := strings.Cut(source, "://"); {
	case source == "" && out != "" && !r.hasSubcharts():
		chart.Chart = "./charts/" + names.Label(metadata.Name)
		d.Note(diag.Position{}, diag.BehaviorChanged, "Helm records no chart's source, so its copy of the chart goes to "+chart.Chart,
			"to follow the published chart, write its chart, repo and version")
		files, err := r.recordedFiles()
		for _, file := range files {
			d.Files = append(d.Files, draft.File{Path: path.Join(chart.Chart, file.Name), Data: file.Data})
		}
		return err
	case source == "":
		chart.Chart, chart.Version = metadata.Name, metadata.Version
		d.Note(diag.Position{}, diag.Prerequisite, "Helm records no chart's source, so the entry lacks it",
			"add repo: URL, or write the chart's oci:// reference or folder")
	case isURL && scheme == "oci":
		if chart.Chart = source; !strings.ContainsAny(path.Base(source), ":@") {
			chart.Version = metadata.Version
		}
	case isURL && (scheme == "https" || scheme == "http") && !strings.HasSuffix(source, ".tgz"):
		if host, _, _ := strings.Cut(source[len(scheme+"://"):], "/"); strings.Contains(host, "@") {
			return invalidSource("the repository's URL holds credentials, which do not belong in berth.yaml", "leave them out")
		}
		chart.Chart, chart.Repo, chart.Version = metadata.Name, source, metadata.Version
	case isURL:
		return invalidSource("the chart's URL is neither a repository's nor an oci:// reference", "name the repository, or download the archive")
	default:
		chart.Chart, err = localSource(source, out)
	}
	return err
}

// hasSubcharts also finds one that Chart.yaml does not list, by the comments in which Helm names each template.
func (r *Release) hasSubcharts() bool {
	metadata := r.record.Chart.Metadata
	return len(metadata.Dependencies) > 0 || strings.Contains(r.record.Manifest, "# Source: "+metadata.Name+"/charts/")
}

func invalidSource(message, cure string) error {
	return diag.List{{Code: diag.InvalidValue, Message: message, Cure: cure}}
}

// localSource returns the path of a folder or an archive, from the description's folder on.
func localSource(source, out string) (string, error) {
	if _, err := os.Stat(source); err != nil {
		return "", diag.List{{
			Code: diag.UnreadableFile, Position: diag.Position{File: source}, Message: "there is no such chart",
			Cure: "name its folder, its archive, its oci:// reference, or the URL that helm repo list prints",
		}}
	}
	from, err := filepath.Abs(out)
	if err != nil {
		return "", err
	}
	to, err := filepath.Abs(source)
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(from, to)
	if filepath.IsLocal(relative) && relative != "." {
		relative = "./" + relative
	}
	return filepath.ToSlash(relative), err
}
