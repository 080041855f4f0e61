package probetest

import (
	"os"
	"strings"
	"testing"
)

// CodeBlock returns the first block in a language that follows a heading of a Markdown page.
func CodeBlock(t testing.TB, page, heading, language string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	Must(t, err)
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	_, rest, _ := strings.Cut(section, "```"+language+"\n")
	block, _, found := strings.Cut(rest, "\n```")
	if !found {
		t.Fatalf("%s has no %s block under %q", page, language, heading)
	}
	return block + "\n"
}
