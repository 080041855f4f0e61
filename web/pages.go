package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/apijson"
	"github.com/probe/probe/web/internal/publish"
	"github.com/probe/probe/web/internal/render"
)

// Every page is at the top level, so that one relative link works from all of them.
func (a *admin) routePages() {
	a.protect("GET /{$}", a.overviewPage)
	a.protect("GET /incidents", a.incidentsPage)
	a.protect("GET /incident", a.incidentPage)
	a.protect("GET /service", a.servicePage)
	a.protect("GET /run", a.runPage)
	a.protect("GET /activity", a.activityPage)

	a.route("POST /sign-in", a.signIn)
	a.route("POST /sign-out", a.signOut)
	for path, action := range map[string]func(subject, by string) error{
		"run-now": a.Actions.RunNow, "release": a.Actions.Release, "acknowledge": a.Actions.Acknowledge, "unsilence": a.Actions.Unsilence,
	} {
		a.form(path, func(r *http.Request) error { return action(r.PostFormValue("subject"), a.actor(r)) })
	}
	a.form("silence", func(r *http.Request) error {
		_, err := a.silence(r, apijson.SilenceRequest{Service: r.PostFormValue("subject"), Duration: r.PostFormValue("duration"), Reason: r.PostFormValue("reason")})
		return err
	})
}

// form adds a route that acts on a posted form and returns to its page.
func (a *admin) form(path string, act func(*http.Request) error) {
	a.protect("POST /"+path, func(w http.ResponseWriter, r *http.Request) error {
		if err := r.ParseForm(); err != nil {
			return badRequest("the form is too large or malformed")
		}
		if err := act(r); err != nil {
			return err
		}
		return goBack(w, r)
	})
}

// frame is what every admin page has around its content.
type frame struct {
	Title, Section string
	// Self is the page's own relative address, for forms to return to.
	Self     string
	SignedIn bool
	User     string
	Live     bool
}

func (a *admin) frame(r *http.Request, section, title string) frame {
	who, _ := a.auth.Identify(r)
	return frame{Title: title, Section: section, Self: strings.TrimPrefix(r.URL.RequestURI(), "/"), SignedIn: a.Token != "", User: who.Name, Live: true}
}

// action is a button that posts a subject.
type action struct{ Path, Subject, Label, Back string }

// Action is called by templates, which cannot build a struct themselves.
func (f frame) Action(path, subject, label string) action {
	return action{path, subject, label, f.Self}
}

// With is the page's own address with one parameter changed. Any other change than of the cursor starts from the top.
func (f frame) With(name, value string) string {
	page, query, _ := strings.Cut(f.Self, "?")
	values, _ := url.ParseQuery(query)
	values.Del("cursor")
	if values.Set(name, value); value == "" {
		values.Del(name)
	}
	return strings.TrimSuffix("./"+page+"?"+values.Encode(), "?")
}

func writePage[T any](w http.ResponseWriter, status int, name string, data T) error {
	page, err := render.Page(pages, name, data)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", render.HTML)
	w.WriteHeader(status)
	_, _ = w.Write(page) // the client has gone
	return nil
}

type messagePage struct {
	frame
	Message string
}

func (a *admin) signInPage(w http.ResponseWriter, back, problem string) error {
	return writePage(w, http.StatusUnauthorized, "sign-in", messagePage{frame{Title: "Sign in", Self: back}, problem})
}

func (a *admin) failurePage(w http.ResponseWriter, r *http.Request, f *failure) {
	switch {
	case f == errUnauthorized && r.Method == http.MethodGet:
		_ = a.signInPage(w, a.frame(r, "", "").Self, "")
	case f == errUnauthorized:
		_ = a.signInPage(w, r.PostFormValue("back"), "Your session has ended, so nothing was changed.")
	default:
		_ = writePage(w, f.status, "problem", messagePage{frame{Title: http.StatusText(f.status)}, render.Capitalise(f.message[:1]) + f.message[1:] + "."})
	}
}

type overviewPage struct {
	frame
	Incidents        []alerting.Incident
	MoreIncidents    int
	Notifiers        []alerting.DestinationStatus
	Silences         []alerting.Silence
	Services         []serviceRow
	Tallies          []verdictTally
	Total, Lying     int
	Troubled, Unseen int
	Search, Filter   string
	ConfigProblem    string
	Next             string
}

type verdictTally struct {
	Verdict alerting.Verdict
	Count   int
}

// serviceRow shows a service's worst journeys.
type serviceRow struct {
	alerting.ServiceStatus
	More int
}

// disagrees reports whether readiness and journeys tell different stories.
func disagrees(v alerting.Verdict) bool { return v == alerting.ReadyButFailing || v == alerting.AtRisk }

// attention puts what is lying first, and then goes from worst to best.
var attention = []alerting.Verdict{
	alerting.ReadyButFailing, alerting.AtRisk, alerting.Down, alerting.Failing, alerting.Degraded, alerting.NoData, alerting.Healthy,
}

func byAttention(a, b alerting.Verdict) int {
	return slices.Index(attention, a) - slices.Index(attention, b)
}

func (a *admin) overviewPage(w http.ResponseWriter, r *http.Request) error {
	const servicesShown, journeysShown, incidentsShown = "50", 4, 5
	p := paramsOf(r)
	all := a.survey(p)
	page := overviewPage{
		frame: a.frame(r, "overview", "Overview"), Total: len(all), Silences: a.Monitor.Silences(), Search: p.text("q"), Filter: p.text("verdict"),
		Notifiers: slices.DeleteFunc(a.Monitor.Notifiers(), func(d alerting.DestinationStatus) bool { return d.LastError == "" }),
	}
	page.ConfigProblem = a.Monitor.ConfigProblem()
	open := a.Monitor.OpenIncidents()
	slices.SortStableFunc(open, func(a, b alerting.Incident) int { return cmp.Compare(a.Severity, b.Severity) })
	page.Incidents, page.MoreIncidents = open[:min(len(open), incidentsShown)], max(0, len(open)-incidentsShown)
	counts := map[alerting.Verdict]int{}
	for _, s := range all {
		if counts[s.Verdict]++; disagrees(s.Verdict) {
			page.Lying++
		} else if s.Verdict.Severity() != "" {
			page.Troubled++
		}
	}
	page.Unseen = counts[alerting.NoData]
	for _, v := range attention {
		if counts[v] > 0 {
			page.Tallies = append(page.Tallies, verdictTally{v, counts[v]})
		}
	}

	found := findServices(p, all)
	slices.SortStableFunc(found, func(a, b alerting.ServiceVerdict) int { return byAttention(a.Verdict, b.Verdict) })
	p.values.Set("limit", servicesShown)
	if found, page.Next = pageOf(p, found); p.err != nil {
		return p.err
	}
	for _, s := range a.inFull(found) {
		sortJourneys(s.Journeys, page.Search)
		more := max(0, len(s.Journeys)-journeysShown)
		s.Journeys = s.Journeys[:len(s.Journeys)-more]
		page.Services = append(page.Services, serviceRow{s, more})
	}
	return writePage(w, http.StatusOK, "overview", page)
}

// sortJourneys puts those that were searched for first, and then the worst.
func sortJourneys(journeys []alerting.JourneyStatus, search string) {
	search = strings.ToLower(strings.TrimSpace(search))
	missed := func(j alerting.JourneyStatus) int {
		if search == "" || strings.Contains(strings.ToLower(j.Name), search) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(journeys, func(a, b alerting.JourneyStatus) int {
		return cmp.Or(missed(a)-missed(b), byAttention(a.Verdict, b.Verdict))
	})
}

type incidentsPage struct {
	frame
	Incidents   []alerting.Incident
	State, Next string
}

func (a *admin) incidentsPage(w http.ResponseWriter, r *http.Request) error {
	incidents, next, err := a.findIncidents(r, 50)
	if err != nil {
		return err
	}
	return writePage(w, http.StatusOK, "incidents", incidentsPage{a.frame(r, "incidents", "Incidents"), incidents, paramsOf(r).text("state"), next})
}

type incidentPage struct {
	frame
	Incident   alerting.Incident
	Deliveries []alerting.Receipt
	// Published has the incident as customers see it, if they can.
	Published []published
}

func (a *admin) incidentPage(w http.ResponseWriter, r *http.Request) error {
	incident, deliveries, err := a.incident(r, paramsOf(r).text("id"))
	if err != nil {
		return err
	}
	f := a.frame(r, "incidents", incident.Title)
	const episodesShown = 5
	ofOthers := func(b alerting.Bulletin) bool {
		id, _ := publish.ParseEpisodeID(b.ID)
		return id != incident.ID
	}
	entries := a.published(f, []alerting.Incident{incident}, slices.DeleteFunc(a.Monitor.Bulletins(), ofOthers))
	entries = entries[:min(len(entries), episodesShown)]
	return writePage(w, http.StatusOK, "incident", incidentPage{f, incident, deliveries, entries})
}
