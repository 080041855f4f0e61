// Package har imports a browser's recording as one journey.
package har

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/probe/probe/internal/cli/importer/draft"
)

const mostSteps = 2000

// Import keeps the requests to the sites that were visited, and to the hosts.
func Import(d *draft.Draft, data []byte, hosts []string) error {
	entries, err := readEntries(data)
	if err != nil {
		return err
	}
	sifter := newSifter(entries, hosts)
	exchanges := sifter.sift(entries)
	sifter.note(&d.Notes)
	if len(exchanges) == 0 {
		return nil
	} else if len(exchanges) > mostSteps {
		return fmt.Errorf("the recording has more than %d requests that are not assets; record only the journey itself", mostSteps)
	}
	j := &draft.Journey{Name: exchanges[0].step.URL.Host()}
	d.Journeys = append(d.Journeys, j)
	for _, x := range exchanges {
		x.fillRequest(d)
		x.stopAtUnprovenRedirect()
	}
	noteCookies(d, exchanges)
	linkFlows(d, exchanges)
	origin := exchanges[0].step.URL.Origin
	oneOrigin := !slices.ContainsFunc(exchanges, func(x *exchange) bool { return x.step.URL.Origin != origin && x.step.Protocol == nil })
	var took float64
	for _, x := range exchanges {
		took += max(x.Time, 0)
		if x.isStep() {
			x.finish(j, oneOrigin)
		}
	}
	// The usual timeout would be tight for a journey that took more than a third of it.
	const longest = 10 * time.Minute
	if roomy := time.Duration(min(3*took, float64(longest.Milliseconds()))) * time.Millisecond; roomy > draft.UsualTimeout {
		j.Timeout = roomy.Round(time.Second)
	}
	return nil
}

// resent reports whether a 307 or 308 had the browser send an unsafe request again. probe goes straight to the end.
func (x *exchange) resent() bool {
	keepsMethod := x.Response.Status == http.StatusTemporaryRedirect || x.Response.Status == http.StatusPermanentRedirect
	return x.to != nil && !x.step.IsSafe() && keepsMethod
}

// followed reports whether probe takes the redirect by itself.
func (x *exchange) followed() bool {
	return x.to != nil && !x.needed && !x.resent() && x.to.step.IsSafe() && x.step.Protocol == nil && x.to.step.Protocol == nil &&
		(x.step.Method == http.MethodHead) == (x.to.step.Method == http.MethodHead)
}

func (x *exchange) isStep() bool { return !x.resent() && (x.from == nil || !x.from.followed()) }

// finish adds the step, with the redirects that it follows folded into it.
func (x *exchange) finish(j *draft.Journey, oneOrigin bool) {
	s := x.step
	last := x
	j.Steps = append(j.Steps, s)
	for last.followed() {
		last = last.to
		s.Capture = append(s.Capture, last.step.Capture...)
		if last.step.URL.Origin != s.URL.Origin {
			j.Allow(last.step.URL.Origin)
		}
	}
	if x.from != nil && x.from.resent() {
		s.Notef("the browser was sent here by a %d; probe never sends a %s twice, so it comes here at once",
			x.from.Response.Status, s.Method)
	}
	if last != x && !s.IsSafe() && len(s.Capture) > 0 {
		s.Notef("the captures are from the page that this redirects to; a dry_run follows no redirect")
	}
	x.expectEnding(last, oneOrigin)
	switch status := int(last.Response.Status); {
	case s.Protocol != nil, status < http.StatusMultipleChoices, status == http.StatusNotModified:
	case status >= http.StatusInternalServerError:
		s.Notef("this was answered with %d in the recording, but the step expects 2xx", status)
	case last.to != nil:
		s.Status = []string{strconv.Itoa(status)}
	default:
		s.Status = []string{strconv.Itoa(status)}
		s.Notef("this was answered with %d in the recording, so the step expects that", status)
	}
}
