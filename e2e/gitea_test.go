//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

const giteaPassword = "r1ght p@ss&word*"

const giteaSettings = `
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
DOMAIN = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
`

// asNobody is what starts a program as a user other than root, which Gitea insists on.
func asNobody(t *testing.T) []string {
	t.Helper()
	// If root is only this namespace's name for an ordinary user, there is no other user to become.
	if mapped := strings.Fields(readFile(t, "/proc/self/uid_map")); mapped[2] == "1" {
		return []string{"unshare", "--map-user=nobody", "--map-group=nogroup"}
	}
	return []string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"}
}

// startGitea runs a Gitea that has the user ada, and returns its URL. admin runs its command line's admin.
func startGitea(t *testing.T) (address string, admin func(words ...string)) {
	t.Helper()
	home := t.TempDir()
	port := freePort()
	// The program is copied, since its own folder may be closed to other users.
	program := filepath.Join(home, "gitea")
	mustRun(t, "cp", os.Getenv("GITEA"), program)
	settings := writeFile(t, filepath.Join(home, "app.ini"), fmt.Sprintf(giteaSettings, port))
	mustRun(t, "chmod", "a+x", filepath.Dir(home))
	if asNobody(t)[0] == "setpriv" {
		mustRun(t, "chown", "-R", "nobody:nogroup", home)
	}
	gitea := func(words ...string) []string {
		return slices.Concat([]string{"HOME=" + home, "USER=nobody"}, asNobody(t), []string{program, "-w", home, "-c", settings}, words)
	}
	mustRun(t, "env", gitea("migrate")...)
	mustRun(t, "env", gitea("admin", "user", "create", "--username", "ada", "--email", "ada@example.test",
		"--password", giteaPassword, "--must-change-password=false")...)
	start(t, nil, "env", gitea("web")...)
	address = fmt.Sprintf("http://127.0.0.1:%d", port)
	awaitOK(t, http.DefaultClient, address+"/api/healthz")
	return address, func(words ...string) { mustRun(t, "env", gitea(append([]string{"admin"}, words...)...)...) }
}

// recordGiteaLogin signs in with Chromium, and returns the HAR that its DevTools export.
func recordGiteaLogin(t *testing.T, gitea string) string {
	t.Helper()
	page, tools := startRecording(t, gitea+"/assets/img/logo.png")
	limited, cancel := context.WithTimeout(tools.ctx, 2*probetest.Patience)
	defer cancel()
	tools.ctx = limited
	// Chromium forgets a page's body when it leaves the page, unless DevTools has fetched it.
	keepBody := func(path string) {
		probetest.Eventually(t, "DevTools to log "+path, func() bool {
			return tools.inDevTools(fmt.Sprintf(`const page = requests.find(r => r.finished && r.url() == %q)
				return page ? page.requestContentData().then(() => "kept") : ""`, gitea+path)) == "kept"
		})
	}
	page.visit(gitea + "/user/login")
	keepBody("/user/login")
	page.fill("[name=user_name]", "ada")
	page.fill("[name=password]", giteaPassword)
	page.text(`setTimeout(() => document.querySelector("[name=password]").form.requestSubmit()), ""`)
	keepBody("/")
	// The export would wait for ever for the stream of notifications.
	return tools.inDevTools(`let text = ""
		await HAR.Writer.Writer.write({write: async part => { text += part }, close: async () => {}},
			requests.filter(r => r.finished), {sanitize: false}, new Common.Progress.Progress())
		return text`)
}

func TestImportedGiteaLoginFailsWithTheWrongPassword(t *testing.T) {
	p := probetest.New(t, "")
	gitea, _ := startGitea(t)
	writeFile(t, filepath.Join(p.Folder, "login.har"), recordGiteaLogin(t, gitea))
	p.Expect("import login.har -o login.yaml", 0, "SITE_PASSWORD")
	imported := readFile(t, filepath.Join(p.Folder, "login.yaml"))
	if strings.Contains(imported, "r1ght") {
		t.Error("the config has the password")
	}
	p.Configure(strings.ReplaceAll(imported, "method: POST\n", "method: POST\n        read_only: only signs in\n"))

	p.Env = []string{"SITE_PASSWORD=" + giteaPassword}
	p.Expect("check", 0, "✓ POST /user/login")

	// Gitea refuses with a 200, so it is the address that must give the login away.
	p.Env = []string{"SITE_PASSWORD=wr0ng-password"}
	p.Expect("check", 1, "✗ POST /user/login", "→ 200", "✗ url.matches(")
}
