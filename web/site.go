package web

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/publish"
	"github.com/probe/probe/web/internal/statuspage"
)

// Site is what the status page shows, and how it looks. Nothing but Title is required.
type Site struct {
	Title string
	// URL is the page's public address, which feeds and the API need for their links.
	URL string
	// Accent is a colour such as #2457d6. Logo is an image of type LogoType.
	Accent      string
	Logo        []byte
	LogoType    string
	Links       []Link
	Components  []Component
	Maintenance []alerting.Maintenance
	// Zone is where the page's days begin. Nil is UTC.
	Zone *time.Location
	// DarkLogo takes Logo's place in dark mode. Without it, Logo is shown there on white.
	DarkLogo     []byte
	DarkLogoType string
}

// Link is shown at the top of the page.
type Link struct{ Name, URL string }

// Component is a service as customers know it. Service itself is never shown.
type Component struct{ Service, Name, Group, Description string }

// catalog is the part of the site that says what is published. It names services, so the status page never gets it.
func (s Site) catalog() publish.Catalog {
	catalog := publish.Catalog{Maintenance: s.Maintenance, Zone: s.Zone}
	for _, c := range s.Components {
		catalog.Components = append(catalog.Components, publish.Component(c))
	}
	return catalog
}

// appearance is the part of the site that is public as it is.
func (s Site) appearance() statuspage.Site {
	site := statuspage.Site{Title: s.Title, URL: s.URL, Accent: s.Accent, Logo: s.Logo, LogoType: s.LogoType}
	site.DarkLogo = s.DarkLogo
	site.DarkLogoType = s.DarkLogoType
	for _, link := range s.Links {
		site.Links = append(site.Links, statuspage.Link(link))
	}
	return site
}
