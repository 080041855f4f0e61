package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Fingerprint covers the config at path, and the files that it included. It changes when one of them changes, appears,
// goes or becomes readable, and when a link to one is swapped, as in a ConfigMap. It reads none of their content, so it
// is cheap to take every second.
func Fingerprint(path string, included []string) string {
	d := newDigest()
	names, err := list(path)
	if err != nil {
		d.addError(err)
	}
	for _, name := range slices.Concat(names, included) {
		d.addFile(name)
	}
	return d.String()
}

// Fingerprint is that of the files as this reading found them. It is empty, and so equal to no other, if the machine
// got in the way, as by having no file descriptor to spare.
func (r *Reading) Fingerprint() string {
	if r.interrupted {
		return ""
	}
	return r.found.String()
}

func isTransient(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && (errno.Temporary() || errno == syscall.ENOMEM || errno == syscall.EIO || errno == syscall.ESTALE)
}

type digest struct{ sum hash.Hash }

func newDigest() digest { return digest{sha256.New()} }

func (d digest) String() string { return fmt.Sprintf("%x", d.sum.Sum(nil)) }

func (d digest) addError(err error) { _, _ = fmt.Fprintln(d.sum, err) }

func (d digest) addFile(name string) {
	info, err := os.Stat(name)
	if err != nil {
		d.addError(err)
		return
	}
	target, _ := filepath.EvalSymlinks(name) // a pipe has none
	if !info.Mode().IsRegular() {
		// The time of a pipe or a device changes as it is read, and opening one can block.
		_, _ = fmt.Fprintln(d.sum, name, target, info.Mode())
		return
	}
	_, _ = fmt.Fprintln(d.sum, name, target, info.Size(), info.ModTime().UnixNano(), isForbidden(name))
}

// isForbidden tries the file, because its mode alone does not show a change of owner or of access list.
func isForbidden(name string) bool {
	f, err := os.Open(filepath.Clean(name))
	if err == nil {
		_ = f.Close()
	}
	return errors.Is(err, fs.ErrPermission)
}
