package checks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/browserstep"
)

// pageRequest is the protocol of the step that a [PageRequest] becomes.
type pageRequest browserstep.Request

func (p pageRequest) kind() step.Kind { return browserstep.Request(p) }

func isBrowser(s Step) bool {
	_, is := s.Protocol.(Browser)
	return is
}

// writtenPlaces has, for each step that is compiled, the path at which it was written. It is nil if those are the same.
type writtenPlaces []step.Path

func (places writtenPlaces) asWritten(path []string) []string {
	if places == nil || len(path) < 2 || path[0] != "steps" {
		return path
	}
	index, _ := strconv.Atoi(path[1])
	return places[index].To(path[2:]...)
}

// withPageRequests puts the requests of each browser step after it, as steps. From there on, the rules for dry runs,
// verifies and writes need not know who makes a request.
func withPageRequests(c *step.Compiler, spec Spec) (Spec, writtenPlaces) {
	for i, s := range spec.Cleanup {
		if isBrowser(s) {
			c.Problemf(step.Path{"cleanup", strconv.Itoa(i), "browser"},
				"the cleanup must work when the browser does not; use an HTTP step, which has the browser's cookies")
		}
	}
	if !slices.ContainsFunc(spec.Steps, isBrowser) {
		return spec, nil
	}
	var steps []Step
	var places writtenPlaces
	for i, s := range spec.Steps {
		at := step.Path{"steps", strconv.Itoa(i)}
		s.Name = cmp.Or(s.Name, fmt.Sprint("step ", i+1))
		steps, places = append(steps, s), append(places, at)
		browser, _ := s.Protocol.(Browser)
		for n, request := range browser.Requests {
			steps = append(steps, request.asStep(s.Name, steps))
			places = append(places, at.To("browser", "requests", strconv.Itoa(n)))
		}
	}
	spec.Steps = steps
	return spec, places
}

func (p PageRequest) asStep(within string, earlier []Step) Step {
	what := cmp.Or(p.Operation, strings.ToUpper(cmp.Or(p.Method, "POST"))+" "+p.URL.String())
	request := pageRequest{Operation: p.Operation, Stop: p.Stop}
	for _, field := range p.Form {
		request.Form = append(request.Form, guard.Pair{Name: field.Name, Value: field.Value.String()})
	}
	name := fmt.Sprintf("%s (%s)", within, what)
	for count := 2; slices.ContainsFunc(earlier, func(s Step) bool { return s.Name == name }); count++ {
		name = fmt.Sprintf("%s (%s, %d)", within, what, count)
	}
	return Step{
		Name: cmp.Or(p.Name, name), Protocol: request, Method: p.Method, URL: p.URL,
		ReadOnly: p.ReadOnly, DryRun: p.DryRun, UndoneBy: p.UndoneBy, Status: p.Status, Expect: p.Expect, Capture: p.Capture,
	}
}

// addTyped adds what browser steps fill in, since that is how they say whom they sign in as.
func (d *description) addTyped(steps []Step) {
	for _, s := range steps {
		if browser, is := s.Protocol.(Browser); is {
			d.addCredentials(s.Headers, s.Auth)
			for _, a := range browser.Do {
				if a.Verb == "fill" {
					d.add(json.Marshal(a.Value))
				}
			}
		}
	}
}
