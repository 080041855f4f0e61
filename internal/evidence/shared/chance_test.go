package shared

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/checks"
)

// world makes answers whose attributes vary in every ordinary way, each without regard to the others.
type world struct {
	*rand.Rand
	run int
	// One value drifts by the clock, another and the release at random, and the address sticks as a kept connection does.
	period, phase, pods    int
	leader, build, address int
}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 15))}
	w.period, w.pods = 5+w.IntN(60), 2+w.IntN(5)
	w.phase = w.IntN(w.period)
	return w
}

func (w *world) answer(fails bool) answer {
	w.run++
	w.leader += index(w.IntN(25) == 0)
	w.build += index(w.IntN(360) == 0) // a deploy an hour, at a run in 10 s
	if w.IntN(6) == 0 {
		w.address = w.IntN(3)
	}
	a := answer{
		status:  200,
		address: fmt.Sprintf("10.0.0.%d:443", w.address),
		vars:    map[string]string{"sku": fmt.Sprint(w.IntN(4))},
		headers: map[string]string{
			"content-type": "application/json",
			"x-pod":        fmt.Sprint("p", w.run%w.pods),
			"x-shard":      fmt.Sprint((w.run + w.phase) / w.period % 3),
			"x-node":       fmt.Sprint("n", w.leader),
			"x-build":      fmt.Sprint("b", w.build),
			"cf-ray":       fmt.Sprintf("%016x-%s", w.Uint64(), []string{"AMS", "AMS", "FRA", "LHR"}[w.IntN(4)]),
		},
	}
	if w.IntN(10) == 0 {
		a.headers["x-canary"] = "1"
	}
	if fails {
		w.spoil(&a)
	}
	return a
}

func (w *world) spoil(a *answer) {
	switch a.status = 500; w.IntN(10) {
	case 0:
		a.status, a.headers = 0, nil
	case 1:
		a.status, a.headers = 502, pairs("content-type: text/html", "server: nginx", "cf-ray: "+a.headers["cf-ray"])
	default:
		a.headers["content-type"], a.headers["connection"] = "text/plain", "close"
	}
}

// failures returns one of four ways to fail: at random, in bursts, by the clock, or all the time for a while.
func (w *world) failures(kind uint64) func(run int) bool {
	rate := 0.05 + 0.6*w.Float64()
	length, pause := 2+w.IntN(20), 3+w.IntN(40)
	failing := true
	return []func(int) bool{
		func(int) bool { return w.Float64() < rate },
		func(int) bool {
			failing = failing && w.IntN(length) > 0 || !failing && w.IntN(pause) == 0
			return failing
		},
		func(run int) bool { return run%(length+pause) < length },
		func(run int) bool { return run < 6*length },
	}[kind%4]
}

func (j *journey) calm(w *world, runs int) {
	for range runs {
		j.meet(w.answer(false))
	}
}

func TestFailuresThatAreIndependentOfEveryAttributeSeldomBlameOne(t *testing.T) {
	const incidents, runs = 1000, 60
	blamed := 0
	for seed := range uint64(incidents) {
		w, j := newWorld(seed), &journey{}
		j.calm(w, 125)
		fails := w.failures(seed)
		for run := range runs {
			j.meet(w.answer(fails(run)))
			if got := j.blames(); len(got) > 0 {
				t.Logf("seed %d blames %q after %d runs", seed, got, run+1)
				blamed++
				break
			}
		}
	}
	t.Logf("%d of %d incidents blame an attribute", blamed, incidents)
	if blamed > incidents/100 {
		t.Error("that is more than 1%")
	}
}

func TestAHarmlessDeployIsSeldomBlamedHoweverOftenOneComes(t *testing.T) {
	const incidents = 10_000
	random := rand.New(rand.NewPCG(3, 3))
	for _, every := range []int{5, 21, 60, 126, 400} {
		for _, headers := range [][]string{{"x-version"}, {"x-version", "x-build", "x-commit"}} {
			blamed := 0
			for range incidents {
				// Deploys come by the clock, which is the worst case, and each header has a clock of its own.
				pass := &checks.PassingAnswer{Answer: checks.Answer{Status: 200, Headers: pairs()}, Steady: map[string]int{}}
				failure := answer{status: 500, headers: pairs()}
				for _, name := range headers {
					pass.Headers[name], pass.Steady[name] = "a", 1+random.IntN(every)
					failure.headers[name] = []string{"a", "b"}[index(pass.Steady[name] == every)]
				}
				if !slices.Contains(slices.Collect(maps.Values(failure.headers)), "b") {
					continue
				}
				j := journey{last: pass}
				j.meet(failure)
				j.meet(failure)
				blamed += index(len(j.blames()) > 0)
			}
			t.Logf("a deploy in %d runs, shown in %q: %d of %d incidents blame it", every, headers, blamed, incidents)
			if blamed > incidents/100 {
				t.Error("that is more than 1%")
			}
		}
	}
}

func TestABadVersionIsFoundAtAnyShareOfTraffic(t *testing.T) {
	const incidents, runs = 100, 180
	for _, c := range []struct {
		share float64
		calm  int // the passes before it; after 10, the change itself proves nothing
	}{{0.1, 10}, {0.33, 10}, {0.5, 10}, {0.1, 375}, {0.33, 375}, {0.5, 375}, {1, 375}} {
		var runsNeeded, failuresNeeded []int
		for seed := range uint64(incidents) {
			w, j := newWorld(seed), &journey{}
			failures := 0
			for run := -c.calm; run < runs; run++ {
				isNew := run == 0 || run > 0 && w.Float64() < c.share
				failures += index(isNew)
				a := w.answer(isNew)
				if a.headers["x-pod"] != "" {
					a.headers["x-version"] = fmt.Sprint("2.4.", index(isNew))
				}
				j.meet(a)
				if got := j.blames(); len(got) > 0 {
					if strings.HasPrefix(got[0], "x-version") && strings.HasSuffix(got[0], "2.4.1") {
						runsNeeded, failuresNeeded = append(runsNeeded, run+1), append(failuresNeeded, failures)
					}
					break
				}
			}
		}
		found := len(runsNeeded)
		if found < incidents*95/100 {
			t.Fatalf("%+v: found in %d of %d incidents", c, found, incidents)
		}
		slices.Sort(runsNeeded)
		slices.Sort(failuresNeeded)
		t.Logf("%+v: found in %d of %d; half within %d runs and %d failures, nine in ten within %d runs",
			c, found, incidents, runsNeeded[found/2], failuresNeeded[found/2], runsNeeded[found*9/10])
	}
}
