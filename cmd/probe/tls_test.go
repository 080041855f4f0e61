package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

func writePEM(t *testing.T, path, kind string, der []byte) {
	t.Helper()
	probetest.Must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}

// writeIdentity writes NAME.pem and NAME.key.
func writeIdentity(t *testing.T, folder, name string) *x509.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	probetest.Must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	probetest.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	probetest.Must(t, err)
	writePEM(t, filepath.Join(folder, name+".pem"), "CERTIFICATE", der)
	writePEM(t, filepath.Join(folder, name+".key"), "PRIVATE KEY", key)
	certificate, err := x509.ParseCertificate(der)
	probetest.Must(t, err)
	return certificate
}

func TestClientCertificate(t *testing.T) {
	t.Parallel()
	p, known := probetest.New(t, ""), x509.NewCertPool()
	known.AddCert(writeIdentity(t, p.Folder, "client"))
	writeIdentity(t, p.Folder, "stranger")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "known")
	}))
	server.TLS = &tls.Config{
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: known, MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS12,
	}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	writePEM(t, filepath.Join(p.Folder, "ca.pem"), "CERTIFICATE", server.Certificate().Raw)

	for _, c := range []struct {
		tls  string
		code int
		want string
	}{
		{`cert: "${file:client.pem}", key: "${file:client.key}"`, 0, "PASS"},
		{``, 1, "tls: "},
		{`cert: "${file:stranger.pem}", key: "${file:stranger.key}"`, 1, "tls: "},
		{`cert: "${file:client.pem}", key: "${file:stranger.key}"`, 2, "probe.yaml:4:44: this is not a usable key for the certificate"},
		{`cert: "${file:client.pem}"`, 2, "the certificate has no key"},
		{`cert: client.pem, key: client.key`, 2, "read it with ${file:client.pem}"},
	} {
		p.Configure(fmt.Sprintf(`defaults: {tls: {ca: "${file:ca.pem}"}}
journeys:
  - name: behind-mutual-tls
    tls: {%s}
    steps: [{url: %q, expect: ["body == 'known'"]}]
`, c.tls, server.URL))
		p.Expect("check", c.code, c.want)
	}
}
