package checks

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// redirectingTo sends a request for /start to the location, and answers all others.
func redirectingTo(t *testing.T, location func(*http.Request) string) *server {
	t.Helper()
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/start" {
			w.Header().Set("Location", location(r))
			w.WriteHeader(http.StatusFound)
		}
	})
}

func TestURLIsWhereTheRedirectsEnded(t *testing.T) {
	shop := redirectingTo(t, func(*http.Request) string { return "/suspended?state=unpaid" })
	start := shop.url("/start")

	wantFailure(t, runSteps(t, Step{URL: start, Expect: []Text{`!url.contains("/suspended")`}}),
		ClassExpect, `url is "`+shop.URL+`/suspended?state=unpaid"`)
	wantPass(t, runSteps(t, Step{URL: start, Status: []int{302}, Expect: []Text{`url == "` + start + `"`}}))
	wantPass(t, runSteps(t, Step{URL: start}, Step{URL: "{{ url }}", Expect: []Text{`url.endsWith("unpaid")`}}))
}

func TestURLShowsNoSecret(t *testing.T) {
	const key = "k3y/with+marks"
	for name, location := range map[string]func(*http.Request) string{
		"the journey's own": func(r *http.Request) string { return "/end?" + r.URL.RawQuery },
		"escaped twice":     func(r *http.Request) string { return "/login?next=" + url.QueryEscape(r.RequestURI) },
		"an OAuth code":     func(*http.Request) string { return "/back?code=k3yFromServer" },
		"a nested code":     func(*http.Request) string { return "/login?next=%2Fback%3Fcode%3Dk3yFromServer" },
		"in the fragment":   func(*http.Request) string { return "/back#access_token=k3yFromServer" },
		"a password":        func(r *http.Request) string { return "http://ann:k3yFromServer@" + r.Host + "/end" },
	} {
		t.Run(name, func(t *testing.T) {
			shop := redirectingTo(t, location)
			result := runSteps(t, Step{URL: shop.url("/start?k=") + Insert("KEY", key), Expect: []Text{`url == ""`, `url.find("[^=]*$") == ""`}})
			wantFailure(t, result, ClassExpect, `url is "`+shop.URL)
			if shown, _ := json.Marshal(result); strings.Contains(string(shown), "k3y") {
				t.Errorf("the result shows a secret: %s", shown)
			}
		})
	}
}

func TestOwnNamesMayBeThoseOfBuiltInValues(t *testing.T) {
	shop := serve(t, reply(200, `{"url": "/next", "links": ["/a"]}`))
	wantPass(t, mustRun(t, compile(t, Spec{
		Vars: []Field{{"xml", `"mine"`}},
		Steps: []Step{
			{URL: shop.url("/"), Capture: []Field{{"url", "json.url"}}},
			{URL: shop.url("/"), Expect: []Text{
				`vars.url == "/next" && vars.xml == "mine"`, `json.links.all(url, url == "/a")`, `json.links.all(xml, xml == "/a")`,
			}},
		},
	}), RunOptions{}))
}

func TestURLWithAFloodOfCredentialsIsNotFollowed(t *testing.T) {
	var query strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&query, "code=%08d&", i)
	}
	shop := redirectingTo(t, func(*http.Request) string { return "/end?" + query.String() })
	wantFailure(t, runSteps(t, Step{URL: shop.url("/start")}), ClassRedirect, "more than 50 credentials")
	wantRequests(t, shop, "GET /start")
}
