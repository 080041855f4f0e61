package httpstep

import (
	"strings"

	"github.com/probe/probe/checks/internal/step"
)

func (t *Template) compileBody(c *step.Compiler, at step.Path, spec step.Spec) {
	var given []string
	if spec.JSON != "" {
		given = append(given, "json")
		t.JSON = c.JSONTemplate(at.To("json"), spec.JSON)
	}
	if spec.Form != nil {
		given = append(given, "form")
		for _, f := range spec.Form {
			t.addFormField(c, at.To("form", f.Name), f)
		}
	}
	if spec.Multipart != nil {
		given = append(given, "multipart")
		t.compileMultipart(c, at.To("multipart"), spec.Multipart)
	}
	if spec.Body != "" {
		given = append(given, "body")
		t.raw = c.Template(at.To("body"), spec.Body)
		t.raw.EscapeForBody(t.FixedHeader().Get("Content-Type"))
	}
	if len(given) > 1 {
		c.Problemf(at.To(given[1]), "a step has one body, but this one has %s; keep one", strings.Join(given, " and "))
	}
	if len(given) > 0 && spec.Method == "" {
		c.Problemf(at.To(given[0]), "step %q has a body but no method; add method: POST, or method: GET if that is meant", t.Step.Name)
	}
}

func (t *Template) addFormField(c *step.Compiler, at step.Path, f step.Field) {
	t.form = append(t.form, field{f.Name, c.Template(at, f.Value)})
	if !f.Value.HasTemplate() {
		c.Journey.Secrets.AddField(f.Name, f.Value.Plain())
	}
}
