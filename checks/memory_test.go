package checks

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/step/grpcstep"
	"github.com/probe/probe/internal/host"
)

var largeDocument = `{"id":7,"text":"` + strings.Repeat("a", 2*answer.SmallBody) + `","end":true}`

// occupy takes the whole budget for a purpose, until it is released.
func (m *smallMachine) occupy(purpose host.Purpose) (release func()) {
	light, heavy := m.Hold(purpose), m.Hold(purpose)
	if !light.TryGrow(1) || !heavy.TryGrow(1<<30) {
		m.t.Fatal("the budget is not free")
	}
	light.Fit(1 << 30)
	return func() {
		light.Release()
		heavy.Release()
	}
}

func gzipped(body string) http.HandlerFunc {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, body)
	_ = w.Close()
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(packed.Bytes())
	}
}

func serveLargeAnswers(mux *http.ServeMux) {
	mux.Handle("/plain", reply(200, largeDocument))
	mux.Handle("/packed", gzipped(largeDocument))
	mux.Handle("/page", reply(200, strings.Repeat("<p>a", 20_000)))
	mux.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		if socket, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			_ = socket.WriteMessage(websocket.TextMessage, []byte(largeDocument))
			_, _, _ = socket.ReadMessage()
			_ = socket.Close()
		}
	})
	mux.HandleFunc("/"+grpcstep.HealthMethod, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/grpc")
		message := bytes.Repeat([]byte{8, 1}, answer.SmallBody) // status: SERVING, over and over
		_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...))
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	})
}

func TestWaitingForMemoryIsNotTheServicesLatency(t *testing.T) {
	const atOnce = `duration < duration("1ms")`
	for name, c := range map[string]struct {
		full host.Purpose
		step Step
	}{
		"plain":     {host.Body, Step{URL: "http://shop.test/plain", Expect: []Text{"json.end", atOnce}}},
		"packed":    {host.Body, Step{URL: "http://shop.test/packed", Expect: []Text{"json.end", atOnce}}},
		"json":      {host.Work, Step{URL: "http://shop.test/plain", Expect: []Text{"json.end", atOnce}}},
		"html":      {host.Work, Step{URL: "http://shop.test/page", Expect: []Text{`html.count("p") == 20000`, atOnce}}},
		"websocket": {host.Body, Step{Protocol: WebSocket{URL: "ws://shop.test/socket"}, Expect: []Text{"json.end", atOnce}}},
		"until":     {host.Work, Step{Protocol: WebSocket{URL: "ws://shop.test/socket", Until: "json.end"}, Expect: []Text{atOnce}}},
		"grpc body": {host.Body, Step{Protocol: GRPC{Address: "shop.test:80", Plaintext: true}, Expect: []Text{atOnce}}},
		"grpc work": {host.Work, Step{Protocol: GRPC{Address: "shop.test:80", Plaintext: true}, Expect: []Text{atOnce}}},
		"tcp": {host.Body, Step{
			Protocol: TCP{Address: "shop.test:80", Send: "GET /plain HTTP/1.0\r\n\r\n", Until: `body.endsWith("true}")`},
			ReadOnly: "it is only a GET", Expect: []Text{atOnce},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
				serveLargeAnswers(mux)
				time.AfterFunc(20*time.Second, m.occupy(c.full))
				start := time.Now()
				r := m.mustRun(Spec{Timeout: 2 * time.Second, Slow: time.Second, Steps: []Step{c.step, {URL: "http://shop.test/page"}}})
				wantPass(m.t, r)
				if time.Since(start) != 20*time.Second || r.Duration != 0 || r.Steps[0].Duration != 0 {
					m.t.Errorf("in %s, the run took %s and its step %s", time.Since(start), r.Duration, r.Steps[0].Duration)
				}

				defer m.occupy(c.full)()
				r, err := m.run(Spec{Steps: []Step{c.step}})
				wantLack(m.t, host.Memory, r, err)
			})
		})
	}
}

func TestSmallAndUnreadAnswersNeedNoBudget(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		serveLargeAnswers(mux)
		mux.Handle("/small", gzipped(`{"ok":true}`))
		mux.Handle("/broken", reply(500, "größe "+strings.Repeat("é", 1<<20)))
		m.occupy(host.Body)
		m.occupy(host.Work)
		start := time.Now()
		r := m.mustRun(Spec{Steps: []Step{
			{URL: "http://shop.test/small", Expect: []Text{"json.ok"}},
			{URL: "http://shop.test/plain"}, {URL: "http://shop.test/packed"}, {URL: "http://shop.test/broken"},
		}})
		wantFailure(m.t, r, ClassStatus, "größe ééé")
		if waited := time.Since(start); waited != 0 {
			m.t.Errorf("the run waited %s", waited)
		}
	})
}

func TestADryRunThatWaitedForMemoryIsJudged(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		mux.Handle("/writes", reply(201, largeDocument))
		mux.Handle("/honours", reply(200, `{"dry_run":true,`+largeDocument[1:]))
		m.occupy(host.Body)
		m.occupy(host.Work)
		wantPass(m.t, m.mustRun(Spec{Timeout: time.Second, Steps: []Step{checkout("http://shop.test/honours")}}))
		r := m.mustRun(Spec{Timeout: time.Second, Steps: []Step{checkout("http://shop.test/writes")}})
		wantFailure(m.t, r, ClassProof, "json.dry_run is missing")
	})
}

func TestBodiesThatNeverEndStillFailAndHoldUpNobody(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		serveLargeAnswers(mux)
		mux.HandleFunc("/stalls", func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, largeDocument[:answer.SmallBody*3/2])
			<-r.Context().Done()
		})
		var running sync.WaitGroup
		for i := range 5 {
			running.Go(func() {
				step := Step{URL: "http://shop.test/stalls", Expect: []Text{"json.end"}}
				r, err := m.run(Spec{Name: fmt.Sprint(i), Timeout: time.Minute, Steps: []Step{step}})
				if err != nil || r.Failure == nil || r.Failure.Class != ClassTimeout {
					m.t.Errorf("a body that never ends gave %v and %+v", err, r.Failure)
				}
			})
		}
		synctest.Wait()
		start := time.Now()
		wantPass(m.t, m.mustRun(Spec{Steps: []Step{{URL: "http://shop.test/plain", Expect: []Text{"json.end"}}}}))
		if waited := time.Since(start); waited > 5*answer.SlowBody {
			m.t.Errorf("a healthy journey waited %s", waited)
		}
		running.Wait()
	})
}

func TestALargeAnswerServesTheNextStepAndIsThenGivenBack(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		serveLargeAnswers(mux)
		mux.HandleFunc("/7/7", func(w http.ResponseWriter, _ *http.Request) {
			m.occupy(host.Body)()
			m.occupy(host.Work)()
			w.WriteHeader(http.StatusGone)
		})
		r := m.mustRun(Spec{Steps: []Step{
			{URL: "http://shop.test/plain", Expect: []Text{"json.end"}, Capture: []Field{{"all", "json"}}},
			{URL: "http://shop.test/{{ json.id }}/{{ vars.all.id }}"},
		}})
		wantFailure(m.t, r, ClassStatus, "410")
		if checks := r.Steps[0].Checks; len(checks) != 1 || !checks[0].Passed {
			m.t.Errorf("the step that passed shows %+v", checks)
		}
	})
}

func TestAPageThatExplodesAsItIsParsedIsStopped(t *testing.T) {
	var page strings.Builder
	page.WriteString("<p>")
	for i := range 400 {
		fmt.Fprintf(&page, "<b id=%d>", i)
	}
	page.WriteString(strings.Repeat("<p>a", 500_000)) // each gets a copy of all 400
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		mux.Handle("/", reply(200, page.String()))
		r, err := m.run(Spec{Steps: []Step{{URL: "http://shop.test/", Expect: []Text{`html.count("p") > 0`}}}})
		wantLack(m.t, host.Memory, r, err)
	})
}
