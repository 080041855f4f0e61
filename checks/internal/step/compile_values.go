package step

import (
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/jsondoc"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/humanize"
)

// FixedText compiles a value that must be the same in every run.
func (c *Compiler) FixedText(at Path, text expr.Text) string {
	c.NoteSecrets(text)
	if text.HasTemplate() {
		c.Problemf(at, "%s cannot hold a template; write it out", at[len(at)-1])
	}
	return text.Plain()
}

// NoteSecrets adds the secrets that were inserted into text to those that the journey hides.
func (c *Compiler) NoteSecrets(text expr.Text) {
	for _, f := range text.Fragments() {
		if f.IsSecret() {
			c.Journey.Secrets.Add(f.Text, "${"+f.Name+"}")
		}
	}
}

// expression returns nil after reporting a problem.
func (c *Compiler) expression(at Path, source expr.Text) *expr.Expression {
	c.NoteSecrets(source)
	if !c.affordsExpression(at, source) {
		return nil
	}
	e, err := c.compileExpression(source)
	if err != nil {
		c.Problemf(at, "cannot use `%s`: %v", humanize.Line(source.String(), 80), err)
		return nil
	}
	c.noteVars(at, e)
	for _, seed := range e.Seeds {
		c.Journey.Secrets.Add(seed, redact.Hidden)
	}
	for _, name := range e.Vars {
		if slices.Contains(c.captured, name) {
			continue
		}
		hint := "add capture: {" + name + ": …} to an earlier step, or set it in the journey's vars"
		if len(c.captured) > 0 {
			hint = "captured so far: " + strings.Join(c.captured, ", ")
		}
		c.Problemf(at, "vars.%s has not been captured at this point; %s", name, hint)
	}
	return e
}

func (c *Compiler) condition(at Path, source expr.Text) *expr.Expression {
	e := c.expression(at, source)
	if e != nil && !e.MaybeBool {
		c.Problemf(at, "`%s` is not true or false; compare it with something", e.Shown)
	}
	return e
}

// ConditionOn compiles a condition on the step's own answer.
func (c *Compiler) ConditionOn(s *Step, at Path, source expr.Text) *expr.Expression {
	e := c.condition(at, source)
	s.NeedsBody = s.NeedsBody || e != nil && e.ReadsBody()
	return e
}

// Template compiles text of a request. Its expressions see the answer to the step before.
func (c *Compiler) Template(at Path, source expr.Text) *expr.Template {
	c.NoteSecrets(source)
	c.noteParameters(source)
	t, err := expr.SplitTemplate(source, func(code expr.Text) *expr.Expression {
		e := c.expression(at, code)
		steps := c.Journey.Steps
		if c.inCleanup {
			steps = c.Journey.Cleanup
		}
		switch {
		case e == nil || !e.ReadsAnswer():
		case c.inCleanup && e.ReadsOnlyCookies():
		case c.inCleanup && len(steps) == 0:
			c.Problemf(at, "{{ %s }} reads an answer, but the cleanup can follow any step; "+
				"capture the value, and read it from vars", e.Shown)
		case len(steps) == 0:
			c.Problemf(at, "{{ %s }} reads an answer, but this is the first step", e.Shown)
		case e.ReadsBody():
			before := steps[len(steps)-1]
			before.NeedsBody = true
			before.textIsReadLater = before.textIsReadLater || !e.Reads("json")
		}
		return e
	})
	if err != nil {
		c.Problemf(at, "%v", err)
	}
	return t
}

// JSONTemplate compiles a document whose strings may hold templates. It returns nil after reporting a problem.
func (c *Compiler) JSONTemplate(at Path, document expr.Text) *expr.JSON {
	compiled := &expr.JSON{}
	outline := c.JSONDocument(at, document, func(at Path, text expr.Text) jsondoc.Value {
		if text.HasTemplate() {
			return compiled.NewSlot(c.Template(at, text))
		}
		c.NoteSecrets(text)
		c.Journey.Secrets.AddField(at[len(at)-1], text.Plain())
		return jsondoc.String(text.Plain())
	})
	if outline == nil {
		return nil
	}
	compiled.Outline = *outline
	return compiled
}

// JSONDocument parses a document, and has compileString compile each string. It returns nil after reporting a problem.
func (c *Compiler) JSONDocument(at Path, document expr.Text, compileString func(Path, expr.Text) jsondoc.Value) *jsondoc.Value {
	value, err := jsondoc.Parse(string(document), func(keys []string, text string) jsondoc.Value {
		return compileString(at.To(keys...), expr.Text(text))
	})
	if err != nil {
		c.Problemf(at, "this is not valid JSON: %v", err)
		return nil
	}
	c.checkJSONKeys(at, value)
	return &value
}

func (c *Compiler) checkJSONKeys(at Path, value jsondoc.Value) {
	for _, m := range value.Members {
		if expr.Text(m.Key).HasTemplate() {
			c.Problemf(at.To(m.Key), "a JSON key cannot hold a template; only values can")
		}
		c.checkJSONKeys(at.To(m.Key), m.Value)
	}
}
