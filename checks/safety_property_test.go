package checks

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/probe/probe/checks/internal/guard"
)

func TestMain(m *testing.M) {
	// Set before the command line is parsed, so that -rapid.seed and -rapid.checks still override them.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// arbitraryStep is usually valid, and often close to a rule's edge.
func arbitraryStep(t *rapid.T, index int) Step {
	pick := func(label string, options ...string) string { return rapid.SampledFrom(options).Draw(t, label) }
	step := Step{Method: pick("method", "POST", "GET", "PUT", "DELETE", "post", "HEAD"), URL: Text(fmt.Sprint("/step", index))}
	if index > 0 {
		step.URL += Text(pick("query", "", "", "?a={{ body }}", "?{{ body }}=DELETE"))
	}
	switch pick("extra", "none", "idempotency key", "json", "form", "own marker", "override") {
	case "idempotency key": // makes net/http replay a POST
		step.Headers = []Field{{"Idempotency-Key", "k"}}
	case "json":
		step.JSON = `{"sku":"A1"}`
	case "form":
		step.Form = []Field{{"sku", "A1"}}
	case "own marker":
		step.Headers = []Field{{pick("header", "X-Other", "x-dry-run"), "false"}}
	case "override":
		step.Headers = []Field{{pick("header", "X-Other", "X-HTTP-Method-Override"), "DELETE"}}
	}
	const proof = `headers["x-proof"] == "dry"`
	switch pick("declaration", "header", "query", "json", "read_only", "none") {
	case "header":
		step.DryRun = &DryRun{Header: []Field{{"X-Dry-Run", "true"}}, Proof: proof}
	case "query":
		step.DryRun = &DryRun{Query: []Field{{"dry", "1"}}, Proof: proof}
	case "json":
		step.DryRun = &DryRun{JSON: `{"dry":true}`, Proof: proof}
	case "read_only":
		step.ReadOnly = "writes nothing"
	}
	return step
}

func carriesMarker(r received, d *DryRun) bool {
	switch {
	case d.Header != nil:
		return len(r.header.Values("X-Dry-Run")) == 1 && r.header.Get("X-Dry-Run") == "true"
	case d.Query != nil:
		return strings.HasSuffix(r.uri, "dry=1") && strings.Count(r.uri, "dry=") == 1
	}
	return strings.Contains(r.body, `"dry":true`)
}

func TestServerNeverSeesAnUnsafeRequestUndeclaredUnmarkedOrTwice(t *testing.T) {
	stranger := serve(t, reply(200, ""))
	var script atomic.Pointer[[]string]
	var served, unsafeSeen atomic.Int32
	misbehave := func(w http.ResponseWriter, r *http.Request) {
		moves := *script.Load()
		move := moves[int(served.Add(1))%len(moves)]
		if move != "unproven" {
			w.Header().Set("X-Proof", "dry")
		}
		var status int
		var location string
		if n, _ := fmt.Sscan(move, &status, &location); n == 2 {
			http.Redirect(w, r, strings.NewReplacer("same", r.URL.Path, "away", stranger.URL).Replace(location), status)
		} else if handler, ok := map[string]http.HandlerFunc{"drop": hangUp, "cut": cutShort, "error": reply(503, "")}[move]; ok {
			handler(w, r)
		} else {
			reply(200, strings.TrimPrefix(move, "say "))(w, r)
		}
	}
	plain, secure := serve(t, misbehave), serveTLS(t, misbehave)

	rapid.Check(t, func(t *rapid.T) {
		moves := rapid.SliceOfN(rapid.SampledFrom([]string{
			"say ok", "say ok", "drop", "307 same", "302 /next", "308 /next", "303 same", "301 away", "307 away",
			"cut", "error", "unproven", "say _method", "say dry", "302 /next?_method=DELETE",
		}), 1, 8).Draw(t, "moves")
		script.Store(&moves)
		served.Store(0)
		shop := plain
		if rapid.Bool().Draw(t, "HTTP/2") {
			shop = secure
		}
		spec := Spec{Name: "j", BaseURL: shop.url(""), ReuseConnections: rapid.Bool().Draw(t, "reuse")}
		for i := range rapid.IntRange(1, 3).Draw(t, "steps") {
			spec.Steps = append(spec.Steps, arbitraryStep(t, i))
		}
		j, err := Compile(spec)
		if err != nil {
			return
		}
		defer trusting(j, secure).Close()

		quarantined := false
		for range 3 {
			before := len(shop.requests())
			result, _ := j.Run(t.Context(), RunOptions{})
			sent := map[int]int{}
			for _, r := range shop.requests()[before:] {
				if quarantined || strings.Contains(r.uri, "_method=") || r.header.Get("X-HTTP-Method-Override") != "" {
					t.Fatalf("%+v was sent (quarantined: %v)", r, quarantined)
				}
				if guard.IsSafeMethod(r.method) {
					continue
				}
				unsafeSeen.Add(1)
				var i int
				if _, err := fmt.Sscanf(r.uri, "/step%d", &i); err != nil {
					t.Fatalf("%s %s is no step of the journey", r.method, r.uri)
				}
				step := spec.Steps[i]
				declared := step.DryRun != nil && carriesMarker(r, step.DryRun) || step.ReadOnly != "" && r.method == http.MethodPost
				sent[i]++
				if !declared || !strings.EqualFold(step.Method, r.method) || sent[i] > 1 {
					t.Fatalf("%+v: declared and marked: %v, sent %d times", r, declared, sent[i])
				}
			}
			quarantined = quarantined || result.Failure != nil && result.Failure.Class == ClassProof
		}
		if len(stranger.requests()) > 0 {
			t.Fatalf("an origin outside the journey got %+v", stranger.requests())
		}
	})
	if unsafeSeen.Load() < 300 {
		t.Errorf("only %d unsafe requests were sent, too few to show anything", unsafeSeen.Load())
	}
}
