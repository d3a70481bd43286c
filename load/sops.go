package load

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/internal/tree"
)

// decrypt returns the keys and values of a file that sops encrypted.
func (l *loader) decrypt(item *tree.Node) map[string]string {
	path, err := filepath.Abs(beside(item.Place, item.Text))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		l.unreadable(item.Place, item.Text, err)
		return nil
	}
	var complaint bytes.Buffer
	command := exec.CommandContext(l.ctx, "sops", "--decrypt", "--output-type", "json", path)
	command.Stderr = &complaint
	plain, err := command.Output()
	if errors.Is(err, exec.ErrNotFound) {
		l.fail(item.Place, "the sops program is not on the PATH", "install it from github.com/getsops/sops")
		return nil
	} else if err != nil {
		l.fail(item.Place, "sops cannot decrypt "+item.Text+": "+sopsReason(complaint.String()), "see what sops --decrypt "+item.Text+" says")
		return nil
	}
	var documents []*tree.Node
	if file, _ := tree.NewFile(path, plain); file != nil {
		documents, _ = tree.Parse(file)
	}
	values, ok := flatValues(documents)
	if !ok {
		l.fail(item.Place, item.Text+" does not hold plain keys and values", "write KEY: VALUE lines or one Secret, with letters, digits and - _ . in the keys")
	}
	return values
}

// sopsReason sums up a complaint without repeating it, since that of a parser may quote the file.
func sopsReason(complaint string) string {
	switch {
	case strings.Contains(complaint, "data key"):
		return "none of your keys opens it"
	case strings.Contains(complaint, "metadata not found"):
		return "it is not encrypted with sops"
	case strings.Contains(complaint, "MAC mismatch"):
		return "it was changed after it was encrypted"
	}
	return "it is damaged, or of another format than its name says"
}

func flatValues(documents []*tree.Node) (map[string]string, bool) {
	if len(documents) != 1 || documents[0].Kind != tree.Mapping {
		return nil, false
	}
	plain, encoded := documents[0], (*tree.Node)(nil)
	if plain.Get("kind").String() == "Secret" && plain.Get("metadata").Is(tree.Mapping) {
		plain, encoded = plain.Get("stringData"), plain.Get("data")
	}
	values := map[string]string{}
	for _, e := range encoded.All() {
		value, err := base64.StdEncoding.DecodeString(e.Value.String())
		if err != nil {
			return nil, false
		}
		values[e.Key] = string(value)
	}
	for _, e := range plain.All() {
		if e.Key == "" { // how sops gives the comments of a .env file
			continue
		}
		if e.Value.Kind != tree.Scalar || len(validation.IsConfigMapKey(e.Key)) > 0 {
			return nil, false
		}
		values[e.Key] = e.Value.Text
	}
	return values, true
}
