//go:build e2e

package e2e

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

// browsingProbe is a probe whose browsers keep their files in a folder of the test's, by which they are known.
type browsingProbe struct {
	*probetest.Probe
	folder string
}

func newBrowsingProbe(t *testing.T, config string) browsingProbe {
	t.Helper()
	folder, err := os.MkdirTemp("", "tmp") // t.TempDir is too long for the name of a socket
	probetest.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	p := browsingProbe{probetest.New(t, config), folder}
	p.Env = append(p.Env, "TMPDIR="+folder, "PATH="+os.Getenv("PATH"))
	return p
}

// processes returns the command line of each process that the probe's browsers have, by its id.
func (p browsingProbe) processes() map[int]string {
	found := map[int]string{}
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(p.folder+"/probe-browser-")) {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			found[id] = string(line)
		}
	}
	return found
}

// signal sends a signal to the pages' processes, or to the browser's main one.
func (p browsingProbe) signal(toPages bool, signal syscall.Signal) {
	for id, line := range p.processes() {
		isMain := strings.Contains(line, "--remote-debugging-pipe") && !strings.Contains(line, "--type=")
		if toPages && strings.Contains(line, "--type=renderer") || !toPages && isMain {
			_ = syscall.Kill(id, signal)
		}
	}
}

func (p browsingProbe) isClean() bool {
	left, _ := filepath.Glob(p.folder + "/*")
	return len(left) == 0 && len(p.processes()) == 0
}

func TestBrowserThatCrashesOrHangsIsProbesOwnTrouble(t *testing.T) {
	for name, fault := range map[string]struct {
		toPages bool
		signal  syscall.Signal
		want    string
	}{
		"the browser crashes": {false, syscall.SIGKILL, "it has crashed"},
		"the browser hangs":   {false, syscall.SIGSTOP, "it has stopped answering"},
		"the page crashes":    {true, syscall.SIGKILL, "the page's process has crashed"},
		"the page hangs":      {true, syscall.SIGSTOP, "it has stopped answering"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, false)
			s.page("/page", `<script>onload = () => fetch("/fault").then(() => document.body.append("Done"))</script><body>`)
			p := newBrowsingProbe(t, `journeys:
  [{name: home, timeout: 15s, steps: [{browser: {url: "`+s.URL+`/page", do: [{see: Done}]}}]}]`)
			s.HandleFunc("/fault", func(http.ResponseWriter, *http.Request) { p.signal(fault.toPages, fault.signal) })

			output, _ := p.Command("check")

			t.Log(output)
			wantPrinted(t, output, "0 failed, 1 not run", "probe's browser is not working: "+fault.want)
			probetest.Eventually(t, "the browser to be gone", p.isClean)
		})
	}
}

func TestBrowserIsReplacedAndLeavesNothing(t *testing.T) {
	s := newSite(t, false)
	var remembered atomic.Bool
	s.HandleFunc("/page", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cookie") != "" {
			remembered.Store(true)
		}
		w.Header().Set("Set-Cookie", "seen=1; Max-Age=3600")
		_, _ = io.WriteString(w, `<html><script>document.write(localStorage.seen ? "Back" : "Welcome"); localStorage.seen = 1</script>`)
	})
	journeys := `journeys: [{name: home, every: 1s, timeout: 30s, steps: [{browser: {url: "` + s.URL + `/page", do: [{see: Welcome}]}}]}]`
	p := newBrowsingProbe(t, journeys)
	p.Start()
	p.AwaitRuns("home", 3)

	p.signal(false, syscall.SIGKILL)
	p.AwaitRuns("home", 2)
	if incidents := p.Incidents(); len(incidents) > 0 || remembered.Load() {
		t.Errorf("there are the incidents %+v, and a run had an earlier one's cookie: %t", incidents, remembered.Load())
	}
	p.Stop()
	probetest.Eventually(t, "a shutdown to leave nothing", p.isClean)

	p.Start()
	p.AwaitRuns("home", 1)
	p.signal(false, syscall.SIGSTOP) // so that it cannot notice for itself
	p.Kill()
	probetest.Eventually(t, "kill -9 to leave nothing", p.isClean)

	p.Configure("browser: {path: /no/such/chromium}\n" + journeys)
	p.Start()
	probetest.Eventually(t, "a warning", func() bool { return len(p.Incidents()) > 0 })
	if incident := p.Incidents()[0]; incident.Kind != alerting.Monitor || !strings.Contains(incident.Title, "its browser is not working") {
		t.Errorf("a missing browser has opened %+v", incident)
	}
}
