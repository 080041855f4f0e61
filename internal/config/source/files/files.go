// Package files reads a config from a file or a folder, and tells when reading it again could give another result.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/probe/probe/internal/config/source"
)

const (
	largestDocument = 64 << 20
	largestIncluded = 16 << 20
)

// Reading is one pass over a config's files. It remembers every file that was asked for, whether or not it was there.
type Reading struct {
	Documents []source.Document
	// Folder is the config's folder, or the one that holds its file.
	Folder string
	// Included lists the files that the documents have referred to so far.
	Included []string

	// contents makes a thousand journeys with one secret read it once, and get the same value.
	contents map[string]content
	found    digest
	// interrupted is set when a read failed for a reason that passes without a change to the file.
	interrupted bool
}

type content struct {
	data []byte
	err  error
}

// Read reads a file, or every YAML file under a folder. What cannot be read becomes a document with an error.
func Read(path string) *Reading {
	r := &Reading{Folder: path, contents: map[string]content{}, found: newDigest()}
	names, err := list(path)
	if err != nil {
		r.found.addError(err)
		r.Documents = []source.Document{failed(path, err)}
		return r
	}
	if names[0] == path {
		r.Folder = filepath.Dir(path)
	}
	for _, name := range names {
		text, err := r.read(name, largestDocument)
		if err != nil {
			r.Documents = append(r.Documents, failed(name, err))
		} else {
			r.Documents = append(r.Documents, r.document(name, text))
		}
	}
	return r
}

// FromText takes text as if it had been read from a file of that name.
func FromText(name string, text []byte) *Reading {
	r := &Reading{Folder: filepath.Dir(name), contents: map[string]content{}, found: newDigest()}
	r.Documents = []source.Document{r.document(name, text)}
	return r
}

func (r *Reading) document(name string, text []byte) source.Document {
	return source.Document{Name: name, Text: text, Files: neighbours{r, filepath.Dir(name)}}
}

// failed names the file at fault, which may lie below the path that was asked for.
func failed(name string, err error) source.Document {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		name = failure.Path
		err = failure.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("there is no such file; name the config with --config, or write one with probe init")
	}
	return source.Document{Name: name, Err: err}
}

// read notes the state of the file before it reads, so that a change during the read shows in the next fingerprint.
func (r *Reading) read(name string, limit int64) ([]byte, error) {
	r.found.addFile(name)
	data, err := readAtMost(name, limit)
	if isTransient(err) {
		r.interrupted = true
	}
	return data, err
}

func readAtMost(name string, limit int64) ([]byte, error) {
	f, err := os.Open(filepath.Clean(name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return data, err
}

// neighbours are the files that a document refers to. A relative path starts at the document's folder.
type neighbours struct {
	reading *Reading
	folder  string
}

func (n neighbours) Locate(path string) string {
	if belowHome, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, belowHome)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(n.folder, path)
}

func (n neighbours) Read(path string) ([]byte, error) {
	r := n.reading
	name := n.Locate(path)
	c, known := r.contents[name]
	if !known {
		c.data, c.err = r.read(name, largestIncluded)
		r.contents[name] = c
		r.Included = append(r.Included, name)
	}
	return c.data, c.err
}
