package checks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/host"
)

// smallMachine is a host in virtual time, on which every address leads to one HTTP server.
type smallMachine struct {
	*host.Host
	t        *testing.T
	ctx      context.Context
	accepted chan net.Conn
	closed   chan struct{}
	closing  sync.Once
}

func (m *smallMachine) Accept() (net.Conn, error) {
	select {
	case conn := <-m.accepted:
		return conn, nil
	case <-m.closed:
		return nil, net.ErrClosed
	}
}

func (m *smallMachine) Close() error {
	m.closing.Do(func() { close(m.closed) })
	return nil
}

func (m *smallMachine) Addr() net.Addr { return &net.TCPAddr{} }

// onSmallMachine gives the machine room for one large body at a time, and one slow one.
func onSmallMachine(t *testing.T, test func(*smallMachine, *http.ServeMux)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		m := &smallMachine{t: t, accepted: make(chan net.Conn), closed: make(chan struct{})}
		m.Host = host.New(host.Machine{Descriptors: 1024, Memory: 16 << 20, Dial: func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			m.accepted <- far
			return near, nil
		}})
		m.ctx = host.With(t.Context(), m.Host)
		mux := http.NewServeMux()
		server := &http.Server{Handler: mux, ErrorLog: log.New(io.Discard, "", 0), Protocols: new(http.Protocols)}
		server.Protocols.SetHTTP1(true)
		server.Protocols.SetUnencryptedHTTP2(true)
		go func() { _ = server.Serve(m) }()
		test(m, mux)
		_ = server.Close()
		time.Sleep(time.Hour) // for the handlers that sleep
	})
}

func (m *smallMachine) run(spec Spec) (Result, error) {
	spec.Proxy = NoProxy
	return compile(m.t, spec).Run(m.ctx, RunOptions{})
}

func (m *smallMachine) mustRun(spec Spec) Result {
	m.t.Helper()
	result, err := m.run(spec)
	if err != nil {
		m.t.Fatalf("the run was dropped: %v", err)
	}
	return result
}

func wantLack(t *testing.T, of host.Resource, result Result, err error) {
	t.Helper()
	if lack, ok := errors.AsType[*host.Lack](err); !ok || lack.Of != of {
		t.Errorf("want a lack of %s, got %v with outcome %q and %+v", of, err, result.Outcome, result.Failure)
	}
}

// pausing answers once a pause of the process is over.
func (m *smallMachine) pausing(pause time.Duration, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		m.Pause(pause)
		time.Sleep(pause)
		then(w, r)
	}
}

func neverAnswer(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestAShortageAtAnyDialDropsTheRun(t *testing.T) {
	token := &Auth{OAuth2: &OAuth2{TokenURL: "http://login.short.test/", ClientID: "probe", ClientSecret: "hunter22"}}
	for of, failure := range map[host.Resource]error{
		host.Descriptors: &net.DNSError{Name: "short.test", Err: "dial udp 127.0.0.1:53: socket: " + syscall.EMFILE.Error()},
		host.Buffers:     os.NewSyscallError("connect", syscall.ENOBUFS),
		host.Memory:      os.NewSyscallError("socket", syscall.ENOMEM),
	} {
		machine := host.Machine{Dial: func(context.Context, string, string) (net.Conn, error) { return nil, failure }}
		for _, spec := range []Spec{
			{Steps: []Step{{URL: "http://short.test/"}}},
			{Steps: []Step{{URL: "https://short.test/"}}, Proxy: "http://proxy.test"},
			{Steps: []Step{{URL: "https://short.test/"}}, Proxy: "socks5://proxy.test"},
			{Steps: []Step{{URL: "http://short.test/", Auth: token}}},
			{Steps: []Step{checkout("http://short.test/")}},
			{Steps: []Step{{Protocol: WebSocket{URL: "ws://short.test/"}}}},
			{Steps: []Step{{Protocol: GRPC{Address: "short.test:443", Method: "shop.v1.Shop/GetPrice"}}}},
			{Steps: []Step{{Protocol: TCP{Address: "short.test:25"}}}},
			{Steps: []Step{{Protocol: TLS{Address: "short.test"}}}},
		} {
			result, err := compile(t, spec).Run(host.With(t.Context(), host.New(machine)), RunOptions{})
			wantLack(t, of, result, err)
		}
	}
}

func TestARunThatAPauseSpoiledIsDropped(t *testing.T) {
	get := Step{URL: "http://shop.test/"}
	for name, spec := range map[string]Spec{
		"timeout":  {Timeout: 2 * time.Second, Steps: []Step{get}},
		"slow":     {Slow: time.Second, Steps: []Step{get}},
		"duration": {Steps: []Step{{URL: get.URL, Expect: []Text{`duration < duration("1s")`}}}},
		"poll":     {Timeout: 4 * time.Second, Steps: []Step{{URL: get.URL, Poll: &Poll{Until: "json.done"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
				mux.Handle("/", m.pausing(3*time.Second, reply(200, `{"done":false}`)))
				result, err := m.run(spec)
				wantLack(m.t, host.CPU, result, err)
			})
		})
	}
}

func TestAShortPauseExplainsTheTimeoutOfAJourneyWithLittleTimeToSpare(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		slowly := func(http.ResponseWriter, *http.Request) { time.Sleep(8 * time.Second) }
		mux.HandleFunc("/usual", slowly)
		mux.Handle("/paused", m.pausing(3*time.Second, slowly))
		wantPass(m.t, m.mustRun(Spec{Steps: []Step{{URL: "http://shop.test/usual"}}}))
		result, err := m.run(Spec{Steps: []Step{{URL: "http://shop.test/paused"}}})
		wantLack(m.t, host.CPU, result, err)
	})
}

func TestAPauseExcusesNothingThatItCannotExplain(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		mux.Handle("/hangs", m.pausing(2*time.Second, neverAnswer))
		mux.Handle("/broken", m.pausing(6*time.Second, reply(500, "")))
		mux.Handle("/slow", m.pausing(time.Second, func(http.ResponseWriter, *http.Request) { time.Sleep(3 * time.Second) }))
		mux.HandleFunc("/throttled", func(_ http.ResponseWriter, r *http.Request) {
			for ; r.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
				m.Pause(90 * time.Millisecond)
			}
		})
		hang := m.mustRun(Spec{Steps: []Step{{URL: "http://shop.test/hangs"}}})
		wantFailure(m.t, hang, ClassTimeout, "no answer")
		wantFailure(m.t, hang, ClassTimeout, "probe itself was held up for 2s")
		wantFailure(m.t, m.mustRun(Spec{Steps: []Step{{URL: "http://shop.test/broken"}}}), ClassStatus, "500")
		quick := Step{URL: "http://shop.test/slow", Expect: []Text{`duration < duration("2s")`}}
		wantFailure(m.t, m.mustRun(Spec{Steps: []Step{quick}}), ClassExpect, "duration is 4s")
		if r := m.mustRun(Spec{Slow: 2 * time.Second, Steps: []Step{{URL: quick.URL}}}); r.Outcome != Slow {
			m.t.Errorf("a slow answer is %s", r.Outcome)
		}
		wantFailure(m.t, m.mustRun(Spec{Steps: []Step{{URL: "http://shop.test/throttled"}}}), ClassTimeout, "no answer")
	})
}

func TestADryRunIsJudgedHoweverLongProbeWasPaused(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		mux.Handle("/writes", m.pausing(time.Minute, reply(201, `{"order":1}`)))
		mux.Handle("/honours", m.pausing(time.Minute, reply(200, `{"dry_run":true}`)))
		mux.Handle("/hangs", m.pausing(time.Second, neverAnswer))
		wantFailure(m.t, m.mustRun(Spec{Steps: []Step{checkout("http://shop.test/writes")}}), ClassProof, "201 Created without proof")
		wantPass(m.t, m.mustRun(Spec{Steps: []Step{checkout("http://shop.test/honours")}}))
		wantFailure(m.t, m.mustRun(Spec{Steps: []Step{checkout("http://shop.test/hangs")}}), ClassTimeout, "no answer")
	})
}

func TestWorkOnAnAnswerStopsAtTheDeadline(t *testing.T) {
	for _, expect := range []Text{`html.count("td:nth-child(2n)") == 0`, `[1, 2, 3].all(n, html.count("td:nth-child(2n)") == 0)`} {
		s := serve(t, reply(200, "<table><tr>"+strings.Repeat("<td>", 400_000))) // each is compared with all that come before it
		spec := Spec{Timeout: 2 * time.Second, Steps: []Step{{URL: s.url("/"), Expect: []Text{expect}}}}
		result, err := compile(t, spec).Run(t.Context(), RunOptions{})
		wantLack(t, host.CPU, result, err)
	}
}

func TestAHangAfterASlowPassIsNotExcusedForEverOnAThrottledProbe(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		mux.HandleFunc("/slow", func(http.ResponseWriter, *http.Request) { time.Sleep(8 * time.Second) })
		mux.HandleFunc("/hangs", func(_ http.ResponseWriter, r *http.Request) {
			for ; r.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
				m.Pause(80 * time.Millisecond)
			}
		})
		wantPass(m.t, m.mustRun(Spec{Steps: []Step{{URL: "http://shop.test/slow"}}}))
		hang := Spec{Steps: []Step{{URL: "http://shop.test/hangs"}}}
		for range 3 {
			result, err := m.run(hang)
			wantLack(m.t, host.CPU, result, err)
		}
		for range 3 {
			wantFailure(m.t, m.mustRun(hang), ClassTimeout, "no answer")
		}
	})
}

func TestDroppedRunsLeaveTheBudgetOfTheirOriginAlone(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		mux.Handle("/", m.pausing(10*time.Second, neverAnswer))
		journeys := readers(m.t, crowdSize, "http://shop.test")
		ledger := NewLedger(LedgerOptions{})
		for _, j := range journeys {
			result, err := j.Run(m.ctx, RunOptions{Ledger: ledger})
			wantLack(m.t, host.CPU, result, err)
		}
		admitted := 0
		for ledger.Admit(journeys[0], RunOptions{Trigger: Scheduled, Pod: &Pod{}}) == 0 {
			admitted++
		}
		if admitted != mostCredit {
			m.t.Errorf("the budget holds %d runs", admitted)
		}
	})
}

func TestADryRunIsRecordedWhenItStartsAndNotWhileItWaitsForDescriptors(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		mux.Handle("/orders", reply(200, `{"count":0}`))
		mux.Handle("/products/", reply(200, `{"dry_run":true}`))
		var leases []*host.Lease
		for full := false; !full; {
			waiting, cancel := context.WithTimeout(m.ctx, time.Second)
			lease, err := host.Admit(m.ctx, waiting, fmt.Sprint(len(leases)))
			cancel()
			full = err != nil
			leases = append(leases, lease)
		}
		time.AfterFunc(25*time.Second, func() { leases[0].End(false) })

		var ahead DryRunRecord
		ledger := NewLedger(LedgerOptions{OnDryRun: func(record DryRunRecord, awaited bool) <-chan struct{} {
			if awaited {
				ahead = record
			}
			return nil
		}})
		result, err := matrix(m.t, "buy", 1, ordersVerify())[0].Run(m.ctx, RunOptions{Ledger: ledger})
		if err != nil {
			m.t.Fatal(err)
		}
		if early := result.StartedAt.Sub(ahead.Unconfirmed[0].EndedAt); early > 0 {
			m.t.Errorf("after a crash, the run would be taken to have ended %s before it began", early)
		}
	})
}

func TestAPauseIsNotReportedAsASlowPhase(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		mux.Handle("/", m.pausing(2*time.Second, reply(500, "")))
		result := m.mustRun(Spec{Steps: []Step{{URL: "http://shop.test/"}}})
		if timings := result.Steps[0].Timings; timings != (Timings{}) {
			m.t.Errorf("the timings are %+v", timings)
		}
	})
}
