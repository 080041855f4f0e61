package checks

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/probe/probe/checks/internal/step/grpcstep"
	"github.com/probe/probe/internal/testkit/grpctest"
)

func TestHealthCalledByNameFailsUnlessServing(t *testing.T) {
	shop := grpctest.Start(t, "")
	shop.Health.SetServingStatus("", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	call := GRPC{Address: Text(shop.Address), Plaintext: true, Method: grpcstep.HealthMethod}
	wantFailure(t, runSteps(t, Step{Protocol: call}), ClassStatus, "NOT_SERVING")
	wantPass(t, runSteps(t, Step{Protocol: call, Expect: []Text{`json.status == "NOT_SERVING"`}}))
}

func TestJourneysContentTypeDoesNotMislabelABody(t *testing.T) {
	s := serve(t, reply(200, `{"data":{}}`))
	post := Step{Method: "POST", URL: "/", ReadOnly: "searches"}
	form, upload, document, raw := post, post, post, post
	form.Form, upload.Multipart, document.JSON, raw.Body = []Field{{"q", "a"}}, []Part{{Name: "q", Content: "a"}}, "{}", "a"
	query := Step{Protocol: GraphQL{URL: "/", Query: "{ a }"}}
	const vendor, encoded = "application/vnd.api+json", "application/x-www-form-urlencoded"
	for _, c := range []struct {
		step            Step
		inherited, want string
	}{
		{form, vendor, encoded}, {upload, vendor, "multipart/form-data"}, {document, vendor, vendor}, {raw, vendor, vendor},
		{document, encoded, "application/json"}, {query, encoded, "application/json"},
	} {
		spec := Spec{BaseURL: s.url(""), Headers: []Field{{"content-type", Text(c.inherited)}}, Steps: []Step{c.step}}
		wantPass(t, mustRun(t, compile(t, spec), RunOptions{}))
		if got := s.requests()[len(s.requests())-1]; !strings.HasPrefix(got.header.Get("Content-Type"), c.want) {
			t.Errorf("%s was sent as %s", got.body, got.header.Get("Content-Type"))
		}
	}
}

// Read as a form, a variable with &query=mutation… in it would take the place of the query that was parsed.
func TestGraphQLIsOnlySentAsJSON(t *testing.T) {
	step := Step{
		Protocol: GraphQL{URL: "https://a/", Query: "{ a }"},
		Headers:  []Field{{"Content-Type", "application/x-www-form-urlencoded"}},
	}
	wantProblem(t, Spec{Steps: []Step{step}}, "steps.0.headers", "sent as JSON")
}

func TestJSONSchemaSurvivesANumberOfAnySize(t *testing.T) {
	s := serve(t, reply(200, `{"price":1e99999999}`))
	wantFailure(t, runSteps(t, Step{URL: s.url("/"), JSONSchema: `{"properties":{"price":{"maximum":5}}}`}), ClassBody, "number")
}

func serveWebSocket(t *testing.T, talk func(*websocket.Conn)) Text {
	return Text("ws" + strings.TrimPrefix(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil); err == nil {
			talk(socket)
			_ = socket.Close()
		}
	}).URL, "http"))
}

func TestValueCannotBreakOutOfAWebSocketMessage(t *testing.T) {
	url := serveWebSocket(t, func(socket *websocket.Conn) {
		kind, message, _ := socket.ReadMessage()
		_ = socket.WriteMessage(kind, message)
	})
	for _, message := range []Text{
		`{ "watch": "{{ vars.v }}", "n": {{ 1 }} }`,
		`[{"watch": "{{ vars.v }}", "n": {{ 1 }} }]`,
		`42["watch", "{{ vars.v }}"]`,
	} {
		step := Step{
			Protocol: WebSocket{URL: url, Send: []Text{message}},
			ReadOnly: "subscribes",
			Expect:   []Text{`body.contains('"a\\",\\"buy"')`},
		}
		wantPass(t, mustRun(t, compile(t, Spec{Vars: []Field{{"v", `"a\",\"buy"`}}, Steps: []Step{step}}), RunOptions{}))
	}
}

func TestWebSocketRefusesTheHeadersOfItsHandshake(t *testing.T) {
	wantProblem(t, Spec{Steps: []Step{{Protocol: WebSocket{URL: "wss://a/"}, Headers: []Field{{"Sec-WebSocket-Key", "copied"}}}}},
		"steps.0.headers", "probe sets")
}

func TestUnansweredTCPMessageWithoutALineEndSaysSo(t *testing.T) {
	address := listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	step := Step{Protocol: TCP{Address: Text(address), Send: "PING"}, ReadOnly: "pings", Expect: []Text{`body != ""`}}
	wantFailure(t, mustRun(t, compile(t, Spec{Timeout: time.Second, Steps: []Step{step}}), RunOptions{}),
		ClassTimeout, "what was sent has no line end")
}

func TestJourneyThatRunsOutOfTimeLeavesNoTokenFailureForOthers(t *testing.T) {
	var patient atomic.Bool
	tokens := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !patient.Load() {
			waitForClient(w, r)
		}
		reply(200, `{"access_token":"a-token"}`)(w, r)
	})
	spec := Spec{
		Auth:  &Auth{OAuth2: &OAuth2{TokenURL: tokens.url("/"), ClientID: "probe"}},
		Steps: []Step{{URL: serve(t, reply(200, "")).url("/")}},
	}
	other := compile(t, spec)
	spec.Timeout = 50 * time.Millisecond
	wantFailure(t, mustRun(t, compile(t, spec), RunOptions{}), ClassAuth, "50ms")
	patient.Store(true)
	wantPass(t, mustRun(t, other, RunOptions{}))
}

func TestGRPCAtTheWrongKindOfPortSaysWhatToChange(t *testing.T) {
	wantFailure(t, runSteps(t, Step{Protocol: GRPC{Address: Text(grpctest.Start(t, "").Address)}}), ClassTLS, "plaintext: true")
	web := Text(listen(t, func(conn net.Conn) {
		// An answer that comes before the whole request gives another error.
		request := bufio.NewScanner(conn)
		request.Split(func(read []byte, _ bool) (int, []byte, error) {
			if bytes.Contains(read, []byte("pricing")) {
				return len(read), read, nil
			}
			return 0, nil, nil
		})
		request.Scan()
		_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		_, _ = io.Copy(io.Discard, conn)
	}))
	wantFailure(t, runSteps(t, Step{Protocol: GRPC{Address: web, Plaintext: true, HealthOf: "pricing"}}), ClassConnection, "gRPC port")
}

func TestTCPHasNoStatusToExpect(t *testing.T) {
	wantProblem(t, Spec{Steps: []Step{{Protocol: TCP{Address: "a:1"}, Expect: []Text{"status == 200"}}}},
		"steps.0.expect", "no status or headers")
}

func TestTranscriptHasNoMessageThatWasNeverSent(t *testing.T) {
	j := compile(t, Spec{Steps: []Step{{Protocol: TCP{Address: "127.0.0.1:1", Send: "PING\r\n"}, ReadOnly: "pings"}}})
	if got := mustRun(t, j, RunOptions{Transcript: true}).Steps[0].Transcript; got != "> connect to tcp://127.0.0.1:1\n" {
		t.Errorf("the transcript is:\n%s", got)
	}
}
