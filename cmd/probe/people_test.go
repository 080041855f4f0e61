package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestTokensAndSignInsThroughKillsAndReloadsWhileTheProviderHangs(t *testing.T) {
	t.Parallel()
	hung, err := net.Listen("tcp", "127.0.0.1:0") // it never accepts
	probetest.Must(t, err)
	t.Cleanup(func() { _ = hung.Close() })
	const ci, bo = "token-of-the-pipeline", "token-of-bo-on-call"
	config := fmt.Sprintf(`
journeys: [{name: backup, every: 1h, check_in: {}}]
services: [{name: backup, public: {name: Nightly backups}}]
status_page:
  private: true
  url: https://status.example.com
  subscriptions: {email: {host: 127.0.0.1, port: %[4]d, from: status@example.com}}
listen:
  admin: 127.0.0.1:0
  public: 127.0.0.1:0
  admin_token: open-sesame
  tokens: [{name: ci, token: %[1]s, role: automation}, {name: bo, token: %[2]s, role: responder}]
  oidc: {issuer: "http://%[3]s", client_id: probe, client_secret: the-clients-secret, roles: {admin: sre}}
`, ci, bo, hung.Addr(), hung.Addr().(*net.TCPAddr).Port)
	p := probetest.New(t, config)
	p.Token = "open-sesame"
	p.Start()
	signIn := func(token string) string {
		res := wantStatus(t, 303, "POST", p.Admin+"/sign-in", "token="+token, "Content-Type", "application/x-www-form-urlencoded")
		return res.Cookies()[0].Name + "=" + res.Cookies()[0].Value
	}
	sam, kept, copied := signIn(p.Token), signIn(bo), signIn(bo)
	wantStatus(t, 403, "POST", p.Admin+"/sign-in", "token="+ci, "Content-Type", "application/x-www-form-urlencoded")
	wantStatus(t, 200, "GET", p.Admin+"/sign-in", "")
	wantStatus(t, 303, "POST", p.Admin+"/sign-out", "", "Cookie", copied)
	wantStatus(t, 401, "GET", p.Admin+"/", "", "Cookie", copied)
	wantStatus(t, 424, "GET", p.Admin+"/oidc-start", "")

	p.Kill()
	p.Start()
	wantStatus(t, 401, "GET", p.Admin+"/", "", "Cookie", copied)
	wantStatus(t, 200, "GET", p.Admin+"/", "", "Cookie", kept)
	wantStatus(t, 401, "GET", p.Public+"/api/v2/summary.json", "")
	wantStatus(t, 401, "POST", p.Public+"/subscribe", "email=ada@example.com")
	wantStatus(t, 404, "POST", p.Public+"/unsubscribe?token=unknown", "List-Unsubscribe=One-Click")
	res, page := probetest.Fetch(t, "GET", p.Public+"/unsubscribe", "")
	if res.StatusCode == http.StatusUnauthorized || strings.Contains(page, "Nightly") {
		t.Errorf("a stranger who would unsubscribe gets %d: %s", res.StatusCode, page)
	}

	p.Env = []string{"PROBE_ADMIN_TOKEN=" + ci}
	p.Expect("deploy backup 1.2 -c probe.yaml --addr "+p.Admin, 0)
	p.Expect("status --addr "+p.Admin, 2, "needs the role viewer, and yours is automation")
	wantStatus(t, 200, "POST", p.Admin+"/api/v1/journeys/backup/check-in", "message="+ci, "Authorization", "Bearer "+ci)
	p.Env = []string{"PROBE_ADMIN_TOKEN=" + bo}
	p.Expect("silence backup --for 1h --reason moving --by ci --addr "+p.Admin, 0)
	wantText(t, p.Text("/api/v1/silences"), `"by":"bo"`)
	wantText(t, p.Text("/api/v1/deploys"), `"by":"ci"`)

	p.Configure(strings.NewReplacer(bo, "another-token-for-bo", "private: true", "private: false").Replace(config))
	p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
	wantStatus(t, 401, "GET", p.Admin+"/", "", "Cookie", kept)
	wantStatus(t, 200, "GET", p.Admin+"/", "", "Cookie", sam)
	wantStatus(t, 200, "GET", p.Public+"/api/v2/summary.json", "")

	p.Stop()
	database, err := os.ReadFile(filepath.Join(p.Folder, "probe.db"))
	probetest.Must(t, err)
	for _, secret := range []string{ci, bo, p.Token, "the-clients-secret", strings.TrimPrefix(sam, "probe_session=")} {
		if strings.Contains(string(database)+p.Log.String(), secret) {
			t.Errorf("the database or the log has %s", secret)
		}
	}
}
