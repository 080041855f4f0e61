package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/formtest"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
	"github.com/probe/probe/internal/testkit/smtptest"
)

// startWithEveryForm returns a probe in which so much is going on that its pages offer their forms.
func startWithEveryForm(t *testing.T) *probetest.Probe {
	t.Helper()
	target := probetest.NewTarget(t)
	relay := smtptest.Start(t, smtptest.Options{})
	page := strings.Replace(subscriptionsThrough(relay), "{url:", "{publish: review, url:", 1)
	config := page + shopConfig(target, slacktest.Start(t)) +
		`  - {name: refund, steps: [{method: POST, url: /refund, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run}}]}
  - {name: search, steps: [{url: /search}]}
  - {name: idle, steps: [{url: /search}]}
listen: {admin: '127.0.0.1:0', public: '127.0.0.1:0', admin_token: open-sesame}`
	p := probetest.New(t, config)
	p.Token = "open-sesame"
	target.Set(probetest.PlacesOrders, "/refund")
	p.Start().AwaitVerdict("checkout", alerting.Healthy)
	target.Set(probetest.Broken, "/checkout")
	probetest.Eventually(t, "both incidents", func() bool { return len(p.Incidents()) >= 2 })
	subscribe(t, p, relay, "ann@example.com")
	create(t, p, "/silences", `{"service": "search", "duration": "1h", "reason": "r"}`)
	create(t, p, "/journeys/idle/pause", `{"duration": "1h", "reason": "r"}`)
	create(t, p, "/maintenance", `{"name": "Move", "services": ["search"], "duration": "1h"}`)
	tomorrow := time.Now().Add(24 * time.Hour).Format(time.RFC3339)
	create(t, p, "/maintenance", fmt.Sprintf(`{"name": "Later", "services": ["search"], "start": %q, "duration": "1h"}`, tomorrow))
	create(t, p, "/states", `{"service": "checkout", "state": "major_outage", "duration": "1h", "reason": "r"}`)
	hidden := create(t, p, "/bulletins", `{"title": "Slow search", "body": "b"}`)
	create(t, p, "/bulletins/"+hidden+"/updates", `{"status": "resolved", "body": "c"}`)
	create(t, p, "/record/"+hidden+"/postmortem", `{"body": "d"}`)
	create(t, p, "/bulletins/"+hidden+"/hide", "")
	create(t, p, "/bulletins", `{"title": "Late mail", "body": "b"}`)
	retracted := create(t, p, "/bulletins", `{"title": "False alarm", "body": "b"}`)
	create(t, p, "/incidents/"+retracted+"/retract", `{"reason": "r"}`)
	p.Configure("journeys: [")
	p.Call(http.MethodPost, "/reload", "", http.StatusConflict)
	p.Configure(config)
	return p
}

// create posts to the API, and returns the id in the answer, if it has one.
func create(t *testing.T, p *probetest.Probe, path, body string) string {
	t.Helper()
	res, answer := probetest.Fetch(t, http.MethodPost, p.Admin+"/api/v1"+path, body, "Authorization", "Bearer "+p.Token)
	if res.StatusCode >= http.StatusBadRequest {
		t.Fatalf("%s: %s", path, answer)
	}
	var made struct{ ID string }
	probetest.Must(t, json.Unmarshal([]byte(answer), &made))
	return made.ID
}

func TestWhatIsSentToCustomersAgainAfterARestartIsPublishedOnce(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, "journeys: [{name: backup, every: 1h, check_in: {}}]").Start()
	const post, update = `{"title": "Late mail", "body": "b"}`, `{"status": "identified", "body": "c"}`
	id := create(t, p, "/bulletins", post)
	p.Kill()
	if again := create(t, p.Start(), "/bulletins", post); again != id {
		t.Errorf("posted %s, and then %s", id, again)
	}
	create(t, p, "/bulletins/"+id+"/updates", update)
	p.Kill()
	create(t, p.Start(), "/bulletins/"+id+"/updates", update)
	if actions := probetest.Get[apijson.ActionList](p, "/actions").Actions; len(actions) != 2 {
		t.Errorf("did %+v", actions)
	}
}

// everyForm returns a form for each action that the dashboard's pages offer.
func everyForm(t *testing.T, p *probetest.Probe) map[string]*html.Node {
	t.Helper()
	pages := formtest.Walk(func(address string) string { return p.Text("/" + address) })
	forms := map[string]*html.Node{}
	for _, address := range slices.Sorted(maps.Keys(pages)) {
		onPage := map[string]bool{}
		for _, form := range formtest.Find(pages[address], `main form[method=post]`) {
			action := formtest.Attribute(form, "action")
			forms[action] = form
			identity := action
			for _, field := range formtest.Find(form, "[type=hidden]") {
				identity += " " + formtest.Attribute(field, "value")
			}
			if onPage[identity] && hasFields(form) {
				t.Errorf("/%s has two forms whose drafts cannot be told apart: %s", address, identity)
			}
			onPage[identity] = true
			if values := formtest.SentBy(form); !values.Has("once") || !values.Has("back") {
				t.Errorf("/%s: the form %s lacks its key or its way back", address, action)
			}
		}
	}
	for _, action := range strings.Fields(`acknowledge run-now release reload silence unsilence pause resume remove-subscriber
		schedule-maintenance extend-maintenance end-maintenance cancel-maintenance publish-incident post update hide unhide
		postmortem edit edit-update delete-update edit-postmortem set-state clear-state retract unretract`) {
		if forms[action] == nil {
			t.Errorf("found no form for %s, only %v", action, slices.Sorted(maps.Keys(forms)))
		}
	}
	return forms
}

func hasFields(form *html.Node) bool {
	return len(formtest.Find(form, "input:not([type=hidden]), select, textarea")) > 0
}

// browserForm is a form that a test sends as a browser would.
type browserForm struct {
	t      *testing.T
	p      *probetest.Probe
	action string
	node   *html.Node
}

func (f browserForm) send(values url.Values, token string) (status int, page *html.Node) {
	f.t.Helper()
	headers := []string{"Content-Type", "application/x-www-form-urlencoded", "Accept", "text/html"}
	if token != "" {
		headers = append(headers, "Authorization", "Bearer "+token)
	}
	res, body := probetest.Fetch(f.t, http.MethodPost, f.p.Admin+"/"+f.action, values.Encode(), headers...)
	return res.StatusCode, formtest.Parse(body)
}

func TestEveryFormKeepsWhatWasTypedAndActsOnce(t *testing.T) {
	t.Parallel()
	p := startWithEveryForm(t)
	nodes := everyForm(t, p)
	// What ends something comes last, or the other forms would find nothing to act on.
	endings := []string{"pause", "delete-update", "retract", "end-maintenance", "cancel-maintenance"}
	actions := slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(nodes))), func(a, b string) int {
		return slices.Index(endings, a) - slices.Index(endings, b)
	})
	for _, check := range []func(browserForm){
		browserForm.isKeptWhenTheSignInHasEnded, browserForm.comesBackWithItsErrorBesideTheField, browserForm.actsOnce,
	} {
		for _, action := range actions {
			check(browserForm{t, p, action, nodes[action]})
		}
	}
	for _, action := range probetest.Get[apijson.ActionList](p, "/actions").Actions {
		if (action.What == "resume" || action.What == "publish") && action.Reason == "" {
			t.Errorf("%s was recorded without its reason", action.What)
		}
	}
}

func (f browserForm) isKeptWhenTheSignInHasEnded() {
	if !hasFields(f.node) {
		return
	}
	values := formtest.FilledIn(f.node)
	status, page := f.send(values, "")
	kept := formtest.SentBy(formtest.Find(page, "main form")[0])
	if status != http.StatusUnauthorized || kept.Encode() != values.Encode() {
		f.t.Errorf("%s, signed out: sent %v, and got %d with %v", f.action, values, status, kept)
	}
}

func (f browserForm) comesBackWithItsErrorBesideTheField() {
	for _, field := range formtest.Find(f.node, "input[required]:not([value], [pattern]), textarea[required]") {
		name := formtest.Attribute(field, "name")
		values := formtest.FilledIn(f.node)
		values.Set(name, "  ")
		status, page := f.send(values, f.p.Token)
		refilled := formtest.Find(page, "form[data-refilled]")
		if status != http.StatusBadRequest || len(refilled) != 1 {
			f.t.Errorf("%s without %s: %d %s", f.action, name, status, errorOn(page))
			continue
		}
		if got := formtest.SentBy(refilled[0]); got.Encode() != values.Encode() {
			f.t.Errorf("%s without %s: sent %v, and got back %v", f.action, name, values, got)
		}
		if len(formtest.Find(page, `label:has([name=`+name+`][aria-describedby=form-error]) + #form-error`)) != 1 {
			f.t.Errorf("%s: %q is not beside %s; begin it with the field's name", f.action, errorOn(page), name)
		}
		if len(formtest.Find(page, "details:not([open]) #form-error")) > 0 {
			f.t.Errorf("%s: the error is folded away", f.action)
		}
	}
}

func (f browserForm) actsOnce() {
	recorded := func() int { return len(probetest.Get[apijson.ActionList](f.p, "/actions").Actions) }
	before := recorded()
	values := formtest.FilledIn(f.node)
	send := func() {
		if status, page := f.send(values, f.p.Token); status != http.StatusSeeOther {
			f.t.Errorf("a copy of %s got %d: %s", f.action, status, errorOn(page))
		}
	}
	var copies sync.WaitGroup
	for range 3 {
		copies.Go(send)
	}
	copies.Wait()
	send()
	if added := recorded() - before; added > 1 {
		f.t.Errorf("four copies of %s made %d actions", f.action, added)
	}
}

func errorOn(page *html.Node) string {
	return strings.Join(apijson.Each(formtest.Find(page, "#form-error"), formtest.Text), "")
}
