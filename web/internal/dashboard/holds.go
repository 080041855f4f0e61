package dashboard

import (
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
)

// holds explains what keeps notifications back. A page embeds it to use the templates "held" and "silenced".
type holds struct {
	page     frame
	silences []alerting.Silence
}

func (d *Dashboard) holds(page frame) holds { return holds{page: page, silences: d.Monitor.Silences()} }

// hold is a SuppressedBy taken apart. Silence is nil unless Kind is "silence" and the silence is still in force.
type hold struct {
	Kind, Name string
	Silence    *alerting.Silence
}

// HeldBy reads the SuppressedBy of a service or an incident.
func (h holds) HeldBy(suppressedBy string) hold {
	kind, name, _ := strings.Cut(suppressedBy, ":")
	held := hold{Kind: kind, Name: name}
	if at := slices.IndexFunc(h.silences, func(s alerting.Silence) bool { return s.ID == name }); at >= 0 && kind == "silence" {
		held.Silence = &h.silences[at]
	}
	return held
}

// silenceInForce is a silence with the button that ends it.
type silenceInForce struct {
	alerting.Silence
	End action
}

// AllSilences lists the silences in force.
func (h holds) AllSilences() []silenceInForce {
	var all []silenceInForce
	for _, s := range h.silences {
		all = append(all, silenceInForce{Silence: s, End: h.page.Action("unsilence", s.ID, "End silence")})
	}
	return all
}

// SilencesOf lists the silences that cover any of the names. There may be several, and each must be ended.
func (h holds) SilencesOf(names ...string) []silenceInForce {
	return slices.DeleteFunc(h.AllSilences(), func(s silenceInForce) bool {
		return s.Service != alerting.AllServices && !slices.Contains(names, s.Service)
	})
}

// silenced links to what a silence covers. That may be everything, or the subject of an incident that is no service.
func (d *Dashboard) silenced(name string) link {
	if name == alerting.AllServices {
		return link{Text: "everything", Address: "./"}
	}
	if _, err := d.Reader.Service(name); err == nil {
		return serviceLink(name)
	}
	for _, i := range d.Monitor.OpenIncidents() {
		if i.SilenceName() == name {
			return link{Text: name, Address: incidentLink(i).Address}
		}
	}
	return link{Text: name}
}
