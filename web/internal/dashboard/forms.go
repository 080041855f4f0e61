package dashboard

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/command"
	"github.com/probe/probe/web/internal/router"
)

// unnamedActor is who an action is recorded under if no name was given at sign-in.
const unnamedActor = "the dashboard"

// form makes a handler that acts on a posted form, and returns to the form's page.
// Package forms says how to write the form, and what it then gets without asking.
func form(act func(r *http.Request, actor string) error) router.Handler {
	return func(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
		if err := r.ParseForm(); err != nil {
			return refusal.Invalid("the form is too large or malformed")
		}
		if err := act(r, who.Actor(unnamedActor)); err != nil {
			return err
		}
		goBack(w, r)
		return nil
	}
}

// button makes a handler of a form that has only a subject.
func button(act func(subject, by string) error) router.Handler {
	return form(func(r *http.Request, actor string) error { return act(r.PostFormValue("subject"), actor) })
}

// unlessOver is for an action on an incident or a silence, which may have ended since its page was drawn.
// That is no mistake of the person's, and the page that they return to shows it.
func unlessOver(act func(subject, by string) error) func(subject, by string) error {
	return func(subject, by string) error {
		err := act(subject, by)
		if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Kind == refusal.KindNotFound {
			return nil
		}
		return err
	}
}

// goBack returns to the page that a form was on.
// It does not use http.Redirect, which would make the address absolute and so lose a proxy's prefix.
func goBack(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Location", backAddress(r))
	w.WriteHeader(http.StatusSeeOther)
}

// backAddress is the page that a form was on, or the overview if the form names anything but a page of the dashboard.
func backAddress(r *http.Request) string {
	page, rawQuery, _ := strings.Cut(r.PostFormValue("back"), "?")
	location := "./"
	if strings.Trim(page, "abcdefghijklmnopqrstuvwxyz-") == "" {
		location += page
		if values, err := url.ParseQuery(rawQuery); err == nil && len(values) > 0 {
			location += "?" + values.Encode()
		}
	}
	return location
}

func (d *Dashboard) silence(r *http.Request, actor string) error {
	request := apijson.SilenceRequest{
		Service:  r.PostFormValue("subject"),
		Duration: r.PostFormValue("duration"),
		Reason:   r.PostFormValue("reason"),
	}
	_, err := command.Silence(d.Actions, request, actor)
	return err
}

func updateIn(r *http.Request) apijson.UpdateRequest {
	return apijson.UpdateRequest{
		Status: alerting.Stage(r.PostFormValue("status")),
		Body:   r.PostFormValue("body"),
		Title:  r.PostFormValue("title"),
	}
}

func (d *Dashboard) postBulletin(r *http.Request, actor string) error {
	request := apijson.BulletinRequest{
		UpdateRequest: updateIn(r),
		Impact:        alerting.Impact(r.PostFormValue("impact")),
		Services:      r.PostForm["services"],
	}
	_, err := d.Editor.Post(r.Context(), request, actor)
	return err
}

func (d *Dashboard) updateBulletin(r *http.Request, actor string) error {
	if err := d.askIfOvertaken(r); err != nil {
		return err
	}
	_, err := d.Editor.Update(r.Context(), r.PostFormValue("subject"), updateIn(r), actor)
	return err
}

func (d *Dashboard) hideBulletin(r *http.Request, actor string) error {
	_, err := d.Editor.SetHidden(r.Context(), r.PostFormValue("subject"), true, actor)
	return err
}

func (d *Dashboard) unhideBulletin(r *http.Request, actor string) error {
	_, err := d.Editor.SetHidden(r.Context(), r.PostFormValue("subject"), false, actor)
	return err
}
