//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

func startAlertmanager(t *testing.T, address string) (stop func()) {
	t.Helper()
	folder := t.TempDir()
	config := filepath.Join(folder, "alertmanager.yml")
	probetest.Must(t, os.WriteFile(config, []byte("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n"), 0o600))
	stop = start(t, nil, "prometheus-alertmanager",
		"--config.file="+config, "--storage.path="+folder, "--web.listen-address="+address, "--cluster.listen-address=")
	awaitOK(t, http.DefaultClient, "http://"+address+"/-/ready")
	return stop
}

func TestAlertmanagerInstancesFireOutliveARestartAndResolve(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	first, second := fmt.Sprint("127.0.0.1:", freePort()), fmt.Sprint("127.0.0.1:", freePort())
	stopFirst := startAlertmanager(t, first)
	awaitAlerts := func(address string, parts ...string) {
		t.Helper()
		probetest.Eventually(t, fmt.Sprint(address, " to have ", parts), func() bool {
			_, alerts := probetest.Fetch(t, http.MethodGet, "http://"+address+"/api/v2/alerts", "")
			for _, part := range parts {
				if !strings.Contains(alerts, part) {
					return false
				}
			}
			return strings.Count(alerts, "fingerprint") == min(1, len(parts))
		})
	}
	p := probetest.New(t, fmt.Sprintf(`
notifiers: [{name: am, alertmanager: {urls: ["http://%s", "http://%s"]}}]
services: [{name: checkout, labels: {team: payments}, readiness: {at_risk_after: 0, http: {urls: ["%[3]s/ready"], every: 200ms}}}]
journeys: [{name: pay, service: checkout, every: 300ms, steps: [{url: "%[3]s/pay"}]}]
`, first, second, target.URL)).Start()
	p.AwaitVerdict("checkout", alerting.Healthy)

	// The second instance is down, which must not hold up the first.
	target.Set(probetest.Broken, "/ready")
	awaitAlerts(first, `"severity":"warning"`, `"verdict":"at_risk"`)
	target.Set(probetest.Broken, "/pay")
	critical := []string{`"alertname":"ProbeServiceUnhealthy"`, `"severity":"critical"`, `"team":"payments"`, "checkout is down"}
	awaitAlerts(first, critical...)

	stopFirst()
	startAlertmanager(t, first)
	startAlertmanager(t, second)
	awaitAlerts(first, critical...)
	awaitAlerts(second, critical...)

	target.Set(probetest.Up, "/pay", "/ready")
	awaitAlerts(first)
	awaitAlerts(second)
	p.Expect("notify-test am", 0, "✓ am/1", "✓ am/2")
}
