package alerting

// A few failures in a row may be bad luck in a partial outage, so a journey by itself wants many passes to recover.
// If the other journeys of its origin failed nearly every run meanwhile, the outage was total, and a few passes do.

// runCounts counts runs since the engine first met a journey or an origin.
type runCounts struct{ bad, runs int }

func (c *runCounts) add(bad bool) {
	c.runs++
	if bad {
		c.bad++
	}
}

func (c runCounts) minus(other runCounts) runCounts {
	return runCounts{c.bad - other.bad, c.runs - other.runs}
}

// crowdEvidence is what the other journeys of an origin met during one journey's outage.
type crowdEvidence struct {
	// atFirst is their counts at its first failure. It is set if marked is.
	marked  bool
	atFirst runCounts
	// during runs from its first failure to its latest. It is zero if the journey passed in between.
	during runCounts
}

// joinCrowd gives a journey the counts of its origin. former has those from before a reload.
func (e *Engine) joinCrowd(j *journeyState, former map[string]*runCounts) {
	crowd := e.crowds[j.Origin]
	if crowd == nil && j.Origin != "" {
		crowd = former[j.Origin]
		if crowd == nil {
			crowd = &runCounts{}
		}
		e.crowds[j.Origin] = crowd
	}
	if crowd != j.crowd {
		j.crowd, j.ownCounts = crowd, runCounts{}
		j.failing.crowd = crowdEvidence{}
	}
}

// countInCrowd follows a run that has been weighed. All the origin's journeys count, in trouble or not: those in
// trouble alone would overstate the rate.
func (j *journeyState) countInCrowd(failed bool) {
	if j.crowd == nil {
		return
	}
	j.crowd.add(failed)
	j.ownCounts.add(failed)
	if !failed {
		return
	}
	others, seen := j.crowd.minus(j.ownCounts), &j.failing.crowd
	if !seen.marked {
		seen.marked, seen.atFirst = true, others
	}
	seen.during = runCounts{}
	if j.failing.bad == j.failing.runs {
		seen.during = others.minus(seen.atFirst)
	}
}
