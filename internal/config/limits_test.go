package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestJSONIsHeldToItsLimitHoweverItGrows(t *testing.T) {
	const mib = 1 << 20
	folder := t.TempDir()
	big := strings.Repeat("x", 9*mib)
	if err := os.WriteFile(filepath.Join(folder, "big"), []byte(big), 0o600); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"BIG": big, "HALF": big[:9*mib/2], "CONTROLS": strings.Repeat("\x01", 3*mib/2)}
	load := func(journeyKeys, json string) error {
		text := "journeys:\n  name: a\n  " + journeyKeys +
			"\n  steps:\n    method: GET\n    url: http://shop.test/\n    json: " + json
		_, err := Parse(filepath.Join(folder, "p.yaml"), []byte(text), func(name string) (string, bool) { return env[name], true })
		return err
	}
	for name, c := range map[string]struct{ journeyKeys, json string }{
		"a literal":        {"", "{a: " + big + "}"},
		"a key":            {"", "{? " + big + " : 1}"},
		"a variable":       {"", `"${BIG}"`},
		"two values":       {"", `["${HALF}", "${HALF}"]`},
		"a file":           {"", `{a: "${file:big}"}`},
		"a matrix":         {`matrix: {v: ["${HALF}"]}`, `{a: "${matrix.v} ${matrix.v}"}`},
		"one of vars":      {`vars: {v: "${BIG}"}`, `{a: "{{ vars.v }}"}`},
		"escapes":          {"", `"${CONTROLS}"`},
		"a file, too many": {"", `"` + strings.Repeat("${file:big}", 1000) + `"`},
	} {
		problems, _ := errors.AsType[Problems](load(c.journeyKeys, c.json))
		if len(problems) != 1 || !strings.Contains(problems[0].Message, " MiB") || problems[0].Line == 0 {
			t.Errorf("%s: got %.300v", name, problems.Error())
		}
	}
	if err := load("", `{a: "${HALF}", b: 1}`); err != nil {
		t.Errorf("JSON under the limit is refused: %v", err)
	}
}

// chain has services that each depend on the next, and on the first if there are to be circles.
func chain(length int, circles bool) string {
	var text strings.Builder
	text.WriteString("services:\n")
	for i := range length - 1 {
		back := ""
		if circles {
			back = ", s0"
		}
		fmt.Fprintf(&text, "- {name: s%d, depends_on: [s%d%s]}\n", i, i+1, back)
	}
	text.WriteString("journeys:\n")
	for i := range length {
		fmt.Fprintf(&text, "- {name: s%d, steps: {url: 'http://shop.test/'}}\n", i)
	}
	return text.String()
}

func TestALongChainOfDependenciesLoads(t *testing.T) {
	c := mustParse(t, chain(3000, false))
	if len(c.Services) != 3000 || c.Services[2998].DependsOn[0] != "s2999" {
		t.Errorf("got %d services", len(c.Services))
	}
}

func TestEachOfManyLongCirclesIsReportedBriefly(t *testing.T) {
	_, err := parse(chain(3000, true))
	problems, _ := errors.AsType[Problems](err)
	const want = "circle: s0 → s1 → s2 → s3 → s4 → (2989 more) → s2994 → s2995 → s2996 → s2997 → s2998 → s0; remove"
	if len(problems) != 2999 || !strings.Contains(problems[2998].Message, want) {
		t.Errorf("got %d problems: %.300v", len(problems), problems[max(0, len(problems)-1):].Error())
	}
}

func TestThousandsOfUnknownServicesAreAllReportedAndTheFirstGetHints(t *testing.T) {
	_, err := parse(strings.ReplaceAll(chain(3000, false), "[s", "[ss"))
	problems, _ := errors.AsType[Problems](err)
	if len(problems) != 2999 {
		t.Fatalf("got %d problems", len(problems))
	}
	first := problems[0].Message
	last := problems[2998].Message
	if !strings.Contains(first, `did you mean "s1"?`) || !strings.Contains(last, "there are s0, s1") {
		t.Errorf("the first is %s, and the last %s", first, last)
	}
}
