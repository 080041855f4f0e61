package gatus

import (
	"errors"
	"path"
	"slices"
	"strconv"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// acceptsText evaluates == or != with a literal, as Gatus would.
func (c condition) acceptsText(value string) bool {
	equal := slices.Contains(c.options(), value)
	if glob, isPattern := argument("pat", c.right); isPattern {
		equal, _ = path.Match(glob, value) // a broken pattern matches nothing
	}
	return c.isEquality() && equal == (c.operator == "==")
}

// accepts evaluates a condition on a number, as Gatus would.
func (c condition) accepts(value int) bool {
	if c.isEquality() {
		if n, err := strconv.ParseInt(c.right, 0, 64); err == nil {
			c.right = strconv.FormatInt(n, 10)
		}
		return c.acceptsText(strconv.Itoa(value))
	}
	limit, _ := number(c.right) // it has been translated
	n := int64(value)
	switch c.operator {
	case "<":
		return n < limit
	case "<=":
		return n <= limit
	case ">":
		return n > limit
	default:
		return n >= limit
	}
}

// setStatus writes the statuses that meet every condition: as a short list, as classes, or as expectations.
func (j judgement) setStatus(s *draft.Step) error {
	const (
		first       = 200
		last        = 599
		class       = 100
		longestList = 12
	)
	if j.statusVariable != "" {
		s.Status = []string{j.statusVariable}
		s.Expect = append(j.statusCode, s.Expect...)
		return nil
	}
	var codes []int
	inClass := map[int]int{}
	for status := first; status <= last; status++ {
		if !slices.ContainsFunc(j.statuses, func(c condition) bool { return !c.accepts(status) }) {
			codes = append(codes, status)
			inClass[status/class]++
		}
	}
	var classes []string
	for digit := first / class; digit <= last/class; digit++ {
		if inClass[digit] == class {
			classes = append(classes, strconv.Itoa(digit)+"xx")
		}
	}
	switch wholeClasses := len(classes)*class == len(codes); {
	case len(codes) == 0:
		return errors.New("no status from 200 to 599 meets its conditions")
	case len(codes) <= longestList:
		s.SetStatuses(codes)
	case wholeClasses && len(codes) <= last-first && (s.NoRedirects || inClass[3] == 0):
		s.Status = classes
	default:
		// With any, redirects are followed, and it is the last answer that is judged.
		s.Status = []string{draft.AnyStatus}
		s.Expect = append(j.statusCode, s.Expect...)
	}
	return nil
}
