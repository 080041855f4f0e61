// Package curl imports curl commands, as browsers copy them and as people type them.
package curl

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

// Largest is the most text that Import takes.
const Largest = 16 << 20

var (
	program         = lazyregexp.New(`(?i)(^|[/\\>])curl(\.exe)?$`)
	assignment      = lazyregexp.New(`^[A-Za-z_]\w*=`)
	jqExitStatus    = lazyregexp.New(`^(?:-[a-zA-Z]*e[a-zA-Z]*|--exit-status)$`)
	judgingPrograms = draft.Set("grep egrep fgrep rg findstr test [ [[ diff cmp")
	// before is what may stand in front of curl: a prompt, or a program that runs it.
	before = draft.Set("$ % > ❯ PS> sudo time env command exec do then if ! {")
)

// Import makes one journey of the commands. A new one starts where the way to connect changes.
func Import(d *draft.Draft, text string) error {
	var commands []*command
	var err error
	if forCmd.MatchString(text) {
		commands, err = splitCmd(text)
	} else {
		commands, err = splitShell(text, d)
	}
	if err != nil {
		return err
	}
	found := false
	steps := 0
	jars := map[string]bool{}
	for _, c := range commands {
		at := slices.IndexFunc(c.words, func(word string) bool { return !before[word] && !assignment.MatchString(word) })
		if at >= 0 && found && strings.HasPrefix(c.words[at], "-") {
			return fmt.Errorf(`line %d starts with an option; end the line before it with \ (or ^ for cmd), and quote any & or ;`, c.line)
		} else if at < 0 || !program.MatchString(c.words[at]) {
			leaveOut(d, c, c.words[max(at, 0):])
			continue
		}
		found = true
		transfers, err := parseOptions(c.words[at+1:])
		for _, options := range transfers {
			t := newTransfer(d, c, options, jars)
			steps += len(t.urls)
			if steps > draft.MostSteps {
				return draft.ErrTooManySteps
			}
			err = cmp.Or(err, t.addSteps())
		}
		if err != nil {
			return fmt.Errorf("the command on line %d: %w", c.line, err)
		}
	}
	if !found {
		return errors.New(`there is no curl command; remove whatever stands before curl on its line, or in a browser choose "Copy as cURL"`)
	}
	return nil
}

// judges reports whether a command's exit code says something of an answer, as with curl … | grep -q ok.
func judges(words []string) bool {
	if len(words) == 0 {
		return false
	}
	exits := slices.ContainsFunc(words, jqExitStatus.MatchString)
	return judgingPrograms[words[0]] || words[0] == "jq" && exits
}

func leaveOut(d *draft.Draft, c *command, words []string) {
	switch {
	case len(d.Journeys) > 0 && judges(words):
		steps := d.Journeys[len(d.Journeys)-1].Steps
		steps[len(steps)-1].Losef("what %s checks on line %d is not carried over; write it under expect", words[0], c.line)
	case curlCall.MatchString(strings.Join(words, " ")):
		d.Notef("line %d: a curl command is left out; to import it, remove whatever stands before curl", c.line)
	default:
		d.Notef("line %d: a command other than curl is left out, with whatever it checks or supplies", c.line)
	}
}

// addStep puts a step in the last journey if it connects in the same way, and in a new one if not.
func (t *transfer) addStep(step *draft.Step) {
	d := t.draft
	if len(d.Journeys) == 0 || !reflect.DeepEqual(d.Journeys[len(d.Journeys)-1].Connection, t.connection) {
		j := &draft.Journey{Name: step.URL.Host(), Connection: t.connection}
		if len(d.Journeys) > 0 {
			j.Notef("this is a journey of its own, with its own cookies, because its TLS, proxy or resolve options differ")
		}
		d.Journeys = append(d.Journeys, j)
	}
	j := d.Journeys[len(d.Journeys)-1]
	j.AllowUpgrade(step)
	if t.connectTimeout > 0 {
		j.ConnectTimeout = min(cmp.Or(j.ConnectTimeout, t.connectTimeout), t.connectTimeout)
	}
	step.Timeout = t.timeout
	// A journey has one timeout for all its steps.
	switch {
	case len(j.Steps) == 0:
		j.Timeout = t.timeout
	case j.Timeout > 0 || t.timeout > 0:
		j.Timeout = cmp.Or(j.Timeout, draft.UsualTimeout) + cmp.Or(t.timeout, draft.UsualTimeout)
	}
	j.Steps = append(j.Steps, step)
}
