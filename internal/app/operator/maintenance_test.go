package operator

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/testkit/apprig"
)

func TestWindowsThatAreLongOverLeaveRoomForNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := apprig.Start(t, `journeys: [{name: backup, every: 24h, check_in: {}}]`, nil)
		over := time.Now().Add(time.Second - windowsKept)
		plans := &Plans{store: rig.Internal}
		for n := range mostWindows {
			plans.windows = append(plans.windows, planned.Window{ID: strconv.Itoa(n), Start: over.Add(-time.Minute), End: over})
		}
		plans.Start(rig.Evaluator, rig.Runner.Config())
		deploy := planned.Window{Name: "deploy", End: time.Now().Add(time.Hour)}
		if _, _, err := plans.schedule(deploy); err == nil {
			t.Error("there is no limit")
		}
		time.Sleep(2 * time.Second)
		if _, _, err := plans.schedule(deploy); err != nil {
			t.Error(err)
		}
	})
}
