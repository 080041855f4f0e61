package checks

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

// runCommand runs a step's command with the real shell and curl, and with no variables but the given ones.
func runCommand(t *testing.T, command string, variables ...string) (output string, err error) {
	t.Helper()
	if command == "" {
		t.Fatal("the step has no command")
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", command)
	shell.Dir = t.TempDir()
	shell.Env = append([]string{"PATH=" + os.Getenv("PATH"), "CURL_HOME=" + shell.Dir, "HOME=" + shell.Dir}, variables...)
	said, err := shell.CombinedOutput()
	return string(said), err
}

func mustRunCommand(t *testing.T, r Result, variables ...string) string {
	t.Helper()
	command := r.Steps[len(r.Steps)-1].Curl
	output, err := runCommand(t, command, variables...)
	if err != nil {
		t.Fatalf("%s\n%v: %s", command, err, output)
	}
	return output
}

// wantRepeated checks that the server's last request, which is curl's, is the same as the one before.
func wantRepeated(t *testing.T, s *server, r Result, variables ...string) {
	t.Helper()
	before := len(s.requests())
	mustRunCommand(t, r, variables...)
	all := s.requests()
	ofProbe, ofCurl := all[before-1], all[len(all)-1]
	for _, name := range []string{"Traceparent", "Connection"} {
		ofProbe.header.Del(name)
	}
	if len(all) != before+1 || !reflect.DeepEqual(ofProbe, ofCurl) {
		t.Errorf("%s\nprobe sent %q\ncurl sent  %q", r.Steps[len(r.Steps)-1].Curl, ofProbe, ofCurl)
	}
}

func TestCurlSendsWhatTheStepSent(t *testing.T) {
	const awkward = "@it's \"$(exit 1)\" `false` ${HOME} !! \\ * [1-2] {a,b} é"
	shop := serve(t, reply(500, "{}"))
	search := func(s Step) Step {
		s.Method, s.URL, s.ReadOnly = "POST", shop.url("/search"), "searches"
		return s
	}
	for name, step := range map[string]Step{
		"GET":       {URL: shop.url("/a'b/[1-2]"), Query: []Field{{"q", awkward}}, Headers: []Field{{"X-Note", awkward}, {"X-Empty", ""}}},
		"HEAD":      {Method: "HEAD", URL: shop.url("/"), Headers: []Field{{"Host", "other.test"}}},
		"OPTIONS":   {Method: "OPTIONS", URL: shop.url("/")},
		"no body":   search(Step{}),
		"text":      search(Step{Body: awkward + "\r\n\t\x1b[2J\xff\u202e%s\n\n"}),
		"JSON":      search(Step{JSON: `{"q":"it's $x","n":[1,2]}`}),
		"form":      search(Step{Form: []Field{{"q", "@it's&a=b"}, {"a b", ""}}}),
		"multipart": search(Step{Multipart: []Part{{Name: "file", Filename: "a.txt", Content: awkward}}}),
		"GraphQL":   {Protocol: GraphQL{URL: shop.url("/graphql"), Query: "query($s: ID) { a(s: $s) }", Variables: `{"s":"1"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := runSteps(t, step)
			if strings.ContainsAny(r.Steps[0].Curl, "\r\t\x1b\u202e") {
				t.Errorf("the command can steer a terminal: %q", r.Steps[0].Curl)
			}
			wantRepeated(t, shop, r)
		})
	}
}

func TestCurlNamesSecretsAndSendsNothingWithoutThem(t *testing.T) {
	const password, cookie = `p'a"$s&w/rd`, "Nc5Bm3Vx8Cz1"
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/login" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		w.Header().Set("Set-Cookie", "sid="+cookie)
		_, _ = io.WriteString(w, `{"token":"`+liveToken+`"}`)
	})
	inserted := Insert("SHOP_PW", password)
	for name, c := range map[string]struct {
		step      Step
		variables []string
	}{
		"captured": {Step{Auth: &Auth{Bearer: "{{ vars.jwt }}"}}, []string{"STEP_JWT=" + liveToken}},
		"basic":    {Step{Auth: &Auth{User: "probe", Password: inserted}}, []string{"SHOP_PW=" + password}},
		"written":  {Step{Headers: []Field{{"X-Api-Key", password}}}, []string{"STEP_X_API_KEY=" + password}},
		"file":     {Step{Headers: []Field{{"X-Who", Insert("file:/run/who.txt", password)}}}, []string{"STEP_WHO_TXT=" + password}},
		"query":    {Step{Query: []Field{{"a", inserted}}}, []string{"SHOP_PW_ENCODED=p%27a%22%24s%26w%2Frd"}},
		"form":     {Step{Method: "POST", ReadOnly: "signs in", Form: []Field{{"a", inserted}}}, []string{"SHOP_PW=" + password}},
		"JSON": {
			Step{Method: "POST", ReadOnly: "signs in", JSON: `{"a":"` + inserted + `","pin":7391,"token":"{{ vars.jwt }}"}`},
			[]string{`SHOP_PW_ENCODED=p'a\"$s&w/rd`, "STEP_PIN=7391", "STEP_JWT=" + liveToken},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.step.URL = shop.url("/")
			r := runSteps(t, Step{URL: shop.url("/login"), Capture: []Field{{"jwt", "json.token"}}}, c.step)
			wantNoPartOf(t, r, password, cookie, liveToken)
			before := len(shop.requests())
			if _, err := runCommand(t, r.Steps[1].Curl, "STEP_COOKIE_SID="+cookie); err == nil || len(shop.requests()) > before {
				t.Errorf("it runs without its secrets: %s", r.Steps[1].Curl)
			}
			wantRepeated(t, shop, r, append(c.variables, "STEP_COOKIE_SID="+cookie)...)
		})
	}
}

func TestNoCurlRepeatsWhatCouldWrite(t *testing.T) {
	shop := serve(t, reply(500, "{}"))
	undo := []Step{{Name: "undo", Method: "DELETE", URL: shop.url("/cart"), Proof: "json.items == 0"}}
	dryGET := Step{URL: shop.url("/order"), DryRun: headerDryRun()}
	for name, spec := range map[string]Spec{
		"dry run":         {Steps: []Step{checkout(shop.url("/"))}},
		"dry run by GET":  {Steps: []Step{dryGET}},
		"write":           {Steps: []Step{{Method: "POST", URL: shop.url("/cart"), UndoneBy: "undo"}}, Cleanup: undo, AllowUndo: true},
		"write by GET":    {Steps: []Step{{URL: shop.url("/add"), UndoneBy: "undo"}}, Cleanup: undo, AllowUndo: true},
		"hidden mutation": {Steps: []Step{{Method: "POST", URL: shop.url("/"), ReadOnly: "reads", JSON: `{"query":"mutation { pay }"}`}}},
		"too long":        {Steps: []Step{{Method: "POST", URL: shop.url("/"), ReadOnly: "reads", Body: Text(strings.Repeat("a ", 5000))}}},
		"zero byte":       {Steps: []Step{{Method: "POST", URL: shop.url("/"), ReadOnly: "reads", Body: "a\x00b"}}},
	} {
		r := mustRun(t, compile(t, spec), RunOptions{})
		if failedAnswer(t, r, ClassStatus); r.Steps[0].Curl != "" {
			t.Errorf("%s: the command is %s", name, r.Steps[0].Curl)
		}
		for _, c := range r.Cleanup {
			if c.Curl != "" || c.Answer == nil {
				t.Errorf("%s: the cleanup has %+v", name, c.StepResult)
			}
		}
	}
}

func TestCurlFollowsRedirectsOnlyWithoutSecrets(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			redirectTo(302, "/new")(w, r)
			return
		}
		reply(500, "the end")(w, r)
	})
	step := Step{URL: shop.url("/old")}
	if output := mustRunCommand(t, runSteps(t, step)); !strings.Contains(output, "the end") {
		t.Errorf("curl said %s", output)
	}
	step.Headers = []Field{{"X-Api-Key", liveToken}}
	if output := mustRunCommand(t, runSteps(t, step), "STEP_X_API_KEY=a"); strings.Contains(output, "the end") {
		t.Errorf("curl said %s", output)
	}
}

func TestCurlTakesTheJourneysWayToTheServer(t *testing.T) {
	shop := newServer(reply(500, "{}"))
	shop.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	shop.StartTLS()
	t.Cleanup(shop.Close)
	tunnels := make(chan string, 2)
	proxy := listen(t, func(conn net.Conn) {
		if req, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			tunnels <- req.RequestURI + " " + req.Header.Get("Proxy-Authorization")
			splice(conn, "HTTP/1.1 200 OK\r\n\r\n", shop.address())
		}
	})
	roots, rootsFile := pemFile(t, "CERTIFICATE", shop.Certificate().Raw)
	cert, certFile := pemFile(t, "CERTIFICATE", issueCertificate(t, "probe", nil, asItIs).Raw)
	key, keyPath := keyFile(t)
	variables := []string{
		"STEP_CA_FILE=" + rootsFile, "STEP_CERT_FILE=" + certFile, "STEP_KEY_FILE=" + keyPath, "STEP_PROXY_PASSWORD=pr0xy-pw",
	}
	repeat := func(spec Spec, options RunOptions) {
		t.Helper()
		spec.ClientCert, spec.ClientKey = cert, key
		spec.Steps = []Step{{Name: "home", URL: "https://shop.invalid/a"}}
		r := mustRun(t, compile(t, spec), options)
		failedAnswer(t, r, ClassStatus)
		wantNoPartOf(t, r, "pr0xy-pw")
		wantRepeated(t, shop, r, variables...)
	}
	resolve := map[string]string{"shop.invalid": shop.address()}
	repeat(Spec{Resolve: resolve, ServerName: "example.com", RootCAs: roots, Proxy: NoProxy}, RunOptions{})
	repeat(Spec{InsecureTLS: true}, RunOptions{Pod: &Pod{Name: "a", Address: shop.address(), Steps: []string{"home"}}})
	repeat(Spec{InsecureTLS: true, Proxy: "http://me:pr0xy-pw@" + proxy}, RunOptions{})
	if ofProbe, ofCurl := <-tunnels, <-tunnels; ofProbe != ofCurl {
		t.Errorf("the proxy got %q from probe, and %q from curl", ofProbe, ofCurl)
	}
}

func TestCurlAnswersADigestChallenge(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), `username="probe"`) {
			w.Header().Set("WWW-Authenticate", `Digest realm="shop", nonce="abc", qop="auth"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		reply(500, "signed in")(w, r)
	})
	r := runSteps(t, Step{URL: shop.url("/"), Auth: &Auth{Digest: &Digest{User: "probe", Password: Insert("PW", liveToken)}}})
	wantNoPartOf(t, r, liveToken)
	if output := mustRunCommand(t, r, "PW="+liveToken); !strings.Contains(output, "signed in") {
		t.Errorf("curl said %s", output)
	}
}
