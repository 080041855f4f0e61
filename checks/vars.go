package checks

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/internal/secret"
)

// compileVars compiles the values that a run starts with. Each can read those before it.
func (c *compiler) compileVars(vars []Field) {
	for _, f := range vars {
		at := path{"vars", f.Name}
		c.checkVarName(at, f.Name)
		if value := c.jsonTemplate(at, f.Value); value != nil {
			c.journey.vars = append(c.journey.vars, jsonMember{f.Name, *value})
		}
		c.captured = append(c.captured, f.Name)
	}
}

func (c *compiler) checkVarName(at path, name string) {
	if !captureName.MatchString(name) {
		c.problemf(at, "%q cannot follow vars.; use letters, digits and underscores", name)
	}
}

func (r *run) setFirstVars() error {
	for _, v := range r.journey.vars {
		filled, err := v.value.fill(&r.scope)
		if err != nil {
			return err
		}
		value, err := (&answer{body: filled.appendTo(nil)}).json()
		if err != nil {
			return err
		}
		if text, ok := value.(types.String); ok && secret.Suggests(v.key) {
			r.scope.learnt.add(string(text), hidden)
		}
		r.scope.set(v.key, value)
	}
	return nil
}

func (s *scope) set(name string, value ref.Val) {
	if s.vars == nil {
		s.vars = map[string]ref.Val{}
	}
	s.vars[name] = value
}
