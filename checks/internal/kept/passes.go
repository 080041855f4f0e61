package kept

import (
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks/internal/redact"
)

// mostBytes bounds what one journey's last pass holds. The steps that do not fit have no last passing answer.
const mostBytes = 64 << 10

// Passing mirrors checks.PassingAnswer, which documents it.
type Passing struct {
	Answer
	At, BodyAt    time.Time
	Passes        int
	Steady        map[string]int
	SteadyAddress int
}

// LastPass is the answers of a journey's last passing run. Nearly all runs pass, and hiding secrets is costly. So the
// answers are held much as they came, beside the run's secrets, and are made fit to show only when a run does not pass.
//
// Runs count in the order in which they end. It is safe for concurrent use.
type LastPass struct {
	mu      sync.Mutex
	at      time.Time
	passes  int32
	isEnded bool // a run has not passed since
	steps   []passedStep
	secrets []runSecret
	noise   *noise // nil without a browser
}

type runSecret struct{ value, label string }

// Pass is a run that has passed.
type Pass struct {
	StartedAt time.Time
	// Steps has one for each step of the journey.
	Steps []Step
	// OfJourney has the secrets of the config, and OfRun those that the run has met.
	OfJourney, OfRun redact.Secrets
}

func (p *Pass) known() redact.Secrets { return slices.Concat(p.OfJourney, p.OfRun) }

// Note takes a run in the place of the one before.
func (l *LastPass) Note(p *Pass) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isEnded {
		l.passes = 0
		l.isEnded = false
	}
	l.at = p.StartedAt
	l.passes = oneMore(l.passes)
	room := mostBytes - l.noteSecrets(p.OfRun)
	if len(l.steps) != len(p.Steps) {
		l.steps = make([]passedStep, len(p.Steps))
	}
	for i := range l.steps {
		s := &l.steps[i]
		if p.Steps[i].IsUntaken {
			*s = passedStep{}
			continue
		}
		if s.restsFor > 0 {
			s.restsFor--
			continue
		}
		s.note(&p.Steps[i], p, l.passes)
		if size := s.bytes(); size <= room {
			room -= size
		} else {
			*s = passedStep{restsFor: costOfSummary}
		}
	}
}

// noteSecrets returns their size. If they alone are too many, no step is kept, and so none of them is needed.
func (l *LastPass) noteSecrets(ofRun redact.Secrets) (bytes int) {
	clear(l.secrets)
	l.secrets = l.secrets[:0]
	for _, set := range ofRun {
		for value, label := range set.All() {
			l.secrets = append(l.secrets, runSecret{value, label})
			bytes += len(value) + perString
		}
	}
	if bytes >= mostBytes {
		l.secrets = nil
	}
	return bytes
}

// End notes a run that did not pass. The next one that does starts the counts again.
func (l *LastPass) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isEnded = true
}

// Of returns the last passing answer of a step, or nil.
func (l *LastPass) Of(step int, ofJourney redact.Secrets) *Passing {
	l.mu.Lock()
	defer l.mu.Unlock()
	if step >= len(l.steps) || l.steps[step].reply == nil {
		return nil
	}
	s := &l.steps[step]
	if s.shown == nil { // every run of an outage asks
		var ofRun redact.Secrets
		for _, known := range l.secrets {
			ofRun.Add(known.value, known.label)
		}
		s.shown = s.show(slices.Concat(ofJourney, ofRun), l.at, l.passes)
	}
	return s.shown
}

// oneMore counts up to a number that no test of significance needs more than.
func oneMore(count int32) int32 { return min(count+1, 1<<30) }
