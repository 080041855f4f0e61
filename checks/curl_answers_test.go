package checks

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

const (
	okLine  = "HTTP/1.1 200 OK\r\n"
	okBody  = "Content-Length: 2\r\n\r\nok"
	chunked = okLine + "Transfer-Encoding: chunked\r\n\r\n"
	okChunk = "2\r\nok\r\n0\r\n\r\n"
)

type awkwardAnswer struct {
	name, answer string
	want         verdict
}

func compareAnswers(t *testing.T, answers []awkwardAnswer) {
	for _, c := range answers {
		t.Run(c.name, func(t *testing.T) { compareWithCurl(t, c.want, string(serveRaw(t, c.answer, true)), Spec{}) })
	}
}

func TestStatusLinesAreReadAsCurlReadsThem(t *testing.T) {
	compareAnswers(t, []awkwardAnswer{
		{"plain", okLine + okBody, both},
		{"no reason", "HTTP/1.1 200\r\n" + okBody, both},
		{"empty reason", "HTTP/1.1 200 \r\n" + okBody, both},
		{"reason in Latin-1", "HTTP/1.1 200 Tr\xe8s bien\r\n" + okBody, both},
		{"long reason", "HTTP/1.1 200 " + strings.Repeat("OK", 5000) + "\r\n" + okBody, both},
		{"no space before the reason", "HTTP/1.1 200OK\r\n" + okBody, lenient},
		{"more spaces", "HTTP/1.1  200  OK\r\n" + okBody, lenient},
		{"tabs", "HTTP/1.1\t200\tOK\r\n" + okBody, lenient},
		{"lower case", "http/1.1 200 ok\r\n" + okBody, lenient},
		{"version 2 as text", "HTTP/2 200\r\n" + okBody, lenient},
		{"version 1.2", "HTTP/1.2 200 OK\r\n" + okBody, lenient},
		{"no version", "HTTP 200 OK\r\n" + okBody, lenient},
		{"empty line first", "\r\n" + okLine + okBody, lenient},
		{"line feeds only", "HTTP/1.1 200 OK\nContent-Length: 2\n\nok", both},
		{"unknown 2xx", "HTTP/1.1 299 Fine\r\n" + okBody, both},
		{"many interim answers", strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", 20) + okLine + okBody, both},
		{"only an interim answer", "HTTP/1.1 100 Continue\r\n\r\n", neither},
		{"an error without a space", "HTTP/1.1 500Oops\r\n" + okBody, neither},
		{"four digits", "HTTP/1.1 2000 OK\r\n" + okBody, neither},
		{"no status", "HTTP/1.1 OK\r\n" + okBody, neither},
		{"HTTP/0.9", "ok", neither},
		{"nothing", "", neither},
	})
}

func TestHeadersAreReadAsCurlReadsThem(t *testing.T) {
	with := func(lines string) string { return okLine + lines + "\r\n" + okBody }
	compareAnswers(t, []awkwardAnswer{
		{"control byte", with("X-Id: a\x01b\x7f"), both},
		{"quoted name", with(`"X-Frame-Options": deny`), both},
		{"name with a space", with("X Powered By: perl"), both},
		{"name with accents", with("X-Größe: 1"), both},
		{"space before the colon", with("Server : old"), both},
		{"no name", with(": value"), lenient},
		{"no colon", with("Content-Type text/plain"), lenient},
		{"NUL", with("X-Id: a\x00b"), lenient},
		{"carriage return", with("X-Id: a\rb"), lenient},
		{"folded", with("X-Policy: a;\r\n\tb"), both},
		{"first line indented", with(" Server: old"), lenient},
		{"second status line", with("HTTP/1.1 200 OK"), lenient},
		{"long", with("X-Policy: " + strings.Repeat("a", 90<<10)), both},
		{"many", with(strings.Repeat("Link: </a>\r\n", 3000) + "A: b"), both},
		{"too large", with(strings.Repeat("A: "+strings.Repeat("a", 1019)+"\r\n", 270) + "A: b"), differs("256 KiB")},
		{"forbidden trailer announced", okLine + "Trailer: Content-Length\r\nTransfer-Encoding: chunked\r\n\r\n" + okChunk, both},
	})
}

func TestBodiesEndWhereCurlEndsThem(t *testing.T) {
	length := func(value string) string { return okLine + "Content-Length: " + value + "\r\n\r\nok" }
	coding := func(value string) string { return okLine + "Transfer-Encoding: " + value + "\r\n\r\n" }
	compareAnswers(t, []awkwardAnswer{
		{"no length", okLine + "\r\nok", both},
		{"length twice", length("2\r\nContent-Length: 2"), both},
		{"length as a list", length("2, 2"), both},
		{"length with zeros", length("002"), both},
		{"length with a sign", length("+2"), lenient},
		{"length with a unit", length("2 bytes"), lenient},
		{"length too short", length("2") + "more", both},
		{"length too long", length("3"), neither},
		{"length negative", length("-1"), neither},
		{"length in words", length("two"), neither},
		{"length past 64 bits", length("99999999999999999999"), differs("Content-Length")},
		{"lengths that differ", length("5\r\nContent-Length: 2"), differs("Content-Length")},
		{"chunked twice", coding("chunked\r\nTransfer-Encoding: chunked") + okChunk, lenient},
		{"chunked in capitals", coding("Chunked") + okChunk, both},
		{"identity", coding("identity") + "ok", lenient},
		{"identity and chunked", coding("identity, chunked") + okChunk, lenient},
		{"chunks and a length", coding("chunked\r\nContent-Length: 99") + okChunk, both},
		{"chunks in HTTP/1.0", "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + okChunk, both},
		{"chunks with line feeds only", chunked + "2\nok\n0\n\n", both},
		{"chunk with an extension", chunked + "2 ;a=b\r\nok\r\n0;c\r\n\r\n", both},
		{"chunk size padded", chunked + "00000002  \r\nok\r\n0\r\n\r\n", both},
		{"odd trailer", chunked + "2\r\nok\r\n0\r\n\"A\": \x01\r\n\r\n", both},
		{"long trailers", chunked + "2\r\nok\r\n0\r\n" + strings.Repeat("A: b\r\n", 2000) + "\r\n", both},
		{"no last chunk", chunked + "2\r\nok\r\n", neither},
		{"nothing after the last chunk", chunked + "2\r\nok\r\n0\r\n", neither},
		{"chunk cut short", chunked + "5\r\nok", neither},
		{"chunk longer than it says", chunked + "2\r\nokay\r\n0\r\n\r\n", neither},
		{"chunked in name only", chunked + "ok", neither},
	})
}

type flushingWriter interface {
	io.WriteCloser
	Flush() error
}

// squeeze returns text compressed, both as it is once flushed and once closed.
func squeeze[W flushingWriter](newWriter func(io.Writer) W, text string) (flushed, closed string) {
	var out bytes.Buffer
	w := newWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Flush()
	flushed = out.String()
	_ = w.Close()
	return flushed, out.String()
}

func TestEncodingsEndWhereCurlEndsThem(t *testing.T) {
	as := func(encoding, body string) string {
		return fmt.Sprintf("%sContent-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s", okLine, encoding, len(body), body)
	}
	flushed, whole := squeeze(gzip.NewWriter, "ok")
	_, first := squeeze(gzip.NewWriter, "o")
	_, second := squeeze(gzip.NewWriter, "k")
	_, twice := squeeze(gzip.NewWriter, whole)
	_, wrapped := squeeze(zlib.NewWriter, "ok")
	withoutChecksum := whole[:len(whole)-8]
	compareAnswers(t, []awkwardAnswer{
		{"gzip", as("GZIP", whole), both},
		{"gzip twice", as("gzip, gzip", twice), both},
		{"gzip in two members", as("gzip", first+second), lenient},
		{"gzip without its checksum", as("gzip", withoutChecksum), both},
		{"gzip with half a checksum", as("gzip", whole[:len(whole)-3]), both},
		{"gzip flushed and never closed", as("gzip", flushed), both},
		{"gzip and a line end", as("gzip", whole+"\r\n"), lenient},
		{"gzip and a comment", as("gzip", whole+"<!-- served in 3 ms -->"), lenient},
		{"gzip as a transfer coding", okLine + "Transfer-Encoding: gzip\r\n\r\n" + whole, lenient},
		{"gzip with a wrong checksum", as("gzip", withoutChecksum+"\x00\x00\x00\x00\x02\x00\x00\x00"), neither},
		{"gzip that stops in the middle", as("gzip", flushed[:len(flushed)-3]), differs("compressed")},
		{"gzip in name only", as("gzip", "ok"), neither},
		{"deflate", as("deflate", wrapped), both},
		{"deflate without a wrapper", as("deflate", wrapped[2:len(wrapped)-4]), both},
		{"deflate without its checksum", as("deflate", wrapped[:len(wrapped)-4]), both},
		{"none", as("none", "ok"), both},
		{"a charset", as("utf-8", "ok"), lenient},
	})
}

func TestCookiesGoBackAsCurlSendsThem(t *testing.T) {
	for _, c := range []struct{ set, sent, host string }{
		{set: "shop:sid=abc", sent: "shop:sid=abc"},
		{set: "user[id]=abc", sent: "user[id]=abc"},
		{set: "my name=abc", sent: "my name=abc"},
		{set: `s={"a":"b","c":1}`, sent: `s={"a":"b","c":1}`},
		{set: `s="a\054b"`, sent: `s="a\054b"`},
		{set: `s="quoted"`, sent: `s="quoted"`},
		{set: "s=Zoë", sent: "s=Zoë"},
		{set: "s=a b,c", sent: "s=a b,c"},
		{set: "s=YQ==;;HttpOnly;", sent: "s=YQ=="},
		{set: "s = a ; Path=/", sent: "s=a"},
		{set: `s=a; Version=1; Path="/other"`},
		{set: "s=", sent: "s="},
		{set: "s=a; Expires=never", sent: "s=a"},
		{set: "s=a; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:01 GMT", sent: "s=a"},
		{set: "s=a; Expires=Thu, 01-Jan-98 00:00:01 GMT"},
		{set: "s=a; Expires=Thursday, 01-Jan-98 00:00:01 GMT"},
		{set: "s=a; Max-Age=0"},
		{set: "s=a; Path=/other"},
		{set: "s=a\x01b"},
		{set: "s=a; Domain=other.test"},
		{set: "s=a; Domain=.shop.test", sent: "s=a", host: "www.shop.test"},
		{set: "s=a", sent: "s=a", host: "www.shop.test:8080"},
		{set: "s=a; Domain=other.test", host: "www.shop.test"},
	} {
		t.Run(c.set+" "+c.host, func(t *testing.T) {
			shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/" {
					w.Header().Set("Set-Cookie", c.set)
					http.Redirect(w, r, "/account", http.StatusFound)
				} else if r.Header.Get("Cookie") == c.sent {
					_, _ = io.WriteString(w, "ok")
				}
			})
			if c.host == "" {
				compareWithCurl(t, both, shop.URL, Spec{})
			} else {
				compareWithCurl(t, both, shop.URL, Spec{Headers: []Field{{"Host", Text(c.host)}}}, "-H", "Host: "+c.host)
			}
		})
	}
}

func TestHeaderNamesKeepTheirCaseAsWithCurl(t *testing.T) {
	address := listen(t, func(conn net.Conn) {
		var head string
		for lines := bufio.NewScanner(conn); lines.Scan() && lines.Text() != ""; {
			head += lines.Text() + "\n"
		}
		once := func(name string) bool { return strings.Count(strings.ToLower(head), "\n"+name+":") == 1 }
		if strings.Contains(head, "\nSOAPAction: a\n") && strings.Contains(head, "\napi_key: b\n") && once("host") && once("user-agent") {
			_, _ = io.WriteString(conn, okLine+okBody)
		}
	})
	spec := Spec{Headers: []Field{{"SOAPAction", "a"}, {"api_key", "b"}, {"host", "shop.test"}, {"user-agent", "c"}}}
	compareWithCurl(t, both, "http://"+address, spec, "-H", "SOAPAction: a", "-H", "api_key: b", "-H", "host: shop.test", "-A", "c")
}

func TestHeadWithoutItsEmptyLineAnswersOnlyARead(t *testing.T) {
	url := serveRaw(t, okLine+"Server: nc\n", true)
	wantPass(t, runSteps(t, Step{URL: url}))
	wantFailure(t, runSteps(t, checkout(url)), ClassConnection, "closed the connection")
	wantFailure(t, runSteps(t, Step{URL: url, DryRun: headerDryRun()}), ClassConnection, "closed the connection")
	wantFailure(t, runSteps(t, Step{URL: serveRaw(t, okLine+"Serv", true)}), ClassConnection, "closed the connection")
	wantFailure(t, runSteps(t, Step{URL: serveRaw(t, okLine+"Content-Length: 5\r\n", true)}), ClassConnection, "cut short")
}

func TestFirewallChallengeFailsTheStep(t *testing.T) {
	challenge := serveRaw(t, "HTTP/1.1 202 Accepted\r\nx-amzn-waf-action: challenge\r\nContent-Length: 0\r\n\r\n", true)
	wantFailure(t, runSteps(t, Step{URL: challenge}), ClassStatus, "firewall's challenge (x-amzn-waf-action: challenge)")
	wantFailure(t, runSteps(t, Step{URL: challenge, Status: []int{202}}), ClassStatus, "firewall's challenge")
	wantFailure(t, runSteps(t, checkout(challenge)), ClassStatus, "firewall's challenge") // and no quarantine
	wantPass(t, runSteps(t, Step{URL: challenge, Expect: []Text{`"x-amzn-waf-action" in headers`}}))

	refusal := serveRaw(t, "HTTP/1.1 403 Forbidden\r\ncf-mitigated: challenge\r\nContent-Length: 0\r\n\r\n", true)
	wantFailure(t, runSteps(t, Step{URL: refusal}), ClassStatus, "firewall's challenge (cf-mitigated: challenge)")
	wantPass(t, runSteps(t, Step{URL: refusal, Status: []int{403}}))
}

func TestHeadThatIsCutOffFailsOverTLS(t *testing.T) {
	certificate := tls.Certificate{Certificate: [][]byte{issueCertificate(t, "shop", nil, asItIs).Raw}, PrivateKey: testKey()}
	address := listen(t, func(conn net.Conn) {
		secure := tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}})
		if _, err := http.ReadRequest(bufio.NewReader(secure)); err == nil {
			_, _ = io.WriteString(secure, okLine)
		}
	})
	j := compile(t, Spec{InsecureTLS: true, Steps: []Step{{URL: Text("https://" + address)}}})
	wantFailure(t, mustRun(t, j, RunOptions{}), ClassConnection, "closed the connection")
}

func TestFlushedBodyIsWholeOnlyIfItsFramingSaysSo(t *testing.T) {
	const head = okLine + "Content-Encoding: gzip\r\n"
	half, _ := squeeze(gzip.NewWriter, "<h1>Shop</h1>")
	expecting := func(answer string) Result {
		return runSteps(t, Step{URL: serveRaw(t, answer, true), Expect: []Text{`!body.contains("error")`}})
	}
	wantPass(t, expecting(fmt.Sprintf("%sTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", head, len(half), half)))
	wantFailure(t, expecting(head+"\r\n"+half), ClassBody, "cannot be decoded as gzip")
}

func TestOnlyATrueChallengeSparesADryRunItsProof(t *testing.T) {
	answering := func(header, body string) Result {
		answer := fmt.Sprintf("HTTP/1.1 202 Accepted\r\n%s\r\nContent-Length: %d\r\n\r\n%s", header, len(body), body)
		return runSteps(t, checkout(serveRaw(t, answer, true)))
	}
	wantFailure(t, answering("x-amzn-waf-action: challenge\r\nContent-Type: text/html", "<script></script>"), ClassStatus, "challenge")
	wantFailure(t, answering("x-amzn-waf-action: challenge", `{"order":17}`), ClassProof, "real write")
	wantFailure(t, answering("x-amzn-waf-action: captcha", ""), ClassProof, "real write")
	wantFailure(t, answering("cf-mitigated: challenge", ""), ClassProof, "real write")
}

func TestAChallengedDryRunIsNotSaidToHaveGoneNoFurther(t *testing.T) {
	r := runSteps(t, checkout(serveRaw(t, "HTTP/1.1 403 Forbidden\r\ncf-mitigated: challenge\r\nContent-Length: 0\r\n\r\n", true)))
	if wantFailure(t, r, ClassStatus, "firewall's challenge"); !r.Failure.Unconfirmed || strings.Contains(r.Failure.Message, "not asked") {
		t.Errorf("the failure is %+v", r.Failure)
	}
}

func TestHostHeaderTakesNoCookieToAnotherServer(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Set-Cookie", "session=abc") })
	address := strings.TrimPrefix(s.URL, "http://")
	named := []Field{{"Host", "www.shop.test"}}
	wantPass(t, mustRun(t, compile(t, Spec{
		Proxy:   NoProxy,
		Resolve: map[string]string{"origin.test": address, "partner.test": address},
		Steps: []Step{
			{URL: "http://origin.test/", Headers: named}, {URL: "http://origin.test/"}, {URL: "http://partner.test/", Headers: named},
		},
	}), RunOptions{}))
	if own, other := s.requests()[1].header.Get("Cookie"), s.requests()[2].header.Get("Cookie"); own != "session=abc" || other != "" {
		t.Errorf("the server that set the cookie got %q, and the other got %q", own, other)
	}
}
