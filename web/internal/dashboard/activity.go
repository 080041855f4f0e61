package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
)

// subjectKind says what the subject of an action is, and so how it is named and where it links to.
type subjectKind int

const (
	plainSubject subjectKind = iota // shown as its Name if it has one, and otherwise as it is
	noSubject                       // the phrase says it all
	journeySubject
	serviceSubject // or anything else that a silence can cover
	incidentSubject
	stateSubject // a state that was set by hand
	maintenanceSubject
)

// actionKind puts an action into words, which its subject follows.
type actionKind struct {
	phrase  string
	subject subjectKind
}

// actionKinds has a row for each value of [alerting.Action.What].
var actionKinds = map[string]actionKind{
	"run":         {"Ran journey", journeySubject},
	"release":     {"Released journey", journeySubject},
	"acknowledge": {"Acknowledged", incidentSubject},
	"silence":     {"Silenced", serviceSubject},
	"unsilence":   {"Ended silence of", serviceSubject},
	"reload":      {"Reloaded the config", noSubject},
	"post":        {"Posted", incidentSubject},
	"update":      {"Updated customers on", incidentSubject},
	"publish":     {"Published", incidentSubject},
	"hide":        {"Hid", incidentSubject},
	"unhide":      {"Showed", incidentSubject},

	"pause":                {"Paused", journeySubject},
	"resume":               {"Resumed", journeySubject},
	"schedule-maintenance": {"Scheduled maintenance", maintenanceSubject},
	"extend-maintenance":   {"Extended maintenance", maintenanceSubject},
	"end-maintenance":      {"Ended maintenance", maintenanceSubject},
	"cancel-maintenance":   {"Cancelled maintenance", maintenanceSubject},
	"export":               {"Exported", plainSubject},
	"remove-subscriber":    {"Removed subscriber", plainSubject},

	"retract":       {"Retracted", incidentSubject},
	"unretract":     {"Undid the retraction of", incidentSubject},
	"edit":          {"Corrected", incidentSubject},
	"edit-update":   {"Corrected an update of", incidentSubject},
	"delete-update": {"Deleted an update of", incidentSubject},
	"postmortem":    {"Added a post-mortem to", incidentSubject},
	"set-state":     {"Set by hand:", stateSubject},
	"clear-state":   {"Ended a state set by hand:", stateSubject},
}

type activityPage struct {
	frame
	Actions []activityRow
	Next    string
}

type activityRow struct {
	alerting.Action
	Phrase string
	Link   link
	// InForce is the silence that the action began, while that lasts.
	InForce *silenceInForce
}

// Length is how long a silence or a pause was set to last.
func (a activityRow) Length() time.Duration { return a.Until.Sub(a.At).Round(time.Second) }

func (d *Dashboard) activityPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	actions, err := d.Reader.Actions(r.Context(), query.ParamsOf(r), defaultLimit)
	if err != nil {
		return err
	}
	page := activityPage{frame: d.newFrame(r, who, "activity", "Activity"), Next: actions.Next}
	silences := d.holds(page.frame).AllSilences()
	for _, a := range actions.Items {
		kind := actionKinds[a.What]
		row := activityRow{Action: a, Phrase: cmp.Or(kind.phrase, a.What), Link: d.subjectOf(r.Context(), a, kind.subject)}
		for i, s := range silences {
			if a.What == "silence" && s.Service == a.Subject && s.CreatedAt.Equal(a.At) {
				row.InForce = &silences[i]
			}
		}
		page.Actions = append(page.Actions, row)
	}
	return writePage(w, http.StatusOK, "activity", page)
}

func (d *Dashboard) subjectOf(ctx context.Context, a alerting.Action, kind subjectKind) link {
	name := cmp.Or(a.Name, a.Subject)
	switch kind {
	case noSubject:
		return link{}
	case journeySubject:
		return d.journeyLink(name)
	case serviceSubject:
		return d.silenced(name)
	case maintenanceSubject:
		return link{Text: name, Address: "maintenance#w-" + url.PathEscape(a.Subject)}
	case incidentSubject:
		return d.linkToIncident(ctx, a.Subject)
	case stateSubject:
		return d.linkToState(ctx, a.Subject)
	default:
		return link{Text: name}
	}
}
