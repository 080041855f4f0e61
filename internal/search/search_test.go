package search

import "testing"

func TestLabelIsAddedToASearchAndTakenOutAgain(t *testing.T) {
	added, had := Toggle("pay", "team", "Web shop")
	if added != `pay "team=Web shop"` || had {
		t.Fatalf("got %q, %t", added, had)
	}
	if !Parse(added)[1].InLabels(map[string]string{"team": "Web shop"}) {
		t.Errorf("%q does not find its own label", added)
	}
	if removed, had := Toggle(`TEAM="web shop" pay`, "team", "Web shop"); removed != "pay" || !had {
		t.Errorf("got %q, %t", removed, had)
	}
}
