package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/cli/importer"
	"github.com/probe/probe/internal/testkit/probetest"
)

// sameAsCurl are scripts whose import sends the same bytes, and has the same verdict. URL is the recorder, SECURE the
// same over TLS 1.2, and SOCKS a proxy that leads to it. Names under .test are never looked up.
var sameAsCurl = []string{
	// URLs.
	`curl 'URL/a%20b/%c3%a9;v=1?x=1&x=2&y=%7B%7D+z&&bare#part'`,
	`curl --url URL/one 'URL/second?a=1' --url-query 'c=x y&' --url-query '+d=%41'`,
	`curl --head "URL/list\[0\]?n=$NUMBER" --next --globoff 'URL/a[1-2]?b[]=1'`,
	`curl URL/a/../b/./c/.. URL//d`,
	`curl --path-as-is URL/a/../b/./c`,
	`curl URL --get -d a=1 --data-urlencode 'b=x&y z*~' -d 'api_key=k%2B3y'`,

	// Headers and credentials.
	`curl URL/ --header 'Accept: text/plain' -H 'X-Twice: 1' -H 'X-Twice: 2' -H 'X-Empty;' -H 'Host: other.test' -H ignored`,
	`curl URL/ --user-agent agent/1 --referer https://from.test/ --range 0-9`,
	`curl URL/ -r 5`,
	`curl URL/ -H "X-Text: \$$NUMBER \${NUMBER} {{ uuid() }} \"q\" \\ {$NUMBER} ${UNSET:-usual}"`,
	`curl URL/ --basic --user 'me:p:ss ${w}' --cookie 'a=1; b=2'`,
	`curl -f 'URL/digest?a=1' --digest -u 'me:p:ss ${w}'`,
	`curl URL/ --oauth2-bearer t0ken-value`,
	`curl URL/cookie --cookie-jar jar; curl URL/ -b jar`,

	// Bodies.
	`curl URL/ --data a=1 --data-ascii 'b=x+y&b=%26' --data-urlencode 'text={{ x }} ${y} $${z} ${{' -d empty=`,
	`curl URL/ --data-raw '<<=@a'`,
	`curl URL/ -d 'a=1&b=2&a=3&bare&api_key=k%2B3y'`,
	`curl URL/ -d 'a[]=x%20y&b=%7e*&c=d/e=f&api_key=k%2B3y'`,
	`curl URL/ -d 'a=two words&api_key=k%2B3y'`,
	`curl URL/ --data-urlencode "a=$WORDS" --data-urlencode =b --data-urlencode 'c d'`,
	`curl URL/ --data-urlencode "a=$WORDS" -d b=1 --url-query "c=$WORDS"`,
	`curl URL/ -d "a=$WORDS&api_key=k%2B3y"`,
	`curl URL/ -d a=1 -H 'Content-Type:'`,
	`curl URL/ --request POST`,
	`curl URL/ -d ''`,
	`curl URL/ -X GET -H 'Content-Type: text/plain' --data-binary $' it\'s\ttabbed\r\n\303\251\x21 {{ x }} ${y}\n\n'`,
	`curl URL/ --json '{"s":["true","1","null","","~","0x1F","2001-01-01","“q”","!t"," a\n","${x}","{{{y}}}","\u2028\u0000<&>"],` +
		`"n":[1.50,-0,1e3,12345678901234567890123],"o":{"<<":{},"":[],"a: b":null,"yes":true},"pin":1234}'`,
	`curl URL/ --json '{ "a": "\u00e9\/\ud83d", "pin": 1234, "user": {"password": "p:ss ${w}"}, "t": "{{ x }}" }'`,
	`curl URL/ --json '{"{{k}}":"{{v}}","big":1e999}'`,
	`curl URL/ -H 'Content-Type: application/json' -d '{{not json}}'`,
	`echo '{"a": 1}' | curl URL/ --json @-`,
	`echo -n a  b | curl URL/ --data-binary @-`,
	`printf 'a\tb\n' | curl URL/ --data-binary @-`,
	`printf %s 'a\tb' | curl URL/ --data-binary @- | cat`,
	"cat <<EOF | curl URL/ --data-binary @-\na=1\nEOF",
	"curl URL/ -H 'Content-Type: application/json; charset=utf-8' -d @- <<EOF\n{\"n\": \"$NUMBER\",\n \"m\": \"\\$NUMBER\"}\nEOF",
	`curl URL/ -H 'Content-Type: application/octet-stream' --data-binary @note.txt`,
	`curl URL/ --data-urlencode text@note.txt`,
	`curl URL/files/ --upload-file note.txt`,
	`curl URL/ --form a=1 -F a=2 -F 'b="x;y";type=text/x' --form-string 'c=@{{ d }}'`,
	`curl URL/ -F up=@photo.png -F 'e=<note.txt' -F 'f=@note.txt;filename=other.bin;type=a/b'`,
	`curl URL/graphql -H 'Content-Type: application/json' -d '{"query":"{ a(s: \"{{\") }", "extensions": {}}'`,
	`curl URL/graphql --json '{"query":"query P($s: ID) { p(s: $s) }","operationName":"P","variables":{"s":"1"}}'`,

	// Redirects and verdicts.
	`curl --location URL/moved --max-redirs 10`,
	`curl --location-trusted URL/moved -d a=1 -u 'me:p:ss ${w}'`,
	`curl --fail -L URL/302`,
	`curl --fail-with-body URL/404`,
	`curl --fail-early -f URL/500 URL/never`,
	`curl URL/cut`,
	`curl --max-time 0.5 URL/stall`,
	`curl --max-time 60 --connect-timeout 30 URL/; curl -m 50 URL/`,

	// Connections.
	`curl http://shop.test:PORT/ --resolve shop.test:PORT:127.0.0.1`,
	`curl http://shop.test/ --connect-to shop.test:80:127.0.0.1:PORT`,
	`curl http://shop.test/ --proxy URL --proxy-user me:hunter2`,
	`curl URL/ -x SOCKS --noproxy '*'`,
	`curl URL/ --socks5 SOCKS`,
	`curl http://shop.test/ --socks5-hostname SOCKS`,
	`curl SECURE/`,
	`curl SECURE/ --insecure --tlsv1 --tlsv1.0 --tlsv1.1 --tlsv1.2 --ssl-no-revoke --ssl-revoke-best-effort`,
	`curl SECURE/ --cacert cert.pem --cert cert.pem --key key.pem`,

	// What changes nothing on the wire.
	`curl URL/ --disable --silent --show-error --verbose --include --output out --output-dir made --create-dirs --remote-time ` +
		`--dump-header head --write-out x --no-buffer --stderr log --styled-output --xattr --libcurl made.c --no-clobber`,
	`curl URL/a --remote-name --remote-name-all --remote-header-name --progress-bar --no-progress-meter --remove-on-error ` +
		`--trace log --trace-ascii log --trace-time`,
	`curl URL/ --compressed --http2 --tcp-nodelay --no-keepalive --keepalive-time 5`,
}

// failingInCurl are scripts that fail in curl before the server hears of them, or for a reason that import cannot carry over.
var failingInCurl = []string{
	`curl SECURE/ -k --tlsv1.3`,
	`curl SECURE/ -k --pinnedpubkey sha256//AAAA`,
	`curl URL/ --max-filesize 1`,
	`curl URL/moved -L --max-redirs 0`,
	`curl URL/ --proto =https`,
	`curl -f 'URL/{200,500}'`,
	`curl URL/ | grep -q DOWN`,
}

// curlRig is the servers and files that a script may name.
type curlRig struct {
	*recorder
	probe  *probetest.Probe
	places *strings.Replacer
}

func newCurlRig(t *testing.T) curlRig {
	r := curlRig{recorder: newRecorder(t), probe: probetest.New(t, "")}
	secure := httptest.NewUnstartedServer(r.recorder)
	secure.TLS = &tls.Config{ClientAuth: tls.RequestClientCert, MaxVersion: tls.VersionTLS12}
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	key, err := x509.MarshalPKCS8PrivateKey(secure.TLS.Certificates[0].PrivateKey)
	probetest.Must(t, err)
	for name, content := range map[string][]byte{
		"note.txt":  []byte("one\n${two} {{ three }}"),
		"photo.png": []byte("\x89PNG\xff\r\n"),
		"cert.pem":  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}),
		"key.pem":   pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	} {
		probetest.Must(t, os.WriteFile(filepath.Join(r.probe.Folder, name), content, 0o600))
	}
	r.probe.Env = []string{
		"NUMBER=42", "WORDS=a b&c", "SITE_PASSWORD=p:ss ${w}", "SITE_COOKIE=a=1; b=2", "SITE_TOKEN=t0ken-value", "SITE_API_KEY=k+3y",
		"SITE_PIN=1234", "PROXY_LOGIN=me:hunter2",
	}
	_, port, _ := net.SplitHostPort(r.Listener.Addr().String())
	r.places = strings.NewReplacer("URL", r.URL, "SECURE", secure.URL, "PORT", port, "SOCKS", r.serveSOCKS(t))
	return r
}

// serveSOCKS leads every connection to the recorder, and notes that it has.
func (l *recorder) serveSOCKS(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	probetest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			message := make([]byte, 300)
			_, _ = client.Read(message)
			_, _ = client.Write([]byte{5, 0})
			n, _ := client.Read(message)
			l.mu.Lock()
			l.requests = append(l.requests, fmt.Sprintf("SOCKS %q", message[:n]))
			l.mu.Unlock()
			_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
			if server, err := net.Dial("tcp", l.Listener.Addr().String()); err == nil {
				go func() { _, _ = io.Copy(client, server) }()
				_, _ = io.Copy(server, client)
				_ = server.Close()
			}
			_ = client.Close()
		}
	}()
	return listener.Addr().String()
}

// outcome is what a client sent, and how it ended.
type outcome struct {
	sent   []string
	passed bool
	output string
}

func (r curlRig) runBoth(t *testing.T, script string) (original, imported outcome) {
	t.Helper()
	script = r.places.Replace(script)
	bash := exec.CommandContext(t.Context(), "bash", "-ec", script)
	bash.Dir = r.probe.Folder
	bash.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.probe.Folder}, r.probe.Env...)
	output, err := bash.CombinedOutput()
	const (
		misused  = 2
		notFound = 127
	)
	if code := bash.ProcessState.ExitCode(); code < 0 || code == misused || code == notFound {
		t.Fatalf("this test needs bash and curl 7.87 or later: %v\n%s", err, output)
	}
	original = outcome{r.take(), err == nil, string(output)}

	importAndDeclare(t, r.probe, script, "")
	if sent := r.take(); len(sent) > 0 {
		t.Fatalf("import sent %q", sent)
	}
	said, code := r.probe.Command("check")
	if code > 1 {
		t.Fatalf("%s\nis refused:\n%s\n%s", script, said, writtenConfig(t, r.probe))
	}
	imported = outcome{r.take(), code == 0, said + writtenConfig(t, r.probe)}
	for i, request := range imported.sent {
		imported.sent[i] = strings.Replace(request, ` "X-Dry-Run":["true"]`, "", 1) // the test's own declaration
	}
	return original, imported
}

func TestImportSendsWhatCurlSendsAndEndsAsCurlEnds(t *testing.T) {
	t.Parallel()
	rig := newCurlRig(t)
	for _, script := range sameAsCurl {
		curl, probe := rig.runBoth(t, script)
		if !slices.Equal(curl.sent, probe.sent) {
			t.Errorf("%s\ncurl sent\n%s\nprobe sent\n%s", script, strings.Join(curl.sent, "\n"), strings.Join(probe.sent, "\n"))
		}
		if curl.passed != probe.passed {
			t.Errorf("%s\ncurl passes: %t\n%s\nprobe passes: %t\n%s", script, curl.passed, curl.output, probe.passed, probe.output)
		}
	}
}

func TestImportFailsWhereCurlFails(t *testing.T) {
	t.Parallel()
	rig := newCurlRig(t)
	for _, script := range failingInCurl {
		if curl, probe := rig.runBoth(t, script); curl.passed || probe.passed {
			t.Errorf("%s\ncurl passes: %t\nprobe passes: %t\n%s", script, curl.passed, probe.passed, probe.output)
		}
	}
}

func TestEveryOptionOfCurlIsComparedOrSaidToBeLeftOut(t *testing.T) {
	t.Parallel()
	help, err := exec.CommandContext(t.Context(), "curl", "--help", "all").Output()
	probetest.Must(t, err)
	options := regexp.MustCompile(`(?m)^ +(?:-., )?(--[a-z0-9.-]+)( [<\[])?`).FindAllStringSubmatch(string(help), -1)
	if len(options) < 200 {
		t.Fatalf("curl lists only %d options", len(options))
	}
	// The last three are other spellings of options in the tables, which older versions of curl lack.
	compared := strings.Fields(strings.Join(slices.Concat(sameAsCurl, failingInCurl), " ") + " --show-headers --trace-ids --trace-config")
	for _, option := range options {
		command := "curl http://shop.test/ " + option[1]
		if option[2] != "" {
			command += " 1"
		}
		c, err := importer.Import(importer.Input{Name: "input", Data: []byte(command)}, importer.Options{})
		isClaimed := err == nil && !strings.Contains(strings.Join(c.Notes, "\n"), option[1]+" is not carried over")
		if isClaimed && !slices.Contains(compared, option[1]) {
			t.Errorf("import takes %s, but no script compares it with curl", option[1])
		}
	}
}
