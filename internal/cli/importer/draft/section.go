package draft

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"

	"github.com/probe/probe/internal/config"
)

// Section reads a mapping of another monitor's config. Asking for a key marks it as carried over, so that
// [Section.NoteRest] can list all the others, including keys that this package does not know.
type Section struct {
	// Notes is where it reports.
	*Notes
	tree   *config.Tree
	path   string
	asked  map[string]bool
	opened []*Section
}

// NewSection takes nil, or anything but a mapping, as an empty mapping.
func NewSection(t *config.Tree, notes *Notes) *Section {
	return &Section{Notes: notes, tree: t, asked: map[string]bool{}}
}

// Documents reads a config, also from inside a Kubernetes ConfigMap or Helm values. One of the keys identifies it.
func Documents(name, text string, keys ...string) ([]*config.Tree, error) {
	documents, err := config.ReadTrees(name, []byte(text))
	var found []*config.Tree
	keep := func(t *config.Tree) {
		for _, key := range keys {
			if Child(t, key) != nil {
				found = append(found, t)
				return
			}
		}
	}
	for _, document := range documents {
		keep(document)
		keep(Child(document, "config"))
		if data := Child(document, "data"); data != nil && Child(document, "kind") != nil {
			for _, file := range data.Children {
				if !strings.HasSuffix(file.Key, ".yaml") && !strings.HasSuffix(file.Key, ".yml") {
					continue
				}
				inner, err := config.ReadTrees(name+", in its data", []byte(file.Value))
				if err != nil {
					return nil, err
				}
				for _, t := range inner {
					keep(t)
				}
			}
		}
	}
	return found, err
}

func isNull(t *config.Tree) bool { return t == nil || t.Kind == config.TreeBare && t.Value == "null" }

func isScalar(t *config.Tree) bool { return t.Kind == config.TreeText || t.Kind == config.TreeBare }

// Get is nil for a key that is absent or null.
func (s *Section) Get(key string) *config.Tree {
	s.asked[key] = true
	if !isNull(Child(s.tree, key)) {
		return Child(s.tree, key)
	}
	return nil
}

// Has reports whether a key is set, without marking it as carried over.
func (s *Section) Has(key string) bool { return !isNull(Child(s.tree, key)) }

// Keys lists the keys in their order.
func (s *Section) Keys() []string {
	var keys []string
	if s.tree != nil && s.tree.Kind == config.TreeMapping {
		for _, child := range s.tree.Children {
			keys = append(keys, child.Key)
		}
	}
	return keys
}

// Skip marks keys that make no difference to probe.
func (s *Section) Skip(keys ...string) {
	for _, key := range keys {
		s.asked[key] = true
	}
}

// Lacks notes that a key is not carried over, and why, if it is set.
func (s *Section) Lacks(key, why string) {
	if s.Get(key) != nil {
		s.Notef("%s%s is not carried over; %s", s.path, key, why)
	}
}

// Loses is Lacks for a key without which a step could pass where the original would fail.
func (s *Section) Loses(key, why string) {
	if s.Get(key) != nil {
		s.Losef("%s%s is not carried over; %s", s.path, key, why)
	}
}

// Settled is Text for a key that cannot have a variable in a config. A variable's default stands in for it.
func (s *Section) Settled(key string) string {
	text := s.Text(key)
	if WithDefaults(text) != text {
		s.Notef("%s%s is fixed at its variable's default", s.path, key)
	}
	return WithDefaults(text)
}

func (s *Section) unreadable(key, wanted string) {
	s.Losef("%s%s is not carried over: it is not %s", s.path, key, wanted)
}

// Text is empty for a key that is absent.
func (s *Section) Text(key string) string {
	t := s.Get(key)
	if t == nil {
		return ""
	} else if !isScalar(t) || !utf8.ValidString(t.Value) {
		s.unreadable(key, "text")
		return ""
	}
	return t.Value
}

// Bool takes the words of YAML 1.1 too, as the other monitors do.
func (s *Section) Bool(key string, fallback bool) bool {
	switch strings.ToLower(s.Settled(key)) {
	case "true", "yes", "on", "y":
		return true
	case "false", "no", "off", "n":
		return false
	case "":
	default:
		s.unreadable(key, "true or false, written out")
	}
	return fallback
}

// Duration takes Go's units and Prometheus's. It is zero for a key that is absent.
func (s *Section) Duration(key string) time.Duration {
	const longest = 365 * 24 * time.Hour
	text := s.Settled(key)
	d, err := time.ParseDuration(text)
	if long, longErr := model.ParseDuration(text); longErr == nil {
		d = time.Duration(long)
		err = nil
	}
	if text != "" && (err != nil || d < 0 || d > longest) {
		s.unreadable(key, "a duration, written out")
		return 0
	}
	return d
}

// Items takes a single value as a list of one.
func (s *Section) Items(key string) []*config.Tree {
	t := s.Get(key)
	if t == nil {
		return nil
	} else if t.Kind != config.TreeList {
		return []*config.Tree{t}
	}
	return t.Children
}

// Texts is a list of text.
func (s *Section) Texts(key string) []string {
	var texts []string
	for _, item := range s.Items(key) {
		if isScalar(item) && !isNull(item) && utf8.ValidString(item.Value) {
			texts = append(texts, item.Value)
		} else {
			s.Losef("%s%s: the item on line %d is not carried over: it is not text", s.path, key, item.Line)
		}
	}
	return texts
}

// Fields is a mapping of text.
func (s *Section) Fields(key string) []Field {
	var all []Field
	inner := s.Section(key)
	for _, name := range inner.Keys() {
		all = append(all, Field{name, inner.Text(name)})
	}
	return all
}

// Section is a mapping inside this one.
func (s *Section) Section(key string) *Section { return s.open(key, s.Get(key)) }

// Sections is a list of mappings.
func (s *Section) Sections(key string) []*Section {
	var all []*Section
	for _, item := range s.Items(key) {
		all = append(all, s.open(key, item))
	}
	return all
}

func (s *Section) open(key string, t *config.Tree) *Section {
	if t != nil && t.Kind != config.TreeMapping {
		s.unreadable(key, "a mapping")
	}
	inner := NewSection(t, s.Notes)
	inner.path = s.path + key + "."
	s.opened = append(s.opened, inner)
	return inner
}

// NoteRest lists the keys that were not asked for, here and in the sections inside.
func (s *Section) NoteRest() { s.listRest(false) }

// LoseRest is NoteRest for a section in which any key could change the verdict.
func (s *Section) LoseRest() { s.listRest(true) }

func (s *Section) listRest(lost bool) {
	for _, key := range s.Keys() {
		if t := Child(s.tree, key); !s.asked[key] && !isNull(t) && (isScalar(t) || len(t.Children) > 0) {
			name, _, _ := strings.Cut(key, ":") // {password:x}, without its space, is one key
			s.Add(Note{Text: s.path + name + " is not carried over", Lost: lost})
			s.asked[key] = true
		}
	}
	for _, inner := range s.opened {
		inner.listRest(lost)
	}
}
