package checks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

func TestPageMayReadButNotWrite(t *testing.T) {
	for _, s := range []*server{serve(t, reply(200, "ok")), serveTLS(t, reply(200, "ok"))} {
		other := serve(t, reply(200, "ok"))

		result := runPage(t, s, visit(), func(p *scriptedPage) {
			p.want(p.send("GET", "/price", ""), "200 ok")
			for _, method := range []string{"POST", "PUT", "PATCH", "DELETE", "PROPPATCH", "get"} {
				p.want(p.send(method, "/orders?card=4242", "{}"), "403")
			}
			p.want(p.send("GET", "/orders?_method=DELETE", ""), "403")
			p.want(p.send("GET", "/orders", "", "X-HTTP-Method-Override", "DELETE"), "403")
			p.want(p.send("GET", other.URL+"/count", ""), "403")
		})

		wantPass(t, result)
		wantSeen(t, s, "GET /price")
		wantSeen(t, other)
		blocked := result.Steps[0].Page.Blocked
		first, last := blocked[0], blocked[len(blocked)-1]
		if first.Request != "POST "+s.URL+"/orders" || first.Allow != "{method: POST, url: "+s.URL+"/orders, stop: true}" ||
			last.Key != "allow_origins" || last.Allow != other.URL {
			t.Errorf("blocked: %+v", blocked)
		}
	}
}

func TestProxyServesOnlyItsRun(t *testing.T) {
	s := serve(t, reply(200, "ok"))
	var page *scriptedPage

	runPage(t, s, visit(), func(p *scriptedPage) {
		page = p
		for _, user := range []*url.Userinfo{nil, url.UserPassword("probe", "guess")} {
			stranger := *p
			stranger.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Host: p.proxy.Host, User: user})}}
			p.want(stranger.send("GET", "/price", ""), "407")
			p.want(stranger.send("GET", "https://"+p.opened.Host+"/price", ""), "no answer")
		}
	})

	page.ctx = t.Context()
	page.want(page.send("GET", "/price", ""), "no answer")
	wantSeen(t, s)
}

func TestPageCredentialsGoOnlyToItsOwnOrigin(t *testing.T) {
	s, other := serve(t, reply(200, "{}")), serve(t, reply(200, "{}"))
	j := compile(t, Spec{
		BaseURL: s.url(""), Auth: &Auth{Bearer: "staff-token"}, Headers: []Field{{"X-Api-Key", "staff-key"}},
		Steps: []Step{visit(
			PageRequest{URL: other.url("/token"), ReadOnly: "gets a token"}, PageRequest{URL: "/search", ReadOnly: "searches"},
		)},
	})

	wantPass(t, mustRun(t, j, RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
		p.send("GET", other.URL+"/font", "")
		p.send("POST", other.URL+"/token", "")
		p.send("POST", "/search", "")
	})}))

	for at, want := range map[*server]string{s: "Bearer staff-token,staff-key,probe,", other: ",,probe,"} {
		for _, r := range at.requests() {
			h := r.header
			got := h.Get("Authorization") + "," + h.Get("X-Api-Key") + "," + h.Get("X-Synthetic") + "," + h.Get("Proxy-Authorization")
			if got != want {
				t.Errorf("%s %s carried %q, want %q", r.method, r.uri, got, want)
			}
		}
	}
	wantSeen(t, other, "GET /font", "POST /token")
}

func TestPageChecksTheServersCertificate(t *testing.T) {
	s := serveTLS(t, reply(200, "ok"))
	j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{visit()}})

	wantFailure(t, mustRun(t, j, RunOptions{Browsers: browsersWith(t, func(*scriptedPage) {})}), ClassTLS, "TLS with")
}

func TestDeclaredRequestIsSentOnceHoweverOftenThePageAsks(t *testing.T) {
	answers := map[string]http.HandlerFunc{"answered": reply(200, "{}"), "dropped": hangUp, "307": redirectTo(307, "/a/search")}
	for name, answer := range answers {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				answer(w, r)
			}
		})

		result := runPage(t, s, visit(PageRequest{URL: "/*/search", ReadOnly: "searches"}), func(p *scriptedPage) {
			p.want(p.send("POST", "/a/b/search", ""), "403")
			p.want(p.send("POST", "/..;/search", ""), "403")
			var asking sync.WaitGroup
			for range 5 {
				asking.Go(func() { p.send("POST", "/a/search", "") })
			}
			asking.Wait()
		})

		wantSeen(t, s, "POST /a/search")
		if passed := result.Outcome == Pass; passed != (name == "answered") {
			t.Errorf("%s: the failure is %+v", name, result.Failure)
		}
	}
}

func TestStoppedRequestIsJudgedAndNeverSent(t *testing.T) {
	s := serve(t, reply(200, "{}"))
	order := PageRequest{URL: "/orders", Stop: true, Expect: []Text{"json.total > 0"}}
	loose := PageRequest{URL: "/*", ReadOnly: "is mistaken"}
	ordering := func(body string) func(*scriptedPage) {
		return func(p *scriptedPage) {
			p.submit("POST", "/orders", body)
			p.submit("POST", "/orders/", body)
		}
	}

	wantPass(t, runPage(t, s, visit(loose, order), ordering(`{"total": 12}`)))
	wantFailure(t, runPage(t, s, visit(order), ordering(`{"total": 0}`)), ClassExpect, "json.total is 0")
	j := compile(t, Spec{BaseURL: s.url(""), Timeout: time.Second, Steps: []Step{visit(order)}})
	result, err := j.Run(t.Context(), RunOptions{Browsers: browsersWith(t, func(*scriptedPage) {})})
	if err == nil { // a machine that stalls for most of that second drops the run
		wantFailure(t, result, ClassExpect, "the page did not send POST "+s.URL+"/orders")
	}
	wantSeen(t, s)
}

func TestGetThatIsDeclaredToWriteIsNoReadInAnyStep(t *testing.T) {
	s := serve(t, reply(200, "{}"))
	before, after := visit(), visit()
	before.Name, after.Name = "before", "after"
	buy := PageRequest{Method: "GET", URL: "/cart?do=buy", Stop: true}
	j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{before, visit(buy), after}})

	wantPass(t, mustRun(t, j, RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
		p.send("HEAD", "/cart?do=buy", "")
		p.submit("GET", "/cart?sku=1&do=buy", "")
	})}))

	wantSeen(t, s)
}

func TestPageDryRunGetsItsMarker(t *testing.T) {
	const form, jsonType = "application/x-www-form-urlencoded", "application/json"
	for _, c := range []struct {
		marker                  DryRun
		contentType, body, want string
	}{
		{DryRun{Query: []Field{{"dry", "1"}}}, "text/plain", "a;b", "/quote?dry=1 a;b"},
		{DryRun{JSON: `{"dry": true}`}, jsonType, `{"sku": 1.50}`, `/quote {"sku":1.50,"dry":true}`},
		{DryRun{Form: []Field{{"dry", "1"}}}, form, "sku=A+1", "/quote sku=A+1&dry=1"},
		{DryRun{JSON: `{"dry": true}`}, jsonType, `{"dry": false}`, ""},
		{DryRun{JSON: `{"dry": true}`}, form, "sku=1", ""},
		{DryRun{Form: []Field{{"dry", "1"}}}, jsonType, "", ""},
	} {
		s := serve(t, reply(200, `{"dry_run": true}`))
		c.marker.Proof = "json.dry_run == true"

		result := runPage(t, s, visit(PageRequest{URL: "/quote", DryRun: &c.marker}), func(p *scriptedPage) {
			p.send("POST", "/quote", c.body, "Content-Type", c.contentType)
		})

		if c.want == "" {
			wantFailure(t, result, ClassGuard, "was not sent")
			wantSeen(t, s)
		} else if got := s.requests()[1]; got.uri+" "+got.body != c.want {
			t.Errorf("the server got %s %s, want %s", got.uri, got.body, c.want)
		}
	}
}

func TestPageDryRunWithoutProofQuarantinesBeforeAnotherLeaves(t *testing.T) {
	s := serve(t, reply(200, `{}`))
	quote := PageRequest{URL: "/quote", DryRun: headerDryRun()}
	j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{visit(quote, quote)}})
	options := RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
		var asking sync.WaitGroup
		for range 2 {
			asking.Go(func() { p.send("POST", "/quote", "{}") })
		}
		asking.Wait()
	})}

	wantFailure(t, mustRun(t, j, options), ClassProof, "may have been a real write")

	if _, err := j.Run(t.Context(), options); !errors.Is(err, ErrQuarantined) {
		t.Errorf("the next run gave %v, want a quarantine", err)
	}
	wantSeen(t, s, "POST /quote")
}

func TestPageDryRunIsNotSentIfVerifyFindsAWrite(t *testing.T) {
	s := serve(t, reply(200, `{"orders": [1]}`))
	dryRun := headerDryRun()
	dryRun.Verify = &Step{URL: "/orders", Expect: []Text{"size(json.orders) == 0"}}

	result := runPage(t, s, visit(PageRequest{URL: "/quote", DryRun: dryRun}), func(p *scriptedPage) { p.send("POST", "/quote", "{}") })

	wantFailure(t, result, ClassProof, "verify found a write")
	wantSeen(t, s, "GET /orders")
}

func TestPageDryRunFollowsNoRedirect(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.Header().Set("X-Dry", "yes")
			http.Redirect(w, r, "/confirm", http.StatusSeeOther)
		}
	})
	dryRun := &DryRun{Header: []Field{{"X-Dry-Run", "true"}}, Proof: `headers["x-dry"] == "yes"`}

	wantPass(t, runPage(t, s, visit(PageRequest{URL: "/pay", DryRun: dryRun, Status: []int{303}}), func(p *scriptedPage) {
		p.want(p.submit("POST", "/pay", ""), "204")
	}))

	wantSeen(t, s, "POST /pay")
}

func TestPageWritesAreUndoneInAnyOrderAndAfterACrash(t *testing.T) {
	var isStuck, crashes atomic.Bool
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(w, `{"empty": %t}`, !isStuck.Load()) })
	j := compile(t, Spec{
		BaseURL: s.url(""), AllowUndo: true,
		Steps:   []Step{visit(PageRequest{URL: "/coupon", UndoneBy: "empty"}, PageRequest{URL: "/cart", UndoneBy: "empty"})},
		Cleanup: []Step{{Name: "empty", Method: "DELETE", URL: "/cart", Proof: "json.empty == true"}},
	})
	options := RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
		p.send("POST", "/cart", "{}")
		if crashes.Load() {
			p.fault = fmt.Errorf("%w: it has crashed", ErrBrowser)
		} else {
			p.send("POST", "/coupon", "{}")
		}
	})}

	crashes.Store(true)
	isStuck.Store(true)
	if _, err := j.Run(t.Context(), options); !errors.Is(err, ErrBrowser) {
		t.Fatalf("a crash gave %v", err)
	}
	crashes.Store(false)
	wantFailure(t, mustRun(t, j, options), ClassCleanup, "until an earlier run's write is undone")
	wantSeen(t, s, "POST /cart", "DELETE /cart", "DELETE /cart")

	isStuck.Store(false)
	wantPass(t, mustRun(t, j, options))
	wantSeen(t, s, "POST /cart", "DELETE /cart", "DELETE /cart", "DELETE /cart", "POST /cart", "POST /coupon", "DELETE /cart")
}

func TestPageGraphQLIsJudgedByItsOperations(t *testing.T) {
	call := func(query string) string {
		encoded, _ := json.Marshal(map[string]string{"query": query})
		return string(encoded)
	}
	login := PageRequest{URL: "/api", Operation: "SignIn", ReadOnly: "signs in"}
	byField := PageRequest{URL: "/api", Operation: "login", ReadOnly: "signs in"}
	unnamed := PageRequest{URL: "/api", ReadOnly: "is too wide"}
	for _, c := range []struct {
		declared         PageRequest
		method, at, body string
		isSent           bool
	}{
		{login, "POST", "/api", call("{ shop { name } }"), true},
		{login, "POST", "/api", "[" + call("{ a }") + "," + call("query B { b }") + "]", true},
		{login, "POST", "/api", call("mutation SignIn { login { id } }"), true},
		{byField, "POST", "/api", call("mutation { login { id } __typename }"), true},
		{login, "POST", "/api", `{"operationName": "SignIn", "extensions": {}}`, true},
		{login, "GET", "/api?query={a}", "", true},
		{login, "GET", "/api?query=mutation{pay}", "", false},
		{login, "POST", "/api", call("mutation Pay { pay }"), false},
		{login, "POST", "/api", call("mutation SignIn { login { id } pay }"), false},
		{login, "POST", "/api", call("query A { a } mutation B { pay }"), false},
		{login, "POST", "/api", "[" + call("mutation SignIn { login }") + "," + call("mutation { pay }") + "]", false},
		{login, "POST", "/api", "[" + call("{ a }") + `, {"id": "persisted"}]`, false},
		{login, "POST", "/api", `{"query": "{ a }", "Query": "mutation { pay }"}`, false},
		{login, "POST", "/api", `{"query": "{ a }", "documentId": "pay"}`, false},
		{login, "POST", "/api", `{"operationName": "Pay", "extensions": {}}`, false},
		{login, "POST", "/api?query=mutation{pay}", call("{ a }"), false},
		{login, "PUT", "/api", call("{ a }"), false},
		{unnamed, "POST", "/api", call("mutation { pay }"), false},
	} {
		s := serve(t, reply(200, `{"data": {}}`))

		wantPass(t, runPage(t, s, visit(c.declared), func(p *scriptedPage) { p.send(c.method, c.at, c.body) }))

		if isSent := len(s.requests()) == 2; isSent != c.isSent {
			t.Errorf("%s %s %s: sent is %t", c.method, c.at, c.body, isSent)
		}
	}
}

func TestPageWebSocketListensAndSendsOnlyIfDeclared(t *testing.T) {
	heard := make(chan string, 2)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !websocket.IsWebSocketUpgrade(r) {
			return
		}
		socket, _ := new(websocket.Upgrader).Upgrade(w, r, nil)
		defer func() { _ = socket.Close() }()
		_ = socket.WriteMessage(websocket.BinaryMessage, []byte("hello"))
		_, message, _ := socket.ReadMessage()
		heard <- r.URL.Path + " " + string(message)
	})

	result := runPage(t, s, visit(PageRequest{Method: "WEBSOCKET", URL: "/prices", ReadOnly: "subscribes"}), func(p *scriptedPage) {
		for path, want := range map[string]string{"/prices": "/prices A1", "/orders": "/orders "} {
			socket := p.dial(path)
			kind, message, _ := socket.ReadMessage()
			p.want(fmt.Sprint(kind == websocket.BinaryMessage, " ", string(message)), "true hello")
			_ = socket.WriteMessage(websocket.TextMessage, []byte("A1"))
			_ = socket.Close()
			if got := <-heard; got != want {
				t.Errorf("the server heard %q, want %q", got, want)
			}
		}
	})

	if blocked := result.Steps[0].Page.Blocked; len(blocked) != 1 || blocked[0].Request != "WEBSOCKET "+s.URL+"/orders" {
		t.Errorf("blocked: %+v", blocked)
	}
}

func TestPageGetsAStreamAsItComes(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/events" {
			_, _ = io.WriteString(w, "data: 1\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})

	wantPass(t, runPage(t, s, visit(), func(p *scriptedPage) {
		res, err := p.client.Get(s.URL + "/events")
		if err != nil {
			panic(err)
		}
		t.Cleanup(func() { _ = res.Body.Close() }) // the run must end it
		first := make([]byte, len("data: 1"))
		_, _ = io.ReadFull(res.Body, first)
		p.want(string(first), "data: 1")
	}))
}

func TestBrowserThatDoesNotStartIsProbesOwnTrouble(t *testing.T) {
	programs, temporary := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	s := serve(t, reply(200, "ok"))
	j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{{Name: "first", URL: "/first"}, visit()}})
	unsandboxed := filepath.Join(programs, "unsandboxed")
	if err := os.WriteFile(unsandboxed, []byte("#!/bin/sh\ntouch $HOME/file\necho 'No usable sandbox!' >&2\n"), 0o700); err != nil {
		t.Fatal(err)
	}

	missing := filepath.Join(programs, "none")
	for path, want := range map[string]string{missing: "browser.path cannot be run", unsandboxed: "browser.sandbox: off"} {
		browsers := NewBrowsers(BrowserOptions{Path: path, MaxConcurrent: 1})
		for range 3 {
			if trouble := browsers.Trouble(); trouble != nil {
				t.Errorf("it is too soon for trouble: %v", trouble)
			}
			_, err := j.Run(t.Context(), RunOptions{Browsers: browsers})
			if !errors.Is(err, ErrBrowser) || !strings.Contains(err.Error(), want) {
				t.Errorf("the run gave %v, want %q", err, want)
			}
		}
		if browsers.Trouble() == nil {
			t.Error("three runs in a row are no trouble")
		}
		browsers.Close()
	}

	wantSeen(t, s)
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("the browsers have left %v", left)
	}
}

func TestShutdownEndsAPageButAwaitsItsDryRun(t *testing.T) {
	ctx, shutDown := context.WithCancel(t.Context())
	defer shutDown()
	gaveUp := make(chan struct{})
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			shutDown()
			<-gaveUp
		}
		_, _ = io.WriteString(w, "{}")
	})
	j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{visit(PageRequest{URL: "/quote", DryRun: headerDryRun()})}})

	result, err := j.Run(ctx, RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
		p.send("POST", "/quote", "{}")
		close(gaveUp)
	})})

	if err != nil {
		t.Fatal(err)
	}
	wantFailure(t, result, ClassProof, "may have been a real write")
}

func TestBrowserStepIsRefusedUnlessItIsSafeAndClear(t *testing.T) {
	doing := func(a Action) Step { return Step{Protocol: Browser{URL: "/", Do: []Action{a}}} }
	const request = "steps.1.browser.requests.0"
	for _, c := range []struct {
		step        Step
		at, message string
	}{
		{visit(PageRequest{URL: "/orders"}), request, "say what becomes of this request"},
		{visit(PageRequest{URL: "/orders", Stop: true, ReadOnly: "reads"}), request + ".stop", "never sent"},
		{visit(PageRequest{Method: "DELETE", URL: "/orders", ReadOnly: "reads"}), request + ".read_only", "POST only"},
		{visit(PageRequest{URL: "/cart", UndoneBy: "empty"}), request + ".undone_by", "allow_undo"},
		{visit(PageRequest{URL: "/{{ uuid() }}", Stop: true}), request + ".url", "write *"},
		{visit(PageRequest{URL: "/quote", DryRun: &DryRun{Proof: "json.dry"}}), request + ".dry_run", "no marker"},
		{visit(PageRequest{Method: "WEBSOCKET", URL: "/live"}), request, "add read_only"},
		{Step{Protocol: Browser{}}, "steps.1.browser.url", "has no url"},
		{Step{Protocol: Browser{URL: "/"}, ReadOnly: "reads"}, "steps.1.read_only", "under browser.requests"},
		{Step{Protocol: Browser{URL: "/", Viewport: "tablet"}}, "steps.1.browser.viewport", "1024x768"},
		{Step{Protocol: Browser{URL: "/"}, Expect: []Text{"page.error == []"}}, "steps.1.expect", "page has no error"},
		{doing(Action{Verb: "click", Target: Locator{Role: "button", Text: "Pay"}}), "steps.1.browser.do.0.click", "one of role"},
		{doing(Action{Verb: "press", Value: "Return"}), "steps.1.browser.do.0.press", "Enter"},
		{doing(Action{Verb: "goto", Value: "file:///etc/passwd"}), "steps.1.browser.do.0.goto", "http"},
	} {
		wantProblem(t, Spec{BaseURL: "https://shop.example.com", Steps: []Step{{URL: "/"}, c.step}}, c.at, c.message)
	}
	base := Text("https://shop.example.com")
	wantProblem(t, Spec{BaseURL: base, Steps: []Step{{URL: "/"}}, Cleanup: []Step{visit()}}, "cleanup.0.browser", "use an HTTP step")
	afterRequests := []Step{visit(PageRequest{URL: "/a", Stop: true}), {Method: "PUT", URL: "/"}}
	wantProblem(t, Spec{BaseURL: base, Steps: afterRequests}, "steps.1.method", "PUT")
}

func TestBrowserConversionsLoseNoField(t *testing.T) { wantSameFields(t, Action.internal) }
