package web

import (
	"context"

	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/web/internal/announce"
	"github.com/probe/probe/web/internal/roster"
)

// runWithAnnouncer refreshes the page, and tells subscribers of what it shows.
func (p *StatusPage) runWithAnnouncer(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	announcer := panics.Group{Cancel: cancel}
	defer announcer.Wait()
	defer cancel()
	announcer.Go(func() { announce.Run(ctx, p.page.View, p.subscribers) })
	p.page.Run(ctx)
}

func rosterOf(options AdminOptions) roster.Roster {
	actions, hasActions := options.Actions.(subscribers.Actions)
	keeper, hasRecord := options.Monitor.(record.Keeper)
	if !hasActions || !hasRecord {
		return roster.Roster{}
	}
	names := func() map[string]string {
		byID := map[string]string{}
		for _, c := range options.Site.Components {
			if listing, isPublic := keeper.PublicRecord().Listing(c.Service); isPublic {
				byID[listing.ID] = listing.FullName()
			}
		}
		return byID
	}
	return roster.Roster{List: subscribers.ListOf(options.Monitor), Actions: actions, ComponentNames: names}
}
