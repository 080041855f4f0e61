package diagnosis

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/probe/probe/internal/humanize"
)

// Spell is a stretch of bad runs.
type Spell struct {
	// From is when its first run began, and Until when the next pass did. Until is zero while it lasts.
	From, Until time.Time
	// Unsure is how long before From it may have begun, and Runs counts its bad runs. An episode has neither.
	Unsure time.Duration
	Runs   int
}

// beat is spells that come at even intervals, and last about equally long.
type beat struct {
	every, lasts time.Duration
	spells       int
}

// rhythm finds trouble that comes by the clock. Runs time it best; episodes reach back further, and across a restart.
func rhythm(f Facts) []statement {
	const meaning = ", as when something runs on a timer"
	c := f.Course
	if len(f.Bad) == 0 || len(c.Spells) == 0 {
		return nil
	}
	unsure := max(median(c.Spells, func(s Spell) time.Duration { return s.Unsure }), time.Second)
	if b, holds := findBeat(c.Spells, unsure); holds {
		const format = "the trouble has a rhythm: it comes for %s in every %s%s (%d times in a row)"
		return found("rhythm", fmt.Sprintf(format, roughly(b.lasts), roughly(b.every), meaning, b.spells))
	}
	var episodes []Spell
	for _, earlier := range c.earlierAlike() {
		episodes = append(episodes, earlier.Episodes...)
	}
	if b, holds := findBeat(append(episodes, c.Episodes...), unsure); holds {
		const format = "the trouble has a rhythm: it comes every %s%s (%d times in a row, each over within about %s)"
		return found("rhythm", fmt.Sprintf(format, roughly(b.every), meaning, b.spells, roughly(b.lasts)))
	}
	return nil
}

// roughly rounds away the error of measuring by runs.
func roughly(d time.Duration) string {
	if d >= 10*time.Minute {
		return humanize.Duration(d.Round(time.Minute))
	}
	if d >= time.Minute {
		return humanize.Duration(d.Round(10 * time.Second))
	}
	return humanize.Duration(d.Round(time.Second))
}

// findBeat tries all the spells, and then ever fewer of the latest. The latest alone must be far more regular, since
// flapping that goes on for long offers many such stretches.
func findBeat(spells []Spell, unsure time.Duration) (beat, bool) {
	const fewest, ofAll, ofLatest = 4, 0.01, 0.00001
	allowed := ofAll
	for ; len(spells) >= fewest; spells = spells[1:] {
		if b, chance := measureBeat(spells, unsure); chance <= allowed {
			return b, true
		}
		allowed = ofLatest
	}
	return beat{}, false
}

// measureBeat also returns the chance that intervals which vary at random would lie so close together.
func measureBeat(spells []Spell, unsure time.Duration) (b beat, chance float64) {
	const widest = 0.25
	var intervals, lengths []time.Duration
	for i, s := range spells[:len(spells)-1] {
		intervals = append(intervals, spells[i+1].From.Sub(s.From))
		lengths = append(lengths, s.Until.Sub(s.From))
	}
	last := spells[len(spells)-1]
	b = beat{
		every:  last.From.Sub(spells[0].From) / time.Duration(len(intervals)),
		lasts:  median(lengths, func(d time.Duration) time.Duration { return d }),
		spells: len(spells),
	}
	// A spell that has outlasted the others is another outage.
	outlasts := last.Runs > 3*max(spells[0].Runs, spells[1].Runs) && spells[0].Runs > 0
	spread := float64(max(slices.Max(intervals)-slices.Min(intervals), unsure)) / float64(b.every)
	if slices.Min(lengths) <= 0 || slices.Max(lengths) > 3*slices.Min(lengths)/2+2*unsure || spread > widest || outlasts {
		return b, 1
	}
	n := float64(len(intervals))
	return b, n * math.Pow(spread, n-1)
}
