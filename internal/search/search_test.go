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

func TestLabelWithASpaceIsFoundHoweverItIsTyped(t *testing.T) {
	for text, want := range map[string]bool{
		`team=web shop`: true, `team=“web shop”`: true, `“team=web shop” tier=1`: true, `team=web shop tier=1`: true,
		`team=web`: false, `team=web sho`: false, `team="web shop x"`: false,
	} {
		found := true
		for _, term := range Parse(text) {
			found = found && term.InLabels(map[string]string{"team": "Web shop", "tier": "1"})
		}
		if found != want {
			t.Errorf("%s: found is %t", text, found)
		}
	}
}
