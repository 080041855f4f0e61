package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestReleasedRoutesAreStillServed(t *testing.T) {
	t.Parallel()
	list := readReleasedList(t, "routes")
	p := probetest.New(t, shopConfig(probetest.NewTarget(t), slacktest.Start(t))+"status_page: {logo: logo.svg}\n")
	logo := `<svg xmlns="http://www.w3.org/2000/svg"/>`
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "logo.svg"), []byte(logo), 0o600))
	p.Start()
	listeners := map[string]string{"admin": p.Admin, "public": p.Public}

	// No listener lists all of its routes, so each one that is listed, documented or linked to is tried.
	candidates := slices.Concat(list.promises, routesInOpenAPI(t, p))
	tried := map[string]bool{}
	var offered []string
	for i := 0; i < len(candidates); i++ {
		route := candidates[i]
		if tried[route] {
			continue
		}
		tried[route] = true
		words := strings.Fields(route)
		if len(words) != 3 || listeners[words[0]] == "" || !strings.HasPrefix(words[2], "/") {
			t.Fatalf("%s has %q; write a route as in: admin GET /healthz", list.path, route)
		}
		listener, method, pattern := words[0], words[1], words[2]
		if body, served := tryRoute(t, listeners[listener], method, pattern); served {
			offered = append(offered, route)
			candidates = append(candidates, routesInPage(listener, body)...)
		}
	}
	list.check(t, offered)
}

var routeParameter = regexp.MustCompile(`\{\w+\}`)

// tryRoute takes a route's own refusal, such as "no such incident", as a sign that the route is served.
func tryRoute(t *testing.T, listener, method, pattern string) (body string, served bool) {
	t.Helper()
	_, noRoute := probetest.Fetch(t, method, listener+"/no-such-route", "")
	if _, other := probetest.Fetch(t, method, listener+"/api/v1/no/such/route", ""); other != noRoute {
		t.Fatalf("a missing route cannot be recognised, since two get different answers:\n%s\n%s", noRoute, other)
	}
	// Badges exist only for real components.
	path := routeParameter.ReplaceAllString(pattern, "Checkout")
	res, body := probetest.Fetch(t, method, listener+path, "")
	return body, body != noRoute && res.StatusCode != http.StatusMethodNotAllowed && res.StatusCode < 500
}

func routesInOpenAPI(t *testing.T, p *probetest.Probe) []string {
	t.Helper()
	var document struct {
		Paths map[string]map[string]json.RawMessage `json:"paths"`
	}
	probetest.Must(t, json.Unmarshal([]byte(p.Text("/api/v1/openapi.json")), &document))
	var routes []string
	for path, operations := range document.Paths {
		for method := range operations {
			if method != "parameters" {
				routes = append(routes, "admin "+strings.ToUpper(method)+" "+path)
			}
		}
	}
	return routes
}

// Links into folders are left out, since their paths hold names and ids.
var linkInPage = regexp.MustCompile(`(href|action)="([\w-][\w.-]*)["?#]`)

func routesInPage(listener, page string) []string {
	var routes []string
	for _, match := range linkInPage.FindAllStringSubmatch(page, -1) {
		method := http.MethodGet
		if match[1] == "action" {
			method = http.MethodPost
		}
		routes = append(routes, listener+" "+method+" /"+match[2])
	}
	return routes
}
