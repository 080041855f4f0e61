package transport

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

func TestMemoryOfChainsIsBoundedAndHoldsTenThousand(t *testing.T) {
	memory := chainMemory{chains: map[chainKey]*verifiedChain{}}
	now := time.Now()
	round := func(hosts int) (known int) {
		for i := range hosts {
			key := chainKey{sent: sha256.Sum256(fmt.Append(nil, i))}
			if memory.recall(key, now) != nil {
				known++
			}
			memory.remember(key, &verifiedChain{from: now, until: now.Add(time.Minute)})
		}
		return known
	}
	round(10_000)
	if known := round(10_000); known != 10_000 {
		t.Errorf("%d of 10,000 were known", known)
	}
	const tooMany = mostChains * 11 / 10
	round(tooMany)
	if known := round(tooMany); known < tooMany/2 || len(memory.chains) > mostChains {
		t.Errorf("%d of %d were known, and %d are held", known, tooMany, len(memory.chains))
	}
}

func TestClosedHTTP2ConnectionIsFreedAndSendsNothing(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	settings := Settings{ConnectTimeout: 10 * time.Second, TLSTimeout: 10 * time.Second, InsecureTLS: true, Proxy: NoProxy}
	dest := destination{dialer: DialerFor(settings, nil, nil)}
	dest.to = guard.Origin{Scheme: "https", Address: server.Listener.Addr().String()}
	t.Cleanup(func() {
		server.Close()
		if n := requests.Load(); n != 0 {
			t.Errorf("the server got %d requests", n)
		}
	})
	// On a busy machine, any one try may come too early to stop the library's timer.
	for range 10 {
		opened := time.Now()
		conn, err := dest.connectHTTP(t.Context(), &report.Timings{})
		if err != nil || conn.streams == nil {
			t.Fatalf("no HTTP/2 connection: %v", err)
		}
		held := weak.Make(conn.Conn.(*tls.Conn))
		conn.close()
		for time.Since(opened) < time.Second {
			time.Sleep(20 * time.Millisecond)
			if runtime.GC(); held.Value() == nil {
				return
			}
		}
	}
	t.Error("every closed connection was still held after a second")
}
