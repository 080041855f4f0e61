package config

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/config/source"
)

// writeTree writes all that a reader can tell of a node, with each piece in the place of its stand-in.
func writeTree(t *testing.T, out *strings.Builder, f *file, n *yaml.Node) {
	t.Helper()
	if p, isPiece := f.pieces[n]; isPiece {
		list, err := p.parse()
		if err != nil || len(list.Content) != p.journeys {
			t.Fatalf("a piece reads differently the second time (%v):\n%s", err, f.text)
		}
		for _, journey := range list.Content {
			writeTree(t, out, f, journey)
		}
		return
	}
	fmt.Fprintf(out, "%d:%d kind %d, style %d, %s &%s %q", n.Line, n.Column, n.Kind, n.Style, n.Tag, n.Anchor, n.Value)
	if n.Alias != nil {
		fmt.Fprintf(out, " from %d:%d", n.Alias.Line, n.Alias.Column)
	}
	out.WriteString(" (\n")
	for _, child := range n.Content {
		writeTree(t, out, f, child)
	}
	out.WriteString(")\n")
}

// wantSameInPieces returns the number of pieces that the text was read in.
func wantSameInPieces(t *testing.T, text string, pieceSize int) int {
	t.Helper()
	f, problem := newFile(source.Document{Name: "p.yaml", Text: []byte(text)})
	if problem != nil {
		return 0
	}
	inPieces := f.parseInPieces(pieceSize)
	if inPieces == nil {
		return 0
	}
	whole, problem := f.parse()
	if problem != nil {
		t.Fatalf("it is read in pieces, but %v:\n%s", problem, text)
	}
	var got, want strings.Builder
	writeTree(t, &got, f, &yaml.Node{Content: inPieces})
	writeTree(t, &want, f, &yaml.Node{Content: whole})
	if got.String() != want.String() {
		t.Fatalf("%s\nin pieces:\n%s\nwhole:\n%s", text, &got, &want)
	}
	return len(f.pieces)
}

var awkwardFiles = []struct {
	name, text string
	pieces     int
}{
	{"keys before and after", "a: 1\njourneys: # all\n\n  - name: a\n# b\n  - name: b\n  -\n    name: c\nb: 2\n", 3},
	{"no indent and no last line feed", "journeys:\n- body: |+\n    a\n\n- body: |\n    - b", 2},
	{"several documents", "---\njourneys:\n- a: 1\n---\nb: 1\njourneys:\n - c: 1\n...\n---\nd: 1\n", 2},
	{"anchors", "x: &x {a: 1}\njourneys:\n- <<: *x\n- b: &x 2\n- c: *x\ny: *x\n", 2},
	{"a check-in through an anchor", "x: &x {check_in: {}}\njourneys:\n- <<: *x\n- a: 1\n-\n", 1},
	{"an item inside quotes", "journeys:\n- a: 'b\n- c: d'\n", 0},
	{"an item inside brackets", "journeys:\n- a: [b,\n- c]\n", 0},
	{"the key inside quotes", "a: 'b\njourneys:\n- c: d\ne: f'\n", 0},
	{"the key inside text", "b\njourneys:\n- c: d\n", 0},
	{"a directive", "%TAG !! tag:other,2000:\n---\njourneys:\n- a: !!str b\n", 0},
	{"a line separator", "journeys:\n- a: 'b\u2028c'\n- d: e\n", 0},
	{"a stray indent", "journeys:\n  - a: b\n c: d\n", 0},
	{"an alias of the whole file", "&all\njourneys:\n- a: *all\n", 0},
}

func TestFileMeansTheSameInPieces(t *testing.T) {
	for _, f := range awkwardFiles {
		if got := wantSameInPieces(t, f.text, 1); got != f.pieces {
			t.Errorf("%s: %d pieces, want %d", f.name, got, f.pieces)
		}
	}
	lines := []string{
		"journeys:", "journeys:", "- a: b", "- a: b", "- a: b", "- {a: b}", "-", "- - a", "- a", "  c: d", "  c: d", "  e", "f: g", "f:",
		"- a: &x b", "- a: *x", "- *x", "h: &x [i]", "j: *x", "  k: |", "  k: >+", "  k: |2", "    text", "    - text", "", "  ", "\t",
		"# note", "    # note", "- a: 'b", "  c'", "- a: \"b", "c\"", "- a: [b,", "]", "- {a: b,", "  c: d}",
		"---", "...", ": l", "- !t a: b",
	}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := 0
	for range 10_000 {
		text := []string{"x: &x y", "journeys:"}
		indent := strings.Repeat(" ", random.IntN(3))
		for range 1 + random.IntN(6) {
			line := lines[random.IntN(len(lines))]
			if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, " ") || random.IntN(10) == 0 {
				line = indent + line
			}
			text = append(text, line)
		}
		pieces += wantSameInPieces(t, strings.Join(text, "\n"), 1+random.IntN(2)*12)
	}
	if pieces < 500 {
		t.Errorf("only %d pieces were compared", pieces)
	}
}

func FuzzPieces(f *testing.F) {
	for _, file := range awkwardFiles {
		f.Add(file.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.Contains(text, "?") { // the value that such a key lacks takes its column from whatever follows
			wantSameInPieces(t, text, 1)
		}
	})
}

func TestLargeConfigPlacesItsProblemsAndSharesItsAnchors(t *testing.T) {
	var text strings.Builder
	text.WriteString("x-order: &order {method: POST, url: 'http://shop.test/', dry_run: {query: {dry: '1'}, proof: json.dry == true}}\n")
	text.WriteString("shared_steps: [{name: order, steps: [*order]}]\njourneys:\n  - {name: shared, steps: [{use: order}]}\n")
	for i := range 200 {
		fmt.Fprintf(&text, "  - {name: j%d, steps: [*order]} # %s\n", i, strings.Repeat("long ", 200))
	}
	c := mustParse(t, text.String())
	if first, last := c.Journeys[0].dryRunGroups[0], c.Journeys[200].dryRunGroups[0]; first != last {
		t.Errorf("one written dry run has the groups %q and %q", first, last)
	}
	_, err := parse(text.String() + "  - {name: j150, steps: [*order]}\n")
	if want := `p.yaml:205:12: another journey is also named "j150" at p.yaml:155:12`; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
