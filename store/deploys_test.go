package store

import (
	"strconv"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
)

func TestAServiceKeepsItsLatestDeploysUntilTheyAreOld(t *testing.T) {
	s := open(t, tempPath(t))
	stored := s.SaveDeploy(alerting.Deploy{Service: "quiet", Version: "1", At: noon.Add(-day)})
	for i := range mostDeploys + 5 {
		stored = s.SaveDeploy(alerting.Deploy{Service: "busy", Version: strconv.Itoa(i), At: noon.Add(time.Duration(i) * time.Second)})
	}
	await(t, stored)
	if busy := must(s.Deploys(t.Context(), "busy", time.Time{}))(t); len(busy) != mostDeploys || busy[0].Version != "5" {
		t.Errorf("kept %d, from %v", len(busy), busy[0])
	}
	if all := must(s.Deploys(t.Context(), "", time.Time{}))(t); all[0].Service != "quiet" {
		t.Errorf("the oldest is %v", all[0])
	}
	for must(pruneRecords(t.Context(), s.writer, noon.Add(keepRecords-time.Hour)))(t) {
	}
	if all := must(s.Deploys(t.Context(), "", time.Time{}))(t); len(all) != mostDeploys {
		t.Errorf("pruning left %d", len(all))
	}
}
