package web

import (
	"context"
	"net/http"
	"time"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/signin"
)

// peopleKeeper is a Monitor that knows who is let in. Its rules take the place of a token and a URL in the options.
type peopleKeeper interface {
	People() *access.People
}

// peopleOf falls back on the admin token alone. Its sign-ins are stored if the History can store them.
func peopleOf(options AdminOptions) *access.People {
	if keeper, ok := options.Monitor.(peopleKeeper); ok {
		return keeper.People()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	store, _ := options.History.(access.Store)
	people, err := access.Load(ctx, store, access.Rules{AdminToken: options.Token, AdminURL: options.URL})
	if err != nil {
		orDiscard(options.Logger).Warn("the stored sign-ins cannot be read, so everyone must sign in again", "error", err)
	}
	return people
}

func isPrivate(options StatusOptions) bool {
	keeper, ok := options.Monitor.(peopleKeeper)
	return ok && keeper.People().Rules().PrivateStatusPage
}

// guarded asks the status page's visitors to sign in, while the monitor's rules say that the page is private.
func guarded(statusPage http.Handler, isAsset func(path string) bool, options StatusOptions) http.Handler {
	keeper, ok := options.Monitor.(peopleKeeper)
	if !ok {
		return statusPage
	}
	// The sign-in page is drawn with the assets. Someone who can no longer sign in must still be able to stop their mail.
	isOpen := func(path string) bool { return isAsset(path) || path == "/unsubscribe" }
	logger := orDiscard(options.Logger)
	authenticator := auth.New(keeper.People(), access.StatusPage, logger)
	return signin.New(authenticator, options.Site.Title, logger).Guard(statusPage, isOpen)
}
