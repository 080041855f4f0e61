// Package subscribe has the pages with which customers subscribe by email, change their choice, and unsubscribe.
//
// They are the only routes of the public listener that take a write. A GET changes nothing, since scanners follow the
// links in mail.
package subscribe

import (
	"embed"
	"errors"
	"html/template"
	"net/http"
	"sync"

	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
	"github.com/probe/probe/web/internal/visitor"
)

//go:embed templates
var files embed.FS

var templates = render.NewTemplates(files, template.FuncMap{"masked": subscribers.Masked})

// largestForm has room for a few thousand components.
const largestForm = 64 << 10

// Page is the status page, in whose layout the answers are shown.
type Page interface {
	http.Handler
	View() public.View
	ServeNotice(w http.ResponseWriter, r *http.Request, status int, heading string, content template.HTML)
}

// Beside returns the page with the routes for subscriptions or, if list is nil, the page as it is.
func Beside(page Page, list *subscribers.List) http.Handler {
	if list == nil {
		return page
	}
	return &pages{page: page, list: list}
}

type pages struct {
	page Page
	list *subscribers.List
}

func (p *pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var show, act func(*http.Request) answer
	switch r.URL.Path {
	case "/subscribe":
		act = p.signUp
	case "/" + subscribers.ConfirmPage:
		show, act = p.askToConfirm, p.confirm
	case "/" + subscribers.ManagePage:
		show, act = p.manage, p.choose
	case "/" + subscribers.UnsubscribePage:
		show, act = p.askToUnsubscribe, p.unsubscribe
	}
	switch {
	case r.Method == http.MethodPost && act != nil:
		p.serve(w, r, act)
	case (r.Method == http.MethodGet || r.Method == http.MethodHead) && show != nil:
		p.serve(w, r, show)
	default:
		p.page.ServeHTTP(w, r)
	}
}

// answer is a page, made from one of the templates. None is a redirect, which a mailbox that unsubscribes would not follow.
type answer struct {
	status            int
	heading, template string
	form
}

func (p *pages) serve(w http.ResponseWriter, r *http.Request, handle func(*http.Request) answer) {
	r.Body = http.MaxBytesReader(w, r.Body, largestForm)
	a := handle(r)
	w.Header().Set("X-Robots-Tag", "noindex")
	if a.status == http.StatusTooManyRequests || a.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "600")
	}
	p.page.ServeNotice(w, r, a.status, a.heading, draw(a.template, a.form))
}

// drawing keeps a flood of requests to one core. No answer here can be drawn ahead of time, and a form can be long.
var drawing sync.Mutex

func draw(name string, f form) template.HTML {
	drawing.Lock()
	defer drawing.Unlock()
	content, _ := render.Page(templates, name, f) // the templates read only fields, into a buffer
	return template.HTML(content)                 //nolint:gosec // html/template has made it
}

func tokenOf(r *http.Request) string { return r.URL.Query().Get("token") }

// Form is the form for the Subscribe page.
func Form(view public.View) template.HTML { return draw("sign-up", newForm(view, nil)) }

func (p *pages) signUp(r *http.Request) answer {
	f, isValid := readForm(r, p.page.View())
	refuse := func(status int) answer { return answer{status, "Subscribe by email", "sign-up", f} }
	if r.Header.Get("Sec-Fetch-Site") == "cross-site" {
		// Another site could otherwise have each of its visitors send the form.
		f.Problem = "To subscribe, send the form from this page."
		return refuse(http.StatusForbidden)
	}
	if !isValid {
		return refuse(http.StatusBadRequest)
	}
	switch err := p.list.SignUp(f.Address, f.components(), visitor.Address(r, p.list.Settings().ClientHeader)); {
	case errors.Is(err, subscribers.ErrBadAddress):
		f.AddressProblem = "Enter an address such as name@example.com."
		return refuse(http.StatusBadRequest)
	case err != nil:
		f.Problem = "There have been too many sign-ups in the last hour. Please try again later."
		return refuse(http.StatusTooManyRequests)
	}
	return answer{http.StatusOK, "Check your mail", "check-mail", f}
}

func (p *pages) formOf(s subscribers.Subscription) form {
	f := newForm(p.page.View(), s.Components)
	f.Address = s.Address
	f.Token = s.Token
	f.SetAside = s.SetAside
	return f
}

func (p *pages) askToConfirm(r *http.Request) answer {
	s, err := p.list.Pending(tokenOf(r))
	if err != nil {
		return failure(err)
	}
	f := p.formOf(s)
	if s.Token != "" {
		return answer{http.StatusOK, "You are subscribed", "manage", f}
	}
	f.Token = tokenOf(r)
	return answer{http.StatusOK, "Confirm your subscription", "confirm", f}
}

func (p *pages) confirm(r *http.Request) answer {
	s, err := p.list.Confirm(r.Context(), tokenOf(r))
	if err != nil {
		return failure(err)
	}
	return answer{http.StatusOK, "You are subscribed", "manage", p.formOf(s)}
}

func (p *pages) manage(r *http.Request) answer {
	s, err := p.list.Subscription(tokenOf(r))
	if err != nil {
		return failure(err)
	}
	return answer{http.StatusOK, "Your subscription", "manage", p.formOf(s)}
}

func (p *pages) choose(r *http.Request) answer {
	s, err := p.list.Subscription(tokenOf(r))
	if err != nil {
		return failure(err)
	}
	f, isValid := readForm(r, p.page.View())
	f.Address = s.Address
	f.Token = s.Token
	if !isValid {
		return answer{http.StatusBadRequest, "Your subscription", "manage", f}
	}
	if err := p.list.Choose(r.Context(), s.Token, f.components()); err != nil {
		return failure(err)
	}
	return answer{http.StatusOK, "Your choice is saved", "manage", f}
}

// askToUnsubscribe names no component, since it needs no sign-in even on a private page.
func (p *pages) askToUnsubscribe(r *http.Request) answer {
	s, err := p.list.Subscription(tokenOf(r))
	if err != nil {
		return failure(err)
	}
	return answer{http.StatusOK, "Unsubscribe", "unsubscribe", p.formOf(s)}
}

// unsubscribe does not read the body, so it takes a mailbox's one-click request in either encoding.
func (p *pages) unsubscribe(r *http.Request) answer {
	if err := p.list.Unsubscribe(r.Context(), tokenOf(r)); err != nil {
		return failure(err)
	}
	return unsubscribed
}

var unsubscribed = answer{status: http.StatusOK, heading: "You are unsubscribed", template: "unsubscribed"}

func failure(err error) answer {
	problem := func(status int, heading, text string) answer {
		return answer{status, heading, "problem", form{Problem: text}}
	}
	switch {
	case errors.Is(err, subscribers.ErrNotSubscribed):
		return unsubscribed
	case errors.Is(err, subscribers.ErrBadLink):
		return answer{status: http.StatusNotFound, heading: "This link does not work", template: "bad-link"}
	case errors.Is(err, subscribers.ErrFull):
		return problem(http.StatusServiceUnavailable, "The list is full", "It takes no more subscribers at the moment.")
	}
	return problem(http.StatusServiceUnavailable, "That could not be saved", "Please go back, and try again in a few minutes.")
}
