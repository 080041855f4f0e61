package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
)

// checkInFields are all that a check-in may have. Any other is refused, or a misspelt failure would pass for a success.
var checkInFields = []string{"exit", "outcome", "message", "duration"}

func (a *API) checkIn(r *http.Request, _ string) (apijson.Done, error) {
	if a.CheckIn == nil {
		return apijson.Done{}, refusal.NotFound("no journey awaits check-ins here")
	}
	fields, err := readCheckInFields(r)
	if err != nil {
		return apijson.Done{}, err
	}
	reported, err := resultOf(fields)
	if err != nil {
		return apijson.Done{}, err
	}
	reported.Journey = r.PathValue("name")
	return apijson.Done{OK: true}, a.CheckIn(r.Context(), reported)
}

// readCheckInFields joins the query to the body, which is empty, JSON or a form. It goes by what the body looks like,
// since curl calls every body a form.
func readCheckInFields(r *http.Request) (url.Values, error) {
	if strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/") {
		return nil, refusal.Invalid("a check-in takes no multipart form; with curl, use --data-urlencode in place of -F")
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	body = bytes.TrimSpace(body)
	encoded := r.URL.RawQuery + "&" + string(body)
	if bytes.HasPrefix(body, []byte("{")) {
		form, err := formOfJSON(body)
		if err != nil {
			return nil, err
		}
		encoded = r.URL.RawQuery + "&" + form.Encode()
	}
	fields, err := url.ParseQuery(encoded)
	if err != nil {
		return nil, refusal.Invalid("the query or the body is not URL-encoded; send text with curl --data-urlencode message=TEXT")
	}
	if fields.Has("success") {
		return nil, refusal.Invalid(`a check-in has no field "success"; send outcome=fail for a failure, and nothing for a success`)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(checkInFields, name) {
			const format = "a check-in has no field %q; it can have %s"
			return nil, refusal.Invalid(fmt.Sprintf(format, humanize.Line(name, 40), strings.Join(checkInFields, ", ")))
		}
		if len(fields[name]) > 1 {
			return nil, refusal.Invalid(name + " is given twice; keep one")
		}
	}
	return fields, nil
}

// formOfJSON takes strings and numbers alike, and leaves out nulls.
func formOfJSON(body []byte) (url.Values, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(body, &members); err != nil {
		return nil, refusal.Invalid("the body is not a JSON object: " + err.Error())
	}
	form := url.Values{}
	for name, raw := range members {
		text := string(raw)
		if text != "null" {
			_ = json.Unmarshal(raw, &text) // anything but a string stays as it was written
			form.Set(name, text)
		}
	}
	return form, nil
}

// resultOf lets any sign of a failure outweigh a sign of success.
func resultOf(fields url.Values) (checks.Result, error) {
	reported := checks.Result{Outcome: checks.Pass, Message: fields.Get("message")}
	fail := func(how string) {
		reported.Outcome = checks.Fail
		reported.Failure = &checks.Failure{Class: checks.ClassReported, Message: how}
	}
	switch outcome := checks.Outcome(fields.Get("outcome")); {
	case outcome == checks.Fail:
		fail("the job reported a failure")
	case outcome != checks.Pass && fields.Has("outcome"):
		return reported, refusal.Invalid("outcome must be pass or fail")
	}
	if fields.Has("exit") {
		code, err := strconv.ParseInt(fields.Get("exit"), 10, 64)
		if err != nil {
			return reported, refusal.Invalid("exit must be the job's exit code, such as 0 or 1")
		}
		if code != 0 {
			fail(fmt.Sprint("the job exited with code ", code))
		}
	}
	var err error
	reported.Duration, err = jobDuration(fields.Get("duration"))
	return reported, err
}

// jobDuration takes a bare number as seconds, which is what a shell's $SECONDS gives.
func jobDuration(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
	}
	duration, err := humanize.ParseDuration(text)
	if err != nil {
		return 0, refusal.Invalid("duration must be a number of seconds, or have a unit, as in 1m30s")
	}
	return duration, nil
}
