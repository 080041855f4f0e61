package dashboard

import (
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/probe/probe/web/internal/router"
)

func (d *Dashboard) signIn(w http.ResponseWriter, r *http.Request) {
	if !d.Sessions.SignIn(w, r, r.PostFormValue("name"), r.PostFormValue("token")) {
		signInPage(w, r.PostFormValue("back"), "That is not the admin token.")
		return
	}
	goBack(w, r)
}

func (d *Dashboard) signOut(w http.ResponseWriter, r *http.Request) {
	d.Sessions.SignOut(w, r)
	goBack(w, r)
}

// FailurePage shows why a request failed, or the sign-in form if it lacked a credential.
func FailurePage(w http.ResponseWriter, r *http.Request, f router.Failure) {
	switch {
	case f.Status != http.StatusUnauthorized:
		messagePage(w, f.Status, "problem", frame{Title: http.StatusText(f.Status)}, sentence(f.Message))
	case r.Method == http.MethodGet:
		signInPage(w, relativeAddress(r), "")
	default:
		signInPage(w, r.PostFormValue("back"), "Your session has ended, so nothing was changed.")
	}
}

// sentence gives an error's text a capital letter and a full stop.
func sentence(message string) string {
	_, size := utf8.DecodeRuneInString(message)
	return strings.ToUpper(message[:size]) + message[size:] + "."
}

func signInPage(w http.ResponseWriter, back, problem string) {
	messagePage(w, http.StatusUnauthorized, "sign-in", frame{Title: "Sign in", Self: back}, problem)
}

func messagePage(w http.ResponseWriter, status int, name string, f frame, message string) {
	page := struct {
		frame
		Message string
	}{f, message}
	_ = writePage(w, status, name, page) // these templates only show strings, which cannot fail
}
