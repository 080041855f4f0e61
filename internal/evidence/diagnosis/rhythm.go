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
	// chance is how likely it is that intervals which vary at random lie so close together.
	chance float64
}

// Spells that chance would space so evenly once in a hundred times are a lead. Ten times as rare, they are a rhythm.
const (
	leadChance   = 0.01
	rhythmChance = 0.001
)

// rhythm finds trouble that comes by the clock. Runs time it best; episodes reach back further, and across a restart.
func rhythm(f Facts) []statement {
	c := f.Course
	if len(f.Bad) == 0 || len(c.Spells) == 0 {
		return nil
	}
	unsure := max(median(c.Spells, func(s Spell) time.Duration { return s.Unsure }), time.Second)
	var episodes []Spell
	for _, earlier := range c.earlierAlike() {
		episodes = append(episodes, earlier.Episodes...)
	}
	b := findBeat(c.Spells, unsure)
	how := fmt.Sprintf("for %s in every %s", roughly(b.lasts), roughly(b.every))
	if longer := findBeat(append(episodes, c.Episodes...), unsure); longer.spells > b.spells && longer.chance < b.chance {
		b = longer
		how = fmt.Sprintf("every %s, and was over within about %s", roughly(b.every), roughly(b.lasts))
	}
	switch {
	case b.chance <= rhythmChance:
		text := fmt.Sprintf("the trouble has a rhythm, as when something runs on a timer: %d times in a row, it came %s", b.spells, how)
		return []statement{{code: "rhythm", text: text, subject: "rhythm"}}
	case b.chance <= leadChance:
		const format = "%d times in a row, the trouble came %s; that may be a timer, or still be chance"
		return described("rhythm", fmt.Sprintf(format, b.spells, how))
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
func findBeat(spells []Spell, unsure time.Duration) beat {
	const fewest, ofLatest = 4, 0.00001
	for allowed := leadChance; len(spells) >= fewest; allowed = ofLatest {
		if b := measureBeat(spells, unsure); b.chance <= allowed {
			return b
		}
		spells = spells[1:]
	}
	return beat{chance: 1}
}

func measureBeat(spells []Spell, unsure time.Duration) beat {
	const widest = 0.25
	var intervals, lengths []time.Duration
	for i, s := range spells[:len(spells)-1] {
		intervals = append(intervals, spells[i+1].From.Sub(s.From))
		lengths = append(lengths, s.Until.Sub(s.From))
	}
	last := spells[len(spells)-1]
	b := beat{
		every:  last.From.Sub(spells[0].From) / time.Duration(len(intervals)),
		lasts:  median(lengths, func(d time.Duration) time.Duration { return d }),
		spells: len(spells),
	}
	// A spell that has outlasted the others is another outage.
	outlasts := last.Runs > 3*max(spells[0].Runs, spells[1].Runs) && spells[0].Runs > 0
	spread := float64(max(slices.Max(intervals)-slices.Min(intervals), unsure)) / float64(b.every)
	if slices.Min(lengths) <= 0 || slices.Max(lengths) > 3*slices.Min(lengths)/2+2*unsure || spread > widest || outlasts {
		return beat{chance: 1}
	}
	n := float64(len(intervals))
	b.chance = n * math.Pow(spread, n-1)
	return b
}
