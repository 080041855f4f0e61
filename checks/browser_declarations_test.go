package checks

import (
	"net/http"
	"testing"

	"github.com/gorilla/websocket"
)

// These tests are about which declaration, if any, a page's request falls under.

const (
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data; boundary=x"
)

func multipartField(name, value string) string {
	return "--x\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + value + "\r\n--x--\r\n"
}

func TestWideDeclarationNeverSendsADryRunWithoutItsMarker(t *testing.T) {
	wide := PageRequest{URL: "/api/*", ReadOnly: "looks things up"}
	pay := PageRequest{URL: "/api/pay", DryRun: &DryRun{Query: []Field{{"dry", "1"}}, Proof: "json.dry == true"}}
	for _, requests := range [][]PageRequest{{wide, pay}, {pay, wide}} {
		s := serve(t, reply(200, `{"dry": true}`))

		wantPass(t, runPage(t, s, visit(requests...), func(p *scriptedPage) {
			p.want(p.send("POST", "/api/pay", "{}"), "200")
			p.want(p.send("POST", "/api/pay", "{}"), "403")
			p.want(p.send("POST", "/api/search", "{}"), "200")
		}))

		wantSeen(t, s, "POST /api/pay?dry=1", "POST /api/search")
	}
}

func TestNarrowDeclarationIsAnExceptionToAWideDryRun(t *testing.T) {
	s := serve(t, reply(200, `{"dry": true}`))
	wide := PageRequest{URL: "/api/*", DryRun: &DryRun{Query: []Field{{"dry", "1"}}, Proof: "json.dry == true"}}

	wantPass(t, runPage(t, s, visit(wide, PageRequest{URL: "/api/login", ReadOnly: "signs in"}), func(p *scriptedPage) {
		p.send("POST", "/api/login", "{}")
		p.send("POST", "/api/pay", "{}")
	}))

	wantSeen(t, s, "POST /api/login", "POST /api/pay?dry=1")
}

func TestStoppedOrderIsNotSentUnderAnotherStepsWideDeclaration(t *testing.T) {
	for declared, want := range map[Text][]string{"/*": nil, "/checkout": {"POST /checkout"}} {
		s := serve(t, reply(200, "{}"))
		address := visit(PageRequest{URL: declared, ReadOnly: "checks the address"})
		address.Name = "address"
		j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{address, visit(PageRequest{URL: "/checkout", Stop: true})}})

		wantPass(t, mustRun(t, j, RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) { p.submit("POST", "/checkout", "{}") })}))

		wantSeen(t, s, want...)
	}
}

func TestStopHoldsHoweverThePageSpellsTheURL(t *testing.T) {
	for _, c := range []struct {
		declared Text
		asked    string
	}{
		{"/cart/buy", "/cart/buy;jsessionid=A1"},
		{"/cart/buy", "/Cart/Buy"},
		{"/cart/buy", "/cart//buy"},
		{"/carts/*/buy", "/carts/gid%3A%2F%2Fshop%2F1/buy"},
		{"/shop?add-to-cart=*", "/shop?add-to-cart=12"},
		{"/shop?add-to-cart", "/shop?add-to-cart=12"},
	} {
		s := serve(t, reply(200, "{}"))

		result := runPage(t, s, visit(PageRequest{Method: "GET", URL: c.declared, Stop: true}), func(p *scriptedPage) {
			p.want(p.submit("GET", c.asked, ""), "204")
		})

		wantPass(t, result)
		wantSeen(t, s)
	}
}

func TestGetThatWritesIsBlockedAtTheShopsOtherNameToo(t *testing.T) {
	s, www := serve(t, reply(200, "{}")), serve(t, reply(200, "{}"))
	buy := visit(PageRequest{Method: "GET", URL: "/buy", Stop: true})
	j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{{URL: www.url("/")}, buy}})

	wantPass(t, mustRun(t, j, RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
		p.want(p.submit("GET", www.URL+"/buy", ""), "403")
		p.submit("GET", "/buy", "")
	})}))

	wantSeen(t, www)
}

func TestDeclaredFormMayHaveItsSessionInThePath(t *testing.T) {
	s := serve(t, reply(200, "{}"))

	runPage(t, s, visit(PageRequest{URL: "/login", ReadOnly: "signs in"}), func(p *scriptedPage) {
		p.submit("POST", "/login;jsessionid=A1/../orders", "")
		p.submit("POST", "/login;jsessionid=A1.node2", "")
	})

	wantSeen(t, s, "POST /login;jsessionid=A1.node2")
}

func TestStoppedMutationIsFoundInEveryEncoding(t *testing.T) {
	const envelope = `{"query": "mutation Pay { pay }"}`
	stop, wide := PageRequest{URL: "/api", Operation: "Pay", Stop: true}, PageRequest{URL: "/api", ReadOnly: "searches"}
	for _, c := range []struct{ method, at, contentType, body string }{
		{"POST", "/api", "text/plain;charset=UTF-8", envelope},
		{"POST", "/api", "application/graphql", "mutation Pay { pay }"},
		{"POST", "/api", formType, "query=mutation+Pay+%7Bpay%7D"},
		{"POST", "/api", multipartType, multipartField("operations", envelope)},
		{"GET", "/api?operationName=Pay&extensions=%7B%7D", "", ""},
	} {
		s := serve(t, reply(200, `{"data": {}}`))

		result := runPage(t, s, visit(wide, stop), func(p *scriptedPage) {
			p.want(p.send("POST", "/api", `{"doc_id": "4711"}`), "403") // this could be the order too
			p.want(p.send(c.method, c.at, c.body, "Content-Type", c.contentType, "Upgrade-Insecure-Requests", "1"), "204")
		})

		wantPass(t, result)
		wantSeen(t, s)
	}
}

func TestQueryIsSentInEveryEncoding(t *testing.T) {
	s := serve(t, reply(200, `{"data": {}}`))
	requests := []PageRequest{{URL: "/api", Operation: "Pay", Stop: true}, {URL: "/search", ReadOnly: "searches"}}

	wantPass(t, runPage(t, s, visit(requests...), func(p *scriptedPage) {
		p.want(p.send("POST", "/api", `{"query": "{ a }"}`, "Content-Type", "text/plain"), "200")
		p.want(p.send("POST", "/api", "{ a }", "Content-Type", "application/graphql"), "200")
		p.want(p.send("GET", "/api?operationName=Prices&extensions=%7B%7D", ""), "200")
		p.want(p.send("OPTIONS", "/api?operationName=Pay", ""), "200")
		p.want(p.send("POST", "/search", `{"query": "{ a }", "locale": "fr"}`), "200")
		p.want(p.send("POST", "/api", "query=%7Ba%7D&action=pay", "Content-Type", formType), "403")
		p.submit("POST", "/api?operationName=Pay", `{"query": "mutation Pay { pay }"}`)
	}))
}

func TestFormWithMethodFieldIsDeclaredByThatMethod(t *testing.T) {
	for _, c := range []struct {
		at, body string
		header   []string
	}{
		{"/cart", "_method=patch&quantity=2", []string{"Content-Type", formType}},
		{"/cart", multipartField("_method", "PATCH"), []string{"Content-Type", multipartType}},
		{"/cart", `{"_method": "PATCH"}`, nil},
		{"/cart?_method=PATCH", "", nil},
		{"/cart", "", []string{"X-HTTP-Method-Override", "PATCH"}},
	} {
		s := serve(t, reply(200, `{"dry_run": true}`))
		update := PageRequest{Method: "PATCH", URL: "/cart", DryRun: headerDryRun()}

		result := runPage(t, s, visit(PageRequest{URL: "/cart", ReadOnly: "shows the cart"}, update), func(p *scriptedPage) {
			p.want(p.send("POST", "/cart", "_method=delete", "Content-Type", formType), "403")
			p.want(p.send("POST", "/cart?_method=delete", "_method=patch", "Content-Type", formType), "403")
			p.want(p.send("GET", "/cart?_method=patch", ""), "403")
			p.want(p.send("POST", c.at, c.body, c.header...), "200")
			p.want(p.send("POST", c.at, c.body, c.header...), "403")
		})

		wantPass(t, result)
		wantSeen(t, s, "POST "+c.at)
		if got := s.requests()[1]; got.body != c.body || got.header.Get("X-Dry-Run") == "" {
			t.Errorf("the server got %+v", got)
		}
		if allow := result.Steps[1].Page.Blocked[0].Allow; allow != "{method: DELETE, url: "+s.URL+"/cart, stop: true}" {
			t.Errorf("the advice is %s", allow)
		}
	}
}

func TestFormWithMethodFieldIsStoppedByEitherMethod(t *testing.T) {
	for _, method := range []string{http.MethodPost, http.MethodPatch} {
		s := serve(t, reply(200, "{}"))

		wantPass(t, runPage(t, s, visit(PageRequest{Method: method, URL: "/confirm", Stop: true}), func(p *scriptedPage) {
			p.want(p.submit("POST", "/confirm?_method=patch", ""), "204")
		}))

		wantSeen(t, s)
	}
}

func TestQueryMarkerIsNotSentBesideThePagesOwnWordInJSON(t *testing.T) {
	s := serve(t, reply(200, `{"dry": true}`))
	pay := PageRequest{URL: "/pay", DryRun: &DryRun{Query: []Field{{"dry", "1"}}, Proof: "json.dry == true"}}

	result := runPage(t, s, visit(pay), func(p *scriptedPage) { p.send("POST", "/pay", `{"dry": false}`) })

	wantFailure(t, result, ClassGuard, "collides")
	wantSeen(t, s)
}

func TestDeclaredWebSocketSubscribesButSendsNoMutation(t *testing.T) {
	heard := make(chan string, 1)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !websocket.IsWebSocketUpgrade(r) {
			return
		}
		socket, _ := new(websocket.Upgrader).Upgrade(w, r, nil)
		defer func() { _ = socket.Close() }()
		_, message, _ := socket.ReadMessage()
		heard <- string(message)
		_, _, _ = socket.ReadMessage() // until the run ends it
	})
	const subscription = `{"type": "subscribe", "payload": {"query": "subscription { prices }"}}`

	result := runPage(t, s, visit(PageRequest{Method: "WEBSOCKET", URL: "/api", ReadOnly: "subscribes"}), func(p *scriptedPage) {
		socket := p.dial("/api")
		t.Cleanup(func() { _ = socket.Close() })
		_ = socket.WriteMessage(websocket.TextMessage, []byte(`{"type": "subscribe", "payload": {"query": "mutation { pay }"}}`))
		_ = socket.WriteMessage(websocket.TextMessage, []byte(subscription))
		p.want(<-heard, subscription)
	})

	if blocked := result.Steps[0].Page.Blocked; len(blocked) != 1 || blocked[0].Reason != "a message has the mutation pay" {
		t.Errorf("blocked: %+v", blocked)
	}
}
