package api

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/probe/probe/checks"
)

func TestACheckInIsReadOrRefusedButNeverTakenForASuccess(t *testing.T) {
	for _, c := range []struct{ query, body, want string }{
		{"", "", "pass 0s"},
		{"exit=0&duration=90", "", "pass 1m30s"},
		{"exit=2", "", "fail 0s (the job exited with code 2)"},
		{"exit=-9&outcome=pass", "", "fail 0s (the job exited with code -9)"},
		{"exit=0&outcome=fail", "", "fail 0s (the job reported a failure)"},
		{"duration=1.5h", "exit=1&message=a+b%26c\n", "fail 1h30m0s (the job exited with code 1) a b&c"},
		{"", ` {"exit": 1, "duration": 0.25, "message": "a;b", "outcome": null}`, "fail 250ms (the job exited with code 1) a;b"},
		{"exit=1", `{"duration": "2m"}`, "fail 2m0s (the job exited with code 1)"},

		{"success=false", "", `a check-in has no field "success"; send outcome=fail`},
		{"", `{"status": "fail"}`, `a check-in has no field "status"; it can have exit, outcome, message, duration`},
		{"", "it broke", `a check-in has no field "it broke"`},
		{"", `{"exit": 1`, "the body is not a JSON object"},
		{"exit=", "", "exit must be the job's exit code"},
		{"", `{"exit": true}`, "exit must be the job's exit code"},
		{"outcome=", "", "outcome must be pass or fail"},
		{"outcome=slow", "", "outcome must be pass or fail"},
		{"exit=0", "exit=1", "exit is given twice"},
		{"", "message=100%", "the query or the body is not URL-encoded"},
		{"duration=-1", "", "duration must be"},
		{"duration=NaN", "", "duration must be"},
		{"duration=1e30", "", "duration must be"},
	} {
		var got string
		a := &API{CheckIn: func(_ context.Context, r checks.Result) error {
			got = fmt.Sprint(r.Outcome, " ", r.Duration)
			if r.Failure != nil {
				got += " (" + r.Failure.Message + ")"
			}
			got += " " + r.Message
			return nil
		}}
		if _, err := a.checkIn(httptest.NewRequest(http.MethodPost, "/?"+c.query, strings.NewReader(c.body)), ""); err != nil {
			got += err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("?%s with %q: got %q, want %q", c.query, c.body, got, c.want)
		}
	}
}

func TestAMultipartCheckInIsRefusedWithTheWayForward(t *testing.T) {
	const body = "--b\r\nContent-Disposition: form-data; name=\"exit\"\r\n\r\n0\r\n--b--\r\n"
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	r.Header.Set("Content-Type", "multipart/form-data; boundary=b")
	if _, err := readCheckInFields(r); err == nil || !strings.Contains(err.Error(), "in place of -F") {
		t.Errorf("got %v", err)
	}
}
