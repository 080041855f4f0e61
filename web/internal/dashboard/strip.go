package dashboard

import (
	"fmt"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/query"
)

// A strip has a bar for each recent run, the latest on the right. The worse the run, the taller its bar.
const (
	stripStep   = 5
	stripHeight = 16
)

type strip struct {
	Width, Height int
	Label         string
	Bars          []stripBars
}

// stripBars are all the bars of one tone, as one path, which keeps a page of 200 strips small.
type stripBars struct{ Tone, Path string }

var barKinds = []struct {
	tone, word string
	height     int
	matches    func(query.RecentRun) bool
}{
	{"bad", "failed", stripHeight, func(r query.RecentRun) bool { return r.Outcome == checks.Fail && !r.Excused }},
	{"warn", "slow", 12, func(r query.RecentRun) bool { return r.Outcome == checks.Slow && !r.Excused }},
	{"none", "not counted", 4, func(r query.RecentRun) bool { return r.Outcome != checks.Pass && r.Excused }},
	{"ok", "passed", 8, func(r query.RecentRun) bool { return r.Outcome == checks.Pass }},
}

// newStrip returns nil if there are no runs.
func newStrip(runs []query.RecentRun) *strip {
	if len(runs) == 0 {
		return nil
	}
	s := &strip{Width: query.RecentRuns * stripStep, Height: stripHeight}
	var counts []string
	for _, kind := range barKinds {
		var path strings.Builder
		count := 0
		for i, run := range runs {
			if kind.matches(run) {
				fmt.Fprintf(&path, "M%d %dv-%d", s.Width-(len(runs)-i)*stripStep+2, stripHeight, kind.height)
				count++
			}
		}
		if count > 0 {
			s.Bars = append(s.Bars, stripBars{Tone: kind.tone, Path: path.String()})
			counts = append(counts, fmt.Sprint(count, " ", kind.word))
		}
	}
	s.Label = fmt.Sprintf("The last %s: %s", humanize.Count(len(runs), "run"), strings.Join(counts, ", "))
	return s
}
