package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/config"
)

// imported also checks that the result loads.
func imported(t *testing.T, text string, o Options) draft.Config {
	t.Helper()
	c, err := Import(Input{"input", []byte(text)}, o)
	if err != nil {
		t.Fatalf("%v, with the notes %q", err, c.Notes)
	}
	wantLoadable(t, c)
	return c
}

var (
	namesFile  = regexp.MustCompile(`\$\{file:|(?m)^[ -]*file: `)
	undeclared = regexp.MustCompile(`could write|overrides the method`)
)

// wantLoadable checks that a config parses, and that the loader refuses only its undeclared steps. One that needs
// files, PEMs or the original's own variables is only parsed.
func wantLoadable(t *testing.T, c draft.Config) {
	t.Helper()
	if _, err := config.ReadTrees("imported.yaml", c.YAML); err != nil {
		t.Fatalf("%v in:\n%s", err, c.YAML)
	}
	env := map[string]string{}
	for _, v := range c.Variables {
		env[v.Name] = "1234567"
		if strings.HasPrefix(v.Value, "the webhook-url") {
			env[v.Name] = "https://hooks.test/" + v.Name
		}
		if v.Value == "as for the original" || strings.Contains(v.Value, "PEM") {
			return
		}
	}
	if namesFile.Match(c.YAML) || strings.Contains(strings.ReplaceAll(string(c.YAML), "PROBE_UNSET:-", ""), ":-") {
		return
	}
	_, err := config.Parse("imported.yaml", c.YAML, func(name string) (string, bool) { return env[name], env[name] != "" })
	problems, _ := errors.AsType[config.Problems](err)
	for _, p := range problems {
		if len(c.Undeclared) == 0 || !undeclared.MatchString(p.Message) {
			t.Fatalf("%v in:\n%s", p, c.YAML)
		}
	}
	if len(c.Undeclared) > 0 && err == nil {
		t.Fatalf("this loads, though %q is undeclared:\n%s", c.Undeclared, c.YAML)
	}
}

var indentation = regexp.MustCompile(`\n *`)

// wantParts compares lines without their indentation. A part that starts with ! must be absent, from the messages too.
func wantParts(t *testing.T, c draft.Config, parts ...string) {
	t.Helper()
	text := indentation.ReplaceAllString(string(c.YAML), "\n")
	for _, part := range parts {
		if absent, ok := strings.CutPrefix(part, "!"); ok && strings.Contains(fmt.Sprint(text, c.Notes, c.Variables, c.Undeclared),
			absent) {
			t.Errorf("%q appears in:\n%s", absent, c.YAML)
		} else if !ok && !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, c.YAML)
		}
	}
	if failing := strings.Count(text, "# LOST: "); failing != len(c.Failing) {
		t.Errorf("%q are said to fail, but %d steps are marked:\n%s", c.Failing, failing, c.YAML)
	}
	if comments := strings.Count(text, "# Note: "); comments != len(c.Notes) {
		t.Errorf("there are %d notes, but %d comments:\n%s", len(c.Notes), comments, c.YAML)
	}
}

// example is an input, and parts of the config that it makes.
type example struct {
	input string
	parts []string
}

func makes(input string, parts ...string) example { return example{input, parts} }

func wantExamples(t *testing.T, o Options, examples []example) {
	t.Helper()
	for i, e := range examples {
		t.Run(fmt.Sprint(i), func(t *testing.T) { wantParts(t, imported(t, e.input, o), e.parts...) })
	}
}
