package checks

import "testing"

func TestARefusalInABrowserIsToldFromABrokenPage(t *testing.T) {
	journey, err := Compile(Spec{Name: "shop", BaseURL: "https://shop.example.com", Steps: []Step{
		{Name: "sign in", Protocol: Browser{
			URL:      "/login",
			Do:       []Action{{Verb: "fill", Target: Locator{Label: "Password"}, Value: "of-probe"}},
			Requests: []PageRequest{{Name: "form", URL: "/login", ReadOnly: "signs in"}},
		}},
		{Name: "orders", Protocol: Browser{URL: "/orders"}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	const wrong = "Username or password is incorrect."
	form := StepResult{Name: "form", Status: 200}
	page := func(step, path, complaint string, thrown ...string) StepResult {
		answer := &Answer{Status: 200, URL: "https://shop.example.com" + path, Body: signInPage, Error: complaint}
		return StepResult{Name: step, Answer: answer, Page: &Page{Errors: thrown}}
	}
	for name, c := range map[string]struct {
		steps []StepResult
		want  Refusal
	}{
		"the page blames the password":   {[]StepResult{form, page("sign in", "/login", wrong)}, RefusedCredentials},
		"the request gets a 401":         {[]StepResult{{Name: "form", Status: 401}}, RefusedCredentials},
		"a new password is asked for":    {[]StepResult{form, page("sign in", "/change_password", "")}, RefusedAccount},
		"a later page finds it locked":   {[]StepResult{form, page("orders", "/orders", "Your account is locked")}, RefusedAccount},
		"the form stays, without a word": {[]StepResult{form, page("sign in", "/login", "")}, ""},
		"the password was never sent":    {[]StepResult{page("sign in", "/login", wrong)}, ""},
		"a script has thrown":            {[]StepResult{form, page("sign in", "/login", wrong, "app.js:1 threw TypeError")}, ""},
	} {
		result := Result{Steps: c.steps, Failure: &Failure{Class: "expect"}}
		journey.noteRefusal(&result)
		if result.Failure.Refusal != c.want {
			t.Errorf("%s: the refusal is %q, want %q", name, result.Failure.Refusal, c.want)
		}
	}
}
