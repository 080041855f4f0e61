package checks

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/miekg/dns"

	"github.com/probe/probe/checks/internal/guard"
)

func TestSendingOnASocketNeedsADeclaration(t *testing.T) {
	for key, protocol := range map[string]Protocol{
		"tcp":       TCP{Address: "a:1", Send: "FLUSHALL"},
		"websocket": WebSocket{URL: "wss://a/", Send: []Text{"buy"}},
	} {
		wantProblem(t, Spec{Steps: []Step{{Protocol: protocol}}}, "steps.0."+key+".send", "could write to production")
		wantProblem(t, Spec{Steps: []Step{{Protocol: protocol, ReadOnly: "yes"}}}, "steps.0.read_only", "a reason in words")
		wantProblem(t, Spec{Steps: []Step{{Protocol: protocol, DryRun: headerDryRun()}}}, "steps.0.dry_run", "cannot mark")
		wantProblem(t, Spec{Steps: []Step{{Protocol: protocol, ReadOnly: "reads", Poll: &Poll{Until: "true"}}}},
			"steps.0.poll", "cannot poll")
	}
}

func TestTCPConversations(t *testing.T) {
	received := make(chan string, 16)
	address := Text(listen(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "220 ready\r\n")
		line, _ := bufio.NewReader(conn).ReadString('\n')
		received <- line
		if line != "" {
			_, _ = fmt.Fprintf(conn, "250 %s", line)
		}
	}))
	wantReceived := func(want string) {
		t.Helper()
		if got := <-received; got != want {
			t.Errorf("the server received %q, want %q", got, want)
		}
	}
	wantPass(t, runSteps(t, Step{Protocol: TCP{Address: address}}))
	wantReceived("")
	wantFailure(t, runSteps(t, Step{Protocol: TCP{Address: address}, Expect: []Text{`body.startsWith("SSH")`}}),
		ClassExpect, `body is "220 ready"`)
	wantReceived("")

	talk := func(value, until Text) *Journey {
		return compile(t, Spec{Vars: []Field{{"key", value}}, Steps: []Step{{
			Protocol: TCP{Address: address, Send: "GET {{ vars.key }}\r\n", Until: until},
			ReadOnly: "only reads",
			Expect:   []Text{`body.find("250 GET (\\w+)") == "a"`},
		}}})
	}
	wantPass(t, mustRun(t, talk(`"a"`, `body.contains("250")`), RunOptions{}))
	wantReceived("GET a\r\n")
	wantFailure(t, mustRun(t, talk(`"a"`, `body.contains("END")`), RunOptions{}),
		ClassConnection, `was still false (body is "220 ready 250 GET a"), then no answer: the server closed`)
	wantReceived("GET a\r\n")
	wantFailure(t, mustRun(t, talk(`"a\r\nFLUSHALL"`, ""), RunOptions{}), ClassTemplate, "line break")

	unclassified := talk(`"a"`, "")
	unclassified.compiled.Steps[0].Permit.Ground = guard.Refused
	wantFailure(t, mustRun(t, unclassified, RunOptions{}), ClassGuard, "not declared")
	wantReceived("")
}

func TestTCPFailuresAreNamed(t *testing.T) {
	run := func(serve func(net.Conn)) Result {
		step := Step{Protocol: TCP{Address: Text(listen(t, serve))}, Expect: []Text{`body.contains("ok")`}}
		return mustRun(t, compile(t, Spec{Timeout: time.Second, MaxBody: 1000, Steps: []Step{step}}), RunOptions{})
	}
	wantFailure(t, run(func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }), ClassTimeout, "connected, but no answer within")
	wantFailure(t, run(func(net.Conn) {}), ClassConnection, "the server closed the connection")
	wantFailure(t, run(func(conn net.Conn) { _, _ = conn.Write(make([]byte, 5000)) }), ClassBody, "max_body")
	wantFailure(t, runSteps(t, Step{Protocol: TCP{Address: "127.0.0.1:1"}}), ClassConnect, "connection refused")
	wantProblem(t, Spec{Steps: []Step{{Protocol: TCP{Address: "shop"}}}}, "steps.0.tcp.address", "host and port")
}

func TestWebSocketSharesTheRunsCookiesAndVars(t *testing.T) {
	received := make(chan string, 16)
	s := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			w.Header().Set("Set-Cookie", "sid=1")
			_, _ = io.WriteString(w, `{"room":"a\"b"}`)
			return
		}
		if r.Header.Get("Cookie") != "sid=1" {
			http.Error(w, "sign in first", http.StatusForbidden)
			return
		}
		socket, err := (&websocket.Upgrader{Subprotocols: []string{"prices"}}).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = socket.Close() }()
		_ = socket.WriteMessage(websocket.TextMessage, []byte("hello"))
		_, message, _ := socket.ReadMessage()
		received <- string(message)
		_ = socket.WriteMessage(websocket.TextMessage, []byte(`{"type":"price","value":3}`))
		_ = socket.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, "restarting"))
	})
	url := Text(strings.Replace(s.URL, "https", "wss", 1))
	run := func(step Step) Result {
		return mustRun(t, compile(t, Spec{
			RootCAs: s.ca(),
			Steps:   []Step{{URL: s.url("/login"), Capture: []Field{{"room", "json.room"}}}, step},
		}), RunOptions{})
	}
	socket := WebSocket{
		URL:          url,
		Subprotocols: []string{"prices"},
		Send:         []Text{`{"join": "{{ vars.room }}"}`},
		Until:        `json.type == "price"`,
	}
	r := run(Step{
		Protocol: socket,
		ReadOnly: "subscribes",
		Expect:   []Text{`json.value == 3 && headers["sec-websocket-protocol"] == "prices"`},
	})
	wantPass(t, r)
	if got := <-received; got != `{"join":"a\"b"}` || r.Steps[1].URL != string(url) {
		t.Errorf("%s received %s", r.Steps[1].URL, got)
	}
	wantPass(t, run(Step{Protocol: WebSocket{URL: url}, Expect: []Text{`body == "hello"`}}))
	if got := <-received; got != "" {
		t.Errorf("a step that only listens sent %s", got)
	}
	socket.Until = `json.type == "stock"`
	wantFailure(t, run(Step{Protocol: socket, ReadOnly: "subscribes"}),
		ClassConnection, `message 2 (json.type is "price"), then the server closed the WebSocket with code 1001: restarting`)
	wantFailure(t, mustRun(t, compile(t, Spec{RootCAs: s.ca(), Steps: []Step{{Protocol: WebSocket{URL: url}}}}), RunOptions{}),
		ClassStatus, "403 Forbidden, expected an upgrade to WebSocket: sign in first")
}

// serveDNS answers over UDP and TCP on one port. It drops the first packet for lossy.test, and all for silent.test.
func serveDNS(t *testing.T) Text {
	zone := map[string][]string{
		"shop.test.":             {"shop.test. 60 CNAME lb.test.", "lb.test. 30 A 10.0.0.2", "lb.test. 30 A 10.0.0.1"},
		"lossy.test.":            {"lossy.test. A 10.0.0.3"},
		"late.test.":             {"late.test. A 10.0.0.4"},
		"old.test.":              {"old.test. A 10.0.0.5"},
		"mail.test.":             {"mail.test. MX 10 mx.test."},
		"big.test.":              {`big.test. TXT "v=spf1 " "-all"`},
		"1.0.0.10.in-addr.arpa.": {"1.0.0.10.in-addr.arpa. PTR lb.test."},
	}
	var lost atomic.Bool
	var firstAsker atomic.Pointer[string]
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, question *dns.Msg) {
		name, reply := question.Question[0].Name, new(dns.Msg).SetReply(question)
		if name == "silent.test." || name == "lossy.test." && !lost.Swap(true) {
			return
		}
		if name == "late.test." {
			if firstAsker.CompareAndSwap(nil, new(w.RemoteAddr().String())) {
				return
			}
			// Only once the first try has timed out does its answer go, to the port that it came from.
			if *firstAsker.Load() != w.RemoteAddr().String() {
				return
			}
		}
		if name == "old.test." && question.IsEdns0() != nil {
			_ = w.WriteMsg(&dns.Msg{MsgHdr: dns.MsgHdr{Id: question.Id, Response: true, Rcode: dns.RcodeFormatError}})
			return
		}
		if zone[name] == nil {
			reply.Rcode = dns.RcodeNameError
		}
		reply.Truncated = name == "big.test." && w.LocalAddr().Network() == "udp"
		if !reply.Truncated {
			for _, line := range zone[name] {
				record, _ := dns.NewRR(line)
				reply.Answer = append(reply.Answer, record)
			}
		}
		_ = w.WriteMsg(reply)
	})
	for {
		stream, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		packets, err := net.ListenPacket("udp", stream.Addr().String())
		if err != nil {
			_ = stream.Close()
			continue
		}
		for _, server := range []*dns.Server{{Listener: stream}, {PacketConn: packets}} {
			started := make(chan struct{})
			server.Handler, server.NotifyStartedFunc = handler, func() { close(started) }
			go func() { _ = server.ActivateAndServe() }()
			<-started
			t.Cleanup(func() { _ = server.Shutdown() })
		}
		return Text(stream.Addr().String())
	}
}

func TestDNS(t *testing.T) {
	server := serveDNS(t)
	run := func(lookup DNS, expect ...Text) Result {
		lookup.Server = server
		return mustRun(t, compile(t, Spec{
			ConnectTimeout: 1500 * time.Millisecond,
			Steps:          []Step{{Protocol: lookup, Expect: expect}},
		}), RunOptions{})
	}
	wantPass(t, run(DNS{Name: "shop.test"}, `json.records == ["10.0.0.1", "10.0.0.2"]`,
		`json.answers[0].data == "lb.test." && json.answers[0].ttl == 60`))
	wantPass(t, run(DNS{Name: "mail.test", Type: "mx", TCP: true}, `json.records == ["mx.test."]`))
	wantPass(t, run(DNS{Name: "big.test", Type: "TXT"}, `json.records == ["v=spf1 -all"]`))
	wantPass(t, run(DNS{Name: "10.0.0.1", Type: "PTR"}, `"lb.test." in json.records`))
	wantPass(t, run(DNS{Name: "lossy.test"}))
	wantPass(t, run(DNS{Name: "late.test"}))
	wantPass(t, run(DNS{Name: "old.test"}))
	wantPass(t, run(DNS{Name: "{{ uuid() }}.test", Rcode: "nxdomain"}))
	wantFailure(t, run(DNS{Name: "gone.test"}), ClassDNS, "answered NXDOMAIN for gone.test, expected NOERROR")
	wantFailure(t, run(DNS{Name: "mail.test"}), ClassDNS, "has no A record for mail.test")
	wantFailure(t, run(DNS{Name: "silent.test"}), ClassDNS, "no reply from "+string(server)+" within 1.5s")
	wantProblem(t, Spec{Steps: []Step{{Protocol: DNS{Name: "a.test", Type: "AXFR"}}}}, "steps.0.dns.type", "not a type to look up")
	wantProblem(t, Spec{Steps: []Step{{Protocol: DNS{Name: "https://a.test/"}}}}, "steps.0.dns.name", "no scheme")
}
