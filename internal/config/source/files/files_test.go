//go:build linux

package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readConfig reads a config that has a file named secret beside it.
func readConfig(t *testing.T) (r *Reading, config, secret string) {
	t.Helper()
	folder := t.TempDir()
	config = filepath.Join(folder, "probe.yaml")
	secret = filepath.Join(folder, "secret")
	must(t, os.WriteFile(config, []byte("location: eu"), 0o600))
	must(t, os.WriteFile(secret, []byte("first"), 0o600))
	return Read(config), config, secret
}

func TestAFileThatChangesDuringALoadIsReadOnceAndNoticedAfterwards(t *testing.T) {
	r, config, secret := readConfig(t)
	_, err := r.Documents[0].Files.Read("secret")
	must(t, err)
	must(t, os.WriteFile(secret, []byte("second"), 0o600))

	if again, _ := r.Documents[0].Files.Read("./secret"); string(again) != "first" {
		t.Errorf("the same load now reads %q", again)
	}
	if Fingerprint(config, r.Included) == r.Fingerprint() {
		t.Error("the change is not noticed")
	}
}

func TestAFileThatBecomesReadableIsNoticed(t *testing.T) {
	r, config, secret := readConfig(t)
	folder := filepath.Dir(config)
	must(t, errors.Join(os.Chmod(filepath.Dir(folder), 0o755), os.Chmod(folder, 0o755), os.Chmod(secret, 0)))
	// Root may read anything, so this thread opens files as another user. For anyone else, the call has no effect.
	asUser := func(do func()) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		_ = syscall.Setfsuid(65534)
		defer func() { _ = syscall.Setfsuid(os.Geteuid()) }()
		do()
	}
	var err error
	var before, after string
	asUser(func() {
		_, err = r.Documents[0].Files.Read("secret")
		before = Fingerprint(config, r.Included)
	})
	must(t, os.Chmod(secret, 0o644))
	asUser(func() { after = Fingerprint(config, r.Included) })

	if !errors.Is(err, fs.ErrPermission) || before == after {
		t.Errorf("the read gave %v, and the fingerprint went from %s to %s", err, before, after)
	}
}

func TestAReadThatLackedADescriptorIsWorthRepeating(t *testing.T) {
	r, config, _ := readConfig(t)
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	_, err := r.Documents[0].Files.Read("secret")
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))

	if !errors.Is(err, syscall.EMFILE) || Fingerprint(config, r.Included) == r.Fingerprint() {
		t.Errorf("the read gave %v, and the fingerprint is %q", err, r.Fingerprint())
	}
}
