package record

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/record/publicid"
)

// Component is a service as customers know it. Service itself is never published.
type Component struct {
	// ID stays the same when the component or its service is renamed. The record gives it.
	ID      string `json:"id"`
	Service string `json:"service"`
	Name    string `json:"name"`
	Group   string `json:"group,omitempty"`
	// Ambiguous says that another component has the same name. The record sets it.
	Ambiguous bool `json:"ambiguous,omitempty"`
}

// FullName is the name that tells the component from all others: with its group, if that is needed.
func (c Component) FullName() string {
	if c.Ambiguous && c.Group != "" {
		return c.Name + " (" + c.Group + ")"
	}
	return c.Name
}

// Listing says when a component has been on the status page. Nothing of other times is ever published.
type Listing struct {
	Component
	// Spans is never empty. The latest is last.
	Spans []Span `json:"spans"`
}

// Span is a time in which a service was public. From is zero if it was public from the first, and To while it still is.
type Span struct {
	Service string    `json:"service"`
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
}

func (l Listing) latest() Span   { return l.Spans[len(l.Spans)-1] }
func (l Listing) isPublic() bool { return l.latest().To.IsZero() }

func (l Listing) isPublicAt(t time.Time) bool {
	return slices.ContainsFunc(l.Spans, func(s Span) bool { return !t.Before(s.From) && (s.To.IsZero() || t.Before(s.To)) })
}

// Listing returns that of a public service. Do not modify it.
func (r *Record) Listing(service string) (Listing, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.listing(service)
}

func (r *Record) listing(service string) (Listing, bool) {
	at, isPublic := r.current[service]
	if !isPublic {
		return Listing{}, false
	}
	return r.listings[at], true
}

// component returns a component as it is listed now or, if it is no longer public, as it was given.
func (r *Record) component(c Component) (now Component, isPublic bool) {
	at, isPublic := r.byID[c.ID]
	if !isPublic {
		return c, false
	}
	return r.listings[at].Component, true
}

func (r *Record) setListings(listings []Listing) {
	r.listings = listings
	r.current = make(map[string]int, len(listings))
	r.byID = make(map[string]int, len(listings))
	for at, l := range listings {
		if l.isPublic() {
			r.current[l.Service] = at
			r.byID[l.ID] = at
		}
	}
}

// List says which services are public from now on. Those of a record's first list count as public from the beginning.
func (r *Record) List(components []Component, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.components = components
	isFirst := r.listings == nil
	listings := relist(r.listings, components, moment(now))
	same := func(a, b Listing) bool { return a.Component == b.Component && slices.Equal(a.Spans, b.Spans) }
	if !isFirst && slices.EqualFunc(r.listings, listings, same) {
		return
	}
	r.setListings(listings)
	if r.hasBegun { // the first are stored by TakeOver, with the history that they bring
		r.commit(Documents{Listings: listings})
	}
}

// relist returns the listings that follow from a new list of components. It is never nil.
func relist(former []Listing, components []Component, now time.Time) []Listing {
	from := now
	if former == nil {
		from = time.Time{}
	}
	isListed := map[string]bool{}
	namesakes := map[string]int{}
	for _, c := range components {
		isListed[c.Service] = true
		namesakes[c.Name]++
	}

	type publicName struct{ name, group string }
	listings := []Listing{}
	byService := map[string]int{}
	leaving := map[publicName]int{}
	ids := map[string]bool{}
	for _, l := range former {
		if !l.isPublic() && now.Sub(l.latest().To) > KeptFor {
			continue
		}
		l.Spans = slices.Clone(l.Spans)
		if l.isPublic() && !isListed[l.Service] {
			l.Spans[len(l.Spans)-1].To = now
			leaving[publicName{l.Name, l.Group}] = len(listings)
		}
		byService[l.Service] = len(listings)
		ids[l.ID] = true
		listings = append(listings, l)
	}

	for _, c := range components {
		at, isKnown := byService[c.Service]
		if !isKnown {
			// A new service under the public name of one that has just left is that service, renamed.
			at, isKnown = leaving[publicName{c.Name, c.Group}]
			delete(leaving, publicName{c.Name, c.Group})
		}
		if !isKnown {
			id := publicid.Of("component", c.Service)
			if ids[id] {
				id = publicid.Of("component", c.Service+" "+now.String())
			}
			at = len(listings)
			listings = append(listings, Listing{Component: Component{ID: id}})
		}
		l := &listings[at]
		c.ID, c.Ambiguous = l.ID, namesakes[c.Name] > 1
		l.Component = c
		if len(l.Spans) == 0 || !l.isPublic() {
			l.Spans = append(l.Spans, Span{Service: c.Service, From: from})
		}
	}
	return listings
}
