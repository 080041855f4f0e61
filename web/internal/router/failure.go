package router

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/render"
)

// Failure is an error as the client sees it. Code is stable, for programs.
type Failure struct {
	Status        int
	Code, Message string
}

func (f Failure) Error() string { return f.Message }

var (
	errUnauthorized = Failure{http.StatusUnauthorized, "unauthorized", "send a token as Authorization: Bearer TOKEN"}
	errNoRole       = Failure{http.StatusForbidden, "forbidden", "this route is missing from the table of roles, so nobody may use it"}
	errTooLarge     = Failure{http.StatusRequestEntityTooLarge, "too_large", "the body is larger than 64 KiB"}
	errInternal     = Failure{http.StatusInternalServerError, "internal", "probe could not answer; its log says why"}
)

func forbidden(has, needed access.Role) Failure {
	if needed == "" {
		return errNoRole
	}
	return Failure{http.StatusForbidden, "forbidden", fmt.Sprintf("this needs the role %s, and yours is %s", needed, has)}
}

// failureOf says how to answer an error. The text of an error that it does not know is kept from the client.
func failureOf(err error) Failure {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return errTooLarge
	}
	if f, ok := errors.AsType[Failure](err); ok {
		return f
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		switch refused.Kind {
		case refusal.KindInvalid:
			return Failure{http.StatusBadRequest, "bad_request", refused.Message}
		case refusal.KindNotFound:
			return Failure{http.StatusNotFound, "not_found", refused.Message}
		case refusal.KindConflict:
			return Failure{http.StatusConflict, "conflict", refused.Message}
		case refusal.KindUnavailable:
			return Failure{http.StatusServiceUnavailable, "unavailable", refused.Message}
		}
	}
	switch {
	case errors.Is(err, auth.ErrForeignHost):
		return Failure{http.StatusForbidden, "foreign_host", err.Error()}
	case errors.Is(err, auth.ErrCrossOrigin):
		return Failure{http.StatusForbidden, "cross_origin", err.Error()}
	}
	return errInternal
}

func (rt *Router) fail(w http.ResponseWriter, r *http.Request, err error) {
	f := failureOf(err)
	if f == errInternal && r.Context().Err() == nil {
		rt.logger.Error("a request failed", "route", r.Pattern, "error", err)
	}
	if f.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="probe"`)
	}
	// A page's relative links work only at the top level, so a deeper path gets JSON even in a browser.
	if isPage(r) && strings.Contains(r.Header.Get("Accept"), "text/html") {
		rt.failurePage(w, r, f)
		return
	}
	body := apijson.Error{Error: apijson.ErrorDetail{Code: f.Code, Message: f.Message}}
	_ = WriteJSON(w, f.Status, body) // strings can always be encoded
}

// WriteJSON sends an answer. If it returns an error, it has written nothing.
func WriteJSON[T any](w http.ResponseWriter, status int, body T) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", render.JSON)
	w.WriteHeader(status)
	_, _ = w.Write(append(encoded, '\n')) // fails only if the client has gone
	return nil
}
