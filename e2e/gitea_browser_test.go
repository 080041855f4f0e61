//go:build e2e

package e2e

import (
	"fmt"
	"image/color"
	"image/jpeg"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// It is Gitea's bundle that ties the checkbox to its label, draws the list of repositories and opens the menu. So without it
// a run fails while the password is on the screen. One such run pages, since each waits for its whole timeout.
const giteaInABrowser = `
defaults: {base_url: %q, every: 1s, timeout: 30s}
journeys:
  - name: browser
    alert: {consecutive: 1}
    service: git
    steps:
      - name: sign in
        browser:
          url: /user/login
          do:
            - fill: {label: Username or Email Address, value: ada}
            - fill: {label: Password, value: "${PASSWORD}"}
            - check: {label: Remember This Device}
            - click: {role: button, name: Sign In}
            - see: {role: link, name: New Repository}
            - click: {label: Profile and Settings}
            - see: Signed in as ada
          requests:
            - {name: send the form, url: /user/login, read_only: only signs in}
        expect: size(page.errors) == 0
`

const giteaWithoutABrowser = `
  - name: plain
    service: git
    steps:` + giteaForm

// giteaFront stands in front of Gitea, and can serve the first half of its bundle, as a deploy that was cut short would.
type giteaFront struct {
	url      string
	isBroken atomic.Bool
}

func startGiteaFront(t *testing.T, gitea string) *giteaFront {
	t.Helper()
	const bundlePath = "/assets/js/index.js"
	_, bundle := probetest.Fetch(t, http.MethodGet, gitea+bundlePath, "")
	front := &giteaFront{}
	proxy := reverseProxy(t, gitea)
	proxy.ModifyResponse = func(res *http.Response) error {
		if res.StatusCode >= http.StatusBadRequest {
			t.Errorf("Gitea answered %s with %d", res.Request.URL.Path, res.StatusCode)
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == bundlePath && front.isBroken.Load() {
			w.Header().Set("Content-Type", "text/javascript")
			_, _ = io.WriteString(w, bundle[:len(bundle)/2])
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	front.url = server.URL
	return front
}

func TestGiteaWithABrokenBundlePagesWithAScreenshot(t *testing.T) {
	t.Parallel()
	const adminURL = "https://probe.example.com"
	gitea, _ := startGitea(t)
	front, slack := startGiteaFront(t, gitea), slacktest.Start(t)
	p := probetest.New(t, slackNotifier(slack)+fmt.Sprintf(giteaInABrowser+giteaWithoutABrowser, front.url)+
		"listen: {admin: '127.0.0.1:0', public: '127.0.0.1:0', admin_url: '"+adminURL+"'}")
	p.Env = []string{"PASSWORD=" + giteaPassword}
	p.Start().AwaitRuns("browser", 1)
	p.AwaitVerdict("git", alerting.Healthy)

	front.isBroken.Store(true)
	page := awaitMessage(t, slack, "git: browser is failing")

	t.Log(page.FirstText)
	wantPrinted(t, page.FirstText, "Likely cause: index.js:1 threw SyntaxError", "such a label that is tied to no field")
	if runs := probetest.Get[apijson.RunList](p, "/journeys/plain/runs?limit=1000").Runs; slices.ContainsFunc(runs, hasFailed) {
		t.Error("the journey without a browser has failed too, so the fault is not one that only a browser finds")
	}
	link := regexp.MustCompile(`<` + adminURL + `([^|]+)\|Screenshot>`).FindStringSubmatch(fmt.Sprint(page))
	if link == nil {
		t.Fatalf("the page has no link to a screenshot: %+v", page)
	}
	picture := screenshotBehind(t, p, link[1])
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		writeFile(t, filepath.Join(folder, "gitea-broken-bundle.jpg"), picture)
	}
	if painted := paintedShare(t, picture); painted < 0.005 || painted > 0.05 {
		t.Errorf("%.1f%% of the screenshot is painted over; want the password's field, and not the page", 100*painted)
	}
	if strings.Contains(fmt.Sprint(slack.Messages())+p.Log.String(), "r1ght") {
		t.Error("the password is in a page or in the log")
	}
}

func hasFailed(run apijson.Run) bool { return run.Failure != nil }

// screenshotBehind follows an alert's link as a person would, and returns the picture of the page that it leads to.
func screenshotBehind(t *testing.T, p *probetest.Probe, link string) string {
	t.Helper()
	var runPage string
	probetest.Eventually(t, "the link to lead to a run", func() bool {
		answer, _ := probetest.Fetch(t, http.MethodGet, p.Admin+link, "")
		runPage, _, _ = strings.Cut(answer.Header.Get("Location"), "#")
		return strings.HasPrefix(runPage, "run?id=")
	})
	html := p.Text("/" + runPage)
	source := regexp.MustCompile(`<img[^>]* src="([^"]*screenshot[^"]*)"`).FindStringSubmatch(html)
	if source == nil || strings.Contains(html, "r1ght") {
		t.Fatalf("the run's page has no screenshot, or has the password:\n%s", html)
	}
	return p.Text(path.Join("/", source[1]))
}

// paintedShare is how much of a screenshot is in long, even stretches of the grey that hides a secret. Letters make none.
func paintedShare(t *testing.T, file string) float64 {
	t.Helper()
	const paint, noise, shortest = 0x44, 8, 200
	picture, err := jpeg.Decode(strings.NewReader(file))
	probetest.Must(t, err)
	size, painted := picture.Bounds().Size(), 0
	for y := range size.Y {
		stretch := 0
		for x := range size.X + 1 { // the pixel past the edge ends a stretch
			if grey, _ := color.GrayModel.Convert(picture.At(x, y)).(color.Gray); grey.Y > paint-noise && grey.Y < paint+noise {
				stretch++
				continue
			}
			if stretch >= shortest {
				painted += stretch
			}
			stretch = 0
		}
	}
	return float64(painted) / float64(size.X*size.Y)
}

func TestGiteaThatRefusesABrowsersPasswordMayBeOnlyProbe(t *testing.T) {
	t.Parallel()
	gitea, _ := startGitea(t)
	slack := slacktest.Start(t)
	p := probetest.New(t, slackNotifier(slack)+fmt.Sprintf(giteaInABrowser, gitea))
	p.Env = []string{"PASSWORD=wr0ng-password"}
	p.Start()

	page := awaitMessage(t, slack, "git refuses probe's credentials").FirstText

	t.Log(page)
	wantPrinted(t, page, "Username or password is incorrect")
}
