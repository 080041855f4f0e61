package diagnosis

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/notify"
)

// served is what a server sends. Each of headers is written as "Name: value".
type served struct {
	status  int
	body    string
	headers []string
}

func serve(status int, body string, headers ...string) served { return served{status, body, headers} }

func (s served) write(w http.ResponseWriter) {
	if strings.HasPrefix(s.body, "{") {
		w.Header().Set("Content-Type", "application/json")
	}
	for _, line := range s.headers {
		name, value, _ := strings.Cut(line, ": ")
		w.Header().Set(name, value)
	}
	w.WriteHeader(s.status)
	_, _ = io.WriteString(w, s.body)
}

// outage is a step whose answer turns from good into each of bad. A request that is redirected gets elsewhere.
type outage struct {
	expect          checks.Text
	good, elsewhere served
	bad             []served
	// want is the start of each line of the evidence that is drawn from the answers, with | between them.
	want string
}

func failsWith(want string, bad ...served) outage { return outage{bad: bad, want: want} }

func (o outage) after(good served, expect checks.Text) outage {
	o.good = good
	o.expect = expect
	return o
}

// play runs the step against a real server, so that the rules get the answers as a run keeps them.
func (o outage) play(t testing.TB) Facts {
	t.Helper()
	if o.good.status == 0 {
		o = o.after(serve(200, `{"id":7,"total":1140,"items":[{"sku":"A1"}]}`), "json.total > 0 && size(json.items) > 0")
	}
	var current atomic.Pointer[served]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/cart" {
			current.Load().write(w)
		} else {
			o.elsewhere.write(w)
		}
	}))
	defer server.Close()
	step := checks.Step{Name: "pay", URL: checks.Text(server.URL + "/cart"), Expect: []checks.Text{o.expect}}
	journey, err := checks.Compile(checks.Spec{Name: "checkout", Steps: []checks.Step{step}})
	if err != nil {
		t.Fatal(err)
	}
	defer journey.Close()
	runWith := func(s served, want checks.Outcome) checks.Result {
		current.Store(&s)
		r, err := journey.Run(t.Context(), checks.RunOptions{})
		if err != nil || r.Outcome != want {
			t.Fatalf("the run ended with %s and %v, want %s: %+v", r.Outcome, err, want, r.Failure)
		}
		// A busy machine must not make a finding.
		r.Steps[0].Duration = time.Millisecond
		r.Steps[0].Timings = checks.Timings{}
		return r
	}
	f := Facts{Usual: runWith(o.good, checks.Pass), Runs: len(o.bad)}
	for _, s := range o.bad {
		f.Bad = append(f.Bad, runWith(s, checks.Fail))
	}
	return f
}

func wantEvidence(t *testing.T, f Facts, want string) {
	t.Helper()
	evidence := Explain(f)
	evidence.Findings = where(evidence.Findings, func(f alerting.Finding) bool { return slices.Contains(readFromAnswers, f.Code) })
	got := notify.Why(evidence)
	for i := range got {
		got[i] = loopback.ReplaceAllString(got[i], "")
	}
	if !slices.EqualFunc(got, strings.Split(want, "|"), strings.HasPrefix) {
		t.Errorf("got %q, want %q", got, want)
	}
}

var (
	loopback        = regexp.MustCompile(`http://127.0.0.1:\d+`)
	readFromAnswers = strings.Fields(`server_says proxy_says stopped_at_proxy no_healthy_upstream proxy_error made_by_service redirected
		fields_changed content_changed address_changed cut_short cached clock_off slow_in_front slow_first_byte slow_download server_timing
		tls dns connect auth`)
)

func playAll(t *testing.T, outages map[string]outage) {
	for name, o := range outages {
		t.Run(name, func(t *testing.T) { wantEvidence(t, o.play(t), o.want) })
	}
}

const (
	noCause = "No cause found."
	says    = "Likely cause: the server says "
)

func page(title, content string) string {
	return "<!doctype html><html><head><title>" + title + "</title></head><body><nav>Hats, Mugs</nav>" + content + "</body></html>"
}

func TestTheServersWordsAreACauseIfTheyGiveAReason(t *testing.T) {
	poolError := func(n int) served { return serve(500, fmt.Sprintf(`{"message":"pool exhausted after %d ms"}`, n)) }
	blank := serve(500, "")
	banner := `<div class="alert">Gift cards are disabled for maintenance.</div>`
	playAll(t, map[string]outage{
		"in a 200": failsWith(says+"“connect ECONNREFUSED 10.0.0.7:5432”; 5432 is the usual port of PostgreSQL",
			serve(200, `{"errors":[{"message":"connect ECONNREFUSED 10.0.0.7:5432"}],"data":null}`)),
		"in a new warning": failsWith(says+"“pricing service unavailable, using defaults”",
			serve(200, `{"id":7,"total":0,"items":[],"warning":"pricing service unavailable, using defaults"}`)),
		"after much markup": failsWith(says+"“Redis is out of memory.”",
			serve(500, page("Acme", "<style>"+strings.Repeat("p{}", 3000)+"</style><h1>Hm</h1><p>Redis is out of memory.</p>"))),
		"a notice with status 200": failsWith(says+"“This account has been suspended.”",
			serve(200, page("Hosting", "<p>This account has been suspended.</p>"))),
		"in a header": failsWith(says+"“ledger database is read-only”",
			serve(500, "", "X-Error-Message: ledger database is read-only")),
		"a retired API":               failsWith(says+"“Sunset: Fri, 01 Jan 2027", serve(410, "", "Sunset: Fri, 01 Jan 2027 00:00:00 GMT")),
		"another service":             failsWith(says+"“pricing is unavailable”", serve(503, `{"error":"pricing is unavailable"}`)),
		"what a proxy behind it said": failsWith(says+"“tax: no healthy upstream”", serve(502, `{"error":"tax: no healthy upstream"}`)),
		"a refused request":           failsWith(says+"“Bad currency”", serve(400, `{"message":"Bad currency"}`)),
		"personal data": failsWith(says+"“card [number] of [e-mail] has expired”",
			serve(500, `{"error":"card 4242 4242 4242 4242 of ann@example.com has expired"}`)),
		"mixed failures": failsWith(says+"“pool exhausted after 31 ms” (2 of 4 failures)", poolError(30), blank, poolError(31), blank),
		"one stray": failsWith(noCause+"|• the server says “pool exhausted after 30 ms” (1 of 4 failures)",
			blank, poolError(30), blank, blank),
		"the status again":  failsWith(noCause, serve(500, `{"error":"Internal Server Error","message":"Something went wrong"}`)),
		"the journey again": failsWith(noCause, serve(503, `{"error":"The checkout service is unavailable"}`)),
		"no reason":         failsWith(noCause, serve(500, `{"error":"Could not load the basket"}`)),
		"an apology":        failsWith(noCause, serve(500, `{"error":"Sorry, we dropped your lovely basket"}`)),
		"advice":            failsWith(noCause, serve(500, page("Error", "<p>An error occurred, please check your connection.</p>"))),
		"said in the last pass too": failsWith(noCause, serve(200, page("Cart", banner))).
			after(serve(200, page("Cart", banner+"<p>Total</p>")), `body.contains("Total")`),
		"a usual GraphQL error": failsWith(noCause,
			serve(200, `{"total":0,"errors":[{"message":"reviews database timed out after 51 ms"}]}`)).
			after(serve(200, `{"total":5,"errors":[{"message":"reviews database timed out after 50 ms"}]}`), "json.total > 0"),
	})
}

func TestAChangeIsACauseIfItBearsOnTheFailure(t *testing.T) {
	const changed = "Likely cause: the answer has changed since the last pass: "
	cart := serve(200, page("Cart at Acme", "<p>Total</p>"), "Server: gunicorn")
	redirect := func(to, want string) outage {
		return outage{bad: []served{serve(302, "", "Location: "+to)}, elsewhere: serve(200, page("Acme", "<p>Hello</p>")), want: want}
	}
	hourAgo := "Date: " + time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat)
	const free = `{"id":7,"total":0,"items":[{"sku":"A1"}]}`
	playAll(t, map[string]outage{
		"renamed": failsWith(changed+"field total is gone, and totalCents is new; field id is gone",
			serve(200, `{"totalCents":1140,"items":[{"sku":"A1"}]}`)),
		"another type": failsWith(changed+"field total is now a string (was a number)",
			serve(200, `{"id":7,"total":"11.40","items":[{"sku":"A1"}]}`)),
		"an empty list": failsWith(changed+"field items is now an empty list", serve(200, `{"id":7,"total":1,"items":[]}`)),
		"a field that is not read": failsWith(noCause+"|• fields that the step does not read have changed: field id is gone",
			serve(200, `{"total":0,"items":[{"sku":"A1"}]}`)),
		"only a value":            failsWith(noCause, serve(200, free)),
		"the fields of an error":  failsWith(noCause, serve(200, `{"message":"Something went wrong"}`)),
		"the fields of a failure": failsWith(noCause, serve(200, `{"success":false,"total":null}`)),
		"the page of an error":    failsWith(noCause, serve(500, page("Acme", "<p>Hello</p>"))),
		"an error page with 200":  failsWith(noCause+"|• another kind of answer", serve(200, page("Oops", "<p>Something went wrong</p>"))),
		"cut at one size": failsWith("Likely cause: the body always breaks off after 16 of its usual 44 bytes",
			serve(200, free[:16], "Content-Length: 44"), serve(200, free[:16])),
		"cut anywhere":  failsWith(noCause, serve(200, free[:16]), serve(200, free[:20])),
		"an empty body": failsWith("Likely cause: the body is now empty (was 44 B)", serve(200, "")),
		"a page for an API": failsWith("Likely cause: another kind of answer is served: the content type is now text/html (was",
			serve(200, page("Acme", `<div id="root"></div>`))),
		"a default site": failsWith("Likely cause: another page is served: its title is “Welcome to nginx!” (was “Cart at Acme”); ",
			serve(200, page("Welcome to nginx!", "<p>It works.</p>"), "Server: nginx")).after(cart, `body.contains("Total")`),
		"the title of the day": failsWith(noCause+"|• another page is served", serve(200, page("Sale at Acme", "<p>Sum</p>"))).
			after(cart, `body.contains("Total")`),
		"another server's 404": failsWith("Likely cause: requests end at another server",
			serve(404, "", "Server: Caddy")).after(cart, "true"),
		"a new version's 404": failsWith(noCause, serve(404, "", "Server: gunicorn/23")).after(cart, "true"),
		"to a login": redirect("/login?user=ann",
			"Likely cause: requests are now redirected to /login (the last pass ended at /cart)"),
		"to an error page": redirect("/500.html", noCause+"|• requests are now redirected to /500.html"),
		"in a loop":        redirect("/cart", "Likely cause: requests now go round in a loop of redirects"),
		"a stale copy": failsWith("Likely cause: a cache serves a stale copy, 2 h old",
			serve(200, free, "Age: 7200", "Cache-Control: max-age=60", hourAgo)),
		"a fresh copy":   failsWith(noCause, serve(200, free, "Age: 40", "Cache-Control: max-age=60", "X-Cache: HIT")),
		"a cached error": failsWith("Likely cause: the error is a copy from a cache, 10 min old", serve(404, "", "Age: 600")),
		"a wrong clock":  failsWith("Likely cause: the server's clock is 1 h behind probe's", serve(400, "", hourAgo)),
	})
}

func TestPassingThroughAProxyIsNotBeingMadeByIt(t *testing.T) {
	const (
		cause    = "Likely cause: "
		envoy    = "Server: istio-envoy"
		upstream = "X-Envoy-Upstream-Service-Time: 3"
	)
	stock := func(status int, footer string) string {
		return fmt.Sprintf("<html>\r\n<head><title>%d %s</title></head><body><center><h1>%[1]d %[2]s</h1></center>\r\n%s</body></html>",
			status, http.StatusText(status), footer)
	}
	cloudflare := []string{"Server: cloudflare", "Cf-Ray: 8f1c-AMS"}
	playAll(t, map[string]outage{
		"nginx": failsWith(cause+"nginx made this 502 itself: it could not connect",
			serve(502, stock(502, "<hr><center>nginx/1.27.0</center>"))),
		"a timeout has no known cause": failsWith(noCause+"|• nginx made this 504 itself: it gave up waiting",
			serve(504, stock(504, "<hr><center>nginx</center>"))),
		"through nginx": failsWith(noCause+"|• the 500 was made behind the proxy",
			serve(500, "", "Server: nginx", "X-Powered-By: Express")),
		"nobody's 502": failsWith(noCause+"|• a 502 usually comes from a proxy", serve(502, "Bad Gateway", "Server: nginx")),
		"Cloudflare": failsWith(cause+"Cloudflare made this 526 itself: the origin's certificate",
			serve(526, "error code: 526", cloudflare...)),
		"a Worker": failsWith(cause+"Cloudflare made this 500 itself: a Worker threw", serve(500, "", "Cf-Error-Type: 1101")),
		"a tunnel": failsWith(cause+"Cloudflare made this 530 itself: its tunnel", serve(530, "error code: 1033", cloudflare...)),
		"MySQL through Cloudflare": failsWith(says+"“Error 1040: Too many connections”",
			serve(500, "Error 1040: Too many connections", cloudflare...)),
		"CloudFront": failsWith(cause+"CloudFront made this 403 itself: a rule of its firewall",
			serve(403, page("ERROR: The request could not be satisfied",
				"Request blocked.<pre>Generated by cloudfront (CloudFront)</pre>"))),
		"through CloudFront": failsWith(noCause, serve(500, "", "X-Cache: Error from cloudfront", "Server: gunicorn")),
		"an ALB": failsWith(cause+"AWS's load balancer made this 503 itself: it has no healthy",
			serve(503, stock(503, ""), "Server: awselb/2.0")),
		"a Lambda behind an ALB": failsWith(says+"“table is locked”", serve(503, `{"error":"table is locked"}`, "Server: awselb/2.0")),
		"nginx's 403": failsWith(cause+"nginx made this 403 itself: it cannot read the file, the folder has no index, or a rule",
			serve(403, "<html><center><h1>403 Forbidden</h1></center><hr><center>nginx/1.22.1</center></html>")),
		"Akamai": failsWith(cause+"Akamai made this 403 itself: a rule of its firewall",
			serve(403, page("Access Denied", "Reference&#32;&#35;18&#46;2d351ab8&#46;1798761600&#46;a4e16ab"))),
		"Fastly": failsWith(cause+"Fastly made this 503 itself: it has no healthy",
			serve(503, page("503 Backend is unhealthy", "<h3>Error 54113</h3><p>Varnish cache server</p>"))),
		"Envoy's TLS": failsWith(cause+"Envoy made this 503 itself: its TLS with the service fails: “TLS error: CERTIFICATE_VERIFY_FAILED”",
			serve(503, "upstream connect error or disconnect/reset before headers. reset reason: connection failure, "+
				"transport failure reason: TLS error: CERTIFICATE_VERIFY_FAILED", envoy)),
		"Envoy's policy": failsWith(cause+"Envoy made this 403 itself: its access policy", serve(403, "RBAC: access denied", envoy)),
		"Envoy's route": failsWith(cause+"Envoy made this 404 itself: it has no route", serve(404, "", envoy)).
			after(serve(200, "", envoy, upstream), "true"),
		"a 404 through Envoy": failsWith(noCause, serve(404, "", envoy, upstream)).after(serve(200, "", envoy, upstream), "true"),
		"a 502 through Envoy": failsWith(noCause+"|• the 502 was made behind the proxy", serve(502, "", envoy, upstream)),
		"Kong": failsWith(cause+"Kong made this 503 itself: it has no healthy",
			serve(503, `{"message":"failure to get a peer from the ring-balancer"}`, "Server: kong/3.9", "X-Kong-Response-Latency: 1")),
		"Proxy-Status": failsWith(cause+"a proxy made this 502 itself: it says “edge; error=dns_timeout”",
			serve(502, "", "Proxy-Status: edge; error=dns_timeout")),
		"Proxy-Status in passing": failsWith(noCause, serve(500, "", "Proxy-Status: edge; received-status=500")),
		"a firewall's 200": failsWith(cause+"a firewall made this 200 itself",
			serve(200, page("Request Rejected", "The requested URL was rejected. Please consult with your administrator."))),
	})
}

// withAnswers gives a run's step an answer and a last pass.
func withAnswers(r checks.Result, a checks.Answer, pass checks.PassingAnswer) checks.Result {
	r.Steps[0].Method = http.MethodGet
	r.Steps[0].Answer = &a
	r.Steps[0].LastPass = &pass
	return r
}

func TestOnlyAnAddressThatWasSteadyCanBeBlamed(t *testing.T) {
	const refused = "nothing is listening on the port"
	for name, c := range map[string]struct {
		class   checks.Class
		status  int
		address string
		steady  int
		want    string
	}{
		"moved": {checks.ClassConnect, 0, "192.0.2.9:443", 40,
			"Likely cause: the name now leads to another address|• " + refused},
		"rotates anyway":   {checks.ClassConnect, 0, "192.0.2.9:443", 6, "Likely cause: " + refused},
		"the same":         {checks.ClassConnect, 0, "192.0.2.1:443", 40, "Likely cause: " + refused},
		"another family":   {checks.ClassConnect, 0, "[2001:db8::1]:443", 40, "Likely cause: " + refused},
		"after a failover": {checks.ClassStatus, 500, "192.0.2.9:443", 40, noCause + "|• the name now leads to another address"},
		"renewed":          {checks.ClassStatus, 500, "192.0.2.1:443", 40, noCause},
	} {
		t.Run(name, func(t *testing.T) {
			pass := checks.PassingAnswer{Answer: checks.Answer{Status: 200, Address: "192.0.2.1:443", Certificate: "old"}, Passes: 40}
			pass.SteadyAddress = c.steady
			r := withAnswers(run(c.class, c.status, 1), checks.Answer{Status: c.status, Address: c.address, Certificate: "new"}, pass)
			r.Failure.Message = "cannot connect to shop.test:443: connection refused"
			wantEvidence(t, Facts{Bad: []checks.Result{r}}, c.want)
		})
	}
}

func TestWhereTheTimeWent(t *testing.T) {
	const waits = "|• in step pay, the wait for the server's answer takes 3.0 s (was 80 ms)"
	timing := func(name string, ms int) checks.ServerTiming {
		return checks.ServerTiming{Name: name, Duration: time.Duration(ms) * time.Millisecond}
	}
	for name, c := range map[string]struct {
		header, value string
		parts         []checks.ServerTiming
		firstByte     time.Duration
		size          int
		want          string
	}{
		"in a queue":     {header: "x-runtime", value: "0.021", want: "Likely cause: the time is lost in front of the service"},
		"in the service": {header: "x-envoy-upstream-service-time", value: "2950", want: noCause + waits + "; by x-envoy"},
		"in no unit":     {header: "x-response-time", value: "3", want: noCause + waits},
		"in the innermost part": {
			parts: []checks.ServerTiming{timing("render", 2950), timing("db", 2800), timing("cache", 2)},
			want:  "Likely cause: by the server's own timing, db takes 2.8 s" + waits,
		},
		"in all of the service": {parts: []checks.ServerTiming{timing("app", 2950)}, want: noCause + waits},
		"in a large body": {firstByte: time.Millisecond, size: 3_000_000,
			want: "Likely cause: the body has grown to 3000 kB (was 20 kB)"},
		"after the first byte": {firstByte: time.Millisecond, size: 20_000, want: noCause + "|• step pay goes on for 3.0 s"},
	} {
		t.Run(name, func(t *testing.T) {
			a := checks.Answer{Status: 200, Size: c.size, Headers: map[string]string{c.header: c.value}}
			r := withAnswers(run("", 200, 3000), a, checks.PassingAnswer{Answer: checks.Answer{Status: 200, Size: 20_000}})
			r.Outcome = checks.Slow
			r.Steps[0].ServerTimings = c.parts
			r.Steps[0].Timings.FirstByte = cmp.Or(c.firstByte, 3*time.Second)
			wantEvidence(t, Facts{Bad: []checks.Result{r}, Usual: run("", 200, 80)}, c.want)
		})
	}
}

func TestAQuick503IsSheddingOnlyIfTheServerSaysSo(t *testing.T) {
	for body, want := range map[string]bool{"Service Unavailable": false, "Down for maintenance": false, "The server is overloaded": true} {
		got := slices.ContainsFunc(Explain(failsWith("", serve(503, body)).play(t)).Findings, func(f alerting.Finding) bool {
			return f.Code == "load_shedding" && f.Cause
		})
		if got != want {
			t.Errorf("%q is taken for shedding: %v", body, got)
		}
	}
}

func BenchmarkExplainingErrorPages(b *testing.B) {
	broken := serve(503, page("Acme", strings.Repeat("<p>A hat for every head, and a mug for every desk.</p>", 200)), "Server: nginx")
	f := failsWith("", slices.Repeat([]served{broken}, 30)...).play(b)
	for b.Loop() {
		Explain(f)
	}
}
