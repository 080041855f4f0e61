package diagnosis

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// Course is how the trouble has gone, and what came before it.
type Course struct {
	// Signature says how the journey fails now, and Change is set if it failed in another way earlier in the episode.
	Signature string
	Change    FailureChange
	// Spells are the journey's stretches of bad runs, and Episodes those of the incident. Both end with the present one.
	Spells, Episodes []Spell
	// Earlier has the journey's resolved incidents, oldest first.
	Earlier []EarlierIncident
	Climb   Climb
	// FormerSignature says how the journey failed in the episode before this one, if that is known.
	FormerSignature string
	// StoredPass is the last stored pass before the first episode. It is looked for only if there are deploys to weigh.
	// PastUnread says that there may be one which has not been found.
	StoredPass time.Time
	PastUnread bool
}

// FailureChange is when a journey began to fail in another way, and the last likely cause before that, if there was one.
type FailureChange struct {
	At          time.Time
	FormerCause string
}

// EarlierIncident is what the rules read of a resolved incident.
type EarlierIncident struct {
	ID                string
	Since, ResolvedAt time.Time
	Signature         string
	Episodes          []Spell
}

// Signature is a digest of how a run went wrong: where, in which class, with which status and in which words.
func Signature(r checks.Result) string {
	step := culprit(r)
	var words string
	if step.Answer != nil && r.Failure != nil {
		words = cmp.Or(step.Answer.Error, step.Answer.Title)
	}
	// The message of a failed check quotes values that vary, but the check itself does not.
	if at := slices.IndexFunc(step.Checks, func(c checks.Check) bool { return !c.Passed }); at >= 0 {
		words += " " + step.Checks[at].Expression
	}
	hasDigit := func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) }
	digest := fnv.New32a()
	_, _ = fmt.Fprintln(digest, step.Name, classOf(r), step.Status, slices.DeleteFunc(strings.Fields(words), hasDigit))
	return fmt.Sprintf("%08x", digest.Sum32())
}

func (c Course) earlierAlike() []EarlierIncident {
	return where(c.Earlier, func(e EarlierIncident) bool { return e.Signature == c.Signature })
}

// sameAsEarlier is a lead: whoever dealt with that incident may know the cause.
func sameAsEarlier(f Facts) []statement {
	alike := f.Course.earlierAlike()
	if len(alike) == 0 {
		return nil
	}
	last := alike[len(alike)-1]
	text := fmt.Sprintf("it failed in the same way in incident %s, which began %s earlier and lasted %s",
		last.ID, timeApart(f.Since, last.Since), timeApart(last.ResolvedAt, last.Since))
	if len(alike) > 1 {
		text += ", and in " + humanize.Count(len(alike)-1, "incident") + " before that"
	}
	return []statement{{code: "same_as_earlier", text: text, incidentID: last.ID}}
}

// failureChanged keeps in sight what was found before the journey began to fail in another way.
func failureChanged(f Facts) []statement {
	change := f.Course.Change
	if change.At.IsZero() {
		return nil
	}
	text := "it has failed in another way since " + change.At.UTC().Format(time.TimeOnly) + " UTC"
	if change.FormerCause != "" {
		text += "; the likely cause before that: " + change.FormerCause
	}
	return found("failure_changed", text)
}
