package runlog

import (
	"slices"
	"sort"
)

// Range is the numbers from First to Last, with both.
type Range struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// Len is how many numbers there are.
func (r Range) Len() int64 { return max(0, r.Last-r.First+1) }

// Numbers is a set of positive numbers, as sorted ranges that do not touch.
type Numbers []Range

// Has reports whether a number is in the set.
func (s Numbers) Has(number int64) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].Last >= number })
	return i < len(s) && s[i].First <= number
}

// Add puts a range into the set.
func (s *Numbers) Add(r Range) {
	if r.First = max(r.First, 1); r.Last < r.First {
		return
	}
	all := *s
	from := sort.Search(len(all), func(i int) bool { return all[i].Last >= r.First-1 })
	to := sort.Search(len(all), func(i int) bool { return all[i].First-1 > r.Last })
	if from < to {
		r = Range{min(r.First, all[from].First), max(r.Last, all[to-1].Last)}
	}
	*s = slices.Replace(all, from, to, r)
}

// Last is the highest number, or 0.
func (s Numbers) Last() int64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].Last
}

// Missing lists the numbers from 1 to last that the set lacks.
func (s Numbers) Missing(last int64) []Range {
	var missing []Range
	var seen int64
	for _, r := range s {
		if gap := (Range{seen + 1, min(r.First-1, last)}); gap.Len() > 0 {
			missing = append(missing, gap)
		}
		seen = r.Last
	}
	if seen < last {
		missing = append(missing, Range{seen + 1, last})
	}
	return missing
}
