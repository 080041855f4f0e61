package checks

import (
	"net/http"
	"testing"
)

func TestJourneysThatDifferInOneSettingEachKeepTheirOwn(t *testing.T) {
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.UserAgent())) })
	var journeys []*Journey
	for _, agent := range []string{"first", "second", "first"} {
		steps := []Step{{URL: echo.url("/"), Expect: []Text{Text(`body == "` + agent + `"`)}}}
		journeys = append(journeys, compile(t, Spec{UserAgent: agent, Steps: steps}))
	}
	for _, j := range journeys {
		wantPass(t, mustRun(t, j, RunOptions{}))
	}
}

func TestAStepMayReadTheBodyThatTheStepBeforeItLacks(t *testing.T) {
	shop := serve(t, reply(200, "open"))
	steps := []Step{{Method: "HEAD", URL: shop.url("/")}, {URL: shop.url("/"), Expect: []Text{`body == "open"`}}}
	wantPass(t, mustRun(t, compile(t, Spec{Steps: steps}), RunOptions{}))
}
