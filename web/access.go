package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/probe/probe/web/internal/auth"
)

var errUnauthorized = &failure{http.StatusUnauthorized, "unauthorized", "send the admin token as Authorization: Bearer TOKEN"}

func (a *admin) checkOrigin(r *http.Request) error {
	err := a.auth.CheckOrigin(r)
	switch {
	case errors.Is(err, auth.ErrForeignHost):
		return &failure{http.StatusForbidden, "foreign_host", err.Error()}
	case errors.Is(err, auth.ErrCrossOrigin):
		return &failure{http.StatusForbidden, "cross_origin", err.Error()}
	}
	return err
}

// actor is who an action is recorded under.
func (a *admin) actor(r *http.Request) string {
	who, _ := a.auth.Identify(r)
	if strings.HasPrefix(r.URL.Path, "/api/") {
		return who.Actor("the API")
	}
	return who.Actor("the dashboard")
}

func (a *admin) signIn(w http.ResponseWriter, r *http.Request) error {
	if !a.auth.SignIn(w, r, r.PostFormValue("name"), r.PostFormValue("token")) {
		return a.signInPage(w, r.PostFormValue("back"), "That is not the admin token.")
	}
	return goBack(w, r)
}

func (a *admin) signOut(w http.ResponseWriter, r *http.Request) error {
	a.auth.SignOut(w, r)
	return goBack(w, r)
}

// goBack returns to the page that a form was on. http.Redirect would make the address absolute, losing any prefix.
func goBack(w http.ResponseWriter, r *http.Request) error {
	page, query, _ := strings.Cut(r.PostFormValue("back"), "?")
	location := "./"
	if strings.Trim(page, "abcdefghijklmnopqrstuvwxyz-") == "" {
		location += page
		if values, err := url.ParseQuery(query); err == nil && len(values) > 0 {
			location += "?" + values.Encode()
		}
	}
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusSeeOther)
	return nil
}
