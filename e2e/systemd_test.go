//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestSystemdUnitIsValidAndConfined(t *testing.T) {
	binary, err := exec.LookPath("probe")
	probetest.Must(t, err)
	text := strings.ReplaceAll(readFile(t, "../deploy/systemd/probe.service"), "/usr/local/bin/probe", binary)
	unit := writeFile(t, filepath.Join(t.TempDir(), "probe.service"), text)
	// A misspelt key is only a warning.
	if output := mustRun(t, "systemd-analyze", "verify", unit); strings.Contains(output, "probe.service") {
		t.Error(output)
	}
	mustRun(t, "systemd-analyze", "security", "--offline=true", "--threshold=15", unit) // 1.5 on a scale to 10
}
