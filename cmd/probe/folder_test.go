package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestConfigMapThatIsSwappedOrLosesAFileReloads(t *testing.T) {
	t.Parallel()
	target, p, folder := probetest.NewTarget(t), probetest.New(t, ""), t.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }
	journey := func(name string) []byte {
		return fmt.Appendf(nil, "journeys: [{name: %s, every: 200ms, steps: [{url: %q}]}]\n", name, target.URL+"/"+name)
	}
	swap := func(name string) {
		probetest.Must(t, os.Mkdir(in(".."+name), 0o750))
		probetest.Must(t, os.WriteFile(in(".."+name+"/mounted.yaml"), journey(name), 0o600))
		probetest.Must(t, os.Symlink(".."+name, in("..new")))
		probetest.Must(t, os.Rename(in("..new"), in("..data")))
	}
	awaitJourney := func(name string, listed bool) {
		t.Helper()
		probetest.Eventually(t, name, func() bool { return strings.Contains(p.Text("/api/v1/services"), `"`+name+`"`) == listed })
	}
	swap("earlier")
	probetest.Must(t, os.Symlink("..data/mounted.yaml", in("mounted.yaml")))
	probetest.Must(t, os.Symlink(filepath.Join(p.Folder, "probe.yaml"), in("listen.yaml")))
	probetest.Must(t, os.WriteFile(in("extra.yaml"), journey("extra"), 0o600))
	p.Start("--config", folder)
	awaitJourney("extra", true)

	swap("later")
	awaitJourney("later", true)
	awaitJourney("earlier", false)
	probetest.Must(t, os.Remove(in("extra.yaml")))
	awaitJourney("extra", false)
}
