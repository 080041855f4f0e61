package wire

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
)

// encoder makes the messages of one report.
type encoder struct {
	messages [][]byte
	// err is about the first thing that was left out.
	err error
}

var errTooLarge = errors.New("it is too large for a message")

func encodeWhole(r Report) ([]byte, error) {
	data, err := marshal(formOfReport(r))
	if err == nil && len(data) > bus.LargestMessage {
		return nil, errTooLarge
	}
	return data, err
}

// add halves a report until its parts fit.
func (e *encoder) add(r Report) {
	data, err := encodeWhole(r)
	if err != nil && r.size() > 1 {
		first, second := r.halves()
		e.add(first)
		e.add(second)
		return
	}
	for _, lighten := range lightenings {
		if err != nil && len(r.Runs) == 1 {
			r.Runs = []Run{r.Runs[0]}
			lighten(&r.Runs[0].Run.Result)
			data, err = encodeWhole(r)
		}
	}
	if err != nil {
		e.err = cmp.Or(e.err, fmt.Errorf("a part of a report was left out: %w", err))
		return
	}
	e.messages = append(e.messages, data)
}

// addOutline gives the outline messages of its own, which come before the runs that it explains.
func (e *encoder) addOutline(r Report) {
	const roomForNumbers = 1 << 30
	part := func(index, count int, journeys []Journey) ([]byte, error) {
		outline := &Outline{Digest: r.Outline.Digest, Part: index, Parts: count, Journeys: journeys}
		return encodeWhole(Report{Shard: r.Shard, Boot: r.Boot, SentAt: r.SentAt, Outline: outline})
	}
	var divide func([]Journey) [][]Journey
	divide = func(journeys []Journey) [][]Journey {
		_, err := part(roomForNumbers, roomForNumbers, journeys)
		switch {
		case err == nil:
			return [][]Journey{journeys}
		case len(journeys) > 1:
			return slices.Concat(divide(journeys[:len(journeys)/2]), divide(journeys[len(journeys)/2:]))
		}
		e.err = cmp.Or(e.err, fmt.Errorf("a journey was left out of the outline: %w", err))
		return [][]Journey{nil}
	}
	parts := divide(r.Outline.Journeys)
	for i, journeys := range parts {
		if data, err := part(i, len(parts), journeys); err == nil {
			e.messages = append(e.messages, data)
		}
	}
}

func (r Report) withoutOutline() Report {
	r.Outline = nil
	return r
}

// size counts the things in a report that could each have a message of their own.
func (r Report) size() int {
	size := len(r.Readiness) + len(r.Evidence) + len(r.Runs) + len(r.Postponed) + len(r.Deploys) + len(r.Gone)
	if r.Beat != nil {
		size++
	}
	return size
}

// halves puts what explains a run before it, and the beat last.
func (r Report) halves() (first, second Report) {
	first, second = r, r
	first.Beat = nil
	room := r.size() / 2
	first.Readiness, second.Readiness = cutMap(r.Readiness, &room)
	first.Evidence, second.Evidence = cutMap(r.Evidence, &room)
	first.Runs, second.Runs = cutList(r.Runs, &room)
	first.Postponed, second.Postponed = cutMap(r.Postponed, &room)
	first.Deploys, second.Deploys = cutMap(r.Deploys, &room)
	first.Gone, second.Gone = cutList(r.Gone, &room)
	return first, second
}

// cutList gives first as many items as there is room for, and takes those off the room.
func cutList[Item any](all []Item, room *int) (first, rest []Item) {
	n := min(*room, len(all))
	*room -= n
	return all[:n], all[n:]
}

func cutMap[Value any](all map[string]Value, room *int) (first, rest map[string]Value) {
	keys, _ := cutList(slices.Sorted(maps.Keys(all)), room)
	first, rest = map[string]Value{}, maps.Clone(all)
	for _, key := range keys {
		first[key] = all[key]
		delete(rest, key)
	}
	return first, rest
}

// lightenings take detail from a run, the least needed first. Each copies what it changes, since results are shared.
var lightenings = []func(*checks.Result){dropScreenshot, cutBodies, dropAnswers, keepOnlyVerdict}

func dropScreenshot(r *checks.Result) {
	if r.Browser != nil && r.Browser.Screenshot != nil {
		r.Browser = new(*r.Browser)
		r.Browser.Screenshot = nil
		r.Browser.NoScreenshot = "it was too large to send to the hub, and the agent's own dashboard has it"
	}
}

func cutBodies(r *checks.Result) {
	const longestBody = 16 << 10
	cut := func(a *checks.Answer) {
		a.Cut = a.Cut || len(a.Body) > longestBody
		a.Body = start(a.Body, longestBody)
	}
	changeSteps(r, func(s *checks.StepResult) {
		if s.Answer != nil {
			s.Answer = new(*s.Answer)
			cut(s.Answer)
		}
		if s.LastPass != nil {
			s.LastPass = new(*s.LastPass)
			cut(&s.LastPass.Answer)
		}
	})
}

func dropAnswers(r *checks.Result) {
	r.Browser, r.Vars = nil, nil
	changeSteps(r, func(s *checks.StepResult) {
		s.Answer, s.LastPass, s.Curl, s.Checks, s.ServerTimings = nil, nil, "", nil, nil
	})
}

func keepOnlyVerdict(r *checks.Result) {
	const longestText = 4 << 10
	r.Steps, r.Cleanup, r.Writes, r.Certificates, r.Addresses, r.StoppedAtCleanup = nil, nil, nil, nil, nil, false
	r.Message = start(r.Message, longestText)
	if r.Failure != nil {
		r.Failure = new(*r.Failure)
		r.Failure.Message = start(r.Failure.Message, longestText)
	}
}

func changeSteps(r *checks.Result, change func(*checks.StepResult)) {
	r.Steps, r.Cleanup = slices.Clone(r.Steps), slices.Clone(r.Cleanup)
	for i := range r.Steps {
		change(&r.Steps[i])
	}
	for i := range r.Cleanup {
		change(&r.Cleanup[i].StepResult)
	}
}

func start(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}
