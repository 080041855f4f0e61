package dashboard

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/fleet/census"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/forms"
	"github.com/probe/probe/web/internal/render"
)

// frame is what every page has around its content.
type frame struct {
	// Section picks the entry of the navigation. A page without one has no navigation.
	Title, Section string
	// Self is the page's own relative address, for forms to return to.
	Self     string
	SignedIn bool
	User     string
	Role     access.Role
	who      auth.Identity
	// Live has the page's script keep it fresh.
	Live bool
	// Fleet is nil for a single probe.
	Fleet  *census.Report
	obeyer pauseObeyer // may be nil
}

func (d *Dashboard) newFrame(r *http.Request, who auth.Identity, section, title string) frame {
	obeyer, _ := d.Actions.(pauseObeyer)
	return frame{
		obeyer:   obeyer,
		Title:    title,
		Section:  section,
		Self:     relativeAddress(r),
		SignedIn: who.Credential != auth.None,
		User:     who.Name,
		Role:     who.Role,
		who:      who,
		Live:     true,
		Fleet:    census.Of(d.Monitor),
	}
}

func relativeAddress(r *http.Request) string { return strings.TrimPrefix(r.URL.RequestURI(), "/") }

// May reports whether the viewer may post to a form's action, such as "silence", on this probe.
func (f frame) May(action string) bool { return f.who.May(action) && !isLeftToHub(f.Fleet, action) }

// action is a button that posts Subject to Path, and then returns to Back. It is shown only if it is Allowed.
type action struct {
	Path, Subject, Label, Back string
	Allowed                    bool
}

// Action is called by templates, which cannot build a struct themselves.
func (f frame) Action(path, subject, label string) action {
	return action{Path: path, Subject: subject, Label: label, Back: f.Self, Allowed: f.May(path)}
}

// With is the page's own address with one parameter set, or removed if value is "".
// It drops the old cursor, so that a change of filter starts from the first page.
func (f frame) With(name, value string) string {
	page, rawQuery, _ := strings.Cut(f.Self, "?")
	values, _ := url.ParseQuery(rawQuery) // a malformed parameter is left out
	values.Del("cursor")
	if value == "" {
		values.Del(name)
	} else {
		values.Set(name, value)
	}
	return strings.TrimSuffix("./"+page+"?"+values.Encode(), "?")
}

// pager has the links below a list that is newest first. Either may be "".
type pager struct{ Newest, Older string }

// Pager takes the cursor of the next page.
func (f frame) Pager(next string) (p pager) {
	if _, rawQuery, _ := strings.Cut(f.Self, "?"); strings.Contains("&"+rawQuery, "&cursor=") {
		p.Newest = f.With("cursor", "")
	}
	if next != "" {
		p.Older = f.With("cursor", next)
	}
	return p
}

// writePage sends a page. If it returns an error, it has written nothing.
func writePage[T any](w http.ResponseWriter, status int, name string, data T) error {
	page, err := render.Page(templates, name, data)
	if err != nil {
		return err
	}
	writeHTML(w, status, forms.AddKeys(page))
	return nil
}

func writeHTML(w http.ResponseWriter, status int, page []byte) {
	w.Header().Set("Content-Type", render.HTML)
	w.WriteHeader(status)
	_, _ = w.Write(page) //nolint:gosec // templates have escaped its text, and it fails only if the client has gone
}

// firstOf returns the first n items of a list, and how many are left out.
func firstOf[T any](list []T, n int) (shown []T, more int) {
	n = min(n, len(list))
	return list[:n], len(list) - n
}
