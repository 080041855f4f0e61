package web_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/probe/probe/web"
)

func find(root *html.Node, selector string) []*html.Node {
	return cascadia.MustCompile(selector).MatchAll(root)
}

func attributeOf(element *html.Node, name string) string {
	for _, a := range element.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func textOf(element *html.Node) string {
	var text strings.Builder
	for node := range element.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return text.String()
}

func parsed(t *testing.T, answer *httptest.ResponseRecorder) *html.Node {
	t.Helper()
	page, err := html.Parse(strings.NewReader(answer.Body.String()))
	if err != nil {
		t.Fatal(err)
	}
	return page
}

// sentBy is what a browser would send for a form as it stands.
func sentBy(form *html.Node) url.Values {
	values := url.Values{}
	for _, field := range find(form, `input[name]:not([type=checkbox], [type=radio]), input[checked]`) {
		values.Add(attributeOf(field, "name"), attributeOf(field, "value"))
	}
	for _, field := range find(form, "textarea") {
		values.Add(attributeOf(field, "name"), textOf(field))
	}
	for _, list := range find(form, "select") {
		chosen := append(find(list, "option[selected]"), find(list, "option")...)[0]
		values.Add(attributeOf(list, "name"), attributeOf(chosen, "value"))
	}
	return values
}

const typedText = `Ünï <b>"cöde"</b> & more`

// filledIn changes every field of a form: it types, picks the last option and ticks the last box.
func filledIn(form *html.Node) url.Values {
	values := sentBy(form)
	for _, field := range find(form, `input[name]:not([type]), input[type=text], textarea`) {
		values.Set(attributeOf(field, "name"), typedText)
	}
	for _, option := range find(form, "select option:last-of-type") {
		for list := range option.Ancestors() {
			if list.Data == "select" {
				values.Set(attributeOf(list, "name"), attributeOf(option, "value"))
			}
		}
	}
	for _, box := range find(form, `input[type=checkbox], input[type=radio]`) {
		values.Set(attributeOf(box, "name"), attributeOf(box, "value"))
	}
	return values
}

func submit(admin http.Handler, action string, values url.Values, headers ...string) *httptest.ResponseRecorder {
	return send(admin, http.MethodPost, "/"+action, values.Encode(), append(headers, "Accept", "text/html")...)
}

// everyForm follows the dashboard's links from the overview, and returns one form for each action that it finds.
func everyForm(t *testing.T) map[string]*html.Node {
	t.Helper()
	const mostOfAKind = 6
	admin := seed().admin()
	forms := map[string]*html.Node{}
	seen := map[string]bool{"": true}
	ofKind := map[string]int{}
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		page := parsed(t, send(admin, http.MethodGet, "/"+queue[0], ""))
		for _, form := range find(page, `main form[method=post]`) {
			if action := attributeOf(form, "action"); forms[action] == nil {
				forms[action] = form
			}
		}
		for _, link := range find(page, "a[href]") {
			address, _, _ := strings.Cut(strings.TrimPrefix(attributeOf(link, "href"), "./"), "#")
			kind, query, _ := strings.Cut(address, "?")
			if !seen[address] && !strings.Contains(kind, "/") && !strings.Contains(query, "&") && ofKind[kind] < mostOfAKind {
				seen[address] = true
				ofKind[kind]++
				queue = append(queue, address)
			}
		}
	}
	for _, action := range []string{"acknowledge", "run-now", "release", "silence", "unsilence", "post", "update", "hide"} {
		if forms[action] == nil {
			t.Fatalf("found no form for %s, only %v", action, slices.Sorted(maps.Keys(forms)))
		}
	}
	return forms
}

func TestEveryFormSentManyTimesAtOnceActsOnce(t *testing.T) {
	for action, form := range everyForm(t) {
		values := filledIn(form)
		single := seed()
		first := submit(single.admin(), action, values)
		if !values.Has("once") || !values.Has("back") || first.Code != http.StatusSeeOther {
			t.Errorf("%s with %v: %d %s", action, values, first.Code, textOf(find(parsed(t, first), "#form-error, body")[0]))
			continue
		}
		s := seed()
		admin := s.admin()
		var copies sync.WaitGroup
		for range 4 {
			copies.Go(func() {
				if answer := submit(admin, action, values); answer.Code != http.StatusSeeOther || answer.Header().Get("Location") == "" {
					t.Errorf("a copy of %s got %d", action, answer.Code)
				}
			})
		}
		copies.Wait()
		if len(s.done) != len(single.done) {
			t.Errorf("four copies of %s did %q, and one did %q", action, s.done, single.done)
		}
	}
}

func TestEveryFormIsKeptWhenTheSignInHasEnded(t *testing.T) {
	for action, form := range everyForm(t) {
		s := seed()
		admin := web.NewAdmin(web.AdminOptions{Monitor: s, History: seededHistory{s}, Actions: s, Site: s.site, Token: "token"})
		values := filledIn(form)
		answer := submit(admin, action, values)
		if answer.Code != http.StatusUnauthorized || len(s.done) > 0 {
			t.Fatalf("%s: %d, and did %q", action, answer.Code, s.done)
		}
		if len(find(form, "input:not([type=hidden]), select, textarea")) == 0 {
			continue
		}
		kept := sentBy(find(parsed(t, answer), "main form")[0])
		kept["once"] = values["once"]
		if kept.Encode() != values.Encode() {
			t.Errorf("%s: sent %v, and got back %v", action, values, kept)
		}
	}
}

func TestEveryFormComesBackAsItWasSentWithTheErrorBesideItsField(t *testing.T) {
	for action, form := range everyForm(t) {
		for _, field := range find(form, "input[required]:not([type]), textarea[required]") {
			name := attributeOf(field, "name")
			values := filledIn(form)
			values.Set(name, "  ")
			answer := submit(seed().admin(), action, values)
			page := parsed(t, answer)
			refilled := find(page, "form:has(#form-error)")
			if answer.Code != http.StatusBadRequest || len(refilled) != 1 {
				t.Errorf("%s without %s: %d %s", action, name, answer.Code, answer.Body)
				continue
			}
			if got := sentBy(refilled[0]); got.Encode() != values.Encode() {
				t.Errorf("%s without %s: sent %v, and got back %v", action, name, values, got)
			}
			if len(find(page, `label:has([name=`+name+`][aria-describedby=form-error]) + #form-error`)) != 1 {
				t.Errorf("%s: %q is not beside %s; begin it with the field's name", action, textOf(find(page, "#form-error")[0]), name)
			}
			if len(find(page, "details:not([open]) #form-error")) > 0 {
				t.Errorf("%s: the error is folded away", action)
			}
		}
	}
}

func TestDraftIsShownWhenItsFormHasGone(t *testing.T) {
	values := url.Values{"once": {"k"}, "back": {"publish"}, "subject": {"gone"}, "status": {"identified"}, "body": {"\nTwo\nlines"}}
	answer := submit(seed().admin(), "update", values)
	kept := sentBy(find(parsed(t, answer), "main form:has(#form-error)")[0])
	if answer.Code != http.StatusNotFound || kept.Get("body") != "\nTwo\nlines" || kept.Get("status") != "identified" {
		t.Errorf("%d, with %v", answer.Code, kept)
	}
}

func TestFormFromAnotherSiteIsNotOfferedAgain(t *testing.T) {
	values := url.Values{"once": {"k"}, "back": {"publish"}, "title": {"Planted"}, "body": {"Planted"}}
	answer := submit(seed().admin(), "post", values, "Sec-Fetch-Site", "cross-site")
	if answer.Code != http.StatusForbidden || strings.Contains(answer.Body.String(), "Planted") {
		t.Errorf("%d %s", answer.Code, answer.Body)
	}
}

func TestFormThatWasChangedAfterGoingBackIsANewAction(t *testing.T) {
	s := seed()
	admin := s.admin()
	for _, body := range []string{"One", "Two", strings.Repeat("語", 10_000)} {
		submit(admin, "update", url.Values{"once": {"k"}, "subject": {"hand"}, "status": {"identified"}, "body": {body}})
	}
	if len(s.done) != 3 {
		t.Errorf("did %q", s.done)
	}
}

func TestAPIRequestWithTheSameKeyGetsTheFirstAnswer(t *testing.T) {
	s := seed()
	admin := s.admin()
	post := func(key, title string) *httptest.ResponseRecorder {
		return send(admin, http.MethodPost, "/api/v1/bulletins", `{"title": "`+title+`", "body": "b"}`, "Idempotency-Key", key)
	}
	if refused := post("a", ""); refused.Code != http.StatusBadRequest {
		t.Fatalf("without a title: %d", refused.Code)
	}
	first, second := post("a", "Late"), post("a", "Late")
	if second.Code != http.StatusCreated || second.Body.String() != first.Body.String() || len(s.done) != 1 {
		t.Errorf("first %s, then %d %s; did %q", first.Body, second.Code, second.Body, s.done)
	}
	if first.Header().Get("Idempotent-Replayed") != "" || second.Header().Get("Idempotent-Replayed") != "true" {
		t.Errorf("first %v, then %v", first.Header(), second.Header())
	}
	if other := post("a", "Other"); other.Code != http.StatusConflict || len(s.done) != 1 {
		t.Errorf("the same key with another title: %d %s", other.Code, other.Body)
	}
	if post("b", "Late"); len(s.done) != 2 {
		t.Errorf("with a new key, did %q", s.done)
	}
}
