package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/probe/probe/internal/testkit/formtest"
)

func parsed(answer *httptest.ResponseRecorder) *html.Node {
	return formtest.Parse(answer.Body.String())
}

func submit(admin http.Handler, action string, values url.Values, headers ...string) *httptest.ResponseRecorder {
	return send(admin, http.MethodPost, "/"+action, values.Encode(), append(headers, "Accept", "text/html")...)
}

func TestDraftIsShownWhenItsFormHasGone(t *testing.T) {
	values := url.Values{"once": {"k"}, "back": {"publish"}, "subject": {"gone"}, "status": {"identified"}, "body": {"\nTwo\nlines"}}
	answer := submit(seed().admin(), "update", values)
	kept := formtest.SentBy(formtest.Find(parsed(answer), "main form:has(#form-error)")[0])
	if answer.Code != http.StatusNotFound || kept.Get("body") != "\nTwo\nlines" || kept.Get("status") != "identified" {
		t.Errorf("%d, with %v", answer.Code, kept)
	}
}

func TestFormThatIsOfferedAgainIsStillACopyOfTheFirst(t *testing.T) {
	s := staff(t)
	admin := s.admin()
	values := url.Values{"once": {"k"}, "back": {""}, "subject": {"*"}, "duration": {"1h"}, "reason": {"Move"}}
	submit(admin, "silence", values, bearer("admin")...)
	offered := formtest.SentBy(formtest.Find(parsed(submit(admin, "silence", values)), "main form")[0])
	if again := submit(admin, "silence", offered, bearer("admin")...); again.Code != http.StatusSeeOther || len(s.done) != 1 {
		t.Errorf("%v got %d, and did %q", offered, again.Code, s.done)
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
	if post("b", "Other"); len(s.done) != 2 {
		t.Errorf("with a new key, did %q", s.done)
	}
}

func TestUpdateThatWouldUndoWhatHappenedMeanwhileAsksFirst(t *testing.T) {
	s := seed()
	admin := s.admin()
	const update = `form[action="update"]:has([name=subject][value=hand])`
	begin := func() url.Values {
		values := formtest.SentBy(formtest.Find(parsed(send(admin, http.MethodGet, "/publish", "")), update)[0])
		values.Set("body", "Still on it")
		return values
	}
	for _, c := range []struct{ meanwhile, question string }{{"resolved", "would reopen"}, {"monitoring", "would close"}} {
		late, other := begin(), begin()
		other.Set("status", c.meanwhile)
		submit(admin, "update", other)
		done := len(s.done)
		answer := submit(admin, "update", late)
		if answer.Code != http.StatusConflict || !strings.Contains(answer.Body.String(), c.question) || len(s.done) != done {
			t.Fatalf("after %s: %d, and did %q", c.meanwhile, answer.Code, s.done)
		}
		kept := formtest.SentBy(formtest.Find(parsed(answer), update)[0])
		if kept.Get("body") != "Still on it" || kept.Get("status") != late.Get("status") {
			t.Errorf("the form came back as %v", kept)
		}
		kept.Set("body", "On it still")
		if again := submit(admin, "update", kept); again.Code != http.StatusSeeOther || len(s.done) != done+1 {
			t.Errorf("sent again: %d, and did %q", again.Code, s.done)
		}
		submit(admin, "update", url.Values{"subject": {"hand"}, "status": {"resolved"}, "body": {"Over"}})
	}
}

func TestWhatOnlyTheStatusPageSaysShowsOnTheOverviewAndItsService(t *testing.T) {
	s := seed()
	s.open, s.services = nil, s.services[:1]
	const told = "“Late mail” (Mail; degraded performance), posted by hand"
	wantOnPage(t, s, "/", "Customers are told what probe does not see", told)
	wantOnPage(t, s, "/service?name=private-mail", told)
	for i := range s.bulletins {
		s.bulletins[i].Hidden = true
	}
	wantOnPage(t, s, "/", "Nothing is lying")
}

func TestDeliveriesSayWhomANotifierReaches(t *testing.T) {
	s := seed()
	s.notifiers[0].Recipient = "oncall@example.com"
	wantOnPage(t, s, "/incident?id=recurs", "goes to oncall@example.com")
}
