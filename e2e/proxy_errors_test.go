//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// proxies start a program in front of an application. Each gives up waiting for it after a second.
var proxies = map[string]func(t *testing.T, listen, app string){
	"nginx": func(t *testing.T, listen, app string) {
		folder := t.TempDir()
		writeFile(t, filepath.Join(folder, "nginx.conf"), fmt.Sprintf(`
daemon off; master_process off; user root; pid nginx.pid; events {}
http {
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp; access_log off;
  server { listen %s; location / { proxy_pass http://%s; proxy_read_timeout 1s; } }
}`, listen, app))
		start(t, nil, "nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr")
	},
	"HAProxy": func(t *testing.T, listen, app string) {
		config := filepath.Join(t.TempDir(), "haproxy.cfg")
		writeFile(t, config, fmt.Sprintf(`
global
    maxconn 100
    nbthread 1
listen ingress
    mode http
    retries 0
    timeout connect 1s
    timeout client 30s
    timeout server 1s
    bind %s
    server app %s
`, listen, app))
		start(t, nil, "haproxy", "-db", "-f", config)
	},
}

// faultsBehindProxy are what the application does once it is broken.
var faultsBehindProxy = map[string]http.HandlerFunc{
	"stops":   nil,
	"crashes": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	"hangs":   func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	"answers 502": func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error": "tax provider timed out"}`, http.StatusBadGateway)
	},
}

func TestTheFirstPageSaysWhetherTheProxyMadeTheError(t *testing.T) {
	t.Parallel()
	const cause = "Likely cause: "
	for _, c := range []struct{ proxy, fault, want string }{
		{"nginx", "stops", cause + "nginx made this 502 itself: it could not connect to the service"},
		{"nginx", "hangs", "• nginx made this 504 itself: it gave up waiting for the service"},
		{"nginx", "answers 502", cause + "the server says “tax provider timed out”"},
		{"HAProxy", "stops", cause + "HAProxy made this 503 itself: no server behind it is healthy, or none takes the request"},
		{"HAProxy", "crashes", cause + "HAProxy made this 502 itself: it could not connect to the service, or got no valid answer"},
		{"HAProxy", "hangs", "• HAProxy made this 504 itself: it gave up waiting for the service"},
	} {
		t.Run(c.proxy+" when the application "+c.fault, func(t *testing.T) {
			t.Parallel()
			var broken atomic.Bool
			fault := faultsBehindProxy[c.fault]
			app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if broken.Load() {
					fault(w, r)
					return
				}
				_, _ = io.WriteString(w, `{"total": 1140}`)
			}))
			t.Cleanup(app.Close)
			listen := fmt.Sprint("127.0.0.1:", freePort())
			proxies[c.proxy](t, listen, app.Listener.Addr().String())
			awaitOK(t, http.DefaultClient, "http://"+listen)

			slack := slacktest.Start(t)
			config := fmt.Sprintf("journeys: [{name: shop, every: 500ms, steps: [{url: 'http://%s/cart'}]}]\n", listen)
			p := probetest.New(t, config+slackNotifier(slack)).Start()
			p.AwaitVerdict("shop", alerting.Healthy)
			if fault == nil {
				app.Close()
			} else {
				broken.Store(true)
			}
			page := awaitMessage(t, slack, "shop").FirstText
			t.Log("the page:\n" + page)
			if !strings.Contains(page, c.want) || strings.Contains(page, cause) != strings.HasPrefix(c.want, cause) {
				t.Errorf("want %q, and no other cause", c.want)
			}
		})
	}
}
