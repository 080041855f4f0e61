package alerting

import (
	"strings"
	"testing"
	"time"
)

func TestSearchFindsServicesThatHaveEveryTerm(t *testing.T) {
	service := func(name, journey string, labels map[string]string) Service {
		return Service{Name: name, Labels: labels, Journeys: []Journey{{Name: journey, Interval: time.Minute}}}
	}
	now := time.Now()
	engine := NewEngine(Options{Services: []Service{
		service("checkout", "Pay", map[string]string{"tier": "1", "team": "Web shop"}),
		service("mail", "send[tier=10]", map[string]string{"tier": "10", "team": "web"}),
		service("maps", "find[zone=a]", map[string]string{"frontier": "1"}),
	}}, Memory{}, now)
	for search, want := range map[string]string{
		"":                "checkout mail maps",
		"tier=1":          "checkout",
		"TIER=10":         "mail",
		"team=":           "checkout mail",
		"team=web":        "mail",
		`team="web shop"`: "checkout",
		"web":             "checkout mail",
		" web   pay ":     "checkout",
		"tier=1 send":     "",
		"zone=a":          "maps",
	} {
		var found []string
		for _, s := range engine.Survey(search, now) {
			if s.Found {
				found = append(found, s.Name)
			}
		}
		if got := strings.Join(found, " "); got != want {
			t.Errorf("%q found %q, want %q", search, got, want)
		}
	}
}
