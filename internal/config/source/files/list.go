package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const deepestFolder = 8

// list returns path itself if it is a file, or else the YAML files under it, in order.
func list(path string) ([]string, error) {
	l := lister{seen: map[string]bool{}}
	if err := l.visit(path, 0); err != nil {
		return nil, err
	}
	if len(l.names) == 0 {
		return nil, errors.New("this folder has no .yaml or .yml file")
	}
	return l.names, nil
}

type lister struct {
	names []string
	// seen has the paths that links lead to, so that nothing is read twice and a loop of links ends.
	seen map[string]bool
}

func (l *lister) visit(path string, depth int) error {
	wanted := depth == 0 || isYAML(path)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && !wanted {
		return nil // a dangling link to something else
	}
	if err != nil {
		return err
	}
	if depth > deepestFolder || !wanted && !info.IsDir() {
		return nil
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		if l.seen[target] {
			return nil
		}
		l.seen[target] = true
	}
	if info.IsDir() {
		return l.visitFolder(path, depth)
	}
	l.names = append(l.names, path)
	return nil
}

// visitFolder leaves out hidden entries, which keeps a ConfigMap's ..data from being read a second time.
func (l *lister) visitFolder(path string, depth int) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.Name() == "lost+found" {
			continue
		}
		if err := l.visit(filepath.Join(path, entry.Name()), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func isYAML(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}
