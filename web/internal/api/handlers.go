package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/router"
)

// read makes a handler of a function that changes nothing.
func read[Answer any](get func(r *http.Request) (Answer, error)) router.Handler {
	return write(http.StatusOK, func(r *http.Request, _ string) (Answer, error) { return get(r) })
}

// write makes a handler of a function that acts in someone's name. status is that of a success.
func write[Answer any](status int, act func(r *http.Request, actor string) (Answer, error)) router.Handler {
	return func(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
		answer, err := act(r, who.Actor(unnamedActor))
		if err != nil {
			return err
		}
		return router.WriteJSON(w, status, answer)
	}
}

// actOn makes a handler of an action on the thing that a wildcard in the path names.
func actOn(wildcard string, status int, action func(subject, by string) error) router.Handler {
	return write(status, func(r *http.Request, actor string) (apijson.Done, error) {
		return apijson.Done{OK: true}, action(r.PathValue(wildcard), actor)
	})
}

// readBody decodes a JSON body, and refuses a field that it does not know.
func readBody[Body any](r *http.Request) (Body, error) {
	var body Body
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&body)
	if err == nil {
		return body, nil
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return body, refusal.Invalid(fmt.Sprintf("%s cannot be a JSON %s", wrong.Field, wrong.Value))
	}
	return body, refusal.Invalid("the body must be a JSON object: " + strings.TrimPrefix(err.Error(), "json: "))
}
