package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
)

// These oracles hold each statement of a message against what the shops saw.

const (
	// readinessMemory is how long probe may go by what a pod has said.
	readinessMemory = 30 * time.Second
	// controlsWait is how long after its end a failed run may be judged, since the controls are asked once a second.
	controlsWait = time.Second + 2*usualLatency
	// fewestPasses is the least that a recovery rests on.
	fewestPasses = 3
	// rounding covers times that are given to the millisecond, and the way of a request to its shop.
	rounding = 5 * time.Millisecond
)

func (w *world) checkMessagesAreTrue(complain complaint) {
	for _, in := range w.inboxes {
		for _, m := range in {
			if m.Incident.Kind != alerting.Availability {
				continue
			}
			untrue := func(detail string) { complain(fmt.Sprintf("%q: %s", m, detail)) }
			for _, t := range m.Incident.Journeys {
				w.checkTrouble(m, t, untrue)
				w.checkUnconfirmed(m, t, untrue)
			}
			w.checkVerdict(m, untrue)
			w.checkEpisodes(m, untrue)
			w.checkRelations(m, untrue)
			w.checkEvidence(m, untrue)
			w.checkResolution(m, untrue)
		}
	}
}

// runsOf returns what may have been a subject's runs, if they began within the span.
func (w *world) runsOf(s subject, within span) []*visit {
	return where(w.visits, func(v *visit) bool {
		return v.mayBe(s) && within.from-rounding <= v.from && v.from <= within.to+rounding
	})
}

func isBad(v *visit) bool  { return v.symptom != served }
func failed(v *visit) bool { return v.symptom.fails() }

func (w *world) checkTrouble(m message, t apijson.Trouble, untrue complaint) {
	runs := w.runsOf(w.named(t.Name), span{w.momentOf(t.Since), m.at})
	bad := where(runs, isBad)
	if t.Outcome == checks.Fail {
		bad = where(runs, failed)
	}
	if t.BadRuns > len(bad) || t.Runs > len(runs) || len(bad) == 0 {
		untrue(fmt.Sprintf("it counts %d bad runs in %d for %s, and the shop saw %d in %d", t.BadRuns, t.Runs, t.Name, len(bad), len(runs)))
		return
	}
	passed := where(runs, func(v *visit) bool { return !failed(v) && v.from < bad[len(bad)-1].from })
	if m.resolves() && t.Runs-t.BadRuns > len(passed) {
		untrue(fmt.Sprintf("it counts %d good runs for %s, and %d came before the last bad one", t.Runs-t.BadRuns, t.Name, len(passed)))
	}
	explains := func(v *visit) bool {
		cutShort := isBad(v) && w.isDisturbed(v) && strings.Contains(t.Failure.Message, "probe itself was held up")
		return cutShort || v.symptom.explains(t.Failure) || v.sawOrder && t.Failure.Class == checks.ClassProof
	}
	if t.Failure != nil && !slices.ContainsFunc(runs, explains) {
		untrue(fmt.Sprintf("no run of %s met %q", t.Name, t.Failure.Message))
	}
}

func (w *world) checkUnconfirmed(m message, t apijson.Trouble, untrue complaint) {
	sent := where(w.visits, func(v *visit) bool {
		// A dry run whose answer probe never got is unconfirmed too.
		return v.dryRun && v.subject == w.named(t.Name) && v.from <= m.at && (failed(v) || w.isDisturbed(v))
	})
	// The incident of a service's former name has told of those that came before.
	renamed := w.names.services[w.named(t.Name).endpoint] > 0
	omitted := t.Unconfirmed == 0 && t.Failure != nil && t.Failure.Unconfirmed && !renamed
	if t.Unconfirmed > len(sent) || omitted {
		untrue(fmt.Sprintf("it counts %d unconfirmed dry runs for %s, and the shop saw %d", t.Unconfirmed, t.Name, len(sent)))
	}
}

func (w *world) checkEpisodes(m message, untrue complaint) {
	for _, episode := range m.Incident.Episodes {
		during := span{w.momentOf(episode.Since), m.at}
		if episode.EndedAt != nil {
			during.to = w.momentOf(*episode.EndedAt)
		}
		if !slices.ContainsFunc(w.runsOf(w.named(m.Incident.Service), during), isBad) {
			untrue(fmt.Sprintf("no run was bad in episode %d, from %s", episode.Number, during))
		}
	}
}

func (s symptom) explains(f *checks.Failure) bool {
	switch s {
	case erring, gateway, unavailable, throttled, wrote:
		return strings.Contains(f.Message, string(s))
	case overloaded:
		return unavailable.explains(f)
	case hanging:
		return f.Class == checks.ClassTimeout
	case wrong:
		return f.Class == checks.ClassExpect
	case refused:
		return strings.Contains(f.Message, "refused")
	case unreached:
		return f.Class == checks.ClassConnect || f.Class == checks.ClassDNS
	default:
		return false
	}
}

// podsSaid reports whether an answer of that kind was the pods' latest at some time within the span.
func (w *world) podsSaid(e *endpoint, ready bool, within span) bool {
	var said bool
	for _, a := range w.readiness {
		switch {
		case a.endpoint != e || a.at > within.to+rounding:
		case a.at < within.from-rounding:
			said = a.ready == ready
		case a.ready == ready:
			return true
		}
	}
	return said
}

// checkVerdict wants "ready, but failing" and "down" to pair a failing run with what the pods said at that run's time.
func (w *world) checkVerdict(m message, untrue complaint) {
	verdict := m.Incident.Verdict
	if m.resolves() || verdict != alerting.ReadyButFailing && verdict != alerting.Down {
		return
	}
	s := w.named(m.Incident.Service)
	// An earlier run of a journey does not count once probe has certainly judged a later one.
	judged := map[subject]bool{}
	for _, v := range slices.Backward(where(w.runsOf(s, span{0, m.at}), failed)) {
		if judged[v.subject] {
			continue
		}
		during := v.span
		if w.controls && verdict == alerting.Down {
			during.to += controlsWait
		}
		if w.podsSaid(s.endpoint, verdict == alerting.ReadyButFailing, during) {
			return
		}
		isOfKnownJourney := v.subject.endpoint != nil && v.subject.sku != everySKU // a shared cleanup does not say whose run it is
		judged[v.subject] = isOfKnownJourney && v.to < m.at-settling && !w.isDisturbed(v)
	}
	untrue("the pods said otherwise during the latest runs that failed")
}

func (w *world) checkRelations(m message, untrue complaint) {
	s := w.named(m.Incident.Service)
	hadTrouble := func(name string) bool { return slices.ContainsFunc(w.runsOf(w.named(name), span{0, m.at}), isBad) }
	for _, name := range m.Incident.Affected {
		if !w.named(name).needs(s.endpoint) || !hadTrouble(name) {
			untrue(name + " was not affected")
		}
	}
	if name := m.Incident.Dependency; name != "" && (!s.needs(w.named(name).endpoint) || !hadTrouble(name)) {
		untrue(name + " is no dependency in trouble")
	}
}

// symptomsBehind has, for each finding that reads the runs, what one of them must have met.
var symptomsBehind = map[string][]symptom{
	"connect":         {refused, unreached},
	"dns":             {unreached},
	"deadline":        {gateway},
	"proxy_error":     {gateway},
	"hanging":         {hanging},
	"load_shedding":   {unavailable, throttled, overloaded},
	"wrong_answer":    {wrong},
	"dry_run_ignored": {wrote},
	"slow_first_byte": {sluggish, gateway, hanging},
	"slow_network":    {unreached},
	"readiness_blind": {sluggish, gateway, hanging, unreached},
}

func (w *world) checkEvidence(m message, untrue complaint) {
	if m.Incident.Evidence == nil {
		return
	}
	s := w.named(m.Incident.Service)
	runs := w.runsOf(s, span{0, m.at})
	for _, f := range m.Incident.Evidence.Findings {
		behind, readsRuns := symptomsBehind[f.Code]
		if readsRuns && !slices.ContainsFunc(runs, func(v *visit) bool { return slices.Contains(behind, v.symptom) }) {
			untrue(fmt.Sprintf("no run bears out %q", f.Text))
		}
		if (f.Code == "pod_dropped" || f.Code == "pods_dropping") && !w.podsSaid(s.endpoint, false, span{0, m.at}) {
			untrue(fmt.Sprintf("no pod bears out %q", f.Text))
		}
	}
}

// checkResolution wants a recovery to rest on runs that passed, and a removal on an edit.
func (w *world) checkResolution(m message, untrue complaint) {
	s := w.named(m.Incident.Service)
	if m.resolves() && !m.claimsRecovery() {
		edited := slices.ContainsFunc(w.happened, func(h event) bool {
			return h.endpoint == s.endpoint && h.action != runByHand && h.at <= m.at+rounding
		})
		if !edited {
			untrue("nothing about the service was changed in the config")
		}
	}
	if !m.claimsRecovery() {
		return
	}
	for _, t := range m.Incident.Journeys {
		runs := w.runsOf(w.named(t.Name), span{w.momentOf(t.Since), m.at})
		if passes := len(runs) - len(where(runs, isBad)); passes < fewestPasses {
			untrue(fmt.Sprintf("%s has passed %d times since its trouble began", t.Name, passes))
		}
	}
}
