package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

// authority is a private CA, whose certificate is ca.pem in its folder.
type authority struct {
	t           *testing.T
	folder      string
	certificate *x509.Certificate
	key         ed25519.PrivateKey
}

func newAuthority(t *testing.T, folder string) *authority {
	t.Helper()
	a := &authority{t: t, folder: folder}
	a.certificate, a.key = a.write("ca", &x509.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true})
	return a
}

func (a *authority) write(name string, template *x509.Certificate) (*x509.Certificate, ed25519.PrivateKey) {
	public, private, err := ed25519.GenerateKey(nil)
	probetest.Must(a.t, err)
	parent, signer := a.certificate, a.key
	template.NotAfter = time.Now().Add(time.Hour)
	if parent == nil {
		parent, signer = template, private
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, public, signer)
	probetest.Must(a.t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	probetest.Must(a.t, err)
	writePEM(a.t, filepath.Join(a.folder, name+".pem"), "CERTIFICATE", der)
	writePEM(a.t, filepath.Join(a.folder, name+".key"), "PRIVATE KEY", key)
	certificate, err := x509.ParseCertificate(der)
	probetest.Must(a.t, err)
	return certificate, private
}

// issue writes NAME.pem and NAME.key for localhost, and not for 127.0.0.1.
func (a *authority) issue(name string) *x509.Certificate {
	certificate, _ := a.write(name, &x509.Certificate{DNSNames: []string{"localhost"}})
	return certificate
}

func (a *authority) client() *http.Client {
	roots := x509.NewCertPool()
	roots.AddCert(a.certificate)
	return &http.Client{
		Timeout: probetest.Patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DisableKeepAlives: true,
			TLSClientConfig:   &tls.Config{RootCAs: roots, ServerName: "localhost", MinVersion: tls.VersionTLS12},
		},
	}
}

func tlsConfig(target *probetest.Target, admin, listeners string) string {
	return fmt.Sprintf("journeys: [{name: home, steps: [{url: %q}]}]\n"+
		"listen: {admin: %q, public: '127.0.0.1:0', admin_token: open-sesame, %s}", target.URL, admin, listeners)
}

func TestListenersSpeakTLSAndPickUpARotatedCertificate(t *testing.T) {
	t.Parallel()
	const both = `admin_tls: {cert: "${file:admin.pem}", key: "${file:admin.key}"}, ` +
		`public_tls: {cert: "${file:public.pem}", key: "${file:public.key}"}`
	target := probetest.NewTarget(t)
	p := probetest.New(t, tlsConfig(target, "127.0.0.1:0", both))
	ca := newAuthority(t, p.Folder)
	serves := func(address string, certificate *x509.Certificate) bool {
		res, err := ca.client().Get(address)
		probetest.Must(t, err)
		probetest.Must(t, res.Body.Close())
		return res.StatusCode == http.StatusOK && res.TLS.PeerCertificates[0].Equal(certificate)
	}
	admin, public := ca.issue("admin"), ca.issue("public")
	p.Start()
	if !serves(p.Admin+"/healthz", admin) || !serves(p.Public, public) {
		t.Fatal("a listener does not serve its own certificate")
	}
	admin, public = ca.issue("admin"), ca.issue("public")
	probetest.Eventually(t, "the new certificates", func() bool { return serves(p.Admin+"/healthz", admin) && serves(p.Public, public) })

	res, err := ca.client().PostForm(p.Admin+"/sign-in", url.Values{"token": {"open-sesame"}})
	probetest.Must(t, err)
	probetest.Must(t, res.Body.Close())
	if len(res.Cookies()) != 1 || !res.Cookies()[0].Secure {
		t.Errorf("cookies %v", res.Cookies())
	}

	address := strings.TrimPrefix(p.Admin, "https://")
	byName := strings.Replace(p.Admin, "127.0.0.1", "localhost", 1)
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "found.yml"), []byte(tlsConfig(target, address, both)), 0o600))
	p.Expect("status -c found.yml", 0, "home")
	p.Expect("health -c found.yml", 0, "ok")
	p.Expect("health --addr "+address, 1, "speaks TLS; write --addr https://")
	p.Expect("status --addr "+byName, 4, "is not trusted", "PROBE_ADMIN_CA")
	p.Env = []string{"PROBE_ADMIN_CA=ca.pem", "PROBE_ADMIN_TOKEN=open-sesame"}
	p.Expect("status --addr "+byName, 0, "home")
	p.Expect("status --addr "+p.Admin, 4, "is not trusted", "127.0.0.1")
	p.Expect("status --addr "+strings.TrimPrefix(target.URL, "http://"), 4, "does not speak TLS")
	p.Env = []string{"PROBE_ADMIN_CA=ca.key"}
	p.Expect("status --addr "+byName, 2, "there is no PEM certificate in ca.key")
	p.Env = nil
	other := tlsConfig(target, address, strings.ReplaceAll(both, "file:admin", "file:public"))
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "other.yml"), []byte(other), 0o600))
	p.Expect("status -c other.yml", 4, "is not trusted")

	for listeners, why := range map[string]string{
		strings.Replace(both, "admin.key", "public.key", 1): "not a usable key",
		"": "cannot be turned on or off",
	} {
		p.Configure(tlsConfig(target, "127.0.0.1:0", listeners))
		probetest.Eventually(t, "the log to say "+why, func() bool { return strings.Contains(p.Log.String(), why) })
		if !serves(p.Admin+"/healthz", admin) {
			t.Error("a config that was refused changed the certificate")
		}
	}
	p.Stop()
}

func TestMistakesInAListenersTLSAreExplained(t *testing.T) {
	t.Parallel()
	target, p := probetest.NewTarget(t), probetest.New(t, "")
	newAuthority(t, p.Folder).issue("a")
	for given, want := range map[string]string{
		`cert: "${file:a.pem}"`:                        `public_tls has no key; add one, such as key: "${file:tls.key}"`,
		`cert: a.pem, key: a.key`:                      "read it with ${file:tls.crt}",
		`cert: "${file:a.pem}", key: "${file:a.pem}"`:  "there is no PEM private key",
		`cert: "${file:a.pem}", key: "${file:ca.key}"`: "give the two that belong together",
		`cert: "${file:a.pem}", key: "${file:b.key}"`:  "cannot read ${file:b.key}",
	} {
		p.Configure(tlsConfig(target, "127.0.0.1:0", "public_tls: {"+given+"}"))
		p.Expect("validate", 2, "probe.yaml:2:", want)
	}
}
