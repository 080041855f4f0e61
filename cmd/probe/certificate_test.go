package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestCertificateThatExpiresSoonIsOneWarningAndNoOutage(t *testing.T) {
	t.Parallel()
	public, private, err := ed25519.GenerateKey(nil)
	probetest.Must(t, err)
	end := time.Now().Add(5*24*time.Hour + time.Hour)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: end.AddDate(0, 0, -90), NotAfter: end}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	probetest.Must(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	server.StartTLS()
	t.Cleanup(server.Close)

	p := probetest.New(t, fmt.Sprintf(`defaults: {every: 200ms, tls: {ca: "${file:ca.pem}"}}
journeys: [{name: home, service: shop, matrix: {page: [a, b]}, steps: [{url: "%s/${matrix.page}"}]}]`, server.URL))
	writePEM(t, filepath.Join(p.Folder, "ca.pem"), "CERTIFICATE", der)
	p.Start().AwaitVerdict("shop", alerting.Healthy)
	probetest.Eventually(t, "the warning", func() bool { return len(p.Incidents()) > 0 })
	incidents := p.Incidents()
	if i := incidents[0]; len(incidents) != 1 || i.Kind != alerting.Certificate || i.Severity != alerting.Warning ||
		!strings.HasSuffix(i.Title, "expires in 5 days") {
		t.Errorf("the incidents are %+v", incidents)
	}
	if page := p.Text("/incident?id=" + incidents[0].ID); !strings.Contains(page, "Renew it") {
		t.Errorf("the incident's page does not say what to do:\n%s", page)
	}
	want := `probe_journey_certificate_expiry_timestamp_seconds{journey="home (b)",service="shop"} `
	if !strings.Contains(p.Text("/metrics"), want) {
		t.Errorf("the metrics have no %s", want)
	}
}
