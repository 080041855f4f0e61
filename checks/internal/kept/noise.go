package kept

import (
	"hash/maphash"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// noise is what goes wrong on a journey's pages while its runs pass. It holds only hashes.
type noise struct {
	// lastSeen has the number of the latest pass with each trouble. lasted is how long the pages of the last pass were open.
	lastSeen map[uint64]int
	passes   int
	lasted   time.Duration
}

// NoteNoise takes the events of a run that did not fail. Noise comes and goes, so it is remembered for some passes.
func (l *LastPass) NoteNoise(events []report.PageEvent, lasted time.Duration) {
	const remembered, most = 30, 1000
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.noise == nil {
		l.noise = &noise{lastSeen: map[uint64]int{}}
	}
	n := l.noise
	n.passes++
	n.lasted = lasted
	isFull := len(n.lastSeen) > most
	maps.DeleteFunc(n.lastSeen, func(_ uint64, pass int) bool { return isFull || n.passes-pass >= remembered })
	for _, e := range events {
		if e.IsTrouble() {
			n.lastSeen[markOf(e)] = n.passes
		}
	}
}

// IsNoise reports a trouble that a recent pass has had.
func (l *LastPass) IsNoise(e report.PageEvent) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.noise != nil && l.noise.lastSeen[markOf(e)] > 0
}

// CompareWithNoise says of each trouble whether it is new, and reports whether there is a pass to compare with.
// lastMove is when the run's last action began.
func (l *LastPass) CompareWithNoise(events []report.PageEvent, lastMove time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.noise == nil {
		return false
	}
	// A run that waits in vain meets what a page does after a while, and what no pass has stayed for.
	tooLate := lastMove + l.noise.lasted + time.Second/2
	for i, e := range events {
		switch {
		case !e.IsTrouble():
		case l.noise.lastSeen[markOf(e)] > 0:
			events[i].Compared = "usual"
		case e.At < tooLate:
			events[i].Compared = "new"
		}
	}
	return true
}

var (
	markSeed = maphash.MakeSeed()
	// A build changes the hashes in the names of files, and the short names that a minifier gives.
	figure   = lazyregexp.New(`\w*\d\w*`)
	minified = lazyregexp.New(`\b[\w$]{1,2}\b`)
	// scriptName is the plain word that a file's name starts with. It tells the shop's SyntaxError from a widget's.
	scriptName = lazyregexp.New(`^([a-z]+)[.-]\S*js:`)
)

// markOf is the same for two troubles that differ only as runs and builds do.
func markOf(e report.PageEvent) uint64 {
	var what string
	switch {
	case e.Kind == report.Threw:
		script, thrown, _ := strings.Cut(e.Text, " threw ")
		what = figure.ReplaceAllString(minified.ReplaceAllString(thrown, ""), "")
		if name := scriptName.FindStringSubmatch(script); name != nil {
			what += " in " + name[1]
		}
	case e.Key == "allow_origins":
		what = e.Allow
	default:
		what = figure.ReplaceAllString(e.Method+" "+e.URL, "") + strconv.Itoa(e.Status/100)
	}
	return maphash.String(markSeed, e.Kind+" "+what)
}

// PageLine makes a page's text one short line without secrets.
func PageLine(text string, hide func(string) string, limit int) string {
	return humanize.Line(harmless(hide(text)), limit)
}
