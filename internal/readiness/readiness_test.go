package readiness

import (
	"testing"

	"github.com/probe/probe/alerting"
)

func TestThreshold(t *testing.T) {
	for _, c := range []struct {
		threshold    Threshold
		ready, total int
		want         alerting.ReadinessState
	}{
		{Threshold{Share: 0.5}, 2, 4, alerting.Ready}, {Threshold{Share: 0.5}, 1, 3, alerting.Unready},
		{Threshold{Share: 0.7}, 7, 10, alerting.Ready}, {Threshold{Share: 0.5}, 0, 0, alerting.Unready},
		{Threshold{}, 0, 3, alerting.Unready}, {Threshold{Count: 2}, 2, 9, alerting.Ready}, {Threshold{Count: 2}, 1, 1, alerting.Unready},
	} {
		pods := make([]Pod, c.total)
		for i := range c.ready {
			pods[i].Ready = true
		}
		if got := c.threshold.Judge(pods).Readiness; got != (alerting.Readiness{State: c.want, Ready: c.ready, Total: c.total}) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
