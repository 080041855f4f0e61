package checks

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/probe/probe/internal/testkit/grpctest"
)

func callTo(shop *grpctest.Shop, method string, request Text) GRPC {
	return GRPC{Address: Text(shop.Address), Plaintext: true, Method: "shop.v1.Shop/" + method, Request: request}
}

func TestGRPCHealth(t *testing.T) {
	https := serveTLS(t, reply(502, "<h1>Bad Gateway</h1>"))
	shop := grpctest.Start(t, "", grpc.Creds(credentials.NewServerTLSFromCert(&https.TLS.Certificates[0])))
	shop.Health.SetServingStatus("pricing", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	run := func(call GRPC) Result {
		return mustRun(t, compile(t, Spec{
			RootCAs: https.ca(),
			Steps:   []Step{{Protocol: call, Expect: []Text{"tls.days_left > 1"}}},
		}), RunOptions{})
	}
	wantPass(t, run(GRPC{Address: Text(shop.Address)}))
	wantFailure(t, run(GRPC{Address: Text(shop.Address), HealthOf: "pricing"}), ClassStatus, "health is NOT_SERVING")
	wantFailure(t, run(GRPC{Address: Text(shop.Address), HealthOf: "other"}),
		ClassStatus, "status is NOT_FOUND, expected OK: unknown service")
	wantFailure(t, run(GRPC{Address: Text(https.address())}), ClassStatus, "not gRPC: status 502 Bad Gateway")
	wantFailure(t, run(GRPC{Address: Text(grpctest.Start(t, "").Address)}), ClassTLS, "does not speak TLS")
}

func TestGRPCCallByReflectionOrDescriptors(t *testing.T) {
	for _, version := range []string{"v1", "v1alpha", ""} {
		shop := grpctest.Start(t, version)
		call := callTo(shop, "GetPrice", `{"sku":"{{ vars.sku }}"}`)
		if version == "" {
			wantFailure(t, runSteps(t, Step{Protocol: callTo(shop, "GetPrice", "")}), ClassStatus, "no reflection; give descriptors")
			call.Descriptors = shop.Descriptors
		}
		wantPass(t, mustRun(t, compile(t, Spec{Vars: []Field{{"sku", `"A1"`}}, Auth: &Auth{Bearer: "a-token"}, Steps: []Step{{
			Protocol: call, Headers: []Field{{"X-Tenant", "eu"}},
			Expect: []Text{
				"status == 0 && json.price_cents == 1999 && !json.dry_run",
				"json.ids[0] == 18446744073709551615u && json.parts[0].price_cents == 9007199254740993",
				`json.at == "2027-01-31T03:00:00Z" && headers["x-served-by"] == "pod-1"`,
			},
		}}}), RunOptions{}))
		calls := shop.Calls()
		if len(calls) != 1 || calls[0].Metadata["authorization"][0] != "Bearer a-token" || calls[0].Metadata["x-tenant"][0] != "eu" {
			t.Errorf("%s: the shop received %+v", version, calls)
		}
	}
}

func TestGRPCFailuresAreNamed(t *testing.T) {
	shop := grpctest.Start(t, "v1")
	gone := callTo(shop, "GetPrice", `{"sku":"gone"}`)
	wantFailure(t, runSteps(t, Step{Protocol: gone}), ClassStatus, "status is NOT_FOUND, expected OK: no such SKU: größe 100%")
	gone.Status = []string{"not_found"}
	wantPass(t, runSteps(t, Step{Protocol: gone}))
	wantFailure(t, runSteps(t, Step{Protocol: callTo(shop, "GetCost", "")}), ClassBody, "has no method GetCost; it has GetPrice, Search")
	wantFailure(t, runSteps(t, Step{Protocol: callTo(shop, "Watch", "")}), ClassBody, "only unary calls")
	wantFailure(t, runSteps(t, Step{Protocol: callTo(shop, "GetPrice", `{"skew":1}`)}),
		ClassGuard, `does not fit shop.v1.Request: unknown field "skew"`)
	wantFailure(t, mustRun(t, compile(t, Spec{
		MaxBody: 10,
		Steps:   []Step{{Protocol: withDescriptors(shop, callTo(shop, "GetPrice", ""))}},
	}), RunOptions{}), ClassBody, "max_body")
	wantProblem(t, Spec{Steps: []Step{{Protocol: withDescriptors(shop, callTo(shop, "GetPrice", `{"skew":1}`))}}},
		"steps.0.grpc.request", `unknown field "skew"`)
	wantProblem(t, Spec{Steps: []Step{{Protocol: GRPC{Address: "https://shop/", Method: "a.B/C"}}}},
		"steps.0.grpc.address", "no scheme or path")
}

func withDescriptors(shop *grpctest.Shop, call GRPC) GRPC {
	call.Descriptors = shop.Descriptors
	return call
}

func TestUnmarkedGRPCMethodIsNeverCalledUndeclared(t *testing.T) {
	shop := grpctest.Start(t, "v1")
	for _, method := range []string{"Search", "Checkout"} {
		wantFailure(t, runSteps(t, Step{Protocol: callTo(shop, method, "")}), ClassGuard, "not marked idempotency_level = NO_SIDE_EFFECTS")
		wantProblem(t, Spec{Steps: []Step{{Protocol: withDescriptors(shop, callTo(shop, method, ""))}}},
			"steps.0.grpc.method", "could write to production")
	}
	// The marker must not be dropped on its way into the message.
	marked := func(request, marker Text) Step {
		return Step{Protocol: callTo(shop, "Checkout", request), DryRun: &DryRun{JSON: marker, Proof: "json.dry_run"}}
	}
	wantFailure(t, runSteps(t, marked("", `{"dry":true}`)), ClassGuard, `unknown field "dry"`)
	wantFailure(t, runSteps(t, marked(`{"validateOnly":false}`, `{"validate_only":true}`)), ClassGuard, "duplicate field")
	if calls := shop.Calls(); len(calls) != 0 {
		t.Fatalf("the shop received %+v", calls)
	}
	wantPass(t, runSteps(t, Step{Protocol: callTo(shop, "Search", ""), ReadOnly: "only searches"}))
}

func TestGRPCDryRunStopsAtTheFirstWrite(t *testing.T) {
	for _, dryRun := range []*DryRun{headerDryRun(), {JSON: `{"validate_only":true}`, Proof: "json.dry_run"}} {
		shop := grpctest.Start(t, "v1")
		j := compile(t, Spec{Steps: []Step{{Protocol: callTo(shop, "Checkout", `{"sku":"A1"}`), DryRun: dryRun}}})
		wantPass(t, mustRun(t, j, RunOptions{}))
		shop.IgnoresMarker.Store(true)
		wantFailure(t, mustRun(t, j, RunOptions{}), ClassProof, "answered OK without proof")
		if _, err := j.Run(t.Context(), RunOptions{}); !errors.Is(err, ErrQuarantined) || shop.Orders.Load() != 1 {
			t.Errorf("the next run gave %v, and the shop has %d orders", err, shop.Orders.Load())
		}
	}
	for _, sku := range []Text{"gone", "stuck"} {
		shop := grpctest.Start(t, "")
		step := Step{Protocol: withDescriptors(shop, callTo(shop, "Checkout", `{"sku":"`+sku+`"}`)), DryRun: headerDryRun()}
		r := mustRun(t, compile(t, Spec{Timeout: time.Second, Steps: []Step{step}}), RunOptions{})
		if r.Outcome != Fail || !r.Failure.Unconfirmed || len(shop.Calls()) > 1 {
			t.Errorf("%s: %+v after %d calls, want one that is unconfirmed", sku, r.Failure, len(shop.Calls()))
		}
	}
}

func TestReflectionBehindAGatewayThatAnswers404(t *testing.T) {
	shop := grpctest.Start(t, "v1alpha")
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	behind := &http.Transport{Protocols: &protocols}
	t.Cleanup(behind.CloseIdleConnections)
	gateway := func(unknown string) Text {
		forward := &httputil.ReverseProxy{Transport: behind, Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: shop.Address})
		}}
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, unknown) {
				http.NotFound(w, r)
				return
			}
			forward.ServeHTTP(w, r)
		}))
		s.Config.Protocols = &protocols
		s.Start()
		t.Cleanup(s.Close)
		return Text(s.Listener.Addr().String())
	}
	call := callTo(shop, "GetPrice", `{"sku":"A1"}`)
	call.Address = gateway("/grpc.reflection.v1.")
	wantPass(t, runSteps(t, Step{Protocol: call}))
	call.Address = gateway("/")
	wantFailure(t, runSteps(t, Step{Protocol: call}), ClassStatus, "answered HTTP 404 to reflection")
}
