package checks

import (
	"bytes"
	"fmt"
	"net"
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

func benchmarkRun(b *testing.B, reuse bool) {
	step := Step{URL: Text("http://" + serveCannedPrice(b) + "/price?sku=A1"), Expect: []Text{"json.price > 0"}}
	j, err := Compile(Spec{Name: "price", ReuseConnections: reuse, Steps: []Step{step}})
	if err != nil {
		b.Fatal(err)
	}
	defer j.Close()
	options := RunOptions{Ledger: NewLedger(LedgerOptions{})}
	b.ReportAllocs()
	before := cpuTime(b)
	for b.Loop() {
		if r, err := j.Run(b.Context(), options); err != nil || r.Outcome != Pass {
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

// serveCannedPrice returns the address of a server that does as little as it can, so that the figures are mostly the
// client's. It serves one connection at a time.
func serveCannedPrice(b *testing.B) string {
	body := `{"sku":"A1","name":"` + strings.Repeat("a", 400) + `","tags":["a","b"],"price":19.99}`
	canned := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		buffer := make([]byte, 4<<10)
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			for n, err := conn.Read(buffer); err == nil; n, err = conn.Read(buffer) {
				if bytes.HasSuffix(buffer[:n], []byte("\r\n\r\n")) {
					_, _ = conn.Write(canned)
				}
			}
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}
