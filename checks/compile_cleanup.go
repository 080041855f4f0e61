package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/internal/humanize"
)

// writes is what a journey that writes knows beyond its steps.
type writes struct {
	first *step.Step
	vars  []step.CleanupVar
	// account is a digest of whom the journey signs in as.
	account string
}

// compileCleanup compiles the cleanup, and joins each write to the step that undoes it. It comes after the steps.
func (j *Journey) compileCleanup(c *step.Compiler, spec Spec) {
	var names []string
	for i, written := range spec.Cleanup {
		names = append(names, cmp.Or(written.Name, fmt.Sprint("cleanup ", i+1)))
	}
	isAstray := func(s Step) bool { return s.UndoneBy != "" && !slices.Contains(names, s.UndoneBy) }
	for i, written := range spec.Cleanup {
		written.Name = names[i]
		isNamed := slices.ContainsFunc(spec.Steps, func(s Step) bool { return s.UndoneBy == written.Name })
		wasMeant := written.Proof != "" && slices.ContainsFunc(spec.Steps, isAstray) // then one error will do
		addCleanupStep(c, step.Path{"cleanup", strconv.Itoa(i)}, written, isNamed || wasMeant)
	}
	for i, written := range spec.Steps {
		checkDeclaration(c, step.Path{"steps", strconv.Itoa(i)}, written, names, spec.AllowUndo)
	}
	first := slices.IndexFunc(spec.Steps, func(s Step) bool { return s.UndoneBy != "" })
	if first < 0 || len(c.Problems) > 0 {
		return
	}
	writeSteps := slices.DeleteFunc(slices.Clone(j.compiled.Steps), func(s *step.Step) bool { return !s.IsWrite() })
	j.writes = &writes{first: writeSteps[0], vars: c.CleanupVars(), account: accountOf(c, spec, first)}
	checkOneWriteEach(c, spec.Steps, j.writes.vars)
	for _, written := range spec.Steps {
		if written.UndoneBy != "" {
			writeSteps[0].UndoneBy = j.compiled.Cleanup[slices.Index(names, written.UndoneBy)]
			writeSteps = writeSteps[1:]
		}
	}
	j.tracked.Undo = &ledger.Undo{Fingerprint: c.Own(fingerprintOf(spec, first)), Scratch: c.Own(scratchOf(spec, first))}
	j.tracked.Undo.NamesAccount = namesAccount(spec, first)
}

func addCleanupStep(c *step.Compiler, at step.Path, written Step, undoes bool) {
	if written.DryRun != nil {
		c.Problemf(at.To("dry_run"), "a dry run undoes nothing; move this step to steps")
	}
	if written.UndoneBy != "" {
		c.Problemf(at.To("undone_by"), "nothing follows the cleanup, so its steps cannot be undone; remove undone_by")
	}
	spec := written.internal()
	spec.Undoes = undoes
	c.CompileCleanupStep(at, written.kind(), spec)
}

// checkDeclaration checks the keys by which one of the journey's own steps refers to the cleanup.
func checkDeclaration(c *step.Compiler, at step.Path, written Step, cleanupNames []string, allowUndo bool) {
	if written.Proof != "" {
		c.Problemf(at.To("proof"), "a proof goes under dry_run, or on a cleanup step; for any other condition, use expect")
	}
	if written.UndoneBy == "" {
		return
	}
	if !allowUndo {
		c.Problemf(at.To("undone_by"), "this step writes to production, which probe does only if the config allows it; "+
			"if it writes only probe's own scratch state, such as a cart, add safety: {allow_undo: true} at the top level")
	}
	if len(cleanupNames) == 0 {
		c.Problemf(at.To("undone_by"), "the journey has no cleanup; add one beside steps, "+
			"such as cleanup: [{name: %s, method: DELETE, url: /cart, proof: json.items == 0}]", written.UndoneBy)
	} else if !slices.Contains(cleanupNames, written.UndoneBy) {
		hint := humanize.DidYouMean(written.UndoneBy, cleanupNames, "; it has "+humanize.List(cleanupNames, 8))
		c.Problemf(at.To("undone_by"), "the cleanup has no step named %q%s", written.UndoneBy, hint)
	}
}

// checkOneWriteEach refuses a second write that captures over the id of what an earlier one has made.
func checkOneWriteEach(c *step.Compiler, steps []Step, vars []step.CleanupVar) {
	taken := map[string]bool{}
	for i, written := range steps {
		for _, capture := range written.Capture {
			namesWhatWasMade := func(v step.CleanupVar) bool { return v.Name == capture.Name && !v.IsSecret }
			if written.UndoneBy == "" || !slices.ContainsFunc(vars, namesWhatWasMade) {
				continue
			}
			if taken[capture.Name] {
				c.Problemf(step.Path{"steps", strconv.Itoa(i), "capture", capture.Name},
					"an earlier write captures %s too, so the cleanup would find only what this one has made; "+
						"give each capture its own name, and each write its own cleanup step", capture.Name)
			}
			taken[capture.Name] = true
		}
	}
}
