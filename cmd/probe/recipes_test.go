package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/internal/testkit/grpctest"
	"github.com/probe/probe/internal/testkit/probetest"
)

func recipe(t *testing.T, heading, language string) string {
	t.Helper()
	return probetest.CodeBlock(t, "../../docs/recipes.md", heading, language)
}

// cook gives the recipe's config a shop, as SHOP_URL.
func cook(t *testing.T, heading string, shop http.HandlerFunc) *probetest.Probe {
	t.Helper()
	server := httptest.NewServer(shop)
	t.Cleanup(server.Close)
	p := probetest.New(t, recipe(t, heading, "yaml"))
	p.Env = []string{"SHOP_URL=" + server.URL}
	return p
}

func wantNone(t *testing.T, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%q shows in:\n%s", secret, text)
		}
	}
}

func TestRecipeForAFormLogin(t *testing.T) {
	t.Parallel()
	visitor, member, token := rand.Text(), rand.Text(), rand.Text()
	p := cook(t, "Form login with a CSRF token", func(w http.ResponseWriter, r *http.Request) {
		switch session := r.Header.Get("Cookie"); {
		case r.URL.Path == "/account" && session == "id="+member:
			_, _ = io.WriteString(w, "<h1>Your account</h1>")
		case r.Method == http.MethodPost && (session != "id="+visitor || r.PostFormValue("_csrf") != token+"+/="):
			http.Error(w, "forged", http.StatusForbidden)
		case r.PostFormValue("password") == "hunter22 & pa$word":
			w.Header().Set("Set-Cookie", "id="+member)
			http.Redirect(w, r, "/account", http.StatusFound)
		default:
			w.Header().Set("Set-Cookie", "id="+visitor)
			_, _ = fmt.Fprintf(w, `<h1>Sign in</h1><form><input type=hidden name=_csrf value="%s&#43;/="></form>`, token)
		}
	})
	p.Env = append(p.Env, "SHOP_PASSWORD=hunter22 & pa$word")
	wantNone(t, p.Expect("check --plan", 0, "_csrf={{ vars.csrf }}"), "hunter22")
	wantNone(t, p.Expect("check --verbose", 0, "after 1 redirect"), "hunter22", visitor, member, token)
	p.Env = append(p.Env, "SHOP_PASSWORD=outdated")
	p.Expect("check", 1, `html.text("h1") is "Sign in"`)
}

func TestRecipeForOAuth2(t *testing.T) {
	t.Parallel()
	token := rand.Text()
	login := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, secret, _ := r.BasicAuth()
		if secret != "hunter22" || r.PostFormValue("scope")+" "+r.PostFormValue("audience") != "orders.read shop" {
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(w, `{"error":"invalid_client"}`)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, token)
	}))
	t.Cleanup(login.Close)
	p := cook(t, "OAuth2", func(w http.ResponseWriter, r *http.Request) {
		want := ""
		if r.URL.Path == "/api/orders" {
			want = "Bearer " + token
		}
		if r.Header.Get("Authorization") != want {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"orders":[1]}`)
	})
	p.Env = append(p.Env, "LOGIN_URL="+login.URL)
	secret := filepath.Join(p.Folder, "client-secret")
	probetest.Must(t, os.WriteFile(secret, []byte("hunter22\n"), 0o600))
	wantNone(t, p.Expect("check --verbose", 0, "PASS  orders", "PASS  catalogue"), "hunter22", token)
	probetest.Must(t, os.WriteFile(secret, []byte("outdated\n"), 0o600))
	p.Expect("check", 1, "auth: the token server", "invalid_client", "PASS  catalogue")
}

func TestRecipeForGraphQL(t *testing.T) {
	t.Parallel()
	var orders atomic.Int32
	var soldOut atomic.Bool
	p := cook(t, "GraphQL", func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			Query     string
			Variables struct {
				SKU    string
				DryRun bool
			}
		}
		_ = json.NewDecoder(r.Body).Decode(&asked) // a body that cannot be read counts as an order
		switch {
		case strings.Contains(asked.Query, "bestseller"):
			_, _ = io.WriteString(w, `{"data":{"bestseller":{"sku":"A1"}}}`)
		case !asked.Variables.DryRun:
			orders.Add(1)
		case soldOut.Load() || asked.Variables.SKU != "A1":
			_, _ = io.WriteString(w, `{"data":null,"errors":[{"message":"sold out"}],"extensions":{"dryRun":true}}`)
		default:
			_, _ = io.WriteString(w, `{"data":{"checkout":{"totalCents":1999}},"extensions":{"dryRun":true}}`)
		}
	})
	p.Expect("check", 0, "PASS")
	soldOut.Store(true)
	p.Expect("check", 1, "GraphQL error: sold out")
	if orders.Load() != 0 {
		t.Errorf("the shop has %d orders", orders.Load())
	}
}

func TestRecipeForGRPC(t *testing.T) {
	t.Parallel()
	shop, p := grpctest.Start(t, "v1"), probetest.New(t, recipe(t, "gRPC", "yaml"))
	p.Env = []string{"SHOP_GRPC=" + shop.Address}
	p.Expect("check", 0, "PASS")
	if len(shop.Calls()) != 2 || shop.Orders.Load() != 0 {
		t.Errorf("the shop has %d orders from %+v", shop.Orders.Load(), shop.Calls())
	}
}

func TestRecipeForADeployGate(t *testing.T) {
	t.Parallel()
	const heading = "A deploy gate in CI"
	for code, c := range []struct{ checkout, commit, said, reported string }{
		{`{"dry_run":true,"total_cents":1999}`, "COMMIT=4f2a9c1", "Promote", `failures="0"`},
		{`{"dry_run":true,"total_cents":0}`, "COMMIT=4f2a9c1", "A journey failed", "json.total_cents is 0"},
		{"", "UNRELATED=1", "could not run", ""},
		{`{"order_id":1}`, "COMMIT=4f2a9c1", "do not retry", "without proof"},
	} {
		t.Run(c.said, func(t *testing.T) {
			t.Parallel()
			var polls atomic.Int32
			p := cook(t, heading, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/checkout" && polls.Load() == 3:
					_, _ = io.WriteString(w, c.checkout)
				case polls.Add(1) == 1:
					_, _ = io.WriteString(w, `{"commit":"earlier"}`)
				case polls.Load() == 2:
					http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
				default:
					_, _ = io.WriteString(w, `{"commit":"4f2a9c1"}`)
				}
			})
			job := exec.CommandContext(t.Context(), "sh", "-ec", recipe(t, heading, "sh"))
			job.Dir, job.Env = p.Folder, append([]string{"PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE"), c.commit}, p.Env...)
			said, _ := job.CombinedOutput()
			report, err := os.ReadFile(filepath.Join(p.Folder, "probe.xml"))
			probetest.Must(t, err)
			if job.ProcessState.ExitCode() != code {
				t.Errorf("the job exited with %d, want %d: %s", job.ProcessState.ExitCode(), code, said)
			}
			wantText(t, string(said), c.said)
			wantText(t, string(report), c.reported)
		})
	}
}

func TestRecipeForADryRunInGo(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, recipe(t, "Add a dry run to a checkout", "yaml"))
	probetest.Must(t, os.CopyFS(p.Folder, os.DirFS("testdata/checkout")))
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "checkout.go"), []byte(recipe(t, "Go", "go")), 0o600))
	program := filepath.Join(p.Folder, "shop")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program,
		filepath.Join(p.Folder, "main.go"), filepath.Join(p.Folder, "checkout.go"))
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var printed probetest.Output
	shop := exec.CommandContext(t.Context(), program)
	shop.Stdout = &printed
	probetest.Must(t, shop.Start())
	t.Cleanup(func() { _ = shop.Wait() })
	probetest.Eventually(t, "the shop", func() bool { return strings.HasSuffix(printed.String(), "\n") })
	url := strings.TrimSpace(printed.String())

	p.Env = []string{"SHOP_URL=" + url}
	p.Expect("check", 0, "json.total_cents is 3998")
	probetest.Fetch(t, http.MethodPost, url+"/checkout", `{"sku":"typo"}`, "X-Dry-Run", "")
	_, receipt := probetest.Fetch(t, http.MethodPost, url+"/checkout", `{"sku":"real","quantity":1}`)
	wantText(t, receipt, `"dry_run":false`)
	probetest.Eventually(t, "the customer's order", func() bool { return strings.Contains(printed.String(), "order real") })
	if got := printed.String(); got != url+"\norder real 1999\n" {
		t.Errorf("the shop printed:\n%s", got)
	}
}
