package main

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestTargetsAreJudged(t *testing.T) {
	var r report
	r.atMostTimes("", 300, 200, 1.5, inMicroseconds)
	r.atMostTimes("", 1204, 800, 1.5, inMicroseconds)
	r.atMostTimes("", 300, unknown, 1.5, inMicroseconds)
	r.atMost("", 65e6, 130e6, inMegabytes)
	r.atMost("", math.Inf(1), 12, inSeconds)
	r.allDone("", traffic{done: 19_999, due: 20_000})
	for i, want := range [][]string{
		{"300 µs against 200 µs", "at most 1.5×", "1.50×", "met"},
		{"1,204 µs against 800 µs", "at most 1.5×", "1.50×", "**missed**"},
		{"300 µs against –", "at most 1.5×", "–", "not measured"},
		{"65 MB", "at most 130 MB", "0.50×", "met"},
		{"∞ s", "at most 12.0 s", "∞×", "**missed**"},
		{"19,999 of 20,000", "all", "1.00×", "**missed**"},
	} {
		if got := r.targets[i][1:]; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSumSeries(t *testing.T) {
	exposition := []byte(`# TYPE total counter
total{ptype="http",dst="a b"} 3 1700000000000
total{ptype="http"} 4e1
total{ptype="dns"} 500
total_bytes{ptype="http"} 6000
total 70000
`)
	if some, all := sumSeries(exposition, "total", `ptype="http"`), sumSeries(exposition, "total", ""); some != 43 || all != 70_543 {
		t.Errorf("got %d and %d, want 43 and 70543", some, all)
	}
}

func TestHubThatFallsBehindMissesItsTargetHoweverCheap(t *testing.T) {
	prompt, late := []time.Duration{time.Second}, []time.Duration{time.Minute}
	for name, c := range map[string]struct {
		delivery
		cpu, once string
	}{
		"kept up":  {delivery{made: 10, lags: prompt}, "met", "met"},
		"late":     {delivery{made: 10, lags: late}, "**missed**", "met"},
		"missing":  {delivery{made: 10, missing: 1, lags: prompt}, "**missed**", "**missed**"},
		"repeated": {delivery{made: 10, repeated: 1, lags: prompt}, "met", "**missed**"},
	} {
		var r report
		r.judgeIntake(intake{result: &result{cpuPerRun: 10}, delivery: c.delivery, rate: 10_000})
		if cpu, once := r.targets[0][4], r.targets[1][4]; cpu != c.cpu || once != c.once {
			t.Errorf("%s: CPU is %s, and storing once is %s", name, cpu, once)
		}
	}
}
