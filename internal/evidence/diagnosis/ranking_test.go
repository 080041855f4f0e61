package diagnosis

import (
	"slices"
	"testing"

	"github.com/probe/probe/alerting"
)

func TestOnlyRankedFindingsThatAddSomethingAreCauses(t *testing.T) {
	kept := rules
	defer func() { rules = kept }()
	rules = []func(Facts) []statement{func(Facts) []statement {
		return slices.Concat(
			found("unheard_of", "something new"),
			described("tls", "too weak"),
			found("dns", "It failed: status is 500, expected 2xx"),
			found("connect", "ann@example.com is shut out"),
		)
	}}
	f := Facts{Bad: answered(500, 5)}
	f.Bad[0].Failure.Message = "status is 500, expected 2xx"
	want := []alerting.Finding{
		{Code: "connect", Text: "[e-mail] is shut out", Cause: true},
		{Code: "tls", Text: "too weak"},
		{Code: "unheard_of", Text: "something new"},
	}
	if got := Explain(f).Findings; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestNoCodeHasTwoPlaces(t *testing.T) {
	for at, code := range ranking {
		if rank(code) != at {
			t.Errorf("%s is ranked twice", code)
		}
	}
}
