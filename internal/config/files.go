package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/probe/probe/internal/textfile"
)

const largestFile = 64 << 20

// file is a config file's text, as UTF-8 with plain line feeds.
type file struct {
	name       string
	text       []byte
	lineStarts []int
}

// listFiles returns path itself, or the YAML files under it in order. Hidden entries are left out, which keeps a
// ConfigMap's ..data from being read a second time.
func listFiles(path string) ([]string, error) {
	const deepest = 8 // also ends a loop of links
	var names []string
	seen := map[string]bool{}
	var visit func(path string, depth int) error
	visit = func(path string, depth int) error {
		info, err := os.Stat(path)
		isYAML := depth == 0 || slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
		if errors.Is(err, fs.ErrNotExist) && !isYAML {
			return nil // a dangling link to something else
		} else if err != nil {
			return err
		}
		if resolved, _ := filepath.EvalSymlinks(path); depth > deepest || resolved != "" && seen[resolved] {
			return nil
		} else if info.IsDir() || isYAML {
			seen[resolved] = true
		}
		if !info.IsDir() {
			if isYAML {
				names = append(names, path)
			}
			return nil
		}
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if err == nil && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "lost+found" {
				err = visit(filepath.Join(path, entry.Name()), depth+1)
			}
		}
		return err
	}
	if err := visit(path, 0); err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("this folder has no .yaml or .yml file")
	}
	return names, nil
}

func readLimited(name string, limit int64) ([]byte, error) {
	f, err := os.Open(filepath.Clean(name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err == nil && int64(len(data)) > limit {
		err = fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return data, err
}

// fileProblem words an error about a whole file.
func fileProblem(name string, err error) Problem {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		name, err = failure.Path, failure.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Problem{Position{File: name}, "there is no such file; name the config with --config, or write one with probe init"}
	}
	return Problem{Position{File: name}, err.Error()}
}

// newFile takes text as editors save it, so that its meaning and its positions do not depend on which one did.
func newFile(name string, data []byte) (*file, *Problem) {
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, &Problem{Position{File: name}, err.Error()}
	}
	f := &file{name: name, text: data, lineStarts: []int{0}}
	for i, column := 0, 1; i < len(data); column++ {
		r, size := utf8.DecodeRune(data[i:])
		here := Position{name, len(f.lineStarts), column}
		switch i += size; {
		case r == '\n':
			f.lineStarts, column = append(f.lineStarts, i), 0
		case r == utf8.RuneError && size == 1:
			return nil, &Problem{here, "this character is not valid UTF-8; save the file as UTF-8"}
		case r < ' ' && r != '\t', r == 0x7f:
			return nil, &Problem{here, fmt.Sprintf("there is an invisible control character here (%U); remove it", r)}
		}
	}
	return f, nil
}

// line returns a line by its number, or nothing past the end.
func (f *file) line(number int) []byte {
	if number < 1 || number > len(f.lineStarts) {
		return nil
	}
	if number == len(f.lineStarts) {
		return f.text[f.lineStarts[number-1]:]
	}
	return f.text[f.lineStarts[number-1] : f.lineStarts[number]-1]
}

// resolve makes a relative path start at the file's folder.
func (f *file) resolve(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.name), path)
}
