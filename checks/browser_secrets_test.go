package checks

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/step/browserstep"
)

// echoingPage has its text wherever a page can have one.
type echoingPage struct {
	browserstep.Tab
	text  string
	fails bool
}

func (p *echoingPage) TakeErrors() []string { return []string{"app.js:1 threw " + p.text} }

func (p *echoingPage) Inspect(context.Context, int64) (chromium.Snapshot, error) {
	return chromium.Snapshot{Title: p.text, HTML: "<html><title>" + p.text + "</title><p>" + p.text}, nil
}

func (p *echoingPage) Do(ctx context.Context, a chromium.Action) error {
	if err := p.Tab.Do(ctx, a); err != nil || !p.fails {
		return err
	}
	return &chromium.Miss{Why: "there is none, but " + p.text, PageText: p.text}
}

func TestNoTextOfAPageHasASecretThatThePageReworked(t *testing.T) {
	s := serve(t, reply(200, "ok"))
	j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{visit()}})
	for value, label := range map[string]string{"4242424242424242": "${CARD}", "737": "${CVC}", "vouchsecret91": "${VOUCHER}"} {
		j.compiled.Secrets.Add(value, label)
	}
	scripted := browsersWith(t, func(p *scriptedPage) { p.send("POST", "/VOUCHSECRET91", "") })
	page := &echoingPage{text: "Card 4242 4242 4242 4242 code 737 VOUCHSECRET91 vouchsecret…"}
	options := RunOptions{Browsers: &Browsers{open: func(ctx context.Context, proxy chromium.Proxy) (_ browserstep.Tab, err error) {
		page.Tab, err = scripted.open(ctx, proxy)
		return page, err
	}}}
	passed := mustRun(t, j, options)
	page.fails = true

	failed := mustRun(t, j, options)

	const want = "Card ${CARD} code ${CVC} ${VOUCHER} ${VOUCHER}…"
	step := failed.Steps[0]
	texts := []string{failed.Failure.Message, step.Answer.Body, step.Answer.Text, step.LastPass.Body, passed.Steps[0].Page.Title}
	for _, text := range texts {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %q", want, text)
		}
	}
	encoded, _ := json.Marshal([]Result{passed, failed})
	if all := strings.ToLower(string(encoded)); strings.Contains(all, "4242 4") || strings.Contains(all, "vouchs") {
		t.Errorf("a secret is in %s", all)
	}
}

func TestDeclaredRequestSaysBrieflyWhatItExpected(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusBadGateway)
		}
	})

	result := runPage(t, s, visit(PageRequest{URL: "/quote", ReadOnly: "sums"}), func(p *scriptedPage) { p.send("POST", "/quote", "") })

	wantFailure(t, result, ClassStatus, "status is 502 Bad Gateway, expected 2xx, 301, 302 or 303")
}

func TestFailureLeavesOutWhatPassingRunsHaveBlockedToo(t *testing.T) {
	s := serve(t, reply(200, "ok"))
	j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{visit()}})
	mustRun(t, j, RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) { p.send("POST", "/consent", "") })})

	result := mustRun(t, j, RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
		p.send("POST", "/consent", "")
		p.send("POST", "/prices", "")
		p.fault = &chromium.Miss{Why: "there is none"}
	})})

	if message := result.Failure.Message; !strings.HasSuffix(message, "there is none; POST "+s.URL+"/prices was blocked") {
		t.Errorf("the failure is %q", message)
	}
}
