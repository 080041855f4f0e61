package statuspage

import (
	"time"

	"github.com/probe/probe/web/internal/public"
)

// catalog is a view with the look-ups that every answer needs.
type catalog struct {
	site Site
	view public.View
	// at is when the view was made.
	at time.Time
}

func newCatalog(site Site, view public.View, at time.Time) *catalog {
	return &catalog{site: site, view: view, at: at}
}

// mostListed is how many incidents or windows the feed and the API list. It is Atlassian Statuspage's limit.
const mostListed = 50

func firstListed[T any](all []T) []T { return all[:min(len(all), mostListed)] }
