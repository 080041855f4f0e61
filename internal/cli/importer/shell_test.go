package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withoutComments leaves what the config does.
func withoutComments(t *testing.T, input string) string {
	t.Helper()
	var b strings.Builder
	for line := range strings.Lines(string(imported(t, input, Options{Format: "curl"}).YAML)) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			b.WriteString(line)
		}
	}
	return b.String()
}

func TestAPastedCommandMeansWhatACleanOneDoes(t *testing.T) {
	const curl = "curl https://shop.test/"
	for name, c := range map[string]struct{ pasted, clean string }{
		"no-break spaces":          {curl + "\u00a0-H\u00a0'A: b'", curl + " -H 'A: b'"},
		"blanks after a backslash": {curl + " \\  \n -H 'A: b'", curl + " -H 'A: b'"},
		"a word on its own line":   {curl + " -X \\\n  HEAD\n", curl + " -X HEAD"},
		"CR line ends":             {curl + " \\\r -H 'A: b'\r", curl + " -H 'A: b'"},
		"PowerShell":               {"PS C:\\me> curl.exe https://shop.test/ `\n -H 'A: b' `\n -L", curl + " -H 'A: b' -L"},
		"a query without quotes":   {curl + "?a=&b=&c=(3)", "curl 'https://shop.test/?a=&b=&c=(3)'"},
		"a variable before an &":   {curl + "?a=$A&b=2", `curl "https://shop.test/?a=${A}&b=2"`},
		"an assignment after &&":   {"cd x&&A=1 " + curl, curl},
		"prose and output":         {"Try this (on staging):\n" + curl + "\n<html>\n{\"a\": [1]}\nf(x) y", curl},
		"half of an if":            {"if " + curl + "; then\n echo ok", curl},
		"a loop":                   {"for i in 1 2; do\n (" + curl + ")\ndone", curl},
		"a dangling operator":      {curl + " &&", curl},
		"a comment in Latin-1":     {"# caf\xe9\n" + curl, curl},
		"a workflow's template":    {curl + ` -H "A: ${{ vars.a }}"`, curl + ` -H "A: $(a)"`},
		"JSONPath":                 {curl + ` -H "A: $[0] $.a $$"`, curl + ` -H 'A: $[0] $.a $$'`},
		"a here-document's tabs":   {curl + " --data-binary @- <<-EOF\n\ta\\$\n\tEOF\n", curl + ` --data-binary $'a$\n'`},
		"an indented example":      {"  " + curl + " -d @- <<EOF\n  a\n  EOF\n  " + curl + "b", curl + " -d '  a'\n" + curl + "b"},
		"echo into curl":           {"echo a=1 | " + curl + " --data-binary @- | jq .", curl + ` --data-binary $'a=1\n'`},
		"cat into curl":            {"cat a.json | " + curl + " -d @-", curl + " -d @a.json"},
		"curl within $(…)":         {"ID=$(" + curl + "a | jq -r .id)\n" + curl + "$ID", curl + "a\n" + curl + "$ID"},
		"a condition with !":       {"if ! " + curl + "; then exit 1; fi", curl},
		"a jar in a variable":      {"JAR=$(mktemp)\n" + curl + ` -c "$JAR"` + "\n" + curl + ` -b "$JAR"`, curl + "\n" + curl},
		"variables in order":       {"A=a B=${A}b\nlocal C=$B\n" + curl + "$C", curl + "ab"},
	} {
		t.Run(name, func(t *testing.T) {
			got := withoutComments(t, c.pasted)
			want := withoutComments(t, c.clean)
			if got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestWhatLooksLikeASlipStaysAsItIsInsideQuotes(t *testing.T) {
	const (
		body    = "a\u00a0b&c=1 \\ \n `\n$[0] ${{ d }}\n> curl e"
		escaped = `a\u00a0b&c=1 \\ \n \x60\n$[0] \x24{{ d }}\n> curl e`
	)
	const curl = "curl https://shop.test/ -H 'Content-Type: text/plain' --data-binary "
	want := withoutComments(t, curl+"$'"+escaped+`\n'`)
	for _, quoted := range []string{
		"'" + body + "\n'",
		`"` + strings.NewReplacer("`", "\\`", "${", `\${`).Replace(body) + "\n\"",
		"@- <<'EOF'\n" + body + "\nEOF\n",
	} {
		if got := withoutComments(t, curl+quoted); got != want {
			t.Errorf("%q gives:\n%s\nwant:\n%s", quoted, got, want)
		}
	}
}

func TestAnEscapeNeverCutsABodyShort(t *testing.T) {
	const curl = "curl https://shop.test/ -H 'Content-Type: text/plain' --data-raw "
	wantParts(t, imported(t, curl+`$'a\cb %s \\c'`, Options{}), `body: a\cb %s \c`)
	if got := withoutComments(t, curl+`$'a\x00b'`); got == withoutComments(t, curl+"a") {
		t.Errorf("the body ends at its zero byte:\n%s", got)
	}
}

func TestImportRunsNothingAndReadsNeitherEnvironmentNorDisk(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("HOME", "/from-the-environment")
	t.Setenv("SHELF", "from-the-environment")
	if err := os.WriteFile("from-the-disk", []byte("from-the-disk"), 0o600); err != nil {
		t.Fatal(err)
	}

	c := imported(t, "touch a\ncurl https://shop.test/$SHELF -H \"A: $(touch b) `touch c` $(<from-the-d*)\" -A ~/x -e from-* >d",
		Options{})

	wantParts(t, c, "/${SHELF}", "User-Agent: ~/x", "Referer: from-*", "!from-the-")
	if files, _ := filepath.Glob("*"); len(files) != 1 {
		t.Errorf("the folder now holds %q", files)
	}
}

func TestTextThatIsNotBashIsRefusedByItsLine(t *testing.T) {
	for input, want := range map[string]string{
		"\ncurl https://shop.test/ -d $(cat hunter2":      "a $( that opens on line 2 is never closed",
		"\ncurl https://shop.test/ -d $'hunter2":          "a quote that opens on line 2 is never closed",
		"\ncurl https://shop.test/ -d \"$((hunter2 x))\"": "line 2 cannot be read as bash",
		"curl -d @- a.test <<E\n  E\ncurl ‘hunter2’":      "line 3 has curly quotes",
	} {
		_, err := Import(Input{"input", []byte(input)}, Options{})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gives %q, want %q", input, got, want)
		}
	}
}
