package outages

import (
	"regexp"
	"slices"
	"testing"

	"github.com/probe/probe/alerting"
)

type score string

const (
	right        score = "right"
	rightlyNone  score = "rightly none"
	nothingFound score = "nothing found"
	wrong        score = "wrong"
	noIncident   score = "no incident"
)

var scores = []score{right, rightlyNone, nothingFound, wrong, noIncident}

func (o outage) isVisible() bool { return o.cause != "" }

func matches(label, text string) bool {
	return label != "" && regexp.MustCompile("(?i)"+label).MatchString(text)
}

// score reads only the text of the likely cause, since that is what the engineer acts on.
func (o outage) score(seen sighting) score {
	if seen.incident == nil {
		return noIncident
	}
	cause, found := seen.incident.Evidence.LikelyCause()
	switch {
	case found && matches(o.cause, cause.Text):
		return right
	case found:
		return wrong
	case o.isVisible():
		return nothingFound
	}
	return rightlyNone
}

// firstWrong finds a wrong cause that was shown at any time, even if a right one replaced it.
func (o outage) firstWrong(seen sighting) (shownCause, bool) {
	i := slices.IndexFunc(seen.causes, func(c shownCause) bool { return !matches(o.cause, c.text) && !matches(o.earlier, c.text) })
	if i < 0 {
		return shownCause{}, false
	}
	return seen.causes[i], true
}

func sightingOf(findings ...alerting.Finding) sighting {
	var seen sighting
	for _, f := range findings {
		seen.note(alerting.Incident{Evidence: &alerting.Evidence{Findings: []alerting.Finding{f}}}, 0)
	}
	return seen
}

func TestScoreGoesByTheLastLikelyCause(t *testing.T) {
	visible, invisible := outage{cause: "disk is full"}, outage{}
	changing := outage{cause: "disk is full", earlier: "deploy"}
	disk := alerting.Finding{Text: "the Disk is full", Cause: true}
	release := alerting.Finding{Text: "a deploy came just before", Cause: true}
	description := alerting.Finding{Text: "the disk is full"}
	for name, c := range map[string]struct {
		outage
		seen      sighting
		want      score
		everWrong bool
	}{
		"the labelled facts":            {visible, sightingOf(disk), right, false},
		"other facts":                   {visible, sightingOf(release), wrong, true},
		"a finding that is no cause":    {visible, sightingOf(description), nothingFound, false},
		"a wrong cause put right":       {visible, sightingOf(release, disk), right, true},
		"a cause that changed":          {changing, sightingOf(release, disk), right, false},
		"a cause that is out of date":   {changing, sightingOf(release), wrong, false},
		"no cause where none shows":     {invisible, sightingOf(description), rightlyNone, false},
		"any cause where none shows":    {invisible, sightingOf(disk), wrong, true},
		"an outage that went unnoticed": {invisible, sightingOf(), noIncident, false},
	} {
		_, everWrong := c.firstWrong(c.seen)
		if got := c.score(c.seen); got != c.want || everWrong != c.everWrong {
			t.Errorf("%s: got %s and ever wrong %t, want %s and %t", name, got, everWrong, c.want, c.everWrong)
		}
	}
}
