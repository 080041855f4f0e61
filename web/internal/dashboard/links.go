package dashboard

import (
	"context"
	"net/url"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
)

// link is how a page names something. Address is "" if the thing has no page, or no longer has one.
type link struct{ Text, Address string }

func serviceLink(name string) link {
	return link{Text: name, Address: "service?name=" + url.QueryEscape(name)}
}

func incidentLink(i alerting.Incident) link {
	return link{Text: i.Title, Address: "incident?id=" + url.QueryEscape(i.ID)}
}

func (d *Dashboard) journeyLink(name string) link {
	service, exists := d.Monitor.ServiceOf(name)
	if !exists {
		return link{Text: name}
	}
	return link{Text: name, Address: serviceLink(service).Address + "&journey=" + url.QueryEscape(name)}
}

// linkToIncident names an incident, an episode of one, or an incident that was posted by hand.
func (d *Dashboard) linkToIncident(ctx context.Context, id string) link {
	incidentID, _ := record.ParseEpisodeID(id)
	if incident, err := d.Reader.Incident(ctx, incidentID); err == nil {
		return incidentLink(incident)
	}
	for _, b := range d.Monitor.Bulletins() {
		if b.ID == id && b.Title != "" {
			return link{Text: b.Title, Address: "entry?id=" + url.QueryEscape(id)}
		}
	}
	return link{Text: "incident " + id} // it is no longer kept
}
