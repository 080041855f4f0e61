package evidence

import (
	"testing"
	"time"
)

func TestThreeFailuresOfANewKindAfterALullBeginAStage(t *testing.T) {
	for lull, want := range map[time.Duration]int{15 * time.Second: 0, 6 * time.Minute: 3} {
		var bad []*badRun
		at := time.Now()
		for i, signature := range []string{"502", "502", "502", "502", "502", "slow", "slow", "slow"} {
			if at = at.Add(15 * time.Second); i == 5 {
				at = at.Add(lull)
			}
			bad = append(bad, &badRun{signature: signature})
			bad[i].startedAt = at
		}

		if got := len(unlikeRuns(bad, "502")); got != want || unlikeRuns(bad[:7], "502") != nil {
			t.Errorf("after %s, a stage begins with %d runs, want %d, and never with two", lull, got, want)
		}
	}
}
