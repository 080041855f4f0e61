//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// A frame in which probe's script cannot run must not turn a missing element into probe's own trouble.
func TestBrowserStepFailsForTheSiteWhateverFramesItHas(t *testing.T) {
	s := newSite(t, false)
	for path, file := range map[string][2]string{
		"/logo.svg": {"image/svg+xml", `<svg xmlns="http://www.w3.org/2000/svg"><a href="/"><text y="20">Logo</text></a></svg>`},
		"/feed.xml": {"text/xml", `<feed><entry>News</entry></feed>`},
		"/terms":    {"application/pdf", "%PDF-1.4\n"},
	} {
		s.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", file[0])
			_, _ = io.WriteString(w, file[1])
		})
	}
	s.page("/frames", `<iframe sandbox src="/blank"></iframe><iframe></iframe><iframe srcdoc="<p>Hello"></iframe>
<iframe src="https://ads.example.com/"></iframe><iframe src="/feed.xml"></iframe><iframe src="/terms"></iframe>
<object data="/logo.svg"></object><iframe id="written"></iframe><iframe loading="lazy" hidden src="/blank"></iframe>
<script>written.contentDocument.write("<p>An advert"); written.contentDocument.close()</script>
<form><input name="id"><input name="name"><input name="type"><input name="role"><input name="children"><input name="style"></form>
<button>Back</button>`)
	journey := func(name, action string) string {
		return `
  - {name: ` + name + `, timeout: 8s, steps: [{browser: {url: "` + s.URL + `/frames", do: [` + action + `]}}]}`
	}

	output := checkConfig(t, 1, "browser: {max_concurrent: 3}\njourneys:"+
		journey("text", "{see: Pay}")+journey("role", "{click: {role: button, name: Pay}}")+journey("label", "{click: {label: Pay}}"))

	wantPrinted(t, output, "0 passed, 3 failed")
}

func TestBrowserThatIsStarvedOfCPUIsProbesOwnTrouble(t *testing.T) {
	s := newSite(t, false)
	s.page("/page", `<body><script>
let rounds = 500, sum = 0;
function work() {
  for (let i = 0; i < 1e6; i++) sum += Math.sin(i);
  if (--rounds > 0) setTimeout(work); else document.body.append("Done");
}
onload = () => fetch("/starve").then(work);
</script>`)
	p := newBrowsingProbe(t, `journeys: [{name: home, timeout: 10s, steps: [{browser: {url: "`+s.URL+`/page", do: [{see: Done}]}}]}]`)
	s.HandleFunc("/starve", func(http.ResponseWriter, *http.Request) {
		for id, line := range p.processes() {
			if strings.Contains(line, "--type=renderer") { // one that has just ended does not matter
				_ = exec.Command("taskset", "-p", "-c", "0", strconv.Itoa(id)).Run()
				_ = exec.Command("renice", "-n", "15", "-p", strconv.Itoa(id)).Run()
			}
		}
	})
	start(t, nil, "taskset", "-c", "0", "sh", "-c", "while :; do :; done")

	output, _ := p.Command("check")

	t.Log(output)
	wantPrinted(t, output, "0 failed, 1 not run")
}
