package runlog

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNumbersAreASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var set Numbers
		model := map[int64]bool{}
		for range 20 {
			first := random.Int64N(60) - 2
			r := Range{first, first + random.Int64N(5) - 1}
			set.Add(r)
			for n := max(r.First, 1); n <= r.Last; n++ {
				model[n] = true
			}
		}
		missing := Numbers(set.Missing(50))
		for n := int64(1); n < 70; n++ {
			if set.Has(n) != model[n] || missing.Has(n) != (n <= 50 && !model[n]) {
				t.Fatalf("%d is wrong in %v, which lacks %v", n, set, missing)
			}
		}
		for i := 1; i < len(set); i++ {
			if set[i].First <= set[i-1].Last+1 {
				t.Fatalf("ranges touch in %v", set)
			}
		}
	}
}

func TestTheLargestNumberDoesNotOverflow(t *testing.T) {
	var set Numbers
	set.Add(Range{math.MaxInt64, math.MaxInt64})
	set.Add(Range{1, 1})
	if got := set.Missing(set.Last()); !slices.Equal(got, []Range{{2, math.MaxInt64 - 1}}) {
		t.Errorf("missing %v", got)
	}
}
