package step

import (
	"slices"

	"cel.dev/cel-go/common/types"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// variable is a value that a run starts with.
type variable struct {
	name  string
	value *expr.JSON
	// isSecret says that an expression makes the value from a secret, into a form that may not be known as one.
	isSecret bool
	// holdsSecret says that one was inserted into the value.
	holdsSecret bool
}

// CompileVars compiles the values that a run starts with. Each can read those before it.
func (c *Compiler) CompileVars(vars []Field) {
	for _, f := range vars {
		at := Path{"vars", f.Name}
		c.checkVarName(at, f.Name)
		if value := c.JSONTemplate(at, f.Value); value != nil {
			v := variable{name: f.Name, value: value, isSecret: c.isMadeOfSecret(value)}
			v.holdsSecret = slices.ContainsFunc(f.Value.Fragments(), expr.Fragment.IsSecret)
			c.Journey.vars = append(c.Journey.vars, v)
		}
		c.captured = append(c.captured, f.Name)
	}
}

func (c *Compiler) isMadeOfSecret(value *expr.JSON) bool {
	isSecretVar := func(v variable) bool { return v.isSecret || secret.Suggests(v.name) || v.holdsSecret }
	return slices.ContainsFunc(value.Expressions(), func(e *expr.Expression) bool {
		isSecretInput := func(v variable) bool { return isSecretVar(v) && slices.Contains(e.Vars, v.name) }
		return slices.ContainsFunc(c.Journey.vars, isSecretInput) || e.MakesSecret()
	})
}

var varName = lazyregexp.New(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (c *Compiler) checkVarName(at Path, name string) {
	if !varName.MatchString(name) {
		c.Problemf(at, "%q cannot follow vars.; use letters, digits and underscores", name)
	}
}

// SetFirstVars gives the journey's own vars their values, unless they have them.
func (r *Run) SetFirstVars() error {
	if r.hasFirstVars {
		return nil
	}
	r.FirstVars = nil
	for _, v := range r.Journey.vars {
		filled, err := v.value.Fill(&r.Scope)
		if err != nil {
			return err
		}
		document := answer.Answer{Body: filled.AppendTo(nil)}
		value, err := document.JSON()
		if err != nil {
			return err
		}
		if text, ok := value.(types.String); ok && secret.Suggests(v.name) {
			r.Scope.Secrets.Add(string(text), redact.Hidden)
		} else if ok && v.isSecret {
			r.Suspected.Add(string(text), redact.Hidden)
		}
		r.Scope.Set(v.name, value)
		r.FirstVars = append(r.FirstVars, report.Var{Name: v.name, JSON: document.Body, IsSecret: v.isSecret})
	}
	r.hasFirstVars = true
	return nil
}
