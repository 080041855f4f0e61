//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
)

func TestTheAPIServerKeepsAllOfAJourney(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	c.installChart("kept", "kubernetes: {journeys: true, namespaces: [kept]}")
	for i, spec := range []string{
		`{"every":10,"timeout":"5s","slow":null,"allow_origins":"https://a.test","tls":{"insecure":true,"warn_days":14.5}}`,
		`{"steps":{"url":"/","status":[200,"3xx"],"expect":"true"},"cleanup":[{"url":"/out"}],"alert":"${matrix.alert}"}`,
		`{"steps":[{"json":null},{"json":[1,null,{"a":null}]},{"json":{"kind":1,"metadata":{"x":[]}},"headers":{"A":""}},"text",null]}`,
		`{"matrix":[{"a":1},{"a":{"b":2}}],"x-shared":{"a":[]},"steps":[{"browser":{"do":[{"click":"Buy"},{"click":{"role":"link"}}]}}]}`,
		`{"steps":[{"dry_run":{"verify":{"url":"/","dry_run":{"verify":{"json":null}}}}}],"auth":{"oauth2":{"scopes":["a"]}}}`,
		`{"evrey":"1m","steps":[{"url":"/","expcet":"x","poll":{"untli":"y"}}],"auth":{"basic":{"usr":"a"}}}`,
	} {
		object := fmt.Sprintf(`{"apiVersion":"probe.monitoring/v1alpha1","kind":"Journey","metadata":{"name":"j%d"},"spec":%s}`, i, spec)
		const journeys = "/apis/probe.monitoring/v1alpha1/namespaces/kept/journeys"
		const options = "?dryRun=All&fieldValidation=Strict&fieldManager=test"
		for way, answer := range map[string][]byte{
			"created": c.create(journeys+options, object),
			"applied": c.send(http.MethodPatch, fmt.Sprint(journeys, "/j", i, options), "application/apply-patch+yaml", object),
		} {
			kept := decode[struct{ Spec json.RawMessage }](t, answer).Spec
			if !reflect.DeepEqual(decode[any](t, []byte(kept)), decode[any](t, spec)) {
				t.Errorf("%s is %s as %s", spec, way, kept)
			}
		}
	}
}

func TestChartGrantsOnlyWhatIsTurnedOn(t *testing.T) {
	t.Parallel()
	const listed = "kubernetes: {journeys: true, namespaces: [a]}"
	parts := map[string]string{
		"everywhere": "kind: ClusterRoleBinding", "roles": "kind: RoleBinding", "routes": "ingresses", "journeys": "journeys/status",
		"secrets": "[secrets]", "cache": "medium: Memory", "crd": "kind: CustomResourceDefinition", "edit": "aggregate-to-edit",
		"token": "kind: Secret\n", "grace": "terminationGracePeriodSeconds: 75",
	}
	const tokenless = "kubernetes: {discover: true}\nadminToken: {secretName: ''}\n"
	for _, c := range []struct{ values, text, want string }{
		{"", "", ""},
		{"{kubernetes: null, crd: null, rbac: {secrets: null, gatewayNamespaces: null, aggregate: null}}", "", ""},
		{tokenless, "", "everywhere routes token"},
		{tokenless + "tokens: [{name: a, token: '${A}', role: admin}]", "", "everywhere routes"},
		{tokenless + "oidc: {issuer: 'https://a.test', client_id: a, roles: {admin: a}}", "", "everywhere routes"},
		{listed, "", "roles routes journeys crd edit grace"},
		{"", listed, "roles routes journeys crd edit grace"},
		{listed + "\ncrd: {install: false}\nrbac: {secrets: true, aggregate: false}", "", "roles routes journeys secrets cache grace"},
		{"", "kubernetes: {journeys: yes, context: elsewhere}", "grace"},
	} {
		output, err := render(t, c.values, c.text)
		for name, part := range parts {
			if err != nil || strings.Contains(output, part) != strings.Contains(c.want, name) {
				t.Fatalf("%s%s: %v; wrong about %q in:\n%.3000s", c.values, c.text, err, part, output)
			}
		}
	}
}
