package alerting

// A few failures in a row may be bad luck in a partial outage, so a journey by itself needs many passes to recover.
// If the other journeys of its origin failed nearly every run meanwhile, the outage was total, and a few passes are enough.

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

// peerCounts is what the other journeys of an origin met during one journey's outage.
type peerCounts struct {
	// atFirst has their counts at the journey's first failure. It is valid once marked is set.
	marked  bool
	atFirst runCounts
	// during has their counts from the journey's first failure to its latest. It is zero if the journey passed in between.
	during runCounts
}

// origin is what the engine knows of a server, over all the journeys that test it.
type origin struct {
	counts runCounts
	blips  blipWatch
}

// joinOrigin links a journey to its origin. former has the origins from before a reload.
func (e *Engine) joinOrigin(j *journeyState, former map[string]*origin) {
	key := j.service.Namespace + " " + j.Origin
	if j.seat != nil {
		key += " " + j.seat.location // what one location meets says nothing of another's outage
	}
	o := e.origins[key]
	if o == nil && j.Origin != "" {
		o = former[key]
		if o == nil {
			o = &origin{}
		}
		e.origins[key] = o
	}
	if o != j.origin {
		j.origin = o
		j.ownCounts = runCounts{}
		d := j.failing.get()
		d.peers = peerCounts{}
		j.failing.set(d)
	}
}

// countAtOrigin adds a run, once it has been weighed, to its origin's counts. All the origin's journeys count, since
// those in trouble alone would overstate the rate.
func (j *journeyState) countAtOrigin(failed bool) {
	if j.origin == nil {
		return
	}
	j.origin.counts.add(failed)
	j.ownCounts.add(failed)
	if !failed {
		return
	}
	others := j.origin.counts.minus(j.ownCounts)
	d := j.failing.get()
	seen := &d.peers
	if !seen.marked {
		seen.marked = true
		seen.atFirst = others
	}
	seen.during = runCounts{}
	if d.bad == d.runs {
		seen.during = others.minus(seen.atFirst)
	}
	j.failing.set(d)
}
