package diagnosis

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/probe/probe/internal/evidence/shared"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/readiness"
)

// failuresShare tells what sets the bad runs apart from the passes between them.
func failuresShare(f Facts) []statement {
	const mostAlike = 2
	patterns := f.Shared.Patterns
	if len(patterns) == 0 || len(f.Bad) == 0 {
		return nil
	}
	best := patterns[0]
	text := fmt.Sprintf("%d of %d %s %s%s; %d of %d passes do",
		best.Bad.Runs, best.Bad.Of, f.Shared.BadRuns, f.predicate(best), f.inStep(best), best.Passes.Runs, best.Passes.Of)
	told := []shared.Pattern{best}
	var alike []string
	for _, p := range patterns[1:] {
		isTold := slices.ContainsFunc(told, func(other shared.Pattern) bool { return nameOf(other) == nameOf(p) })
		if !isTold && !p.MayFollow && p.SaysTheSame(best) && len(alike) < mostAlike {
			told = append(told, p)
			alike = append(alike, f.predicate(p))
		}
	}
	if len(alike) > 0 {
		text += ". They also " + strings.Join(alike, ", and ")
	}
	if best.MayFollow {
		return described("failures_share", text+". That may be a result of the failure, and not its cause")
	}
	return []statement{{code: "failures_share", text: text, subject: subject(best.Kind, best.Name, best.Values...)}}
}

// nameOf is the same for a header's value, its parts and its presence.
func nameOf(p shared.Pattern) string {
	if p.Kind == shared.HeaderName || p.Kind == shared.Cookie {
		return p.Values[0]
	}
	return p.Name
}

const longestQuote = 80

func subject(kind shared.Kind, name string, values ...string) string {
	switch kind {
	case shared.Var:
		name = "vars." + name
	case shared.Address:
		name = "address"
	default:
	}
	return humanize.Line(strings.TrimSpace(name+" "+strings.Join(values, " ")), 4*longestQuote)
}

// predicate says what the runs of a pattern do.
func (f Facts) predicate(p shared.Pattern) string {
	const shown = 3
	var quoted []string
	for _, value := range p.Values[:min(len(p.Values), shown)] {
		if p.Kind == shared.Address {
			value = f.withPod(value)
		}
		quoted = append(quoted, humanize.Line(value, 2*longestQuote))
	}
	if more := len(p.Values) - shown; more > 0 {
		quoted = append(quoted, humanize.Count(more, "other"))
	}
	value := strings.Join(quoted, " or ")
	name := humanize.Line(p.Name, longestQuote)
	switch {
	case p.Kind == shared.Var:
		return "have vars." + name + " = " + value
	case p.Kind == shared.Header:
		return "have " + name + ": " + value
	case p.Kind == shared.HeaderPart:
		return "have " + value + " in " + name
	case p.Kind == shared.Address:
		return "went to " + value
	case p.Kind == shared.Location:
		return "ran in " + value
	case p.Kind == shared.Cookie && p.Lacked:
		return "lack the cookie " + value
	case p.Kind == shared.Cookie:
		return "set the cookie " + value
	case p.Lacked:
		return "lack the header " + value
	}
	return "have the header " + value
}

// withPod adds to an address the name of the pod that has it.
func (f Facts) withPod(address string) string {
	ip, _, _ := net.SplitHostPort(address)
	at := where(f.Pods, func(p readiness.Pod) bool { return p.Address == address || p.Address == "" && p.IP == ip })
	if len(at) != 1 || at[0].Name == address {
		return address
	}
	return address + " (pod " + at[0].Name + ")"
}

// inStep names the pattern's step, unless that is the one that goes wrong.
func (f Facts) inStep(p shared.Pattern) string {
	if p.Step == "" || p.Step == culprit(f.Bad[len(f.Bad)-1]).Name {
		return ""
	}
	return " in " + humanize.Step(p.Step)
}

// changedAtOnset tells of a long steady value that changed just as the bad runs began.
func changedAtOnset(f Facts) []statement {
	if len(f.Shared.Changes) == 0 || len(f.Bad) == 0 {
		return nil
	}
	c := f.Shared.Changes[0]
	isTold := func(p shared.Pattern) bool { return p.Name == c.Name && p.Kind == c.Kind }
	if slices.ContainsFunc(f.Shared.Patterns, isTold) {
		return nil
	}
	after, before := humanize.Line(c.After, longestQuote), humanize.Line(c.Before, longestQuote)
	what, verb := humanize.Line(c.Name, longestQuote), "have"
	if c.Kind == shared.Address {
		what, verb, after = "the address", "went to", f.withPod(after)
	}
	text := fmt.Sprintf("%s changed as the trouble began: %d of %d %s %s %s; the %d passes before them all had %s",
		what, c.Bad.Runs, c.Bad.Of, f.Shared.BadRuns, verb, after, c.Steady, before)
	if c.MayBeChance {
		return described("changed_at_onset", text+". So few passes do not rule out chance")
	}
	return []statement{{code: "changed_at_onset", text: text, subject: subject(c.Kind, c.Name, c.After)}}
}
