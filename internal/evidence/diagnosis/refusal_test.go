package diagnosis

import (
	"testing"

	"github.com/probe/probe/checks"
)

func TestARefusalIsTheCauseOnlyWhileTheIncidentSaysSo(t *testing.T) {
	f := Facts{Bad: answered(200, 5, 5), Refusal: checks.RefusedAccount}
	for _, r := range f.Bad {
		r.Failure.Refusal = checks.RefusedAccount
		r.Steps[0].Redirects = 1
		r.Steps[0].Answer = &checks.Answer{Status: 200, URL: "https://shop.test/change_password?next=cart"}
	}
	const want = "probe's account is treated as locked, expired or due for a new password: step pay is redirected to " +
		"https://shop.test/change_password (2 of 2 failures)"
	if cause, _ := Explain(f).LikelyCause(); cause.Code != "probe_account" || cause.Text != want {
		t.Errorf("the cause is %+v", cause)
	}
	f.Refusal = "" // as when another journey fails too
	if cause, _ := Explain(f).LikelyCause(); cause.Code == "probe_account" {
		t.Errorf("the cause is still %+v", cause)
	}
}
