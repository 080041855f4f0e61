package dashboard

import (
	"strconv"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/query"
)

func TestManyDeploysDoNotHideTheChart(t *testing.T) {
	marksOf := func(deploys int) []deployMark {
		series := query.Series{Window: query.Window{From: time.Now(), To: time.Now().Add(1000 * time.Minute)}}
		for i := range deploys {
			at := series.From.Add(time.Duration(i) * time.Minute)
			series.Deploys = append(series.Deploys, alerting.Deploy{Service: "shop", Version: strconv.Itoa(i), At: at})
		}
		return plotter{Series: series}.deployMarks()
	}
	if few := marksOf(3); len(few) != 1 || few[0].Length != chartHeight || few[0].Label != "shop 2 was deployed, and 2 more just before" {
		t.Errorf("three deploys are drawn as %v", few)
	}
	if many := marksOf(1000); len(many) > 200 || many[0].Length > chartHeight/4 {
		t.Errorf("a thousand deploys are drawn as %d marks like %v", len(many), many[0])
	}
}
