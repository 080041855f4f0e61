package checks

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks/internal/transport"
)

// verdict says who gets a 2xx with the body "ok" out of an awkward server.
type verdict struct {
	probe bool
	// curl is nil where its versions differ, or where browsers get through and curl need not.
	curl *bool
	// documented is a phrase of the docs, which say why probe fails where curl may not.
	documented string
}

var (
	both    = verdict{probe: true, curl: new(true)}
	neither = verdict{curl: new(false)}
	lenient = verdict{probe: true}
)

func differs(documented string) verdict { return verdict{documented: documented} }

// compareWithCurl gets a URL with probe and with curl. spec and options must mean the same.
func compareWithCurl(t *testing.T, want verdict, url string, spec Spec, options ...string) Result {
	t.Helper()
	spec.Proxy = NoProxy
	spec.Steps = []Step{{URL: Text(url), Expect: []Text{`body == "ok"`}}}
	j := withDialer(compile(t, spec), func(d *transport.Dialer) { d.Resolver = offlineResolver() })
	result := mustRun(t, j, RunOptions{})
	if passed := result.Outcome == Pass; passed != want.probe {
		t.Errorf("probe passes: %t, want %t: %+v", passed, want.probe, result.Failure)
	}
	passed, said := curlGetsThrough(t, url, options)
	t.Logf("curl passes: %t: %q", passed, said)
	if want.curl != nil && passed != *want.curl {
		t.Errorf("curl passes: %t, want %t", passed, *want.curl)
	}
	if want.documented != "" && !strings.Contains(documentedDifferences(t), want.documented) {
		t.Errorf("the docs do not say why probe differs on %q", want.documented)
	}
	return result
}

func curlGetsThrough(t *testing.T, url string, options []string) (passed bool, said string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	usual := []string{"-q", "-sS", "-g", "-L", "--compressed", "--noproxy", "*", "-b", os.DevNull, "-w", " %{http_code}"}
	curl := exec.CommandContext(ctx, "curl", slices.Concat(usual, options, []string{url})...)
	curl.Env = append(os.Environ(), "LC_ALL=C.UTF-8")
	output, err := curl.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatalf("this test needs curl: %v", err)
	}
	return err == nil && strings.HasPrefix(string(output), "ok 2"), string(output)
}

func documentedDifferences(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../docs/servers.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Where probe differs from curl")
	return section
}
