package checks

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
)

// compileVerify returns the step that looks for the writes of a dry run, or nil if it has none.
func compileVerify(c *step.Compiler, dryRunAt step.Path, dryRun Step) *step.Step {
	if dryRun.DryRun == nil || dryRun.DryRun.Verify == nil {
		return nil
	}
	at := dryRunAt.To("dry_run", "verify")
	spec := *dryRun.DryRun.Verify
	spec.Name = cmp.Or(spec.Name, dryRun.Name+" (verify)")
	if spec.Name == dryRun.Name {
		c.Problemf(at.To("name"), "the dry run is also named %q; give each its own name", spec.Name)
	}
	if _, isBrowser := spec.Protocol.(Browser); isBrowser {
		c.Problemf(at.To("browser"), "verify cannot be a browser step; use a GET, which has the browser's cookies")
		return nil
	}
	if key := keyThatMayWrite(spec); key != "" {
		c.Problemf(at.To(key), "verify must need no declaration; use a GET, a GraphQL query or a gRPC method without side effects")
		return nil
	}
	if len(spec.Expect) == 0 {
		c.Problemf(at, "verify has no expect; add one that is false once something was written, such as expect: size(json.orders) == 0")
	}

	home := c.Journey.Home
	s := c.CompileStep(at, spec.kind(), spec.internal())
	c.Journey.Home = home // a verify's host is never the journey's own
	if expr.AnyReads(s.Expect, "duration") {
		c.Problemf(at.To("expect"), "an expect of verify that is false means a write, so it cannot read duration")
	}
	compiled := len(s.Expect) > 0 && len(s.Expect) == len(spec.Expect)
	if compiled && !slices.ContainsFunc(s.Expect, (*expr.Expression).ReadsAnswer) {
		c.Problemf(at.To("expect"), "no expect of verify reads the answer, so it can find no write; use one such as size(json.orders) == 0")
	}
	return s
}

// keyThatMayWrite names what makes a step need a declaration, or is empty.
func keyThatMayWrite(spec Step) string {
	method := httpstep.MethodOf(spec.Method)
	switch {
	case spec.DryRun != nil:
		return "dry_run"
	case spec.ReadOnly != "":
		return "read_only"
	case spec.UndoneBy != "":
		return "undone_by"
	case spec.Protocol == nil && httpstep.IsMethod(method) && !guard.IsSafeMethod(method):
		return "method"
	}
	return ""
}

// linkVerify joins the journey's nth written step to its verify.
func linkVerify(dryRun, verify *step.Step, journey Spec, n int) {
	if dryRun.DryRun == nil {
		return // it was refused
	}
	dryRun.Verify = verify
	verify.Verifies = dryRun
	dryRun.HasOwnView = asksAboutItsRun(*journey.Steps[n].DryRun.Verify, verify)
	dryRun.DryRun.HasVerify = true
	dryRun.DryRun.View = viewOf(journey, n)
}

// viewOf sums up all that decides what the verify of the journey's nth step sees: whom it asks, as whom, and for what.
func viewOf(spec Spec, n int) string {
	verify := spec.Steps[n].DryRun.Verify
	spec.Name = ""
	spec.Cleanup = nil
	spec.Steps = append(slices.Clone(spec.Steps[:n]), *verify)
	encoded, _ := json.Marshal(spec) //nolint:gosec // it cannot fail, and only a digest of its secrets is kept
	return ledger.Digest(string(encoded))
}

// asksAboutItsRun reports whether a verify uses a value that could be new in each run, such as the id of a cart.
// Headers and credentials are left out: a new token is still that of the same account.
func asksAboutItsRun(spec Step, compiled *step.Step) bool {
	spec.Headers, spec.Auth = nil, nil
	encoded, _ := json.Marshal(spec) // it is all text, numbers and lists
	hasTemplate := strings.Contains(string(encoded), "{{")
	return hasTemplate || expr.AnyReads(compiled.Expect, "vars")
}
