package checks

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// wantHidden looks at a run, its transcript and its plan.
func wantHidden(t *testing.T, secret string, steps ...Step) {
	t.Helper()
	j := compile(t, Spec{Steps: steps})
	r := mustRun(t, j, RunOptions{Transcript: true, Trace: true})
	if text := fmt.Sprintf("%+v %+v %+v", r.Failure, r.Steps, j.Preview()); strings.Contains(text, secret) {
		t.Errorf("%q shows in %s", secret, text)
	}
}

func TestSecretThatEndsInALineBreakIsHiddenAsItIsSent(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "unknown: "+r.Header.Get("X-Tenant")+".", http.StatusForbidden)
	})
	wantHidden(t, "hunter22", Step{URL: s.url("/"), Headers: []Field{{"X-Tenant", Insert("TENANT", "hunter22\n")}}})
}

func TestSecretInAPathIsHiddenAsItIsSent(t *testing.T) {
	wantHidden(t, "hunter22", Step{URL: serve(t, reply(200, "")).url("/hooks/") + Insert("HOOK", "hunter22/a|b")})
}

func TestSecretInAJSONSchemaIsHidden(t *testing.T) {
	s := serve(t, reply(200, `{"owner":"somebody"}`))
	step := Step{URL: s.url("/"), JSONSchema: `{"properties":{"owner":{"const":"` + Insert("OWNER", `hunter22"`) + `"}}}`}
	wantHidden(t, "hunter22", step)
	wantFailure(t, runSteps(t, step), ClassExpect, "${OWNER}")
}
