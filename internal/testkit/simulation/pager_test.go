package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
)

// Every story has a stand-in for PagerDuty, where services share pages. These oracles hold it against the first webhook,
// which hears of every incident and is itself held against the shops.

const (
	// What the docs allow: for a first page, and for word that a service has joined a page.
	groupWait, joinWait = 5 * time.Second, 30 * time.Second
	pagerPace           = 500*time.Millisecond + 2*usualLatency
	// A call may hang for 10 s, and the next comes up to a minute later.
	pagerBackoff = 70 * time.Second
)

// pagerEvent is an event that the pager has accepted.
type pagerEvent struct {
	Action  string `json:"event_action"`
	Key     string `json:"dedup_key"`
	Payload struct {
		Summary, Source, Class string
		Details                struct{ Story string } `json:"custom_details"`
	}
	arrived moment
}

func (e pagerEvent) String() string {
	return fmt.Sprintf("%s %s %s: %s; members: %v", clock(e.arrived), e.Key, e.Action, e.Payload.Summary, e.members())
}

func (e pagerEvent) incident() string { return strings.Split(e.Key, "-")[1] }

var (
	membersLine = regexp.MustCompile(`(?m)^Also on this page: (.*)\.$`)
	leftLine    = regexp.MustCompile(`(?m)^No longer on this page.*: (.*)\.$`)
)

func (e pagerEvent) listed(line *regexp.Regexp) []string {
	if found := line.FindStringSubmatch(e.Payload.Details.Story); found != nil {
		return strings.Split(found[1], ", ")
	}
	return nil
}

func (e pagerEvent) members() []string { return e.listed(membersLine) }

// pagerID comes after those of the webhooks.
func (p *plan) pagerID() int { return p.notifiers }

// receiveEvent rejects only pages that have members, as if the fault lay in the list of them.
func (w *world) receiveEvent(_ *http.Request, body []byte) reply {
	e := pagerEvent{arrived: w.now()}
	if err := json.Unmarshal(body, &e); err != nil {
		w.t.Errorf("the pager got %q: %v", body, err)
	}
	w.pagerCalls = append(w.pagerCalls, w.now())
	r, refusing := find(w.refusals, func(r refusal) bool { return r.notifier == w.pagerID() && r.has(w.now()) })
	if refusing && (r.status != http.StatusBadRequest || len(e.members()) > 0) {
		return reply{after: usualLatency, status: r.status}
	}
	w.pager = append(w.pager, e)
	return reply{after: usualLatency, status: http.StatusAccepted}
}

// alert is the time for which the pager had an incident open, under any of its keys.
type alert struct {
	span
	events []pagerEvent
}

func (a *alert) leader() string { return a.events[0].Payload.Source }

func (w *world) alerts() (all []*alert) {
	open := map[string]*alert{} // by incident
	keys := map[string][]string{}
	for _, e := range w.pager {
		id := e.incident()
		keys[id] = slices.DeleteFunc(keys[id], func(key string) bool { return key == e.Key })
		if e.Action == "trigger" {
			keys[id] = append(keys[id], e.Key)
			if open[id] == nil {
				open[id] = &alert{span: span{e.arrived, forever}}
				all = append(all, open[id])
			}
			open[id].events = append(open[id].events, e)
		}
		if a := open[id]; a != nil && len(keys[id]) == 0 {
			a.to = e.arrived
			delete(open, id)
		}
	}
	return all
}

// pagerDue is when something that probe had to say within some time must have reached the pager, which takes its calls in turn.
func (w *world) pagerDue(from moment, wait time.Duration) moment {
	gaps := w.absences()
	failing := slices.Concat(w.blackouts, w.shortageTimes(), w.pauses())
	for _, r := range where(w.refusals, func(r refusal) bool { return r.notifier == w.pagerID() }) {
		if r.status == http.StatusBadRequest {
			wait += settling
		}
		failing = append(failing, r.span)
	}
	for _, s := range failing {
		gaps = append(gaps, span{s.from, s.to + pagerBackoff})
	}
	due := afterClear(from, wait+pagerPace, gaps)
	for _, call := range w.pagerCalls {
		if call <= due {
			due = max(due, call+pagerPace)
		}
	}
	return due
}

// endOf returns the message that resolved an incident. ok is false if none did after that moment.
func (in inbox) endOf(incident string, after moment) (m message, ok bool) {
	return find(in, func(m message) bool { return m.Incident.ID == incident && m.resolves() && m.at >= after })
}

// coverOf returns the times when an alert stood for the incident that a message opened.
func (w *world) coverOf(opened message, alerts []*alert) (cover []span) {
	service := opened.Incident.Service
	for _, a := range alerts {
		for i, e := range a.events {
			isOwn := e.incident() == opened.Incident.ID
			if e.arrived < opened.at || !isOwn && !slices.Contains(e.members(), service) {
				continue
			}
			until := a.to
			if left, found := find(a.events[i:], func(e pagerEvent) bool { return slices.Contains(e.listed(leftLine), service) }); found {
				until = left.arrived
			}
			if !isOwn {
				until = min(until, w.outlastsLeader(opened, e))
			}
			cover = append(cover, span{e.arrived, max(e.arrived, until)})
		}
	}
	return cover
}

// outlastsLeader is when a member must need another page, since it goes on failing after the page's own incident has ended.
func (w *world) outlastsLeader(opened message, e pagerEvent) moment {
	end, ended := w.inboxes[0].endOf(e.incident(), e.arrived)
	if !ended || opened.Incident.Recurrences > 0 {
		return forever
	}
	return w.failsInARow(w.named(opened.Incident.Service), end.at+settling)
}

// failsInARow is when enough runs since a moment have failed that nobody could doubt the outage.
func (w *world) failsInARow(s subject, since moment) moment {
	inRow := 0
	for _, v := range w.runsOf(s, span{since, forever}) {
		inRow++
		if !failed(v) || v.subject.endpoint == nil || v.mayBeBlocked || w.isDisturbed(v) {
			inRow = 0
		}
		if inRow == badRuns {
			return v.to
		}
	}
	return forever
}

// checkPagerCoversOutages wants every outage named on an alert in time, and from then on until it is over.
func (w *world) checkPagerCoversOutages(complain complaint) {
	alerts := w.alerts()
	for _, opened := range w.inboxes[0] {
		if opened.Event != alerting.Opened || opened.Incident.Kind != alerting.Availability {
			continue
		}
		end, _ := w.inboxes[0].endOf(opened.Incident.ID, opened.at)
		over := cmp.Or(end.at, w.ended)
		shop := w.named(opened.Incident.Service).shop
		cover := slices.Concat(w.coverOf(opened, alerts), w.mutedTimes(opened))
		if len(cover) == 0 && end.claimsRecovery() {
			complain(fmt.Sprintf("the pager never heard of %q", opened))
		}
		for _, bare := range clearStretches(span{opened.at, over}, cover) {
			due := w.pagerDue(bare.from, groupWait)
			mayJoin := slices.ContainsFunc(alerts, func(a *alert) bool {
				return a.overlaps(span{bare.from, due}) && w.named(a.leader()).endpoint != nil && w.named(a.leader()).shop == shop
			})
			if mayJoin {
				due = w.pagerDue(bare.from, joinWait)
			}
			if min(bare.to, over) > due {
				complain(fmt.Sprintf("from %s, no alert stood for %q", bare, opened))
			}
		}
	}
}

// checkAlertsEnd wants each alert to be of a real incident, and to be resolved.
func (w *world) checkAlertsEnd(complain complaint) {
	for _, a := range w.alerts() {
		first := a.events[0]
		isKnown := slices.ContainsFunc(w.inboxes[0], func(m message) bool { return m.Incident.ID == first.incident() })
		if !isKnown && first.Payload.Class != string(alerting.Monitor) {
			complain(fmt.Sprintf("no webhook heard of %q", first))
		}
		if a.to == forever {
			complain(fmt.Sprintf("the pager never heard the end of %q", first))
		}
	}
}

// checkMembersFailAlike wants each member of a page to have met what its leader met, at the same shop.
func (w *world) checkMembersFailAlike(complain complaint) {
	symptoms := func(service string, by moment) map[symptom]bool {
		met := map[symptom]bool{}
		for _, v := range where(w.runsOf(w.named(service), span{0, by}), failed) {
			met[v.symptom] = true
		}
		met[unavailable] = met[unavailable] || met[overloaded]
		return met
	}
	for _, e := range w.pager {
		for _, member := range e.members() {
			leader, alike := symptoms(e.Payload.Source, e.arrived), false
			for s, met := range symptoms(member, e.arrived) {
				alike = alike || met && leader[s]
			}
			if !alike || w.named(member).shop != w.named(e.Payload.Source).shop {
				complain(fmt.Sprintf("%s does not fail like the others in %q", member, e))
			}
		}
	}
}

// checkOneCauseOnePage wants one page for a story whose only fault at a shop is one total outage, unless an edit or a
// rejection broke that page up.
func (w *world) checkOneCauseOnePage(complain complaint) {
	brokenUp := slices.ContainsFunc(w.happened, func(h event) bool { return h.action == renameServices || h.action == renameJourneys }) ||
		slices.ContainsFunc(w.refusals, func(r refusal) bool { return r.status == http.StatusBadRequest })
	if len(w.outages) != 1 || w.outages[0].partial || len(w.markers) > 0 || hasWrites(w.seed) || brokenUp || len(w.operated) > 0 {
		return
	}
	isOutage := func(a *alert) bool {
		return alerting.Verdict(a.events[0].Payload.Class).Severity() == alerting.Critical && w.outages[0].has(a.from)
	}
	if pages := where(w.alerts(), isOutage); len(pages) > 1 {
		complain(fmt.Sprintf("one outage gave %q as well as %q", pages[1].events[0], pages[0].events[0]))
	}
}
