package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Origin is where a config was read from. Path is empty for one that was given as text.
type Origin struct {
	Path string
	// Included lists the other files that went into it: secrets, uploads, descriptors and the logo.
	Included []string
}

// Fingerprint changes when any of the files does, appears or goes, or when a link to one is swapped, as in a ConfigMap.
// It reads none of them, so it is cheap to take every second.
func (o Origin) Fingerprint() string {
	names, _ := listFiles(o.Path) // an error leaves no names, which is a change too
	sum := sha256.New()
	for _, name := range slices.Concat(names, o.Included) {
		resolved, _ := filepath.EvalSymlinks(name)
		if info, err := os.Stat(name); err == nil {
			_, _ = fmt.Fprintln(sum, name, resolved, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(sum.Sum(nil))
}

// include reads a file that the config refers to, and remembers it.
func (v value) include(path string) ([]byte, error) {
	const largest = 16 << 20
	path = v.file.resolve(path)
	if content, read := v.contents[path]; read {
		return content, nil
	}
	content, err := readLimited(path, largest)
	if v.included = append(v.included, path); err == nil {
		v.contents[path] = content
	}
	return content, err
}
