package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/probe/probe/internal/humanize"
)

const (
	mostSteps  = 1000
	deepestUse = 10
)

// sharedSteps has each list's steps by its name.
type sharedSteps map[string]value

func (s *sections) readSharedSteps() sharedSteps {
	shared := sharedSteps{}
	taken := names{}
	for _, v := range s.lists["shared_steps"] {
		v.object("a list of shared steps", func(o *object) {
			name := taken.claim("list of shared steps", o.need("name", scalar, "What use calls it.", "login"))
			shared[name] = o.steps("[{url: /login}]")
		})
	}
	return shared
}

// expand appends a list's steps to all, with each use replaced by the steps that it names. The bindings that it makes
// are added to made.
func (shared sharedSteps) expand(all []placedStep, list stepList, within []string, made *[]*bindings) []placedStep {
	for index, step := range list.list() {
		use := step.member("use")
		if len(all) >= mostSteps || len(*made) >= mostSteps {
			step.problemf("a journey can have at most %d steps", mostSteps)
			return all
		}
		if !use.present() {
			all = append(all, placedStep{step, list, index})
			continue
		}
		b := &bindings{with: map[string]value{}, used: map[string]bool{}, usedAt: step}
		if step.bound != nil {
			b.matrix = step.bound.matrix
		}
		step.object("a step with use", func(o *object) {
			for _, e := range readUse(o) {
				b.with[e.key] = e.value
			}
		})
		name := use.name()
		steps, exists := shared[name]
		steps.bound = b
		switch {
		case !exists:
			use.problemf("there are no shared steps named %q%s", name, shared.hintFor(use))
		case slices.Contains(within, name):
			use.problemf("these steps use themselves: %s → %s", strings.Join(within, " → "), name)
		case len(within) == deepestUse:
			use.problemf("shared steps can use others only %d levels deep", deepestUse)
		default:
			*made = append(*made, b)
			all = shared.expand(all, stepList{steps, "shared steps", name}, append(slices.Clip(within), name), made)
		}
	}
	return all
}

// readUse declares the keys of a step that stands for shared steps, and returns the entries of with.
func readUse(o *object) []entry {
	o.get("use", scalar, "The name of shared steps to put here.")
	return o.get("with", dictionary, "Beside use: values that the shared steps read as ${with.NAME}.").entries()
}

func (shared sharedSteps) hintFor(use value) string {
	const fallback = "; declare them under shared_steps"
	if !use.mayCompare(len(shared)) {
		return fallback
	}
	return humanize.DidYouMean(use.name(), slices.Sorted(maps.Keys(shared)), fallback)
}

// reportUnused catches a misspelt name, which a default would otherwise cover up.
func (b *bindings) reportUnused() {
	for name := range b.with {
		if !b.used[name] {
			b.usedAt.at("with", name).problemf("the shared steps have no ${with.%s}; remove it, or check its spelling", name)
		}
	}
}
