package draft

import (
	"slices"

	"github.com/probe/probe/internal/config"
)

// Notifier is one whose only setting is a secret, such as slack with its webhook_url.
type Notifier struct{ Name, Kind, Key, Secret string }

// Audience is who hears of a journey's incidents. The zero value is every notifier.
type Audience struct {
	Notifiers []string
	// Nobody says that the original told nobody.
	Nobody bool
}

// audiences has, for each service in order, who hears of it.
type audiences struct {
	services []string
	of       map[string]Audience
}

// add joins a journey's audience to its service's, since routes go by service.
func (a *audiences) add(service string, own Audience) {
	joined, known := a.of[service]
	if !known {
		a.services = append(a.services, service)
		joined.Nobody = true
	}
	joined.Nobody = joined.Nobody && own.Nobody
	for _, name := range own.Notifiers {
		if !slices.Contains(joined.Notifiers, name) {
			joined.Notifiers = append(joined.Notifiers, name)
		}
	}
	a.of[service] = joined
}

func (w *writer) notifiers() *config.Tree {
	var all []*config.Tree
	for _, n := range w.draft.Notifiers {
		all = append(all, Mapping("", Text("name", n.Name), Mapping(n.Kind, Text(n.Key, w.plain(n.Secret)))))
	}
	return listOf("notifiers", all)
}

// routes leaves out the services that every notifier hears of, as it does of any service without a route.
func (w *writer) routes() *config.Tree {
	if len(w.draft.Notifiers) == 0 {
		return nil
	}
	servicesOf := map[string][]string{}
	var unheard []string
	for _, service := range w.audiences.services {
		switch audience := w.audiences.of[service]; {
		case audience.Nobody:
			unheard = append(unheard, service)
		case len(audience.Notifiers) < len(w.draft.Notifiers):
			for _, name := range audience.Notifiers {
				servicesOf[name] = append(servicesOf[name], service)
			}
		}
	}
	var all []*config.Tree
	for _, n := range w.draft.Notifiers {
		if services := servicesOf[n.Name]; services != nil {
			all = append(all, Mapping("", eachText(List("services", services), w.plain), Text("notifiers", n.Name)))
		}
	}
	if unheard != nil {
		nobody := &config.Tree{Kind: config.TreeList, Key: "notifiers", Inline: true}
		route := Mapping("", eachText(List("services", unheard), w.plain), nobody)
		route.Comments = w.notes("", Notes{{Text: "services that had no alerts have a route that tells nobody"}})
		all = append(all, route)
	}
	return listOf("routes", all)
}

func listOf(key string, items []*config.Tree) *config.Tree {
	if len(items) == 0 {
		return nil
	}
	return &config.Tree{Kind: config.TreeList, Key: key, Children: items}
}
