package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/record"
)

// components lists those on the status page, in its order.
func (e *Editor) components(kept *record.Record) []record.Component {
	var all []record.Component
	for _, c := range e.catalog.Components {
		if listing, isPublic := kept.Listing(c.Service); isPublic {
			all = append(all, listing.Component)
		}
	}
	return all
}

// componentsNamed takes services or public names. One that an entry has already stays as it was published, public or not.
func (e *Editor) componentsNamed(kept *record.Record, names []string, published []record.Component) ([]record.Component, error) {
	public := e.components(kept)
	var found []record.Component
	for _, name := range names {
		c, err := componentNamed("services", name, public)
		at := slices.IndexFunc(published, func(p record.Component) bool { return p.Service == name || err == nil && p.ID == c.ID })
		if at >= 0 {
			c = published[at]
		} else if err != nil {
			return nil, err
		}
		if !slices.Contains(found, c) {
			found = append(found, c)
		}
	}
	return found, nil
}

// componentNamed finds a component by its service or, failing that, by its public name in any case.
func componentNamed(field, name string, among []record.Component) (record.Component, error) {
	var namesakes []record.Component
	var known []string
	for _, c := range among {
		if c.Service == name {
			return c, nil
		}
		if strings.EqualFold(c.Name, name) || strings.EqualFold(c.FullName(), name) {
			namesakes = append(namesakes, c)
		}
		known = append(known, c.Service, c.FullName())
	}
	switch len(namesakes) {
	case 0:
		problem := fmt.Sprintf("%s has %s, which is not a public service", field, quote(name))
		return record.Component{}, refusal.Invalid(problem + humanize.DidYouMean(name, known, ""))
	case 1:
		return namesakes[0], nil
	}
	const format = "%s has %s, which is the public name of several services; name one, such as %s or %s"
	problem := fmt.Sprintf(format, field, quote(name), quote(namesakes[0].Service), quote(namesakes[1].Service))
	return record.Component{}, refusal.Invalid(problem)
}
