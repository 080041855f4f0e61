package checks

import (
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestEachRunOfACrowdThatHangsIsSentOnceAndTimesOut(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		const runs = 300
		var requests atomic.Int32
		mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			<-r.Context().Done()
		})
		mux.Handle("/well", reply(200, ""))
		steps := []Step{{URL: "http://shop.test/hang"}}
		var crowd sync.WaitGroup
		for i := range runs {
			j := compile(m.t, Spec{Name: "j" + strconv.Itoa(i), Proxy: NoProxy, Timeout: 5 * time.Second, Steps: steps})
			crowd.Go(func() {
				result, err := j.Run(m.ctx, RunOptions{})
				if err != nil || result.Failure == nil || result.Failure.Class != ClassTimeout {
					m.t.Errorf("a run ended with %+v and %v", result.Failure, err)
				}
			})
		}
		time.Sleep(time.Second)
		during := m.IsCrowded()
		if result := m.mustRun(Spec{Steps: []Step{{URL: "http://shop.test/well"}}}); result.Outcome != Pass {
			m.t.Errorf("a run beside the crowd failed: %+v", result.Failure)
		}
		crowd.Wait()
		if !during || m.IsCrowded() || requests.Load() != runs {
			m.t.Errorf("crowded during the runs: %t, after them: %t; %d requests", during, m.IsCrowded(), requests.Load())
		}
	})
}
