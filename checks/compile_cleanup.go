package checks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/internal/humanize"
)

// writes is what a journey that writes knows beyond its steps.
type writes struct {
	first *step.Step
	vars  []step.CleanupVar
	// basePath is the path of base_url.
	basePath string
}

// compileCleanup compiles the cleanup, and joins each write to the step that undoes it. It comes after the steps.
func (j *Journey) compileCleanup(c *step.Compiler, spec Spec) {
	var names []string
	for i, written := range spec.Cleanup {
		written.Name = cmp.Or(written.Name, fmt.Sprint("cleanup ", i+1))
		names = append(names, written.Name)
		addCleanupStep(c, step.Path{"cleanup", strconv.Itoa(i)}, written, spec.Steps)
	}
	for i, written := range spec.Steps {
		checkDeclaration(c, step.Path{"steps", strconv.Itoa(i)}, written, names, spec.AllowUndo)
	}
	first := slices.IndexFunc(spec.Steps, func(s Step) bool { return s.UndoneBy != "" })
	if first < 0 || len(c.Problems) > 0 {
		return
	}
	writeSteps := slices.DeleteFunc(slices.Clone(j.compiled.Steps), func(s *step.Step) bool { return !s.IsWrite() })
	j.writes = &writes{first: writeSteps[0], vars: c.CleanupVars()}
	if c.Base != nil {
		j.writes.basePath = strings.Trim(c.Base.FixedRest(), "/")
	}
	checkOneWriteEach(c, spec.Steps, j.writes.vars)
	for _, written := range spec.Steps {
		if written.UndoneBy != "" {
			writeSteps[0].UndoneBy = j.compiled.Cleanup[slices.Index(names, written.UndoneBy)]
			writeSteps = writeSteps[1:]
		}
	}
	j.tracked.Undo = &ledger.Undo{Fingerprint: fingerprintOf(spec, first), Scratch: scratchOf(spec, first)}
}

func addCleanupStep(c *step.Compiler, at step.Path, written Step, steps []Step) {
	if written.DryRun != nil {
		c.Problemf(at.To("dry_run"), "a dry run undoes nothing; move this step to steps")
	}
	if written.UndoneBy != "" {
		c.Problemf(at.To("undone_by"), "nothing follows the cleanup, so its steps cannot be undone; remove undone_by")
	}
	spec := written.internal()
	spec.Undoes = slices.ContainsFunc(steps, func(s Step) bool { return s.UndoneBy == written.Name })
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

// fingerprintOf sums up whom the cleanup asks, as whom and for what. It is stored, so what goes into it must never
// change, and a secret counts by the name of its variable.
func fingerprintOf(spec Spec, firstWrite int) string {
	vars, _ := json.Marshal(spec.Vars) // it is all text
	return ledger.Digest(Text(vars).String(), Text(wayToCleanup(spec, spec.Steps[:firstWrite])).String())
}

// scratchOf is the same for journeys that sign in alike and clean up alike, whatever they look up on the way.
func scratchOf(spec Spec, firstWrite int) string {
	logins := slices.DeleteFunc(slices.Clone(spec.Steps[:firstWrite]), func(s Step) bool { return s.ReadOnly == "" })
	return ledger.Digest(wayToCleanup(spec, logins))
}

// wayToCleanup writes out the requests of some steps and of the cleanup, without what is expected of their answers.
func wayToCleanup(spec Spec, before []Step) string {
	var text []byte
	add := func(encoded []byte, _ error) { text = append(text, encoded...) } // they are all text, numbers and lists
	add(json.Marshal(spec.BaseURL))
	add(json.Marshal(spec.Resolve))
	add(json.Marshal(spec.ClientCert))
	add(json.Marshal(spec.Headers))
	add(json.Marshal(spec.Auth)) //nolint:gosec // only a digest is kept
	for _, s := range slices.Concat(before, spec.Cleanup) {
		add(json.Marshal([]Text{Text(s.Method), s.URL, s.JSON, s.Body}))
		add(json.Marshal([][]Field{s.Query, s.Headers, s.Form}))
		add(json.Marshal(s.Auth)) //nolint:gosec // only a digest is kept
		add(json.Marshal(s.Multipart))
		add(json.Marshal(s.Protocol))
	}
	return string(text)
}
