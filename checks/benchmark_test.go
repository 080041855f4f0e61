package checks

import (
	"bytes"
	"fmt"
	"net"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// BenchmarkRun measures one plain GET with an expectation. It also reports the CPU time of the process, which a busy
// machine disturbs less than it does the wall time.
func BenchmarkRun(b *testing.B) {
	b.Run("new connection", func(b *testing.B) { benchmarkRun(b, false) })
	b.Run("reused connection", func(b *testing.B) { benchmarkRun(b, true) })
}

// BenchmarkRunWithChangingBody has bodies that differ in every run, whose last passing answer costs the most to keep.
func BenchmarkRunWithChangingBody(b *testing.B) {
	items := strings.Repeat(`{"sku":"A1","name":"A teapot","price":19.99},`, 2200)
	paragraphs := strings.Repeat(`<p class="item">A teapot, 19.99</p>`, 2800)
	for _, c := range []struct {
		name, body string
		expect     []Text
	}{
		{"small JSON", `{"id":"` + changingPart + `",` + price[1:], []Text{"json.price > 0"}},
		{"100 kB of JSON", `{"id":"` + changingPart + `","items":[` + items + `{}],"price":1}`, []Text{"json.price > 0"}},
		{"100 kB of HTML unread", "<html><title>" + changingPart + "</title>" + paragraphs, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			step := Step{URL: Text("http://" + serveCanned(b, c.body)), Expect: c.expect}
			measureRuns(b, Spec{ReuseConnections: true, Steps: []Step{step}}, Pass)
		})
	}
}

// BenchmarkFailingRun includes the answer and the curl command.
func BenchmarkFailingRun(b *testing.B) {
	step := Step{URL: Text("http://" + serveCanned(b, price)), Expect: []Text{"json.price > 100"}}
	measureRuns(b, Spec{ReuseConnections: true, Steps: []Step{step}}, Fail)
}

// BenchmarkMemoryOfJourney reports what stays in memory for each journey that has passed.
func BenchmarkMemoryOfJourney(b *testing.B) {
	const journeys = 2000
	address := serveCanned(b, price)
	heap := func() (stats runtime.MemStats) {
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats
	}
	for b.Loop() {
		before := heap().HeapAlloc
		options := RunOptions{Ledger: NewLedger(LedgerOptions{})}
		all := make([]*Journey, journeys)
		for i := range all {
			step := Step{URL: Text(fmt.Sprintf("http://%s/%d/price", address, i)), Expect: []Text{"json.price > 0"}}
			all[i], _ = Compile(Spec{Name: fmt.Sprint("price-", i), ReuseConnections: true, Steps: []Step{step}})
			for range 4 {
				if r, err := all[i].Run(b.Context(), options); err != nil || r.Outcome != Pass {
					b.Fatal(err, r.Failure)
				}
			}
		}
		b.ReportMetric(float64(heap().HeapAlloc-before)/journeys, "B/journey")
		options.Ledger.Follow(all)
		for _, j := range all {
			j.Close()
		}
	}
}

func benchmarkRun(b *testing.B, reuse bool) {
	step := Step{URL: Text("http://" + serveCanned(b, price) + "/price?sku=A1"), Expect: []Text{"json.price > 0"}}
	measureRuns(b, Spec{ReuseConnections: reuse, Steps: []Step{step}}, Pass)
}

func measureRuns(b *testing.B, spec Spec, want Outcome) {
	spec.Name = "price"
	j, err := Compile(spec)
	if err != nil {
		b.Fatal(err)
	}
	defer j.Close()
	options := RunOptions{Ledger: NewLedger(LedgerOptions{})}
	b.ReportAllocs()
	before := cpuTime(b)
	for b.Loop() {
		if r, err := j.Run(b.Context(), options); err != nil || r.Outcome != want {
			b.Fatal(err, r.Failure)
		}
	}
	b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N), "cpu-ns/op")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

var price = `{"sku":"A1","name":"` + strings.Repeat("a", 400) + `","tags":["a","b"],"price":19.99}`

// changingPart is replaced with a count of the answers.
const changingPart = "########"

// serveCanned returns the address of a server that does as little as it can, so that the figures are mostly the
// client's. It serves one connection at a time.
func serveCanned(b *testing.B, body string) string {
	canned := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		buffer := make([]byte, 4<<10)
		changing, count := bytes.Index(canned, []byte(changingPart)), int64(10_000_000)
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			for n, err := conn.Read(buffer); err == nil; n, err = conn.Read(buffer) {
				if bytes.HasSuffix(buffer[:n], []byte("\r\n\r\n")) {
					if count++; changing >= 0 {
						strconv.AppendInt(canned[:changing], count, 10)
					}
					_, _ = conn.Write(canned)
				}
			}
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}
