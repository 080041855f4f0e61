package secret

import (
	"bytes"
	"slices"
	"strings"
)

// matcher finds any number of patterns in one pass, by the algorithm of Aho and Corasick. Each state is a prefix of a
// pattern. States are numbered from the shortest, so that the children of a state are adjacent.
type matcher struct {
	patterns []known
	// lastByte leads to a state from its parent.
	lastByte []byte
	states   []state
}

type state struct {
	firstChild, children int32
	// fallback is the longest proper suffix of this state that is a state too.
	fallback int32
	// longest is the index of the longest pattern that ends here, or noPattern.
	longest int32
}

const noPattern = -1

// newMatcher sorts patterns in place and keeps the slice. Of patterns with the same value, the first counts.
func newMatcher(patterns []known) *matcher {
	slices.SortStableFunc(patterns, func(a, b known) int { return strings.Compare(a.value, b.value) })
	patterns = slices.CompactFunc(patterns, func(a, b known) bool { return a.value == b.value })
	m := &matcher{patterns: patterns, lastByte: []byte{0}, states: []state{{longest: noPattern}}}

	// Each state of a level stands for the run of sorted patterns that begin with it.
	type run struct{ from, to int }
	level := []run{{0, len(patterns)}}
	var next []run
	var parent int32
	for depth := 0; len(level) > 0; depth++ {
		for _, r := range level {
			m.states[parent].firstChild = int32(len(m.states))
			if r.from < r.to && len(patterns[r.from].value) == depth {
				r.from++ // it ends at the parent
			}
			for r.from < r.to {
				end := r.from + 1
				for end < r.to && patterns[end].value[depth] == patterns[r.from].value[depth] {
					end++
				}
				m.addChild(parent, r.from, depth)
				next = append(next, run{r.from, end})
				r.from = end
			}
			parent++
		}
		level, next = next, level[:0]
	}
	return m
}

// addChild adds the state that a pattern's byte at depth leads to.
func (m *matcher) addChild(parent int32, pattern, depth int) {
	value := m.patterns[pattern].value
	var child state
	if parent != 0 {
		child.fallback = m.step(m.states[parent].fallback, value[depth])
	}
	child.longest = m.states[child.fallback].longest
	if len(value) == depth+1 {
		child.longest = int32(pattern)
	}
	m.states = append(m.states, child)
	m.lastByte = append(m.lastByte, value[depth])
	m.states[parent].children++
}

func (m *matcher) step(from int32, c byte) int32 {
	for {
		s := m.states[from]
		if i := bytes.IndexByte(m.lastByte[s.firstChild:s.firstChild+s.children], c); i >= 0 {
			return s.firstChild + int32(i)
		}
		if from == 0 {
			return 0
		}
		from = s.fallback
	}
}

// find returns spans that cover every occurrence of every pattern.
func (m *matcher) find(text string) []span {
	var spans []span
	var at int32
	for i := range len(text) {
		at = m.step(at, text[i])
		if m.states[at].longest == noPattern {
			continue
		}
		pattern := m.patterns[m.states[at].longest]
		found := span{i + 1 - len(pattern.value), i + 1, pattern.label}
		for len(spans) > 0 && spans[len(spans)-1].start >= found.start {
			spans = spans[:len(spans)-1]
		}
		if last := len(spans) - 1; last >= 0 && spans[last].end > found.start && spans[last].label == found.label {
			spans[last].end = found.end
		} else {
			spans = append(spans, found)
		}
	}
	return spans
}
