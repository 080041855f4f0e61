package dashboard

import (
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/probe/probe/web/internal/router"
)

// failurePage shows why a request failed, or the sign-in form if it lacked a credential.
func (d *Dashboard) failurePage(w http.ResponseWriter, r *http.Request, f router.Failure) {
	switch {
	case f.Status != http.StatusUnauthorized:
		problemPage(w, f)
	case r.Method == http.MethodPost:
		d.SignIn.Ask(w, r, r.PostFormValue("back"), "Your sign-in has ended, so nothing was changed.")
	default:
		d.SignIn.Ask(w, r, relativeAddress(r), "")
	}
}

// sentence gives an error's text a capital letter and a full stop.
func sentence(message string) string {
	_, size := utf8.DecodeRuneInString(message)
	return strings.ToUpper(message[:size]) + message[size:] + "."
}

func problemPage(w http.ResponseWriter, f router.Failure) {
	page := struct {
		frame
		Message string
	}{frame{Title: http.StatusText(f.Status)}, sentence(f.Message)}
	_ = writePage(w, f.Status, "problem", page) // the template only shows strings, which cannot fail
}
