package config

import (
	"errors"
	"strings"
	"testing"
)

// Whatever the text, it is a config whose requests can be built, or it has errors that each name a place in it.
func FuzzConfig(f *testing.F) {
	for _, text := range documentedConfigs(f) {
		f.Add(text)
	}
	f.Add("journeys: {name: a, matrix: {b: [1, {c: d}]}, steps: [{use: e, with: {f: '${matrix.b}'}}]}\n" +
		"shared_steps: {name: e, steps: {url: 'http://a/${with.f:-g}'}}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, readsFiles := range []string{"file", "descriptors", "logo", `\x`, `\u`, `\U`, "\x00"} {
			if strings.Contains(text, readsFiles) {
				return
			}
		}
		c, err := Parse("p.yaml", []byte(text), func(string) (string, bool) { return "s3cret-value", true })
		if err == nil {
			if shown := preview(c); strings.Contains(shown, "could not be sent") && !strings.Contains(text, "{{") {
				t.Errorf("it loads, but:\n%s", shown)
			}
			return
		}
		problems, _ := errors.AsType[Problems](err)
		if len(problems) == 0 {
			t.Fatalf("the error has no problems: %v", err)
		}
		for _, p := range problems {
			if p.File != "p.yaml" || p.Line > len(text)+1 || p.Message == "" {
				t.Errorf("a problem has no place or no words: %+v", p)
			}
		}
	})
}
