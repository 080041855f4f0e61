package gatus

import (
	"errors"
	"path"
	"slices"
	"strconv"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// accepts evaluates a condition on [STATUS] as Gatus would.
func (c condition) accepts(status int) bool {
	if c.isEquality() {
		equal := slices.ContainsFunc(c.options(), func(option string) bool {
			n, err := strconv.ParseInt(option, 0, 64)
			return err == nil && n == int64(status)
		})
		if glob, isPattern := argument("pat", c.right); isPattern {
			equal, _ = path.Match(glob, strconv.Itoa(status)) // a broken pattern matches nothing
		}
		return equal == (c.operator == "==")
	}
	limit, _ := number(c.right) // it has been translated
	n := int64(status)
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
		s.Status = []string{"any"}
		s.Expect = append(j.statusCode, s.Expect...)
	}
	return nil
}
