package dashboard

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/web/internal/forms"
	"github.com/probe/probe/web/internal/render"
	"github.com/probe/probe/web/internal/router"
)

// unsentPage shows what was in a form that cannot be shown on its own page, and offers to send it again.
type unsentPage struct {
	frame
	Action, Message string
	SignedOut       bool
	Hidden, Typed   []sentField
}

type sentField struct{ Name, Value string }

// showRefused answers a form that was not carried out, so that nothing in it is lost. It reports whether it did.
func (d *Dashboard) showRefused(w http.ResponseWriter, r *http.Request, f router.Failure) (shown bool) {
	// A request without a pattern was turned away before its route. It may come from another site, so it is not offered again.
	if r.Method != http.MethodPost || r.Pattern == "" || r.PostFormValue(forms.KeyField) == "" {
		return false
	}
	refused := forms.Refused{Action: strings.TrimPrefix(r.URL.Path, "/"), Values: r.PostForm, Message: sentence(f.Message)}
	refused.Field, _, _ = strings.Cut(f.Message, " ")
	if f.Status == http.StatusConflict {
		refused.Values.Del(forms.SeenField)
	}
	back := backAddress(r)
	if page, ok := d.routes.Fetch(r, back); ok {
		if refilled, found := forms.Refill(page, refused); found {
			writeHTML(w, f.Status, refilled)
			return true
		}
	}

	page := newUnsentPage(refused, back)
	page.SignedOut = f.Status == http.StatusUnauthorized
	if page.SignedOut && len(page.Typed) == 0 {
		return false // there is nothing to lose, so the page to sign in on will do
	}
	// The form keeps its key, because an earlier copy may have been carried out.
	body, err := render.Page(templates, "unsent", page)
	if err == nil {
		writeHTML(w, f.Status, body)
	}
	return err == nil
}

func newUnsentPage(refused forms.Refused, back string) unsentPage {
	page := unsentPage{frame: frame{Title: "Nothing was changed", Self: back}, Action: refused.Action, Message: refused.Message}
	for _, name := range slices.Sorted(maps.Keys(refused.Values)) {
		for _, value := range refused.Values[name] {
			switch name {
			case forms.KeyField, forms.BackField, forms.SeenField, "subject", "update":
				page.Hidden = append(page.Hidden, sentField{name, value})
			default:
				page.Typed = append(page.Typed, sentField{name, value})
			}
		}
	}
	return page
}

// ShowFailure shows a browser why its request failed.
func (d *Dashboard) ShowFailure(w http.ResponseWriter, r *http.Request, f router.Failure) {
	if !d.showRefused(w, r, f) {
		d.failurePage(w, r, f)
	}
}
