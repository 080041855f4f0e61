package dashboard

import (
	"context"
	"slices"

	"github.com/probe/probe/alerting"
)

// delivery is a notification of an incident. If it waits because its notifier fails, Obstacle says how.
type delivery struct {
	alerting.Receipt
	Obstacle *alerting.DestinationStatus
}

func (d *Dashboard) deliveries(ctx context.Context, incidentID string) ([]delivery, error) {
	receipts, err := d.Reader.Deliveries(ctx, incidentID)
	failing := d.failingNotifiers()
	var all []delivery
	for _, receipt := range receipts {
		one := delivery{Receipt: receipt}
		at := slices.IndexFunc(failing, func(n alerting.DestinationStatus) bool { return n.Name == receipt.Destination })
		if at >= 0 && receipt.At.IsZero() {
			one.Obstacle = &failing[at]
		}
		all = append(all, one)
	}
	return all, err
}

// recipients lists the notifiers of some deliveries that say whom they reach.
func (d *Dashboard) recipients(deliveries []delivery) []alerting.DestinationStatus {
	return slices.DeleteFunc(slices.Clone(d.Monitor.Notifiers()), func(n alerting.DestinationStatus) bool {
		return n.Recipient == "" || !slices.ContainsFunc(deliveries, func(one delivery) bool { return one.Destination == n.Name })
	})
}

func (d *Dashboard) failingNotifiers() []alerting.DestinationStatus {
	return slices.DeleteFunc(slices.Clone(d.Monitor.Notifiers()), func(n alerting.DestinationStatus) bool { return n.LastError == "" })
}

// sharedPage is one page at a notifier that stands for several services.
// Leader is the incident whose page it is, unless it is this one's. Then Members has the other services.
type sharedPage struct {
	Notifier string
	Leader   link
	Members  []pageMember
}

type pageMember struct {
	alerting.Member
	Link link
}

func (d *Dashboard) sharedPages(ctx context.Context, i alerting.Incident) []sharedPage {
	openOf := map[string]alerting.Incident{}
	for _, open := range d.Monitor.OpenIncidents() {
		if open.Kind == alerting.Availability && !i.Resolved() {
			openOf[open.Service] = open
		}
	}
	var pages []sharedPage
	for _, told := range i.Told {
		page := sharedPage{Notifier: told.Destination}
		if told.Under != "" {
			page.Leader = d.linkToIncident(ctx, told.Under)
		}
		for _, m := range told.Members {
			member := pageMember{Member: m, Link: serviceLink(m.Service)}
			if open, isOpen := openOf[m.Service]; isOpen {
				member.Link.Address = incidentLink(open).Address
			}
			page.Members = append(page.Members, member)
		}
		if told.Under != "" || len(told.Members) > 0 {
			pages = append(pages, page)
		}
	}
	return pages
}
