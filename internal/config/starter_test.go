package config

import (
	"regexp"
	"testing"
)

func TestStarterIsValidWithItsExamplesSwitchedOn(t *testing.T) {
	text, err := Starter("https://shop.example.com/", "10s")
	if err != nil {
		t.Fatal(err)
	}
	text = regexp.MustCompile(`(?m)^( *)# `).ReplaceAll(text, []byte("$1"))
	c, err := Parse("probe.yaml", text, func(string) (string, bool) { return "https://hooks.slack.com/services/T/B/X", true })
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	if len(c.Journeys) != 1 || len(c.Services) != 1 || len(c.Destinations) != 1 || len(c.Warnings) > 0 {
		t.Errorf("%d journeys, %d services, %d notifiers, warnings %v", len(c.Journeys), len(c.Services), len(c.Destinations), c.Warnings)
	}
}
