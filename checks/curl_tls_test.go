package checks

import (
	"bufio"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// testKey is the key of every certificate here, since RSA keys are slow to make.
var testKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // it fails only for a key that is too short
	return key
})

// issueCertificate signs a certificate for 127.0.0.1. Without an issuer, it signs itself.
func issueCertificate(t *testing.T, name string, issuer *x509.Certificate, adjust func(*x509.Certificate)) *x509.Certificate {
	t.Helper()
	c := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true, SubjectKeyId: []byte(name),
	}
	adjust(c)
	if issuer == nil {
		issuer = c
	}
	der, err := x509.CreateCertificate(rand.Reader, c, issuer, testKey().Public(), testKey())
	if err == nil {
		c, err = x509.ParseCertificate(der)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func asAuthority(c *x509.Certificate) { c.IsCA = true }

func asItIs(*x509.Certificate) {}

func pemFile(t *testing.T, kind string, der []byte) (text, path string) {
	t.Helper()
	encoded := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
	path = filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, encoded, 0o600); err != nil {
		t.Fatal(err)
	}
	return string(encoded), path
}

func keyFile(t *testing.T) (text, path string) {
	return pemFile(t, "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(testKey()))
}

func serveChain(t *testing.T, config *tls.Config, chain ...*x509.Certificate) string {
	sent := convertAll(chain, func(c *x509.Certificate) []byte { return c.Raw })
	config.Certificates = []tls.Certificate{{Certificate: sent, PrivateKey: testKey()}}
	return "https://" + listen(t, func(conn net.Conn) {
		secure := tls.Server(conn, config)
		if _, err := http.ReadRequest(bufio.NewReader(secure)); err == nil {
			_, _ = io.WriteString(secure, okLine+okBody)
		}
	})
}

func TestCertificatesAreJudgedAsCurlJudgesThem(t *testing.T) {
	root := issueCertificate(t, "Root", nil, asAuthority)
	middle := issueCertificate(t, "Issuing CA", root, asAuthority)
	leaf := issueCertificate(t, "shop", middle, asItIs)
	stranger := issueCertificate(t, "Stranger", nil, asItIs)
	expired := issueCertificate(t, "shop", root, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) })
	misnamed := issueCertificate(t, "shop", root, func(c *x509.Certificate) { c.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 2)} })
	onlyCommonName := issueCertificate(t, "127.0.0.1", root, func(c *x509.Certificate) { c.IPAddresses = nil })
	roots, rootsFile := pemFile(t, "CERTIFICATE", root.Raw)
	type chain = []*x509.Certificate
	for name, c := range map[string]struct {
		sent    chain
		want    verdict
		message string
	}{
		"whole":              {chain{leaf, middle}, both, ""},
		"out of order":       {chain{leaf, root, stranger, middle, leaf}, both, ""},
		"no intermediate":    {chain{leaf}, neither, `"Issuing CA": the server's chain lacks that intermediate`},
		"signed by itself":   {chain{stranger}, neither, `"Stranger", which signed itself`},
		"expired":            {chain{expired}, neither, "expired at"},
		"for another name":   {chain{misnamed}, neither, "valid for 127.0.0.2"},
		"only a common name": {chain{onlyCommonName}, differs("Common Name"), "SANs"},
	} {
		t.Run(name, func(t *testing.T) {
			url := serveChain(t, &tls.Config{}, c.sent...)
			result := compareWithCurl(t, c.want, url, Spec{RootCAs: roots}, "--cacert", rootsFile)
			if c.message != "" {
				wantFailure(t, result, ClassTLS, c.message)
			}
			compareWithCurl(t, both, url, Spec{InsecureTLS: true}, "-k")
		})
	}
}

func TestOldCiphersNeedInsecureAndTheFailureSaysSo(t *testing.T) {
	device := issueCertificate(t, "device", nil, asAuthority)
	roots, rootsFile := pemFile(t, "CERTIFICATE", device.Raw)
	for _, suite := range []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256} {
		url := serveChain(t, &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{suite}}, device)
		compareWithCurl(t, both, url, Spec{InsecureTLS: true}, "-k")
		result := compareWithCurl(t, differs("RSA key exchange"), url, Spec{RootCAs: roots}, "--cacert", rootsFile)
		wantFailure(t, result, ClassTLS, "(RSA key exchange, CBC-SHA256) need tls.insecure")
	}
	url := serveChain(t, &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}, device)
	wantFailure(t, compareWithCurl(t, differs("TLS 1.1"), url, Spec{InsecureTLS: true}, "-k"), ClassTLS, "needs TLS 1.2")
}

func TestClientCertificateIsSentWhateverIssuersTheServerLists(t *testing.T) {
	listed := x509.NewCertPool()
	listed.AddCert(issueCertificate(t, "Another CA", nil, asAuthority))
	url := serveChain(t, &tls.Config{ClientAuth: tls.RequireAnyClientCert, ClientCAs: listed}, issueCertificate(t, "shop", nil, asItIs))
	cert, certPath := pemFile(t, "CERTIFICATE", issueCertificate(t, "probe", nil, asItIs).Raw)
	key, keyPath := keyFile(t)
	compareWithCurl(t, both, url, Spec{InsecureTLS: true, ClientCert: cert, ClientKey: key}, "-k", "--cert", certPath, "--key", keyPath)
}

// serveOpenSSL starts a server that does what Go's cannot. Its certificate has a negative serial number.
func serveOpenSSL(t *testing.T, options ...string) (url Text, roots string) {
	t.Helper()
	_, key := keyFile(t)
	made, err := exec.CommandContext(t.Context(), "openssl", "req", "-x509", "-key", key, "-subj", "/CN=device", "-set_serial", "-7",
		"-addext", "subjectAltName=IP:127.0.0.1").Output()
	block, _ := pem.Decode(made)
	if err != nil || block == nil {
		t.Fatalf("this test needs openssl: %v", err)
	}
	roots, cert := pemFile(t, block.Type, block.Bytes)
	usual := []string{"s_server", "-accept", "127.0.0.1:0", "-cert", cert, "-key", key, "-www", "-tls1_2"}
	url, _ = startOpenSSL(t, exec.CommandContext(t.Context(), "openssl", append(usual, options...)...))
	return url, roots
}

// startOpenSSL returns the server's URL, and the rest of what it prints.
func startOpenSSL(t *testing.T, server *exec.Cmd) (Text, *bufio.Scanner) {
	t.Helper()
	server.Stderr = t.Output()
	output, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if address, found := strings.CutPrefix(lines.Text(), "ACCEPT "); found {
			return Text("https://" + address), lines
		}
	}
	t.Fatal("openssl did not start")
	return "", nil
}

func TestServerMayRenegotiateAndHaveANegativeSerial(t *testing.T) {
	url, roots := serveOpenSSL(t)
	steps := []Step{{URL: url + "/reneg", Expect: []Text{`body.contains("s_server")`}}}
	wantPass(t, mustRun(t, compile(t, Spec{RootCAs: roots, Steps: steps}), RunOptions{}))
	wantFailure(t, runSteps(t, steps...), ClassTLS, "unknown authority")

	dryRun := Step{URL: url + "/reneg", DryRun: headerDryRun()} // a second try would be answered, and fail its proof
	wantFailure(t, mustRun(t, compile(t, Spec{RootCAs: roots, Steps: []Step{dryRun}}), RunOptions{}), ClassConnection, "unexpected message")
}

func TestServerWithOnlyRareCiphersFailsAndTheFailureSaysWhy(t *testing.T) {
	url, _ := serveOpenSSL(t, "-cipher", "AES128-CCM")
	wantFailure(t, mustRun(t, compile(t, Spec{InsecureTLS: true, Steps: []Step{{URL: url}}}), RunOptions{}), ClassTLS, "no DHE, CCM")
}

func TestServerMayWaitForItsRenegotiation(t *testing.T) {
	_, key := keyFile(t)
	_, cert := pemFile(t, "CERTIFICATE", issueCertificate(t, "device", nil, asItIs).Raw)
	options := []string{"s_server", "-accept", "127.0.0.1:0", "-cert", cert, "-key", key, "-tls1_2", "-msg"}
	server := exec.CommandContext(t.Context(), "openssl", options...)
	keyboard, err := server.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	url, lines := startOpenSSL(t, server)
	go func() {
		asked := false
		for lines.Scan() {
			switch line := lines.Text(); {
			case strings.HasPrefix(line, "POST /"):
				asked = true
				_, _ = io.WriteString(keyboard, "r\n") // its command to renegotiate
			case asked && strings.HasPrefix(line, ">>>") && strings.HasSuffix(line, "Finished"):
				_, _ = io.WriteString(keyboard, okLine+okBody)
			}
		}
	}()
	search := Step{Method: "POST", URL: url, ReadOnly: "only searches", Expect: []Text{`body == "ok"`}}
	wantPass(t, mustRun(t, compile(t, Spec{InsecureTLS: true, Steps: []Step{search}}), RunOptions{}))
}

func TestAnotherHostGetsTheClientCertificateOnlyIfItListsTheIssuer(t *testing.T) {
	listed := x509.NewCertPool()
	listed.AddCert(issueCertificate(t, "Another CA", nil, asAuthority))
	own := serveChain(t, &tls.Config{ClientAuth: tls.RequireAnyClientCert, ClientCAs: listed}, issueCertificate(t, "shop", nil, asItIs))
	other := serveChain(t, &tls.Config{ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: listed}, issueCertificate(t, "sso", nil, asItIs))
	cert, _ := pemFile(t, "CERTIFICATE", issueCertificate(t, "probe", nil, asItIs).Raw)
	key, _ := keyFile(t)
	steps := []Step{{URL: Text(own)}, {URL: Text(other)}}
	wantPass(t, mustRun(t, compile(t, Spec{InsecureTLS: true, ClientCert: cert, ClientKey: key, Steps: steps}), RunOptions{}))
}
