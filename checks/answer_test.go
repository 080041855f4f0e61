package checks

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/probe/probe/internal/testkit/carttest"
	"github.com/probe/probe/internal/testkit/grpctest"
)

// failedAnswer returns the answer of the step that failed.
func failedAnswer(t *testing.T, r Result, class Class) *Answer {
	t.Helper()
	wantFailure(t, r, class, "")
	a := r.Steps[len(r.Steps)-1].Answer
	if a == nil {
		t.Fatalf("the step that failed has no answer: %+v", r.Failure)
	}
	return a
}

func TestFailedStepKeepsWhereItEndedAndWhatCameBack(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			http.Redirect(w, r, "/new?page=2", http.StatusFound)
			return
		}
		w.Header()["Via"] = []string{"edge", "sidecar"}
		reply(500, `{"error":"connect ECONNREFUSED 10.0.0.5:5432"}`)(w, r)
	})
	a := failedAnswer(t, runSteps(t, Step{URL: shop.url("/old")}), ClassStatus)
	if a.Status != 500 || a.URL != shop.URL+"/new?page=2" || a.Address != shop.address() || a.Headers["via"] != "edge, sidecar" {
		t.Errorf("the answer is %+v", a)
	}
	if a.Body != `{"error":"connect ECONNREFUSED 10.0.0.5:5432"}` || a.Size != len(a.Body) || a.Cut {
		t.Errorf("the body is %q, of %d bytes, cut: %v", a.Body, a.Size, a.Cut)
	}
}

func TestEveryWayToFailKeepsWhatIsKnown(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/stall":
			_, _ = io.WriteString(w, "the start of it\n")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case "/events":
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "data: {\"state\":\"broken\"}\n\n")
		case "/silent":
			<-r.Context().Done()
		case "/hangup":
			hangUp(w, r)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/large":
			_, _ = io.WriteString(w, strings.Repeat("much ", 1000))
		case "/graphql":
			reply(200, `{"errors":[{"message":"no database"}]}`)(w, r)
		default:
			reply(200, `{"orders":1}`)(w, r)
		}
	})
	verified := checkout(shop.url("/orders"))
	verified.DryRun.Verify = &Step{URL: shop.url("/count"), Expect: []Text{"json.orders == 0"}}
	readsBody := []Text{`body == "x"`}
	for name, c := range map[string]struct {
		step   Step
		class  Class
		status int
		body   string
		isCut  bool
	}{
		"expect":          {Step{URL: shop.url("/"), Expect: []Text{"json.orders == 2"}}, ClassExpect, 200, `{"orders":1}`, false},
		"capture":         {Step{URL: shop.url("/"), Capture: []Field{{"id", "json.id"}}}, ClassCapture, 200, `{"orders":1}`, false},
		"proof":           {checkout(shop.url("/orders")), ClassProof, 200, `{"orders":1}`, false},
		"verify":          {verified, ClassProof, 200, `{"orders":1}`, false},
		"stalled body":    {Step{URL: shop.url("/stall"), Expect: readsBody}, ClassTimeout, 200, "the start of it", true},
		"too large":       {Step{URL: shop.url("/large"), Expect: readsBody}, ClassBody, 200, "much much", true},
		"no answer":       {Step{URL: shop.url("/silent")}, ClassTimeout, 0, "", false},
		"hung up":         {Step{URL: shop.url("/hangup")}, ClassConnection, 0, "", false},
		"redirect loop":   {Step{URL: shop.url("/loop")}, ClassRedirect, 302, "Found", false},
		"event stream":    {Step{URL: shop.url("/events"), Expect: []Text{`json.state == "ok"`}}, ClassExpect, 200, `"broken"`, false},
		"GraphQL":         {Step{Protocol: GraphQL{URL: shop.url("/graphql"), Query: "{ a }"}}, ClassExpect, 200, "no database", false},
		"refused upgrade": {Step{Protocol: WebSocket{URL: "ws" + shop.url("/")[4:]}}, ClassStatus, 200, `{"orders":1}`, false},
		"poll": {
			Step{URL: shop.url("/"), Poll: &Poll{Until: "json.orders == 2", Every: 100 * time.Millisecond}},
			ClassExpect, 200, `{"orders":1}`, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			timeout := 10 * time.Second
			if c.class == ClassTimeout || c.step.Poll != nil {
				timeout = time.Second
			}
			j := compile(t, Spec{Steps: []Step{c.step}, Timeout: timeout, MaxBody: 1000})
			a := failedAnswer(t, mustRun(t, j, RunOptions{}), c.class)
			isFromShop := strings.HasPrefix(a.URL, shop.URL) && a.Address == shop.address()
			if !isFromShop || a.Status != c.status || !strings.Contains(a.Body, c.body) || a.Cut != c.isCut {
				t.Errorf("the answer is %+v", a)
			}
		})
	}
}

func TestAnswerNamesTheAddressThatRefused(t *testing.T) {
	gone := serve(t, reply(200, "{}"))
	gone.Close()
	resolve := map[string]string{"shop.test": gone.address()}
	j := compile(t, Spec{Steps: []Step{{URL: "http://shop.test/a"}}, Resolve: resolve, Proxy: NoProxy})
	a := failedAnswer(t, mustRun(t, j, RunOptions{}), ClassConnect)
	if a.Address != gone.address() || a.URL != "http://shop.test/a" || a.Status != 0 || a.Headers == nil {
		t.Errorf("the answer is %+v", a)
	}
}

func TestAnswerNamesACertificateAlikeWhetherOrNotItWasRefused(t *testing.T) {
	shop := serveTLS(t, reply(500, "{}"))
	steps := []Step{{URL: shop.url("/")}}
	refused := failedAnswer(t, runSteps(t, steps...), ClassTLS)
	accepted := failedAnswer(t, mustRun(t, compile(t, Spec{Steps: steps, InsecureTLS: true}), RunOptions{}), ClassStatus)
	isNamed := strings.HasPrefix(refused.Certificate, "example.com (from ")
	if !isNamed || refused.Certificate != accepted.Certificate || refused.Address == "" {
		t.Errorf("refused: %+v\naccepted: %+v", refused, accepted)
	}
}

func TestAnswerIsTheTokenServersForEveryJourneyThatItRefuses(t *testing.T) {
	login := serve(t, reply(401, `{"error":"invalid_client","error_description":"s3cret-of-probe has expired"}`))
	auth := &Auth{OAuth2: &OAuth2{TokenURL: login.url("/token"), ClientID: "probe", ClientSecret: "s3cret-of-probe"}}
	spec := Spec{Auth: auth, Steps: []Step{{URL: serve(t, reply(200, "{}")).url("/")}}}
	for _, j := range []*Journey{compile(t, spec), compile(t, spec)} {
		a := failedAnswer(t, mustRun(t, j, RunOptions{}), ClassAuth)
		isOfLogin := a.URL == login.URL+"/token" && a.Address == login.address()
		if !isOfLogin || a.Status != 401 || !strings.Contains(a.Body, "[hidden] has expired") {
			t.Errorf("the answer is %+v", a)
		}
	}
}

func TestStepThatSentNothingHasItsURLAndNoEarlierAnswer(t *testing.T) {
	shop := serve(t, reply(200, `{"a":1}`))
	a := failedAnswer(t, runSteps(t, Step{URL: shop.url("/")}, Step{URL: shop.url("/{{ json.id }}")}), ClassTemplate)
	if a.URL != shop.URL+"/{{ json.id }}" || a.Status != 0 || a.Body != "" || a.Address != "" {
		t.Errorf("the answer is %+v", a)
	}
}

func TestTCPStepKeepsWhatTheServerSaid(t *testing.T) {
	address := listen(t, func(conn net.Conn) { _, _ = io.WriteString(conn, "421 too many connections\r\n") })
	a := failedAnswer(t, runSteps(t, Step{Protocol: TCP{Address: Text(address), Until: `body.startsWith("220")`}}), ClassConnection)
	if a.Body != "421 too many connections\n" || a.Address != address || a.Status != 0 {
		t.Errorf("the answer is %+v", a)
	}
}

func TestSlowRunKeepsTheAnswerOfItsLongestStep(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/search" {
			time.Sleep(500 * time.Millisecond)
		}
		w.Header().Set("X-Cache", "MISS")
	})
	j := compile(t, Spec{Slow: 50 * time.Millisecond, Steps: []Step{{URL: shop.url("/search")}, {URL: shop.url("/")}}})
	r := mustRun(t, j, RunOptions{})
	if r.Outcome != Slow || r.Steps[0].Answer.Headers["x-cache"] != "MISS" || r.Steps[1].Answer != nil {
		t.Errorf("the run is %+v", r)
	}
}

func TestCleanupStepThatFailsKeepsItsAnswer(t *testing.T) {
	shop, sessions := serve(t, reply(200, "{}")), serve(t, reply(500, `{"error":"no store"}`))
	j := compile(t, Spec{Steps: []Step{{URL: shop.url("/")}}, Cleanup: []Step{{Name: "leave", URL: sessions.url("/leave")}}})
	r := mustRun(t, j, RunOptions{})
	wantPass(t, r)
	if left := r.Cleanup[0]; left.Answer.Status != 500 || left.Answer.Body != `{"error":"no store"}` || left.Curl != "" {
		t.Errorf("the cleanup is %+v", left)
	}
}

func TestPassingRunHasAnswersAndVarsOnlyIfAskedFor(t *testing.T) {
	shop := serve(t, reply(200, `{"ok":true}`))
	j := compile(t, Spec{Vars: []Field{{"sku", `"A{{ 1 + 1 }}"`}, {"sizes", `[1,2]`}}, Steps: []Step{{URL: shop.url("/")}}})
	if r := mustRun(t, j, RunOptions{}); r.Vars != nil || r.Steps[0].Answer != nil {
		t.Errorf("the run has %v and %+v", r.Vars, r.Steps[0].Answer)
	}
	r := mustRun(t, j, RunOptions{KeepAnswers: true})
	step := r.Steps[0]
	if fmt.Sprint(r.Vars) != "map[sizes:[1,2] sku:A2]" || step.Answer.Body != `{"ok":true}` || step.LastPass != nil || step.Curl != "" {
		t.Errorf("the run has %v and %+v", r.Vars, step)
	}
}

func TestAnswerIsBoundedAndHarmless(t *testing.T) {
	for name, c := range map[string]struct{ body, want string }{
		"long":          {strings.Repeat("é ", 100_000), "é é"},
		"binary":        {"\x89PNG\r\n\x1a\n\x00\x00", "(10 bytes that are not text)"},
		"badly encoded": {"caf\xe9 \xff", "caf\uFFFD \uFFFD"},
		"steering":      {"a\x1b[2Jb\u202ec", "a\uFFFD[2Jb\uFFFDc"},
	} {
		shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
			for i := range 100 {
				w.Header().Set(fmt.Sprint("X-", i), strings.Repeat("v", 600))
			}
			reply(500, c.body)(w, r)
		})
		a := failedAnswer(t, runSteps(t, Step{URL: shop.url("/")}), ClassStatus)
		if !strings.HasPrefix(a.Body, c.want) || !utf8.ValidString(a.Body) || len(a.Body) > 4<<10 || a.Size != len(c.body) {
			t.Errorf("%s: the body is %.80q, with %d of %d bytes", name, a.Body, len(a.Body), a.Size)
		}
		if len(a.Headers) != 64 || utf8.RuneCountInString(a.Headers["x-0"]) != 500 {
			t.Errorf("%s: there are %d headers, such as %q", name, len(a.Headers), a.Headers["x-0"])
		}
	}
}

func TestGRPCStepKeepsItsStatusWithDetailsAndItsMetadata(t *testing.T) {
	shop := grpctest.Start(t, "v1", grpc.UnaryInterceptor(
		func(ctx context.Context, _ any, _ *grpc.UnaryServerInfo, _ grpc.UnaryHandler) (any, error) {
			_ = grpc.SetTrailer(ctx, metadata.Pairs("x-served-by", "pod-2"))
			detail := &errdetails.ErrorInfo{Reason: "POOL_EMPTY"}
			failure, _ := status.New(codes.Unavailable, "no way in with pä ss%word").WithDetails(detail)
			return nil, failure.Err()
		}))
	health := Step{Protocol: GRPC{Address: Text(shop.Address), Plaintext: true}, Headers: []Field{{"X-Who", Insert("WHO", "pä ss%word")}}}
	health.Headers[0].Value = `{{ base64.encode(bytes("` + health.Headers[0].Value + `")) }}`
	r := runSteps(t, health)
	a := failedAnswer(t, r, ClassStatus)
	if a.Error != `no way in with ${WHO} (ErrorInfo {"reason":"POOL_EMPTY"})` || a.Status != 0 || a.Address != shop.Address {
		t.Errorf("the answer is %+v", a)
	}
	if a.Headers["x-served-by"] != "pod-2" || a.Headers["grpc-message"] != "no way in with ${WHO}" || r.Steps[0].Curl != "" {
		t.Errorf("the metadata is %v, and the command %q", a.Headers, r.Steps[0].Curl)
	}

	price := Step{Protocol: callTo(grpctest.Start(t, "v1"), "GetPrice", `{"sku":"A1"}`), Expect: []Text{"json.dry_run"}}
	if a = failedAnswer(t, runSteps(t, price), ClassExpect); !strings.Contains(a.Body, "1999") || len(a.Fields) == 0 || a.Error != "" {
		t.Errorf("the answer is %+v", a)
	}
}

func TestWebSocketKeepsItsLastMessageAndWhyItWasClosed(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil); err == nil {
			_ = socket.WriteMessage(websocket.TextMessage, []byte(`{"type":"hello"}`))
			_ = socket.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseInternalServerErr, "no broker"))
			_ = socket.Close()
		}
	})
	r := runSteps(t, Step{Protocol: WebSocket{URL: "ws" + shop.url("/")[4:], Until: `json.type == "price"`}})
	a := failedAnswer(t, r, ClassConnection)
	if a.Body != `{"type":"hello"}` || a.Error != "no broker" || a.Headers["upgrade"] != "websocket" || a.Address != shop.address() {
		t.Errorf("the answer is %+v", a)
	}
}

func TestDNSStepKeepsTheReply(t *testing.T) {
	server := serveDNS(t)
	a := failedAnswer(t, runSteps(t, Step{Protocol: DNS{Name: "gone.test", Server: server}}), ClassDNS)
	if !strings.Contains(a.Body, "NXDOMAIN") || a.Address != string(server) || a.Status != 0 {
		t.Errorf("the answer is %+v", a)
	}
}

func TestOutlineIsReadFromTheWholeBody(t *testing.T) {
	items := strings.Repeat(`{"sku":"A1"},`, 40_000)
	shop := serve(t, reply(200, `{"items":[`+items+`{}],"errors":[{"message":"connect ECONNREFUSED 10.0.0.5:5432"}]}`))
	a := failedAnswer(t, runSteps(t, Step{URL: shop.url("/"), Expect: []Text{"json.total > 0"}}), ClassExpect)
	if !a.Cut || a.Fields["items[].sku"] != "string" || !strings.Contains(a.Error, "ECONNREFUSED") {
		t.Errorf("the error is %q, and the fields are %v", a.Error, a.Fields)
	}
}

func TestCleanupStepThatStopsARunKeepsItsAnswer(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, accountCart())
		c.Set(carttest.Answer(http.StatusConflict, "the cart is locked"), "empty")
		c.run(j)
		r := c.run(j)
		last := r.Steps[len(r.Steps)-1]
		if !r.StoppedAtCleanup || last.Answer.Body != "the cart is locked" || last.Curl != "" {
			t.Errorf("the last step is %+v", last)
		}
	})
}
