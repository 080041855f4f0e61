package app

import (
	"encoding/xml"
	"flag"
	"fmt"
	"html"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/testkit/probetest"
)

var wanderings = flag.Uint64("wanderings", 2, "how many seeds the test of the public record tries")

func TestAllViewsAgreeAndOnlyOperatorsChangeWhatWasPublished(t *testing.T) {
	const steps = 45
	for seed := range *wanderings {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			withStorefront(t, func(_ *testing.T, s *storefront) { wander(s, seed, steps) })
		})
	}
}

// wandering does things at random to a probe with three services.
type wandering struct {
	*storefront
	random   *rand.Rand
	services [3]wanderingService
	windows  []string
	// scheduled is the id of the latest window that an operator has scheduled.
	scheduled string

	// published is what customers saw at the last check, and corrected the ids of what operators have changed since.
	published map[string]publicIncident
	corrected map[string]bool
	serial    int64
	mailed    map[string]bool
}

type wanderingService struct {
	// journey and name count renames.
	journey, name int
	private       bool
	trouble       string
	// steadySince is when anything last changed for the service.
	steadySince time.Time
}

func wander(s *storefront, seed uint64, steps int) {
	w := &wandering{storefront: s, random: rand.New(rand.NewPCG(seed, 0)), mailed: map[string]bool{}, corrected: map[string]bool{}}
	sleepUntil("23:45:00") // so that a day ends on the way
	w.start(w.config())
	w.unsettle()
	moves := []func() string{
		w.changeTrouble, w.changeTrouble, w.changeTrouble, w.wait, w.postIncident, w.addUpdate, w.correct, w.correct,
		w.retract, w.pause, w.setByHand, w.planWindow, w.scheduleWindow, w.changeConfig, w.restart,
	}
	for range steps {
		s.t.Log(time.Now().UTC().Format(time.TimeOnly), pickOne(w, moves...)())
		time.Sleep(time.Duration(w.random.IntN(30_000)) * time.Millisecond)
		w.openPage()
		w.checkComponents()
		w.checkIncidents()
		w.checkNews()
	}
	w.checkUptimeInAnotherZone()
}

func pickOne[T any](w *wandering, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *wandering) config() string {
	services, journeys := "services:\n", "journeys:\n"
	for n, s := range w.services {
		public := fmt.Sprintf("{name: Part %d.%d}", n, s.name)
		if s.private {
			public = "false"
		}
		services += fmt.Sprintf("  - {name: secret%d, public: %s}\n", n, public)
		journeys += fmt.Sprintf("  - {name: secret%d.%d, service: secret%[1]d, steps: [{url: /%[1]d}]}\n", n, s.journey)
	}
	return services + journeys + "maintenance: [" + strings.Join(w.windows, ", ") + "]"
}

// unsettle leaves a time that lies ahead, which is the end of a pause.
func (s *wanderingService) unsettle() {
	if time.Now().After(s.steadySince) {
		s.steadySince = time.Now()
	}
}

func (w *wandering) unsettle() {
	for n := range w.services {
		w.services[n].unsettle()
	}
}

func (w *wandering) wait() string {
	time.Sleep(100 * time.Second)
	return "wait"
}

func (w *wandering) changeTrouble() string {
	n := w.random.IntN(len(w.services))
	s := &w.services[n]
	s.trouble = pickOne(w, "", "", "down", "down", "slow", "flaky")
	s.unsettle()
	w.set(fmt.Sprint("/", n), s.trouble, 0)
	return fmt.Sprintf("service %d is %q", n, s.trouble)
}

// somePublicService may return none.
func (w *wandering) somePublicService() []record.Component {
	if listing, isPublic := w.record.Listing(fmt.Sprint("secret", w.random.IntN(len(w.services)+1))); isPublic {
		return []record.Component{listing.Component}
	}
	return nil
}

func (w *wandering) postIncident() string {
	services := ""
	for _, c := range w.somePublicService() {
		services = `"` + c.Service + `"`
	}
	impact := pickOne(w, "none", "slow", "partial_outage", "major_outage")
	body := fmt.Sprintf(`{"title": "By hand", "body": "Sorry.", "impact": %q, "services": [%s]}`, impact, services)
	return "post " + w.post("/bulletins", body) + " " + body
}

// recentIncident posts one if there is none.
func (w *wandering) recentIncident() record.Entry {
	incidents := slices.DeleteFunc(slices.Clone(w.record.Entries()), func(e record.Entry) bool { return !e.IsIncident() })
	if len(incidents) == 0 {
		w.postIncident()
		return w.recentIncident()
	}
	return pickOne(w, incidents[:min(len(incidents), 4)]...)
}

func (w *wandering) retract() string {
	e, action := w.recentIncident(), "/retract"
	if e.Retraction != nil {
		action = "/unretract"
	}
	w.try("/incidents/"+e.ID+action, `{"reason": "a secret"}`)
	for _, meant := range w.record.Find(e.ID) {
		w.corrected[meant.ID] = true
	}
	w.unsettle()
	return e.ID + action
}

func (w *wandering) pause() string {
	n := w.random.IntN(len(w.services))
	path := fmt.Sprintf("/journeys/secret%d.%d/pause", n, w.services[n].journey)
	w.try(path, `{"duration": "1m", "reason": "a secret"}`)
	w.services[n].steadySince = time.Now().Add(time.Minute)
	return path
}

func (w *wandering) scheduleWindow() string {
	if w.scheduled != "" {
		path, body := "/maintenance/"+w.scheduled+"/end", ""
		if w.random.IntN(2) == 0 {
			end := time.Now().UTC().Add(200 * time.Second).Format(time.RFC3339)
			path, body = "/maintenance/"+w.scheduled+"/extend", `{"end": "`+end+`"}`
		}
		if _, isDone := w.try(path, body); isDone {
			return path
		}
	}
	w.scheduled, _ = w.try("/maintenance", `{"name": "Urgent work", "duration": "3m", "services": ["secret2"], "reason": "a secret"}`)
	return "schedule " + w.scheduled
}

func (w *wandering) change(what string, edit func(e *record.Entry, now time.Time)) string {
	id := w.recentIncident().ID
	_, err := w.record.Change(id, record.Act{What: what, By: "secret operator"}, func(e *record.Entry, now time.Time) error {
		edit(e, now)
		return nil
	})
	probetest.Must(w.t, err)
	w.corrected[id] = true
	return what + " " + id
}

func (w *wandering) addUpdate() string {
	stage := pickOne(w, alerting.Identified, alerting.Monitoring, alerting.Over, alerting.Over)
	return w.change("say "+string(stage), func(e *record.Entry, _ time.Time) {
		e.Updates = append(e.Updates, record.Update{Stage: stage, Body: "More."})
	})
}

func (w *wandering) correct() string {
	components, what := w.somePublicService(), pickOne(w, "hide", "title", "impact", "components", "edit", "delete", "postmortem")
	return w.change(what, func(e *record.Entry, now time.Time) {
		update := &e.Updates[w.random.IntN(len(e.Updates))]
		switch what {
		case "hide":
			e.Hidden = !e.Hidden
		case "title":
			e.Title = "Another title"
		case "impact":
			e.SetImpact(pickOne(w, "", alerting.Slowness, alerting.MajorOutage), now)
		case "components":
			e.Components = components
		case "edit":
			update.Body += " Edited."
		case "delete":
			update.Deleted = len(e.ShownUpdates()) > 1
		default:
			e.Postmortem = &record.Postmortem{Body: "It broke."}
		}
	})
}

func (w *wandering) setByHand() string {
	components, state := w.somePublicService(), pickOne(w, "operational", "partial_outage", "under_maintenance")
	_, err := w.record.Change("", record.Act{What: "set", By: "secret operator"}, func(e *record.Entry, now time.Time) error {
		e.Kind, e.Components, e.State, e.Start, e.End = record.Override, components, state, now, now.Add(time.Minute)
		return nil
	})
	probetest.Must(w.t, err)
	return fmt.Sprint("set ", components, " to ", state)
}

func (w *wandering) planWindow() string {
	start := time.Now().UTC().Add(time.Duration(w.random.IntN(90)) * time.Second).Format(time.RFC3339)
	window := fmt.Sprintf("{name: Work at %q, start: %[1]s, duration: 1m, services: [%s]}", start, pickOne(w, "", "secret0", "secret1"))
	w.windows = append(w.windows[min(len(w.windows), w.random.IntN(2)):], strings.ReplaceAll(window, `"`, ""))
	w.reload(w.config())
	return "plan " + window
}

func (w *wandering) changeConfig() string {
	n := w.random.IntN(len(w.services))
	s := &w.services[n]
	s.unsettle()
	pickOne(w, func() { s.journey++ }, func() { s.name++ }, func() { s.private = !s.private })()
	if w.random.IntN(3) == 0 {
		w.restart()
	} else {
		w.reload(w.config())
	}
	return fmt.Sprintf("service %d becomes %+v", n, *s)
}

func (w *wandering) restart() string {
	w.stop()
	time.Sleep(time.Duration(w.random.IntN(60)) * time.Second)
	w.start(w.config())
	w.unsettle()
	return "restart"
}

// look is how each view writes a state.
type look struct{ tone, label, status, indicator, headline string }

// looks is best first.
var looks = []look{
	{"ok", "Operational", "operational", "none", "All systems operational"},
	{"planned", "Under maintenance", "under_maintenance", "maintenance", "Maintenance in progress"},
	{"none", "No data", "no_data", "minor", "Some systems have no recent data"},
	{"warn", "Degraded performance", "degraded_performance", "minor", "Some systems are slow"},
	{"partial", "Partial outage", "partial_outage", "major", "Partial outage"},
	{"bad", "Major outage", "major_outage", "critical", "Major outage"},
}

func rankOfTone(tone string) int {
	return slices.IndexFunc(looks, func(l look) bool { return l.tone == tone })
}

func rankOfImpact(impact string) int {
	return rankOfTone(map[string]string{"none": "ok", "minor": "warn", "major": "partial", "critical": "bad"}[impact])
}

// isSetByHand allows for the second that the page takes.
func (w *wandering) isSetByHand(componentID string) bool {
	return slices.ContainsFunc(w.record.Entries(), func(e record.Entry) bool {
		return e.Kind == record.Override && len(e.Components) > 0 && e.Components[0].ID == componentID && time.Since(e.End) < 2*time.Second
	})
}

func (w *wandering) checkComponents() {
	summary, onPage := w.api("summary"), w.drawn()
	banner := slices.IndexFunc(looks, func(l look) bool { return strings.Contains(w.get("/"), `<div class="banner `+l.tone+`"`) })
	hasHeadline := len(summary.Components) == 0 || summary.Status.Description == looks[banner].headline
	if !hasHeadline || summary.Status.Indicator != looks[banner].indicator {
		w.t.Fatalf("the banner is %+v, and the API has %+v", looks[banner], summary.Status)
	}
	w.wantText("/badge.svg", looks[banner].label)
	if len(onPage) != len(summary.Components) {
		w.t.Fatalf("the page has %+v, and the API %+v", onPage, summary.Components)
	}
	for _, c := range summary.Components {
		shown := looks[rankOfTone(onPage[c.ID].tone)]
		if c.NoData {
			c.Status = "no_data"
		}
		if c.Status != shown.status || banner < min(rankOfTone(shown.tone), rankOfTone("partial")) {
			w.t.Fatalf("the page has %+v under the banner %+v, and the API has %+v", shown, looks[banner], c)
		}
		w.wantText("/badges/"+c.ID+"/status.svg", shown.label)
	}
	for _, i := range summary.Incidents {
		w.wantText("/", `id="`+i.ID+`"`)
		impact := rankOfImpact(i.Impact)
		named := slices.DeleteFunc(i.Components, func(c publicComponent) bool { return onPage[c.ID] == drawn{} })
		if entry, _ := w.record.Entry(i.ID); banner < impact && (entry.Kind == record.Posted || banner < rankOfTone("partial")) {
			w.t.Fatalf("the banner is %+v above %+v", looks[banner], i)
		}
		for _, c := range named {
			if shown := onPage[c.ID]; rankOfTone(shown.todayTone) < impact || rankOfTone(shown.tone) < impact && !w.isSetByHand(c.ID) {
				w.t.Fatalf("%s is %+v during %+v", c.Name, shown, i)
			}
		}
	}
	w.checkTruth(onPage)
}

func (w *wandering) checkUptimeInAnotherZone() {
	badges := func(zone string) (all []string) {
		w.reload(w.config() + "\nstatus_page: {timezone: " + zone + "}")
		w.openPage()
		for _, c := range w.api("summary").Components {
			all = append(all, w.get("/badges/"+c.ID+"/uptime.svg"))
		}
		return all
	}
	for n, s := range w.services {
		w.try(fmt.Sprintf("/journeys/secret%d.%d/pause", n, s.journey), `{"duration": "1h", "reason": "so that no run is added"}`)
	}
	time.Sleep(20 * time.Minute) // until the quarter of an hour with the last runs is over
	if here, there := badges("UTC"), badges("America/St_Johns"); !slices.Equal(here, there) {
		w.t.Fatalf("a change of zone has turned %v into %v", here, there)
	}
}

// checkTruth holds probe's own part of the record against what the shop does.
func (w *wandering) checkTruth(onPage map[string]drawn) {
	for n, s := range w.services {
		listing, isPublic := w.record.Listing(fmt.Sprint("secret", n))
		if isPublic == s.private {
			w.t.Fatalf("service %d is %+v, but its listing is %+v", n, s, listing)
		}
		var outages []record.Entry
		isExcused := false
		for _, e := range w.record.Entries() {
			isExcused = isExcused || e.Kind == record.Maintenance && time.Since(e.End) < time.Minute
			if e.IsDetecting() && e.Sources[0].Component.Service == fmt.Sprint("secret", n) && e.Retraction == nil {
				outages = append(outages, e)
			}
			isExcused = isExcused || e.IsDetecting() && e.Retraction != nil
		}
		steady := time.Since(s.steadySince)
		isMissed := isPublic && s.trouble == "down" && steady > 90*time.Second && len(outages) == 0 && !isExcused
		isStale := len(outages) > 0 && (!isPublic || s.trouble == "" && steady > 4*time.Minute)
		if isMissed || isStale || len(outages) > 1 {
			w.t.Fatalf("service %d is %+v, the page has %+v, and the record %+v", n, s, onPage[listing.ID], outages)
		}
	}
}

func (w *wandering) checkIncidents() {
	var feed struct {
		Entries []struct {
			ID      string    `xml:"id"`
			Title   string    `xml:"title"`
			Updated time.Time `xml:"updated"`
		} `xml:"entry"`
	}
	probetest.Must(w.t, xml.Unmarshal([]byte(w.get("/history.atom")), &feed))
	inFeed := map[string]string{}
	for _, e := range feed.Entries {
		if id, isIncident := strings.CutPrefix(e.ID, "urn:probe:incident:"); isIncident {
			inFeed[id] = fmt.Sprint(e.Title, e.Updated.Unix())
		}
	}

	seen := map[string]publicIncident{}
	incidents := w.api("incidents").Incidents
	for _, i := range incidents {
		if inFeed[i.ID] != fmt.Sprint(i.Name, i.UpdatedAt.Unix()) {
			w.t.Fatalf("the feed has %q for %+v", inFeed[i.ID], i)
		}
		if before := w.published[i.ID]; len(before.Updates) != len(i.Updates) || w.corrected[i.ID] {
			w.wantText("/incidents/"+i.ID, html.EscapeString(i.Name), i.Updates[0].Body[:4])
		}
		i.Updates = slices.DeleteFunc(i.Updates, func(u publicUpdate) bool { return u.Status == "postmortem" })
		seen[i.ID] = i
	}
	for _, e := range w.record.Entries() {
		i, isSeen := seen[e.ID]
		if e.IsIncident() && (isSeen != e.IsShown() || isSeen && (i.ResolvedAt == nil) != e.IsOngoing()) {
			w.t.Fatalf("the record has %+v, and the API %+v", e, i)
		}
	}
	if len(inFeed) != len(incidents) {
		w.t.Fatalf("the feed has %v, and the API %+v", inFeed, incidents)
	}

	for _, m := range w.api("scheduled-maintenances").Windows {
		seen[m.ID] = m
	}
	for id, before := range w.published {
		now := seen[id]
		if e, _ := w.record.Entry(id); w.corrected[id] || e.MaintenanceStage() == record.Cancelled {
			continue
		}
		isSilent := len(now.Updates) == len(before.Updates)
		if !now.stands(before) || isSilent && (now.Name != before.Name || now.Impact != before.Impact || now.Status != before.Status) {
			w.t.Fatalf("probe has changed %+v into %+v", before, now)
		}
	}
	w.published = seen
	clear(w.corrected)

	for _, path := range []string{"/", "/history", "/history.atom", "/api/v2/incidents.json", "/api/v2/scheduled-maintenances.json"} {
		if strings.Contains(w.get(path), "secret") {
			w.t.Fatalf("%s shows something private", path)
		}
	}
}

// checkNews reads as a mailer does: no update comes twice, and none that is new to customers is left out.
func (w *wandering) checkNews() {
	for _, news := range w.record.NewsAfter(w.serial) {
		if w.mailed[news.Update.ID] {
			w.t.Fatalf("news again: %+v", news)
		}
		w.mailed[news.Update.ID] = true
	}
	w.serial = w.record.Serial()
	for _, e := range w.record.Entries() {
		for _, u := range e.ShownUpdates() {
			if e.ChangedAt.IsZero() && !w.mailed[u.ID] {
				w.t.Fatalf("never news: %+v of %+v", u, e)
			}
		}
	}
}
