package render

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/berth/berth/internal/yamlout"
)

// WriteYAML prints objects as YAML documents, with the values of any Secret among them.
func WriteYAML(w io.Writer, objects []Object) error {
	out := bufio.NewWriterSize(w, 64<<10)
	var document []byte
	for i, object := range objects {
		if document = document[:0]; i > 0 {
			document = append(document, "---\n"...)
		}
		document = yamlout.Append(document, object.Object)
		if _, err := out.Write(document); err != nil {
			return err
		}
	}
	return out.Flush()
}

// WriteJSON prints objects as a v1 List, with the values of any Secret among them.
func WriteJSON(w io.Writer, objects []Object) error {
	list := struct {
		APIVersion string           `json:"apiVersion"`
		Kind       string           `json:"kind"`
		Items      []map[string]any `json:"items"`
	}{"v1", "List", make([]map[string]any, len(objects))}
	for i, object := range objects {
		list.Items[i] = object.Object
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(list)
}
