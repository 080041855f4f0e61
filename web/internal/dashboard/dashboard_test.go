package dashboard

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"

	"github.com/probe/probe/alerting"
)

func TestFormReturnsOnlyToAPageOfTheDashboard(t *testing.T) {
	for back, want := range map[string]string{
		"":                           "./",
		"service?name=a b":           "./service?name=a+b",
		"//other.example.com":        "./",
		"https://other.example.com/": "./",
		"../up":                      "./",
	} {
		answer := httptest.NewRecorder()
		goBack(answer, &http.Request{PostForm: url.Values{"back": {back}}})
		if got := answer.Header().Get("Location"); got != want {
			t.Errorf("%q returns to %q, want %q", back, got, want)
		}
	}
}

func TestChangeOfFilterStartsFromTheFirstPage(t *testing.T) {
	f := frame{Self: "incidents?state=open&cursor=5"}
	for _, c := range []struct{ name, value, want string }{
		{"state", "resolved", "./incidents?state=resolved"},
		{"state", "", "./incidents"},
		{"cursor", "9", "./incidents?cursor=9&state=open"},
	} {
		if got := f.With(c.name, c.value); got != c.want {
			t.Errorf("%s=%s gave %s", c.name, c.value, got)
		}
	}
}

func TestFailingJourneysComeFirstAndASearchAddsThoseThatItNames(t *testing.T) {
	var journeys []alerting.JourneyStatus
	for _, name := range []string{"a", "b", "c", "d", "Wanted"} {
		journeys = append(journeys, alerting.JourneyStatus{Name: name, Verdict: alerting.AtRisk})
	}
	journeys = append(journeys,
		alerting.JourneyStatus{Name: "slow", Verdict: alerting.Degraded}, alerting.JourneyStatus{Name: "down", Verdict: alerting.Down})
	expect := func(search string, want ...string) {
		t.Helper()
		var got []string
		for _, j := range journeysToShow(journeys, search) {
			got = append(got, j.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("search %q: %q", search, got)
		}
	}
	expect("", "down", "slow", "a", "b")
	expect("tier=1 want", "down", "slow", "Wanted", "a")
	for i := range 4 {
		journeys[i].Verdict = alerting.Down
	}
	expect("want", "a", "b", "c", "d", "Wanted")
}
