package alerting

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// crowdOf plays a script for each of many services, which share an origin if one is given.
func crowdOf(t *testing.T, origin string, size int, script func(i int) string) *rig {
	t.Helper()
	var services []Service
	var scripts []string
	for i := range size {
		name := fmt.Sprint("s", i)
		s := service(name, name)
		s.Journeys[0].Origin = origin
		services = append(services, s)
		scripts = append(scripts, name+"="+script(i))
	}
	r := newRig(t, Options{Services: services})
	r.play(scripts...)
	return r
}

func TestTotalOutageOfACrowdResolvesAfterTheFewestPasses(t *testing.T) {
	script := func(int) string { return ".FFF" + strings.Repeat(".", fewestPasses) }
	for origin, want := range map[string]int{"https://shop:443": 0, "": 50} {
		if r := crowdOf(t, origin, 50, script); len(r.Open()) != want {
			t.Errorf("with the origin %q, %d incidents are open, want %d", origin, len(r.Open()), want)
		}
	}
}

func TestPartialOutageOfACrowdIsOneIncidentForEachService(t *testing.T) {
	const size = 400
	random := rand.New(rand.NewPCG(1, 1))
	r := crowdOf(t, "https://shop:443", size, func(int) string {
		runs := []byte(strings.Repeat(".", 200))
		for at := range 138 {
			if random.Float64() < 0.38 {
				runs[at] = 'F'
			}
		}
		return string(runs)
	})
	pages := slices.DeleteFunc(r.sent, func(n Notification) bool { return n.Event != Opened })
	if len(pages) < size || len(pages) > size*102/100 {
		t.Errorf("%d pages for %d services", len(pages), size)
	}
}

func TestHealthyCrowdDoesNotSlowOneJourneysRecovery(t *testing.T) {
	r := crowdOf(t, "https://shop:443", 50, func(i int) string {
		if i == 0 {
			return "FFF" + strings.Repeat(".", 14)
		}
		return strings.Repeat(".", 17)
	})
	r.expect("slack opened s0 ready_but_failing", "slack resolved s0 ready_but_failing")
}
