package main

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

// recorder is the server against which an original and its import both run. It notes each request as it came, but for
// the order of the headers, a multipart boundary, and the headers with which a client speaks of itself.
type recorder struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

func newRecorder(t *testing.T) *recorder {
	r := &recorder{}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	return r
}

func (l *recorder) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer func() { l.requests = nil }()
	return l.requests
}

var (
	clientsOwnAgent = regexp.MustCompile(`^(curl|probe|Go-http-client)/`)
	percentEscape   = regexp.MustCompile(`%..`)
	digestAnswer    = regexp.MustCompile(`response="\w+"`)
)

func (l *recorder) note(r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	header := r.Header.Clone()
	for _, name := range strings.Fields(`X-Synthetic Traceparent Accept-Encoding Content-Length Connection Proxy-Connection
		Expect Upgrade Http2-Settings`) {
		header.Del(name)
	}
	if clientsOwnAgent.MatchString(r.UserAgent()) {
		header.Del("User-Agent")
	}
	if answer := digestAnswer.FindString(header.Get("Authorization")); answer != "" {
		header.Set("Authorization", answer) // the rest is the challenge again, in any order
	}
	target := percentEscape.ReplaceAllStringFunc(r.RequestURI, strings.ToUpper) // curl's versions differ in this
	text := fmt.Sprintf("%s %s %s %q %q", r.Method, target, r.Host, header, raw)
	if r.TLS != nil {
		text += fmt.Sprintf(" over TLS to %q with %d certificates", r.TLS.ServerName, len(r.TLS.PeerCertificates))
	}
	if _, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")); parameters["boundary"] != "" {
		text = strings.ReplaceAll(text, parameters["boundary"], "BOUNDARY")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, text)
}

// ServeHTTP answers /STATUS with that status, and any other path with 200. A 302 leads to a 503.
func (l *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const document = `{"status":"UP","n":5,"text":"5","ratio":5.5,"ok":true,"none":null,"word":"héllo","empty":[],` +
		`"list":[{"id":1},{"id":2}],"in":{"a-b":"x/y"},"t":"{{ a }}","data":{}}` + "\n"
	l.note(r)
	status, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
	if err != nil {
		status = http.StatusOK
	}
	if user, _, given := r.BasicAuth(); given && user != "me" {
		status = http.StatusUnauthorized
	}
	w.Header().Set("Location", "/503")
	w.Header().Set("X-Zone", "eu-1")
	switch r.URL.Path {
	case "/moved":
		w.Header().Set("Location", "/here")
		status = http.StatusFound
	case "/digest":
		if r.Header.Get("Authorization") == "" {
			w.Header().Set("WWW-Authenticate", `Digest realm="shop", nonce="n0nce"`)
			status = http.StatusUnauthorized
		}
	case "/cookie":
		w.Header().Set("Set-Cookie", "visit=1")
	case "/cut", "/stall":
		w.Header().Set("Content-Length", "1000")
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, document)
	if r.URL.Path == "/stall" {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

var undeclaredStep = regexp.MustCompile(`(?m)^( +)(?:method: (POST|PUT)|tcp:|websocket:)$`)

// importAndDeclare replaces the config with an import, whose steps it declares as a person would. It returns what import said.
func importAndDeclare(t *testing.T, p *probetest.Probe, input, flags string) string {
	t.Helper()
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "input"), []byte(input), 0o600))
	probetest.Must(t, os.Remove(filepath.Join(p.Folder, "probe.yaml")))
	said := p.Expect("import input -o probe.yaml "+flags, 0)
	p.Configure(undeclaredStep.ReplaceAllStringFunc(writtenConfig(t, p), func(line string) string {
		m := undeclaredStep.FindStringSubmatch(line)
		if m[2] == http.MethodPut {
			return m[1] + "dry_run: {header: {X-Dry-Run: 'true'}, proof: json.ok}\n" + line
		}
		return m[1] + "read_only: the test's server keeps nothing\n" + line
	}))
	return said
}

func writtenConfig(t *testing.T, p *probetest.Probe) string {
	t.Helper()
	written, err := os.ReadFile(filepath.Join(p.Folder, "probe.yaml"))
	probetest.Must(t, err)
	return string(written)
}

var lostLine = regexp.MustCompile(`(?m)^.*LOST: .*\n`)

// acceptLosses deletes the lines that make a step fail.
func acceptLosses(t *testing.T, p *probetest.Probe) {
	t.Helper()
	p.Configure(lostLine.ReplaceAllString(writtenConfig(t, p), ""))
}

var rightVerdict = regexp.MustCompile(`^(PASS +passes|FAIL +(fails|stricter))`)

// wantVerdicts runs the journeys, each of whose names starts with its verdict.
func wantVerdicts(t *testing.T, p *probetest.Probe, count int) {
	t.Helper()
	right := 0
	for paragraph := range strings.SplitSeq(p.Expect("check", 1), "\n\n") {
		if rightVerdict.MatchString(paragraph) {
			right++
		} else if strings.HasPrefix(paragraph, "PASS") || strings.HasPrefix(paragraph, "FAIL") {
			t.Errorf("this is not the original's verdict:\n%s", paragraph)
		}
	}
	if right != count {
		t.Errorf("%d of %d verdicts are right", right, count)
	}
}
