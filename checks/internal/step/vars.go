package step

import (
	"regexp"

	"cel.dev/cel-go/common/types"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/secret"
)

// variable is a value that a run starts with.
type variable struct {
	name  string
	value *expr.JSON
}

// CompileVars compiles the values that a run starts with. Each can read those before it.
func (c *Compiler) CompileVars(vars []Field) {
	for _, f := range vars {
		at := Path{"vars", f.Name}
		c.checkVarName(at, f.Name)
		if value := c.JSONTemplate(at, f.Value); value != nil {
			c.Journey.vars = append(c.Journey.vars, variable{name: f.Name, value: value})
		}
		c.captured = append(c.captured, f.Name)
	}
}

var varName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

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
		}
		r.Scope.Set(v.name, value)
	}
	r.hasFirstVars = true
	return nil
}
