package main

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/probe/probe/internal/testkit/probetest"
)

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // a string always encodes
	return string(encoded)
}

func harOf(entries ...string) string {
	return `{"log": {"entries": [` + strings.Join(entries, ",") + `]}}`
}

func TestImportSendsTheBodyThatWasRecorded(t *testing.T) {
	t.Parallel()
	const (
		form      = "application/x-www-form-urlencoded"
		multipart = "multipart/form-data; boundary=----b0undary"
		field     = "------b0undary\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\none\r\ntwo\r\n"
		upload    = "------b0undary\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.csv\"\r\n" +
			"Content-Type: text/csv\r\n\r\n1,é\r\n"
		end = "------b0undary--\r\n"
	)
	server := newRecorder(t)
	p := probetest.New(t, "")
	p.Env = []string{`SITE_PASSWORD=p"ss w0rd`}
	// recorded is how the HAR holds the body, if not as its text.
	for _, c := range []struct{ contentType, body, recorded string }{
		{contentType: "application/json", body: `{"a":[1.0,null],"b":"é<\n","password":"p\"ss w0rd"}`},
		{contentType: "application/json", body: "{\n  \"a\": \"\\u00e9\\/\",\n  \"password\": \"p\\\"ss w0rd\"\n}\n"},
		{contentType: "application/vnd.api+json;charset=UTF-8", body: `[{"a":1}]`},
		{contentType: "application/json", body: `{"a":1,"a":2}`},
		{contentType: "application/json", body: `"text"`},
		{contentType: "application/x-ndjson", body: "{\"a\":1}\n{\"a\":2}\n"},
		{contentType: "text/plain;charset=UTF-8", body: "${a} {{ b }}\r\n"},
		{contentType: "application/xml", body: `<a b="&amp;">{{ c }}</a>`},
		{contentType: form, body: "a=x+y&a=%26&password=p%22ss+w0rd"},
		{contentType: form + "; charset=UTF-8", body: "a=x%20y*%7E&b=&password=p%22ss+w0rd"},
		{contentType: form, body: "a=%E9&b"},
		{form, "a=x+y%25&b%5B%5D=%C3%A9", `"params": [{"name": "a", "value": "x y%"}, {"name": "b[]", "value": "é"}]`},
		{form, "a=x+y&b=%C3%A9", `"params": [{"name": "a", "value": "x+y"}, {"name": "b", "value": "%C3%A9"}]`},
		{contentType: multipart, body: field + upload + end},
		{contentType: multipart, body: strings.Replace(field, "\r\n\r\n", "\r\nContent-Id: 1\r\n\r\n", 1) + end},
		{contentType: multipart, body: field + upload + field + end},
		{multipart, field + upload + end, `"params": [{"name": "a", "value": "one\r\ntwo"},
			{"name": "f", "value": "1,é", "fileName": "a.csv", "contentType": "text/csv"}]`},
		{"text/plain", "é\n", `"encoding": "base64", "text": ` + quoted(base64.StdEncoding.EncodeToString([]byte("é\n")))},
		{contentType: "application/json"},
	} {
		probetest.Fetch(t, http.MethodPost, server.URL+"/in?a=%20+", c.body, "Content-Type", c.contentType, "Accept", "*/*")
		want := server.take()
		importAndDeclare(t, p, harOf(fmt.Sprintf(`{"response": {"status": 200.0}, "request": {"method": "POST", "url": %q,
			"bodySize": %d, "headers": [{"name": "content-type", "value": %q}], "postData": {"mimeType": %[3]q, %s}}}`,
			server.URL+"/in?a=%20+", len(c.body), c.contentType, cmp.Or(c.recorded, `"text": `+quoted(c.body)))), "")
		said, code := p.Command("check")
		if got := server.take(); code != 0 || !slices.Equal(got, want) {
			t.Errorf("the browser sent\n%s\nprobe sent\n%s\n%s%s", want, got, said, writtenConfig(t, p))
		}
	}
}

func TestImportedStepFailsIfTheRecordingLacksItsBody(t *testing.T) {
	t.Parallel()
	server := newRecorder(t)
	p := probetest.New(t, "")
	for _, body := range []string{
		`"bodySize": 9`,
		`"postData": {"mimeType": "application/x-protobuf", "text": "a\ufffd"}`,
		`"postData": {"mimeType": "text/plain", "encoding": "base64", "text": "!"}`,
		`"postData": {"mimeType": "multipart/form-data", "params": [{"name": "f", "fileName": "a.png"}]}`,
	} {
		importAndDeclare(t, p, harOf(fmt.Sprintf(`{"response": {"status": 200}, "request": {"method": "POST", "url": %q, %s}}`,
			server.URL, body)), "")
		p.Expect("check", 1, "LOST: ")
	}
}

func TestImportedStepsExpectWhereTheirRedirectsEnded(t *testing.T) {
	t.Parallel()
	// leads has the path that each request is redirected to. Every other request gets a page.
	var leads atomic.Pointer[map[string]string]
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := (*leads.Load())[r.Method+" "+r.URL.RequestURI()]; to != "" {
			http.Redirect(w, r, to, http.StatusSeeOther)
		}
	}))
	t.Cleanup(site.Close)
	entry := func(method, path string, status int, location string) string {
		return fmt.Sprintf(`{"request": {"method": %q, "url": %q},
			"response": {"status": %d, "headers": [{"name": "Location", "value": %q}]}}`,
			method, site.URL+path, status, location)
	}
	p := probetest.New(t, "")
	importAndDeclare(t, p, harOf(
		entry("POST", "/login", 303, "/"), entry("GET", "/", 200, ""),
		entry("POST", "/mail?do=login", 303, "/mail?do=inbox"), entry("GET", "/mail?do=inbox", 200, ""),
		entry("GET", "/account", 200, ""),
		entry("GET", "/latest", 303, "/orders/17/5f3a9c0e77?at=1"), entry("GET", "/orders/17/5f3a9c0e77?at=1", 200, ""),
		entry("GET", "/leave", 303, "/goodbye"),
	), "")
	for _, c := range []struct{ request, to, failing string }{
		{"GET /latest", "/orders/2048/c0ffee0123?at=2", ""},
		{"POST /login", "/#welcome", ""},
		{"POST /login", "", "POST /login"},
		{"POST /login", "/login?next=/", "POST /login"},
		{"POST /login", "/?error=1", "POST /login"},
		{"POST /mail?do=login", "", "POST /mail"},
		{"GET /account", "/login", "GET /account"},
		{"GET /latest", "/orders/17/none", "GET /latest"},
		{"GET /leave", site.URL + "/goodbye", ""},
		{"GET /leave", "/login", "GET /leave"},
	} {
		now := map[string]string{
			"POST /login":         "/",
			"POST /mail?do=login": "/mail?do=inbox",
			"GET /latest":         "/orders/17/5f3a9c0e77?at=1",
			"GET /leave":          "/goodbye",
		}
		now[c.request] = c.to
		leads.Store(&now)
		if c.failing == "" {
			p.Expect("check", 0)
		} else {
			p.Expect("check", 1, "✗ "+c.failing+":")
		}
	}
}

func TestWebSocketRecordedAsHTTPBecomesAWebSocketStep(t *testing.T) {
	t.Parallel()
	heard := make(chan string, 2)
	var silent atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		socket, err := (&websocket.Upgrader{Subprotocols: []string{"prices.v1"}}).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = socket.Close() }()
		_, message, _ := socket.ReadMessage()
		heard <- socket.Subprotocol() + " " + string(message)
		if !silent.Load() {
			_ = socket.WriteMessage(websocket.TextMessage, []byte("9.99"))
			_, _ = io.Copy(io.Discard, socket.NetConn())
		}
	}))
	t.Cleanup(site.Close)
	p := probetest.New(t, "")
	importAndDeclare(t, p, harOf(fmt.Sprintf(`{"response": {"status": 101}, "request": {"method": "GET", "url": %q, "headers": [
		{"name": "Upgrade", "value": "websocket"}, {"name": "Sec-WebSocket-Protocol", "value": "prices.v1"}]},
		"_webSocketMessages": [{"type": "send", "opcode": 1, "data": "{\"watch\": \"A1\"}"},
			{"type": "receive", "opcode": 1, "data": "1"}]}`,
		site.URL+"/live")), "")
	p.Expect("check", 0)
	if got := <-heard; got != `prices.v1 {"watch": "A1"}` {
		t.Errorf("the site heard %q", got)
	}
	silent.Store(true)
	p.Expect("check", 1)
}
