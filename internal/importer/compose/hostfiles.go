package compose

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/spec"
)

var (
	secretFile  = pattern(`(?i)\.(key|pem|p12|pfx|jks|env)$|(^|/)(id_[a-z0-9]+|\.?htpasswd)$|secret|passw|credential`)
	notInKey    = pattern(`[^\w.-]|^\.\.`)
	plainPath   = pattern(`^[\w-][\w.-]*(/[\w-][\w.-]*)*$`)
	placeholder = pattern(`(?i)^(readme(\.\w+)?|\.?(empty|placeholder))$`)
)

// hostFiles is a file or folder of the host that a config or secret can hold.
type hostFiles struct {
	content spec.Content
	// key is set for a lone file.
	key    string
	mode   *spec.FileMode
	secret bool
	texts  []string
	// matter says that there is more than what only keeps a folder in git.
	matter bool
}

// fileReader reads each path of the host once.
type fileReader struct {
	out   string                // the folder that the description's paths start from
	known map[string]*hostFiles // by source
}

// read returns nil for a path that is absent, or that no ConfigMap can hold.
func (r *fileReader) read(source string) *hostFiles {
	if f, known := r.known[source]; known {
		return f
	}
	const mostFiles = 100
	f, total, root := &hostFiles{}, int64(0), resolved(source)
	var paths []string
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() || slices.Contains([]string{".gitkeep", ".gitignore", ".keep", ".DS_Store"}, entry.Name()) {
			return err
		}
		own, err := os.Stat(file)
		if err != nil || !own.Mode().IsRegular() || len(paths) == mostFiles || total+own.Size() > corev1.MaxSecretSize {
			return cmp.Or(err, fs.ErrInvalid)
		}
		data, err := os.ReadFile(file)
		below, _ := filepath.Rel(root, file)
		if own.Mode()&0o100 != 0 || path.Ext(file) == ".sh" {
			f.mode = new(spec.FileMode(0o755))
		}
		f.secret = f.secret || secretFile().MatchString(filepath.ToSlash(below)) || strings.Contains(string(data), "PRIVATE KEY-----")
		f.matter = f.matter || !placeholder().MatchString(entry.Name())
		total, paths, f.texts = total+own.Size(), append(paths, filepath.ToSlash(below)), append(f.texts, string(data))
		return err
	})
	switch f.secret = f.secret || secretFile().MatchString(filepath.Base(source)); {
	case err != nil:
		f = nil
	case isFolder(source):
		f.content = r.folderContent(source, paths)
	default:
		f.key, f.matter = notInKey().ReplaceAllString(filepath.Base(source), "_"), true
		f.content.Files = []string{r.fileEntry(f.key, source)}
	}
	r.known[source] = f
	return f
}

// folderContent names the folder itself where berth reads the same files from it, and else each file.
func (r *fileReader) folderContent(source string, paths []string) (content spec.Content) {
	folder := relative(r.out, source)
	whole := len(paths) > 0 && !strings.ContainsAny(folder, "=*?[") && !isWithin(resolved(r.out), resolved(source))
	if whole {
		content.Files = []string{folder}
	}
	keys := map[string]bool{}
	for _, below := range paths {
		keys[strings.ReplaceAll(below, "/", "__")] = plainPath().MatchString(below)
		whole = whole && (plainPath().MatchString(below) || isHidden(below))
	}
	if !whole {
		content.Files = nil
	}
	for _, below := range paths {
		key := strings.ReplaceAll(below, "/", "__")
		if whole && !isHidden(below) {
			if key != below {
				content.Subfolders = new(true)
			}
			continue
		}
		if !plainPath().MatchString(below) {
			for key = notInKey().ReplaceAllString(key, "_"); keys[key]; {
				key += "_"
			}
			keys[key] = true
		}
		if content.Files = append(content.Files, r.fileEntry(key, filepath.Join(source, below))); key != below {
			if content.Paths == nil {
				content.Paths = map[string]string{}
			}
			content.Paths[key] = below
		}
	}
	return content
}

func isHidden(below string) bool { return strings.Contains("/"+below, "/.") }

func (r *fileReader) fileEntry(key, file string) string {
	entry := relative(r.out, file)
	if key != path.Base(entry) || strings.Contains(entry, "=") {
		return key + "=" + entry
	}
	return entry
}
