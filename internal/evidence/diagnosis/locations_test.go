package diagnosis

import (
	"slices"
	"testing"

	"github.com/probe/probe/alerting"
)

func TestJoinedEvidenceGivesOnlyACauseThatExplainsTheLocations(t *testing.T) {
	cause := func(code string) alerting.Finding { return alerting.Finding{Code: code, Text: code, Cause: true} }
	found := func(signature string, findings ...alerting.Finding) *alerting.Evidence {
		return &alerting.Evidence{Journey: "shop", Signature: signature, Findings: findings}
	}
	const differ = "shop fails in another way from ap than from eu, so there may be two faults"
	for name, c := range map[string]struct {
		ap, eu, us *alerting.Evidence
		want       []string
	}{
		"all find the same": {
			found("a", cause("server_says")), found("a", cause("server_says")), found("a", cause("server_says")),
			[]string{"cause: server_says"},
		},
		"one has a fault of its own": {
			found("b", cause("dns")), found("a", cause("server_says")), found("a", cause("server_says")),
			[]string{"cause: server_says (from eu, us)", differ, "dns (from ap)"},
		},
		"only one can read the signals": {
			found("a"), found("a", cause("pool_exhausted")), found("a"), []string{"cause: pool_exhausted (from eu)"},
		},
		"the one that reads them fails in another way": {
			found("a"), found("b", cause("pool_exhausted")), found("a"), []string{differ, "pool_exhausted (from eu)"},
		},
		"only one can ask the pods, which pass": {
			found("a"), found("a", cause("in_front")), found("a"), []string{"cause: in_front (from eu)"},
		},
		"the pods pass for one, and fail for another": {
			found("a"), found("a", cause("in_front")), found("a", alerting.Finding{Code: "every_pod", Text: "every_pod"}),
			[]string{"in_front (from eu)", "every_pod (from us)"},
		},
		"an agent names its own incident": {
			found("a", alerting.Finding{Code: "same_as_earlier", IncidentID: "x"}), found("a"), found("a"), nil,
		},
	} {
		across := Across{Troubled: []string{"ap", "eu", "us"}, Found: map[string]*alerting.Evidence{"ap": c.ap, "eu": c.eu, "us": c.us}}
		var got []string
		for _, f := range across.Join(found("a", cause("failures_share"))).Findings {
			if f.Cause {
				f.Text = "cause: " + f.Text
			}
			got = append(got, f.Text)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheFirstLocationToSendEvidenceDoesNotMakeACauseLookRegional(t *testing.T) {
	says := func(text string) *alerting.Evidence {
		return &alerting.Evidence{Findings: []alerting.Finding{{Code: "server_says", Text: text, Cause: true}}}
	}
	across := Across{Troubled: []string{"ap", "eu", "us"}, Found: map[string]*alerting.Evidence{"us": says("no pool")}}
	for inAllRuns, want := range map[string]string{"no pool": "no pool", "no disk": "no pool (so far only us has sent evidence)"} {
		if got, _ := across.Join(says(inAllRuns)).LikelyCause(); got.Text != want {
			t.Errorf("the cause is %q, want %q", got.Text, want)
		}
	}
}
