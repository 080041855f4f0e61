//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

// identity is a certificate with its key, also as PEM.
type identity struct {
	certificate     *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM string
}

// issue makes a certificate that ca signs or, without one, a CA.
func issue(t *testing.T, ca *identity, name string) *identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	probetest.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IsCA: ca == nil, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 90),
	}
	if ca == nil {
		ca = &identity{certificate: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.certificate, key.Public(), ca.key)
	probetest.Must(t, err)
	certificate, err := x509.ParseCertificate(der)
	probetest.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	probetest.Must(t, err)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return &identity{certificate, key, encode("CERTIFICATE", der), encode("PRIVATE KEY", keyDER)}
}

// mountSecret replaces all the files of folder/secret at once, as the kubelet does.
func mountSecret(t *testing.T, folder string, client *identity, password string) {
	t.Helper()
	version := t.TempDir()
	for name, text := range map[string]string{"tls.crt": client.certPEM, "tls.key": client.keyPEM, "password": password + "\n"} {
		writeFile(t, filepath.Join(version, name), text)
	}
	probetest.Must(t, os.Symlink(version, filepath.Join(folder, "next")))
	probetest.Must(t, os.Rename(filepath.Join(folder, "next"), filepath.Join(folder, "secret")))
}

func TestNginxWithMutualTLSAndCredentialsThatRotate(t *testing.T) {
	t.Parallel()
	folder, port, ca := t.TempDir(), freePort(), issue(t, nil, "ca.test")
	in := func(name string) string { return filepath.Join(folder, name) }
	server := issue(t, ca, "shop.test")
	writeFile(t, in("ca.pem"), ca.certPEM)
	writeFile(t, in("server.pem"), server.certPEM+server.keyPEM)
	writeFile(t, in("users"), "probe:{PLAIN}first-password\n")
	writeFile(t, in("html/index.html"), "<h1>Gr\xf6\xdfe</h1>"+strings.Repeat("<p>filler</p>", 100))
	writeFile(t, in("nginx.conf"), fmt.Sprintf(`
daemon off; master_process off; user root; pid nginx.pid; events {}
http {
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  log_format seen '$status $server_protocol $host $ssl_server_name $ssl_client_s_dn $remote_user $sent_http_content_encoding';
  access_log access.log seen;
  server {
    listen 127.0.0.1:%d ssl http2;
    ssl_protocols TLSv1.3; ssl_certificate server.pem; ssl_certificate_key server.pem;
    ssl_client_certificate ca.pem; ssl_verify_client on;
    auth_basic shop; auth_basic_user_file users;
    root html; gzip on; charset windows-1252;
  }
}`, port))
	start(t, nil, "nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr")
	probetest.Eventually(t, "nginx", func() bool {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && conn.Close() == nil
	})
	awaitSeen := func(client string) {
		t.Helper()
		line := "200 HTTP/2.0 shop.test shop.test CN=" + client + " probe gzip"
		probetest.Eventually(t, "nginx to log "+line, func() bool { return strings.Contains(readFile(t, in("access.log")), line) })
	}

	config := fmt.Sprintf(`
journeys:
  - name: shop
    every: 200ms
    base_url: https://shop.test
    proxy: off
    resolve: {shop.test: "127.0.0.1:%d"}
    auth: {basic: {user: probe, password: "${file:secret/password}"}}
    tls:
      ca: ${file:%s}
      cert: ${file:secret/tls.crt}
      key: ${file:secret/tls.key}
    steps:
      - url: /
        expect: ['html.text("h1") == "Größe"', 'tls.version == "1.3" && tls.issuer == "CN=ca.test"']
`, port, in("ca.pem"))
	p := probetest.New(t, config)
	mountSecret(t, p.Folder, issue(t, ca, "first"), "first-password")
	shown := p.Expect("check --verbose", 0, "HTTP/2.0 200", "Content-Encoding: gzip", "charset=windows-1252")
	awaitSeen("first")
	for without, want := range map[string]string{"ca:": "unknown authority", "cert: key:": "No required SSL certificate", "auth:": "401"} {
		less := config
		for key := range strings.FieldsSeq(without) {
			less = strings.Replace(less, key, "x-"+key, 1)
		}
		p.Configure(less)
		p.Expect("check", 1, want)
	}

	p.Configure(config)
	p.Start().AwaitVerdict("shop", alerting.Healthy)
	mountSecret(t, p.Folder, issue(t, ca, "second"), "first-password")
	awaitSeen("second")
	writeFile(t, in("users"), "probe:{PLAIN}second-password\n")
	p.AwaitVerdict("shop", alerting.Failing)
	mountSecret(t, p.Folder, issue(t, ca, "second"), "second-password")
	p.AwaitVerdict("shop", alerting.Healthy)
	shown += p.Log.String() + p.Text("/api/v1/journeys/shop/runs")
	if strings.Contains(shown, "-password") || strings.Contains(shown, "PRIVATE KEY") {
		t.Errorf("a secret shows in:\n%s", shown)
	}
}
