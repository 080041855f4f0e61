package draft

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/formats/jsonstring"
	"github.com/probe/probe/internal/lazyregexp"
)

// keepSpelling turns a json or form body back into raw text if probe would write other bytes for it, as with other
// spaces or escapes. A server may check a signature of the bytes. It comes after all values have been replaced.
func (s *Step) keepSpelling() {
	const mostReferences = 500 // one value of a config may have 1,000
	var given, contentType string
	var same bool
	switch {
	case s.overridesMethod(): // the guard must still see the field
		return
	case s.JSON != nil:
		given = s.jsonAsGiven()
		same = s.isSpeltAs(s.JSON)
		contentType = jsonType
	case s.Form != nil:
		given, same = s.formAsGiven()
		contentType = formType
	default:
		return
	}
	if same {
		return
	}
	if strings.Count(given, mark)+2*strings.Count(given, "{{")+strings.Count(given, frame) > mostReferences {
		s.Notef("the body has the same values, but probe's own spaces and escapes")
		return
	}
	s.JSON = nil
	s.Form = nil
	s.Raw = secretsAsTemplates(given)
	s.DefaultHeader("Content-Type", contentType)
}

// message writes what a socket sends. A WebSocket step writes JSON anew, so JSON in another spelling must not look like it.
func (w *writer) message(s *Step, text string) string {
	const deepest = 64
	tree, err := ParseJSON(text, deepest)
	if s.Protocol.Key != "websocket" || err != nil || isScalar(tree) || compactJSON(tree) == text {
		return w.raw(text)
	}
	at := strings.IndexAny(text, "[{")
	return text[:at] + verbatim(text[at:at+1]) + w.raw(text[at+1:])
}

// secretsAsTemplates is for a raw body whose secrets were decoded: only a template is encoded again.
func secretsAsTemplates(raw string) string {
	return reference.ReplaceAllStringFunc(raw, func(found string) string {
		if strings.HasPrefix(found, mark+secretKind) {
			return Template(Quote(found))
		}
		return found
	})
}

// QueryEscape also has the variables in the text escaped, when they are filled in.
func QueryEscape(text string) string {
	return reference.ReplaceAllStringFunc(url.QueryEscape(text), func(found string) string { return Template(Quote(found)) })
}

// AsVariables undoes what [QueryEscape] did to variables, for a form or a query, which escapes them by itself.
func AsVariables(text string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		expression, _ := CaptureIn(found) // anything but a template is empty
		if variable := strings.Trim(expression, `"`); variable != expression && IsVariable(variable) {
			return variable
		}
		return found
	})
}

// formAsGiven is the original's text, but for the values that have been replaced since. same says that probe writes that too.
func (s *Step) formAsGiven() (given string, same bool) {
	givenPairs := strings.Split(s.given, "&")
	ownPairs := make([]string, len(givenPairs))
	for i, f := range s.Form {
		ownPairs[i] = url.QueryEscape(f.Name) + "=" + url.QueryEscape(f.Value)
		if name, value, _ := strings.Cut(givenPairs[i], "="); AsVariables(unescape(value, url.QueryUnescape)) != f.Value {
			givenPairs[i] = name + "=" + url.QueryEscape(f.Value)
		}
	}
	given = strings.Join(givenPairs, "&")
	// A form escapes a variable, which the original inserted as it is.
	return given, AsVariables(given) == strings.Join(ownPairs, "&") && !strings.Contains(given, mark+variableKind)
}

// jsonWord finds the keys and scalars of valid JSON.
var jsonWord = lazyregexp.New(`"(?:\\.|[^"\\])*"|[\w.+-]+`)

// jsonAsGiven is the original's text, but for the values that have been replaced since.
func (s *Step) jsonAsGiven() string {
	words := wordsOf(s.JSON, nil)
	return jsonWord.ReplaceAllStringFunc(s.given, func(word string) string {
		now := words[0]
		words = words[1:]
		if word[0] != '"' {
			return now
		}
		var before string
		_ = json.Unmarshal([]byte(word), &before) // the text is valid
		if before == now {
			return word
		}
		return jsonstring.Quote(now)
	})
}

// isSpeltAs reports whether a run writes the original's text for the tree.
func (s *Step) isSpeltAs(t *config.Tree) bool {
	quoted := jsonWord.ReplaceAllStringFunc(s.jsonAsGiven(), func(word string) string {
		if word[0] != '"' && HasReference(word) { // the template that stands for a number is text in the tree
			return jsonstring.Quote(word)
		}
		return word
	})
	return quoted == compactJSON(t)
}

// wordsOf lists keys and scalars in the order of the text.
func wordsOf(t *config.Tree, words []string) []string {
	if isScalar(t) {
		return append(words, t.Value)
	}
	for _, child := range t.Children {
		if t.Kind == config.TreeMapping {
			words = append(words, child.Key)
		}
		words = wordsOf(child, words)
	}
	return words
}

// compactJSON is the tree as a run writes it.
func compactJSON(t *config.Tree) string {
	if t.Kind == config.TreeBare {
		return t.Value
	}
	if t.Kind == config.TreeText {
		return jsonstring.Quote(t.Value)
	}
	members := make([]string, len(t.Children))
	for i, child := range t.Children {
		members[i] = compactJSON(child)
		if t.Kind == config.TreeMapping {
			members[i] = jsonstring.Quote(child.Key) + ":" + members[i]
		}
	}
	if t.Kind == config.TreeMapping {
		return "{" + strings.Join(members, ",") + "}"
	}
	return "[" + strings.Join(members, ",") + "]"
}
