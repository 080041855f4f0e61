package step

import (
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// A later run may have to clean up after this one. It needs this run's values for what was written, such as the id of
// a cart, but its own credentials. This file tells the two apart.

// longestStoredVar keeps a captured page out of the database. An id is far shorter.
const longestStoredVar = 4 << 10

// CleanupVar is a value in vars that the cleanup reads.
type CleanupVar struct {
	Name string
	// IsSecret says that it is never stored.
	IsSecret bool
	// Varies marks one of the journey's own vars that is new in each run. Another run's value cannot stand in for it.
	Varies bool
}

// varUses is what the expressions of a journey do with its vars.
type varUses struct{ inCleanup, asCredential, varying []string }

var word = lazyregexp.New(`\w+`)

// noteVars goes by the words of the expression, which also finds vars.?id and vars["id"].
func (c *Compiler) noteVars(at Path, e *expr.Expression) {
	var read []string
	if e.Reads("vars") {
		read = word.FindAllString(e.Shown, -1)
	}
	if len(at) > 1 && at[0] == "vars" && (e.Varies || containsAny(c.uses.varying, read)) {
		c.uses.varying = append(c.uses.varying, at[1])
	}
	if len(read) == 0 {
		return
	}
	if c.inCleanup {
		c.uses.inCleanup = append(c.uses.inCleanup, read...)
	}
	if slices.Contains(at, "auth") || slices.ContainsFunc(at, secret.IsCertain) {
		c.uses.asCredential = append(c.uses.asCredential, read...)
	}
}

var filledParameter = lazyregexp.New(`([\w-]+)=\{\{(.*?)\}\}`)

// noteParameters finds the vars that a URL or a raw body sends as a credential, as in ?access_token={{ vars.t }}.
func (c *Compiler) noteParameters(source expr.Text) {
	if !source.HasTemplate() {
		return
	}
	for _, m := range filledParameter.FindAllStringSubmatch(string(source), -1) {
		if secret.IsCertain(m[1]) {
			c.uses.asCredential = append(c.uses.asCredential, word.FindAllString(m[2], -1)...)
		}
	}
}

func containsAny(all, wanted []string) bool {
	return slices.ContainsFunc(wanted, func(name string) bool { return slices.Contains(all, name) })
}

// CleanupVars lists the vars that the cleanup reads. It comes after the last step has been compiled.
func (c *Compiler) CleanupVars() (vars []CleanupVar) {
	secrets := slices.Clone(c.uses.asCredential)
	for _, s := range c.Journey.Steps {
		for _, capture := range s.Captures {
			if capture.isSecret {
				secrets = append(secrets, capture.name)
			}
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(c.captured))) {
		if slices.Contains(c.uses.inCleanup, name) {
			isSecret := secret.Suggests(name) || slices.Contains(secrets, name)
			vars = append(vars, CleanupVar{Name: name, IsSecret: isSecret, Varies: slices.Contains(c.uses.varying, name)})
		}
	}
	return vars
}

// SaveVars returns as JSON those of the vars that have a value: apart, the ones that may be stored and the others.
func (r *Run) SaveVars(vars []CleanupVar) (stored, unstored map[string]string) {
	stored, unstored = map[string]string{}, map[string]string{}
	for _, v := range vars {
		encoded, isSet := r.Scope.JSONOf(v.Name)
		if !isSet {
			continue
		}
		known := r.Secrets()
		if v.Varies {
			known = r.Journey.Secrets // an id that probe made up is no secret, even after it was sent as an Idempotency-Key
		}
		if v.IsSecret || len(encoded) > longestStoredVar || known.Hide(encoded) != encoded {
			unstored[v.Name] = encoded
		} else {
			stored[v.Name] = encoded
		}
	}
	return stored, unstored
}

// RestoreVars puts an earlier run's values in place of this run's, except for credentials that this run has got anew.
func (r *Run) RestoreVars(vars []CleanupVar, stored, unstored map[string]string) {
	for _, v := range vars {
		_, hasOwn := r.Scope.JSONOf(v.Name)
		if v.IsSecret && hasOwn && !v.Varies {
			continue
		}
		if value := decodeVar(stored[v.Name]); value != nil {
			r.Scope.Set(v.Name, value)
		} else if value := decodeVar(unstored[v.Name]); value != nil {
			r.Scope.Set(v.Name, value)
			if text, isText := value.(types.String); isText {
				r.Scope.Secrets.Add(string(text), redact.Hidden)
			}
		} else if v.Varies {
			r.Scope.Unset(v.Name) // with this run's id, the cleanup would prove the wrong thing gone
		}
	}
}

// decodeVar is nil if there is no value.
func decodeVar(encoded string) ref.Val {
	document := answer.Answer{Body: []byte(encoded)}
	value, err := document.JSON()
	if err != nil {
		return nil
	}
	return value
}

// SalvageCaptures takes what it can from the answer to a step that has failed. The server has accepted the request, so
// the cleanup may need the id of what it made.
func (r *Run) SalvageCaptures(s *Step) {
	r.learnCaptures(s.Captures)
	for _, c := range s.Captures {
		if value, err := c.value.Eval(&r.Scope); err == nil {
			r.Scope.Set(c.name, r.Scope.Answer.Detached(value))
		}
	}
}

// HasCapture reports whether the step gives vars.name its value.
func (s *Step) HasCapture(name string) bool {
	return slices.ContainsFunc(s.Captures, func(c Capture) bool { return c.name == name })
}
