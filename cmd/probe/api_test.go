package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
	"github.com/probe/probe/internal/testkit/smtptest"
)

// forbidExtras makes a schema refuse fields that it does not list, which the published one leaves room for.
func forbidExtras(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	s := ref.Value
	for _, property := range s.Properties {
		s.AdditionalProperties.Has = new(false)
		forbidExtras(property)
	}
	for _, part := range append(slices.Clip(s.AllOf), s.Items) {
		forbidExtras(part)
	}
}

func TestEveryOperationAnswersAsOpenAPISays(t *testing.T) {
	t.Parallel()
	target, slack := probetest.NewTarget(t), slacktest.Start(t)
	relay := smtptest.Start(t, smtptest.Options{})
	p := probetest.New(t, subscriptionsThrough(relay)+strings.Replace(shopConfig(target, slack), "    readiness:",
		"    slo: {target: 99%}\n    labels: {team: a}\n    signals: [{preset: go, urls: 'http://127.0.0.1:1'}]\n    readiness:", 1)+
		`  - {name: refund, steps: [{method: POST, url: /refund, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run}}]}`+
		"\n  - {name: backup, every: 1h, slow: 1m, check_in: {}}")
	storeBrowserRun(t, p)
	target.Set(probetest.PlacesOrders, "/refund")
	p.Start().AwaitVerdict("checkout", alerting.Healthy)
	target.Set(probetest.Broken, "/checkout")
	awaitMessage(t, slack, headline)
	awaitMessage(t, slack, "quarantined")
	p.AwaitRuns("dry-run-checkout", 1)
	document, err := openapi3.NewLoader().LoadFromData([]byte(p.Text("/api/v1/openapi.json")))
	probetest.Must(t, err)
	probetest.Must(t, document.Validate(t.Context()))

	called := map[string]bool{}
	call := func(operation, subject, body string, status int) string {
		t.Helper()
		method, template, _ := strings.Cut(operation, " ")
		route, _, _ := strings.Cut("/api/v1"+template, "?")
		template = strings.Replace(template, "{update}", "1", 1)
		answer := p.Call(method, "/api/v1"+regexp.MustCompile(`\{\w+\}`).ReplaceAllString(template, subject), body, status)
		responses := document.Paths.Value(route).GetOperation(method).Responses
		described := responses.Default()
		if status < http.StatusBadRequest {
			described, called[method+" "+route] = responses.Status(status), true
		}
		if content := described.Value.Content.Get("application/json"); content != nil {
			var decoded any
			probetest.Must(t, json.Unmarshal([]byte(answer), &decoded))
			forbidExtras(content.Schema)
			if err := content.Schema.Value.VisitJSON(decoded); err != nil {
				t.Errorf("%s: %v", operation, err)
			}
		}
		return answer
	}

	const journey, update = "dry-run-checkout", `{"status":"identified","body":"Found it."}`
	incident := p.AwaitVerdict("checkout", alerting.ReadyButFailing).IncidentID
	var silence alerting.Silence
	created := call("POST /silences", "", `{"service":"checkout","duration":"1h","reason":"test"}`, 201)
	probetest.Must(t, json.Unmarshal([]byte(created), &silence))
	call("POST /deploys", "", `{"service":"checkout","version":"2.4.1"}`, 201)
	call("POST /incidents/{id}/acknowledge", incident, "", 200)
	call("POST /incidents/{id}/publish", incident, "", 200) // it is public already, so nothing is recorded
	call("POST /bulletins", "", `{"title":"Slow mail","body":"Late.","impact":"slow","services":["checkout"]}`, 201)
	call("POST /bulletins/{id}/updates", incident, update, 201)
	call("POST /bulletins/{id}/hide", incident, "", 200)
	call("POST /bulletins/{id}/unhide", incident, "", 200)
	call("POST /record/{id}/edit", incident, `{"title":"Payments fail","impact":"none"}`, 200)
	call("POST /record/{id}/postmortem", incident, `{"body":"A bad deploy."}`, 200)
	call("POST /record/{id}/updates/{update}/edit", incident, `{"body":"Payments are failing."}`, 200)
	call("POST /record/{id}/updates/{update}/delete", incident, "", 200)
	call("POST /incidents/{id}/retract", incident, `{"reason":"a test"}`, 200)
	call("POST /states", "", `{"service":"checkout","state":"operational","duration":"1h"}`, 201)
	for _, list := range []string{"/report", "/report.csv", "/record", "/retractions", "/states"} {
		call("GET "+list, "", "", 200)
	}
	call("POST /states/clear", "", `{"service":"checkout"}`, 200)
	call("POST /incidents/{id}/unretract", incident, "", 200)
	call("POST /journeys/{name}/run", journey, "", 202)
	call("POST /journeys/{name}/check-in", "backup", `{"duration": 90, "message": "done"}`, 200)
	call("GET /journeys/{name}/runs", "backup", "", 200)
	call("GET /runs/{id}", "1", "", 200)
	call("GET /runs/{id}/screenshot", "1", "", 200)
	call("GET /runs/{id}/screenshot", "2", "", 404)
	for operation, subject := range map[string]string{
		"/services": "", "/services/{name}": "checkout",
		"/services/{name}/history": "checkout", "/services/{name}/history?range=90d": "checkout",
		"/journeys/{name}/runs": journey, "/runs/{id}": "2", "/incidents": "", "/incidents/{id}": incident,
		"/silences": "", "/deploys": "", "/notifiers": "", "/incidents/{id}/timeline.md": incident,
		"/bulletins": "", "/actions": "", "/openapi.json": "", "/fleet": "",
	} {
		call("GET "+operation, subject, "", 200)
	}
	call("POST /gate", "", `{"service":"checkout","runs":1,"timeout":"3s"}`, 200)
	export := call("GET /journeys/{name}/runs.csv?limit=3", journey, "", 200)
	if rows, err := csv.NewReader(strings.NewReader(export)).ReadAll(); err != nil || len(rows) != 4 || rows[1][4] != "fail" {
		t.Errorf("CSV: %q, %v", rows, err)
	}
	call("POST /journeys/{name}/pause", journey, `{"duration":"1h","reason":"test"}`, 200)
	call("GET /pauses", "", "", 200)
	call("POST /gate/flagger", "", `{"name":"checkout","metadata":{"eventType":"Normal"}}`, 200)
	call("GET /services/{name}", "checkout", "", 200)
	call("POST /journeys/{name}/resume", journey, "", 200)
	var window, later struct{ ID string }
	probetest.Must(t, json.Unmarshal([]byte(call("POST /maintenance", "", `{"name":"Now","duration":"1h","reason":"test"}`, 201)), &window))
	tomorrow := fmt.Sprintf(`{"name":"Later","start":%q,"duration":"1h"}`, time.Now().AddDate(0, 0, 1).Format(time.RFC3339))
	probetest.Must(t, json.Unmarshal([]byte(call("POST /maintenance", "", tomorrow, 201)), &later))
	call("POST /maintenance/{id}/extend", window.ID, `{"duration":"2h"}`, 200)
	call("POST /maintenance/{id}/end", window.ID, "", 200)
	call("POST /maintenance/{id}/cancel", later.ID, `{"reason":"test"}`, 200)
	call("GET /maintenance", "", "", 200)
	call("DELETE /silences/{id}", silence.ID, "", 200)
	call("POST /journeys/{name}/release", "refund", "", 200)
	subscribe(t, p, relay, "ann@example.com")
	for _, list := range []string{"/subscriptions", "/subscribers", "/subscribers.csv"} {
		call("GET "+list, "", "", 200)
	}
	call("DELETE /subscribers/{id}", "ann@example.com", "", 200)
	call("POST /reload", "", "", 200)
	for route, item := range document.Paths.Map() {
		for method := range item.Operations() {
			if !called[method+" "+route] {
				t.Errorf("%s %s was not tried", method, route)
			}
		}
	}

	for _, c := range []struct {
		operation, subject, body string
		status                   int
		names                    string
	}{
		{"GET /incidents?limit=0", "", "", 400, "limit"},
		{"GET /incidents?cursor=x", "", "", 400, "cursor"},
		{"GET /services?verdict=bad", "", "", 400, "verdict"},
		{"GET /journeys/{name}/runs?since=today", journey, "", 400, "since"},
		{"GET /services/{name}/history?range=1y", "checkout", "", 400, "range"},
		{"GET /journeys/{name}/runs", "nothing", "", 404, "nothing"},
		{"POST /journeys/{name}/release", journey, "", 409, "not quarantined"},
		{"POST /silences", "", `{"service":"checkout","duration":60}`, 400, "duration"},
		{"POST /deploys", "", `{"service":"chekout","version":"1"}`, 404, "did you mean"},
		{"POST /deploys", "", `{"service":"dry-run-checkout","version":"1"}`, 404, "is a journey; name its service"},
		{"POST /deploys", "", `{"service":"checkout","version":" "}`, 400, "version is missing"},
		{"POST /deploys", "", `{"version":"1"}`, 400, "service is missing"},
		{"POST /deploys", "", `{"service":"checkout","version":"` + strings.Repeat("a", 201) + `"}`, 400, "200 characters"},
		{"POST /silences", "", `{"servce":"a"}`, 400, "servce"},
		{"POST /bulletins", "", `{"title":"a","body":"b","services":["refund"]}`, 400, "not a public service"},
		{"POST /bulletins/{id}/updates", incident, `{"body":"` + strings.Repeat("a", 70_000) + `"}`, 413, "64 KiB"},
	} {
		wantText(t, call(c.operation, c.subject, c.body, c.status), c.names)
	}
	wantText(t, p.Call(http.MethodPut, "/api/v1/silences", "", 405)+p.Call(http.MethodGet, "/api/v1/nothing", "", 404),
		`"method_not_allowed"`, `"not_found"`)
	recorded := apijson.Each(probetest.Get[apijson.ActionList](p, "/actions").Actions, func(a alerting.Action) string { return a.What })
	const corrections = "unretract clear-state set-state retract delete-update edit-update postmortem edit"
	if got := strings.Join(recorded, " "); got != "reload remove-subscriber export release unsilence "+
		"cancel-maintenance end-maintenance extend-maintenance "+
		"schedule-maintenance schedule-maintenance resume pause run "+corrections+" unhide hide update post acknowledge silence" {
		t.Errorf("recorded: %s", got)
	}
}

func TestPagesOfRunsJoinUp(t *testing.T) {
	p, _, _ := startShop(t, "")
	p.AwaitRuns("dry-run-checkout", 7)
	var ids []int64
	cursor := ""
	for {
		page := probetest.Get[apijson.RunList](p, "/journeys/dry-run-checkout/runs?limit=3&cursor="+cursor)
		ids = append(ids, apijson.Each(page.Runs, func(r apijson.Run) int64 { return r.ID })...)
		cursor = page.NextCursor
		if cursor == "" {
			break
		}
	}
	for i, id := range ids {
		if id != int64(len(ids)-i) {
			t.Fatalf("ids: %v", ids)
		}
	}
}

func wantStatus(t *testing.T, want int, method, address, body string, headers ...string) *http.Response {
	t.Helper()
	res, text := probetest.Fetch(t, method, address, body, headers...)
	if res.StatusCode != want {
		t.Errorf("%s %s with %q: got %d, want %d: %.200s", method, address, headers, res.StatusCode, want, text)
	}
	return res
}

func TestWithoutATokenOtherHostsAndOriginsAreRefused(t *testing.T) {
	p, _, _ := startShop(t, "")
	run := p.Admin + "/api/v1/journeys/dry-run-checkout/run"
	wantStatus(t, 403, "GET", p.Admin+"/api/v1/services", "", "Host", "rebound.test")
	wantStatus(t, 200, "GET", p.Admin+"/api/v1/services", "", "Host", "localhost:1")
	wantStatus(t, 403, "POST", run, "", "Origin", "https://other.test")
	wantStatus(t, 403, "POST", run, "", "Sec-Fetch-Site", "same-site")
	wantStatus(t, 202, "POST", run, "", "Origin", p.Admin)
}

func TestTokenGuardsAllButHealthAndMetrics(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, shopConfig(probetest.NewTarget(t), slacktest.Start(t))+
		"listen: {admin: '127.0.0.1:0', public: off, admin_token: open-sesame}").Start()
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		wantStatus(t, 200, "GET", p.Admin+path, "", "Host", "probe.test")
	}
	const form = "application/x-www-form-urlencoded"
	wantStatus(t, 401, "POST", p.Admin+"/sign-in", "token=wrong", "Content-Type", form)
	res := wantStatus(t, 303, "POST", p.Admin+"/sign-in", "token=open-sesame&name=sam&back="+url.QueryEscape("//other.test/"),
		"Content-Type", form)
	session := res.Cookies()[0].Name + "=" + res.Cookies()[0].Value
	if res.Header.Get("Location") != "./" || strings.Contains(session, "sesame") {
		t.Errorf("signed in to %s with %s", res.Header.Get("Location"), session)
	}
	for _, path := range []string{
		"/", "/incidents", "/service?name=checkout", "/publish", "/activity",
		"/api/v1/services", "/api/v1/journeys/dry-run-checkout/runs.csv",
	} {
		wantStatus(t, 401, "GET", p.Admin+path, "", "Authorization", "Bearer open-sesam")
		wantStatus(t, 401, "GET", p.Admin+path, "", "Cookie", session+"uel")
		wantStatus(t, 200, "GET", p.Admin+path, "", "Cookie", session)
	}
	wantStatus(t, 401, "POST", p.Admin+"/run-now", "subject=dry-run-checkout", "Content-Type", form)
	wantStatus(t, 403, "POST", p.Admin+"/run-now", "subject=dry-run-checkout",
		"Content-Type", form, "Cookie", session, "Origin", "https://other.test")
	p.Expect("status --addr "+p.Admin, 2, "PROBE_ADMIN_TOKEN")
	p.Expect("status -c probe.yaml --addr "+p.Admin, 0, "checkout")
}

var publicRoutes = []string{
	"/", "/history", "/history.atom", "/badge.svg", "/badges/Checkout/status.svg", "/badges/Checkout/uptime.svg", "/assets/theme.css",
	"/api/v2/summary.json", "/api/v2/status.json", "/api/v2/components.json", "/api/v2/incidents.json", "/api/v2/incidents/unresolved.json",
	"/api/v2/scheduled-maintenances.json", "/api/v2/scheduled-maintenances/upcoming.json", "/api/v2/scheduled-maintenances/active.json",
}

func awaitPublic(t *testing.T, p *probetest.Probe, path, text string, present bool) {
	t.Helper()
	probetest.Eventually(t, fmt.Sprintf("%s to have %q: %v", path, text, present), func() bool {
		_, body := probetest.Fetch(t, http.MethodGet, p.Public+path, "")
		return strings.Contains(body, text) == present
	})
}

func TestStatusPageTellsCustomersAndNothingInternal(t *testing.T) {
	p, target, _ := startShop(t, `  - {name: ledger-sync, steps: [{url: /checkout}]}
location: rack-12
maintenance:
  - {name: Planned upgrade, cron: 0 0 29 2 *, duration: 1h}
  - {name: Ledger surgery, services: ledger-sync, cron: 0 0 29 2 *, duration: 1h}`)
	target.Set(probetest.Broken, "/checkout")
	awaitPublic(t, p, "/api/v2/incidents/unresolved.json", "Our monitoring shows", true)
	p.AwaitVerdict("ledger-sync", alerting.Failing)
	id, addr := p.AwaitVerdict("checkout", alerting.ReadyButFailing).IncidentID, " --addr "+p.Admin
	p.Env = []string{"USER=night-owl"}
	p.Expect("incident update "+id+" identified **Supplier**"+addr, 0)
	awaitPublic(t, p, "/", "<strong>Supplier</strong>", true)
	awaitPublic(t, p, "/api/v2/scheduled-maintenances/upcoming.json", "Planned upgrade", true)

	internal := regexp.MustCompile(`(?i)127\.0\.0\.1|db-7|dry-run|ledger|rack-12|night-owl|` +
		`\bpods?\b|\bpay\b|\b503 |readiness|ready_but|oncall`)
	for _, path := range publicRoutes {
		res, body := probetest.Fetch(t, http.MethodGet, p.Public+path, "")
		if leak := internal.FindString(body); res.StatusCode != http.StatusOK || leak != "" ||
			res.Header.Get("Access-Control-Allow-Origin") != "*" || res.Header.Get("ETag") == "" {
			t.Errorf("%s: status %d, leak %q, headers %v", path, res.StatusCode, leak, res.Header)
		}
	}
	for _, path := range []string{
		"/metrics", "/api/v1/services", "/healthz", "/badges/ledger-sync/status.svg", "/badges/checkout/status.svg", "/assets/admin.css",
	} {
		wantStatus(t, 404, "GET", p.Public+path, "")
	}

	p.Expect("incident hide "+id+addr, 0)
	awaitPublic(t, p, "/history.atom", "Supplier", false)
	awaitPublic(t, p, "/badge.svg", "outage", true)
	p.Expect("incident unhide "+id+addr, 0)
	p.Expect("incident post Emails Late --service checkout --impact slow"+addr, 0, "Posted")
	p.Kill()
	target.Set(probetest.Up, "/checkout")
	p.Start()
	awaitPublic(t, p, "/api/v2/incidents.json", "no longer shows a problem", true)
	awaitPublic(t, p, "/history", "Supplier", true)
	awaitPublic(t, p, "/api/v2/components.json", "degraded_performance", true)
	p.Expect("incident --addr "+p.Admin, 0, id, "Emails (posted by hand)")
}
