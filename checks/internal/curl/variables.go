package curl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

const (
	// In a [Word], these frame the number of a variable. Unicode sets them aside for a program's own use. The rules that
	// hide secrets pass over a value that starts with ${.
	mark          = "\uFDD2"
	variableStart = "${" + mark
	variableEnd   = mark + "}"

	// prefix keeps a name that probe makes up from being one that the shell has already, such as PWD or PROBE_TOKEN.
	prefix = "STEP_"
)

// variables has the secrets of a command.
type variables struct {
	hider *secret.Hider
	// labels and captured have the names of secrets, by their value.
	labels, captured map[string]string
	all              []variable
}

type variable struct {
	// value is empty for a secret that is known only by its place.
	value string
	// wanted is empty if the name is to come from the text before it. name is set when it is first written.
	wanted, name string
	isEncoded    bool
}

// New begins a command. captured has the names of the run's vars, by their value.
func New(known redact.Secrets, captured map[string]string) *Command {
	c := &Command{variables: variables{hider: secret.NewHider(8*longest, known...), labels: map[string]string{}, captured: captured}}
	for _, set := range known {
		for value, label := range set.All() {
			c.labels[value] = cmp.Or(c.labels[value], label)
		}
	}
	return c
}

// Text returns a word that may hold secrets anywhere.
func (c *Command) Text(text string) Word {
	if len(text) > 8*longest || strings.ContainsAny(text, "\x00"+mark) || strings.Contains(text, redact.Hidden) {
		c.isImpossible = true
		return ""
	}
	text = c.hider.Replace(text, func(found, label string) string {
		isEncoded := c.labels[found] == ""
		return string(c.add(variable{value: found, wanted: c.wantedName(found, label), isEncoded: isEncoded}))
	})
	parts := strings.Split(secret.HideByShape(secret.HideNamed(text, variableStart)), redact.Hidden)
	word := Word(parts[0])
	for _, part := range parts[1:] {
		word += c.add(variable{}) + Word(part)
	}
	return word
}

// Secret returns a word that is all one secret. It is named after what, unless it has a name of its own.
func (c *Command) Secret(value, what string) Word {
	if value == "" {
		return ""
	}
	return c.add(variable{value: value, wanted: cmp.Or(c.wantedName(value, c.labels[value]), prefix+what)})
}

// Unknown returns a variable for something that the run does not have, such as the path of a file.
func (c *Command) Unknown(what string) Word { return c.add(variable{wanted: prefix + what}) }

// wantedName is that of the config's variable, or else that of the capture. It may be empty.
func (v *variables) wantedName(value, label string) string {
	name, isFromConfig := strings.CutPrefix(strings.TrimSuffix(label, "}"), "${")
	switch {
	case isFromConfig && shellName.MatchString(name):
		return name
	case isFromConfig: // it is from a file
		return prefix + name[strings.LastIndexAny(name, "/:")+1:]
	case v.captured[value] != "":
		return prefix + v.captured[value]
	}
	return ""
}

func (v *variables) add(next variable) Word {
	number := slices.IndexFunc(v.all, func(earlier variable) bool { return next.value != "" && earlier.value == next.value })
	if number < 0 {
		number = len(v.all)
		v.all = append(v.all, next)
	}
	return Word(variableStart + strconv.Itoa(number) + variableEnd)
}

// HasSecrets reports whether any has been met so far.
func (c *Command) HasSecrets() bool { return len(c.all) > 0 }

var (
	shellName = lazyregexp.New(`^[A-Za-z_]\w*$`)
	lastName  = lazyregexp.New(`([A-Za-z][\w-]{0,39})["']?\s*[:=>]\s*["']?$`)
	notInName = lazyregexp.New(`\W+`)
)

// nameOf names a variable at its first use. before is the text that leads up to it.
func (v *variables) nameOf(number, before string) string {
	at, _ := strconv.Atoi(number) // add wrote it
	named := &v.all[at]
	if named.name != "" {
		return named.name
	}
	wanted := cmp.Or(named.wanted, prefix+"secret")
	if field := lastName.FindStringSubmatch(before); named.wanted == "" && field != nil {
		wanted = prefix + field[1]
	}
	if strings.HasPrefix(wanted, prefix) {
		wanted = strings.ToUpper(notInName.ReplaceAllString(wanted, "_"))
	}
	if named.isEncoded {
		wanted += "_ENCODED"
	}
	name := wanted
	for n := 2; slices.ContainsFunc(v.all, func(other variable) bool { return other.name == name }); n++ {
		name = fmt.Sprint(wanted, "_", n)
	}
	named.name = name
	return name
}
