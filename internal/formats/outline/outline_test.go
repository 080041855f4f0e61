package outline

import (
	"maps"
	"strings"
	"testing"
	"unicode/utf8"
)

func same(text string) string { return text }

const (
	jsonType = "application/json"
	htmlType = "text/html; charset=utf-8"
	textType = "text/plain"
	xmlType  = "text/xml"
)

func shopPage(content string) string {
	return `<!doctype html><html><head><title>Acme</title><script>throw new Error("disk full")</script></head><body class="cookies-unset">
		<div id="cookieBanner" role="alert"><p>Cookies are disabled, so the session cannot be kept.</div>
		<nav><a>Database errors</a> <a>Maintenance</a></nav><main>` + content + `</main><footer>Licence expired?</footer></body></html>`
}

// errorBodies are errors by what they say, whatever their status.
var errorBodies = []struct{ name, contentType, body, want string }{
	{"problem details", "application/problem+json",
		`{"type":"https://example.com/errors/db","title":"Service Unavailable","status":503,"detail":"The connection pool is exhausted"}`,
		"The connection pool is exhausted"},
	{"GraphQL after its data", jsonType,
		`{"data":{"items":[` + strings.Repeat(`{"description":"Refused by no one"},`, 9000) + `{}]},
		"errors":[{"message":"connect ECONNREFUSED 127.0.0.1:5432","path":["order"],"extensions":{"code":"INTERNAL_SERVER_ERROR"}}]}`,
		"connect ECONNREFUSED 127.0.0.1:5432"},
	{"GraphQL with a masked message", jsonType,
		`{"errors":[{"message":"Unexpected error.",
		"extensions":{"stacktrace":["Error: Redis is loading, not ready","    at run (/a.js:1:1)"]}}]}`,
		"Error: Redis is loading, not ready"},
	{"GraphQL union", jsonType,
		`{"data":{"addItem":{"__typename":"InsufficientStockError","message":"No items were added due to insufficient stock"}}}`,
		"No items were added due to insufficient stock"},
	{"Google", jsonType, `{"error":{"code":429,"message":"Quota exceeded for quota metric 'Reads'","status":"RESOURCE_EXHAUSTED"}}`,
		"Quota exceeded for quota metric 'Reads'"},
	{"Elasticsearch", jsonType, `{"error":{"type":"search_phase_execution_exception","reason":"all shards failed",
		"caused_by":{"type":"circuit_breaking_exception","reason":"[parent] Data too large, over the limit of 1.8gb"}},"status":503}`,
		"all shards failed: [parent] Data too large, over the limit of 1.8gb"},
	{"Spring with a trace", jsonType, `{"timestamp":"2027-01-01T00:00:00Z","status":500,"error":"Internal Server Error","path":"/pay",
		"trace":"org.acme.PayException: no quote\n\tat run(P.java:1)\nCaused by: java.net.UnknownHostException: tax\n\t... 9 more"}`,
		"PayException: no quote: UnknownHostException: tax"},
	{"Actuator", jsonType, `{"status":"DOWN","components":{"ping":{"status":"UP"},
		"db":{"status":"DOWN","details":{"error":"Failed to obtain JDBC Connection"}}}}`, "db: Failed to obtain JDBC Connection"},
	{"a terse health report", jsonType, `{"status":"degraded","checks":{"api":"ok","search":"down"}}`, "search is down"},
	{"a list of checks", jsonType, `{"status":"fail","checks":[{"name":"db","status":"pass"},{"name":"mail","status":"fail"}]}`,
		"mail is fail"},
	{"Slack's way", jsonType, `{"ok":false,"error":"token_revoked"}`, "token_revoked"},
	{"a flag and a message", jsonType, `{"success":false,"message":"Tax provider timed out"}`, "Tax provider timed out"},
	{"errors by field", jsonType, `{"errors":{"currency":["is required"]}}`, "currency: is required"},
	{"JSON-RPC", jsonType, `{"error":{"code":-32603,"message":"Internal error","data":"disk quota exceeded"},"id":1}`,
		"disk quota exceeded"},
	{"a code beside vague words", jsonType, `{"error":{"message":"Something went wrong","code":"DB_POOL_EXHAUSTED"}}`, "DB_POOL_EXHAUSTED"},
	{"JSON that is cut", htmlType, `{"error":"no space left on device","rows":[1,2,`, "no space left on device"},
	{"SOAP 1.1", xmlType, `<?xml version="1.0" encoding="ISO-8859-1"?><s:Envelope xmlns:s="x"><s:Body>
		<s:Fault><faultcode>s:Server</faultcode>
		<faultstring>ORA-01653: unable to extend table ORDERS</faultstring></s:Fault></s:Body></s:Envelope>`,
		"ORA-01653: unable to extend table ORDERS"},
	{"SOAP 1.2", "application/soap+xml", `<e:Envelope><e:Body><e:Fault><e:Code><e:Value>e:Receiver</e:Value></e:Code>
		<e:Reason><e:Text xml:lang="en">The queue is full</e:Text></e:Reason></e:Fault></e:Body></e:Envelope>`, "The queue is full"},
	{"S3", "application/xml", `<Error><Code>NoSuchBucket</Code><Message>The specified bucket does not exist</Message>
		<RequestId>4442587FB7D0A2F9</RequestId></Error>`, "The specified bucket does not exist"},
	{"WordPress", htmlType, `<html><title>Database Error</title><body><h1>Error establishing a database connection</h1>`,
		"Error establishing a database connection"},
	{"PHP at the end of a long page", htmlType, shopPage(strings.Repeat("<p>A fine hat</p>", 5000) +
		"<br />\n<b>Fatal error</b>:  Allowed memory size of 134217728 bytes exhausted in <b>/app/cart.php</b><br />"),
		"Fatal error: Allowed memory size of 134217728 bytes exhausted in /app/cart.php"},
	{"an alert in a page", htmlType, shopPage(`<h1>Cart</h1><div class="alert alert-danger">The payment gateway is unavailable.</div>`),
		"The payment gateway is unavailable."},
	{"maintenance", htmlType,
		shopPage(`<h1>We'll be back soon</h1><p>Sorry for the inconvenience. We are doing maintenance until 04:00.</p>`),
		"We are doing maintenance until 04:00."},
	{"Django", htmlType, `<title>OperationalError at /cart</title><h1>OperationalError at /cart</h1>
		<pre class="exception_value">FATAL: sorry, too many clients already</pre>`, "FATAL: sorry, too many clients already"},
	{"Express", htmlType,
		`<title>Error</title><pre>TypeError: Cannot read properties of undefined<br> &nbsp; at pay (/app/pay.js:3:9)</pre>`,
		"TypeError: Cannot read properties of undefined"},
	{"Python", textType, "Traceback (most recent call last):\n  File \"a.py\", line 1, in pay\n    rate = rates[code]\nKeyError: 'EUR'\n",
		"KeyError: 'EUR'"},
	{"Go", textType, "dial tcp 10.0.0.7:6379: connect: connection refused\n", "dial tcp 10.0.0.7:6379: connect: connection refused"},
	{"an event", "text/event-stream", "data: {\"n\":1}\n\nevent: error\ndata: {\"message\":\"The model is overloaded\"}\n\n",
		"The model is overloaded"},
}

func TestTheServersWordsAreFoundWhereverTheyAre(t *testing.T) {
	for _, c := range errorBodies {
		if got := Of(c.contentType, []byte(c.body), same).Error; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestHealthyAnswersHaveNoError(t *testing.T) {
	for _, body := range []string{
		`{"message":"Your trial has expired","title":"Database errors, explained"}`,
		`{"error":null,"errors":[],"data":{"description":"connection refused"}}`,
		`{"error":"none","errorCode":"0","message":"the cache is not cold"}`,
		`{"jobs":[{"status":"failed","error":"disk full"},{"status":"done"}]}`,
		`{"status":"UP","last_error":"connection refused","default":"disabled"}`,
		`<rss><channel><title>Database down</title><description>It was refused</description></channel></rss>`,
		shopPage(`<h1>Hats</h1><p>Offer expired? No stock? Ask us.</p><p class="error" hidden>The password is invalid</p>`),
		shopPage(`<h1>Sign in</h1><div class="ui negative message tw-hidden">Timeout reached before your key could be read</div>`),
		shopPage(`<h1>Fixing a database error</h1><article><pre>Error: connect ECONNREFUSED</pre>` + strings.Repeat("<p>Read on.", 400)),
		"OK", "\x89PNG\r\n\x1a\n\x00error: disk full", "",
	} {
		if got := Of("", []byte(body), same).Error; got != "" {
			t.Errorf("found %q in %.80q", got, body)
		}
	}
}

func TestAnErrorStatusMakesPlainMessagesCount(t *testing.T) {
	for body, want := range map[string]string{
		`{"message":"Bad credentials","documentation_url":"https://example.com"}`:       "Bad credentials",
		`{"code":14,"message":"name resolver: produced zero addresses","details":[]}`:   "name resolver: produced zero addresses",
		`{"detail":[{"loc":["body","currency"],"msg":"field required"}]}`:               "field required",
		`[{"message":"Session expired or invalid","errorCode":"INVALID_SESSION_ID"}]`:   "Session expired or invalid",
		`{"error":"invalid_grant","error_description":"The refresh token was revoked"}`: "The refresh token was revoked",
		"[500] pricing said nonsense":                                       "[500] pricing said nonsense",
		shopPage("<h1>Hold on</h1><p>The shop is in maintenance mode.</p>"): "The shop is in maintenance mode.",
	} {
		if got := Complaint("", body); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWordsThatRestateTheStatusAreNoError(t *testing.T) {
	for _, body := range []string{
		"Internal Server Error", "503 Service Temporarily Unavailable", "404 page not found", "Too Many Requests",
		`{"error":"Something went wrong. Please try again later.","request_id":"7f3a9c"}`,
		`{"statusCode":500,"message":"Internal server error","error":"INTERNAL_SERVER_ERROR"}`,
		`{"type":"about:blank","title":"An error occurred while processing your request.","status":500,"traceId":"00-4bf9-01"}`,
		`{"errors":[{"message":"Oops! An unexpected error occurred (ref a81f-22c0). Contact support@example.com."}]}`,
		`<html><title>502 Bad Gateway</title><center><h1>502 Bad Gateway</h1></center><hr><center>nginx/1.27.0</center>`,
		`<html><h1>Service Unavailable</h1><p>The server is temporarily unable to service your request due to maintenance downtime or
			capacity problems. Please try again later.</p>`,
		`<html><h1>Internal Server Error</h1><p>The server encountered an internal error and was unable to complete your request.
			Either the server is overloaded or there is an error in the application.</p>`,
		`<html><h1>Whitelabel Error Page</h1>
			<p>This application has no explicit mapping for /error, so you are seeing this as a fallback.</p>
			<div>There was an unexpected error (type=Internal Server Error, status=500).</div>`,
		shopPage("<h1>Well, this is awkward</h1><p>Our hamsters have fallen off their wheel.</p>"),
	} {
		if got := Complaint("", body); got != "" {
			t.Errorf("found %q in %.80q", got, body)
		}
	}
}

func TestWordsAreWeighedByWhatTheyAdd(t *testing.T) {
	for text, want := range map[string]Weight{
		"deadline exceeded":                            Vague,
		"The web server reported a bad gateway error.": Vague,
		"The carts service is unavailable":             Vague,
		"File not found":                               Vague,
		"Could not create a new order record":          Slight,
		"Произошла внутренняя ошибка сервера":          Slight,
		"Sorry, we dropped your lovely basket":         Slight,
		"Free shipping, no limit!":                     Specific,
		"jwt issued in the future":                     Specific,
		"The mail server is down":                      Specific,
		"File not found: /etc/shop/rates.yaml":         Telling,
		"payments returned 503":                        Telling,
		"Get \"http://tax:8080/rate\": EOF":            Telling,
	} {
		if got := Weigh(text, "/cart"); got != want {
			t.Errorf("%q weighs %d, want %d", text, got, want)
		}
	}
}

func TestAPageIsReadWithoutItsFurniture(t *testing.T) {
	got := Of(htmlType, []byte(shopPage("<h1>Hats &amp; caps</h1><p>From <b>9</b>\n euros")), same)
	if got.Title != "Acme" || got.Text != "Hats & caps\nFrom 9 euros" {
		t.Errorf("got %+v", got)
	}
}

func TestFieldsGiveTheShapeAndNoData(t *testing.T) {
	for body, want := range map[string]map[string]string{
		`{"items":[{"price":1,"tags":[]},{"price":null,"tags":["a"]}],"next":[],"by":{"ann@example.com":true,"1042":true}}`: {
			"items": "list", "items[]": "object", "items[].price": "null or number", "items[].tags": "list", "items[].tags[]": "string",
			"next": "empty list", "by": "object", "by.*": "boolean",
		},
		`[]`:               {".": "empty list"},
		`{}`:               {".": "object"},
		`{"a":{"b":1,"c":`: {".": "partly read", "a": "partly read", "a.b": "number"},
	} {
		if got := Of(jsonType, []byte(body), same).Fields; !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", body, got, want)
		}
	}
}

func TestNoCutLeavesHalfASecret(t *testing.T) {
	const password = "hunter-two-hunter-two"
	hide := strings.NewReplacer(password, "[hidden]").Replace
	for pad := 0; pad < longestText; pad += 7 {
		said := "Error: disk full " + strings.Repeat("x", pad) + password
		page := "<html><title>" + said + "</title><p>" + said
		for _, body := range []string{said, `{"` + password + `":1,"error":"` + said + `"}`, page} {
			o := Of("", []byte(body), hide)
			if _, named := o.Fields[password]; named || strings.Contains(o.Title+o.Text+o.Error, "hunt") {
				t.Fatalf("the secret shows in %+v", o)
			}
		}
	}
}

// hostileBodies are each of 4 MiB.
func hostileBodies() map[string]string {
	fill := func(start, piece string) string { return start + strings.Repeat(piece, 4<<20/len(piece)) }
	return map[string]string{
		"deep JSON": fill("", `{"error":`), "long list": fill("[", "0,"), "many errors": fill(`{"errors":[`, `{"message":"disk full"},`),
		"long message": fill(`{"error":"`, "may be a ") + `"}`, "deep page": fill("<html>", "<div class=error><b>x"),
		"stray end tags": fill("<html>"+strings.Repeat("<div>", 300), "</i>"), "one block": fill("<html><p>", "no. "),
		"attributes": fill("<html><p ", "class=error ") + ">", "deep XML": fill("", "<error>"),
		"wide XML": fill("<r>", "<error>a b c</error>"),
		"lines":    fill("", "a\n"), "events": fill("", "data: {\"error\":\"a\"}\n"),
	}
}

func checkBounds(t *testing.T, o Outline) {
	t.Helper()
	for text, limit := range map[*string]int{&o.Title: longestTitle, &o.Text: longestText, &o.Error: longestError} {
		if utf8.RuneCountInString(*text) > limit || !utf8.ValidString(*text) {
			t.Errorf("%q is too long, or not UTF-8", *text)
		}
	}
	if len(o.Fields) > mostFields {
		t.Errorf("%d fields", len(o.Fields))
	}
}

func FuzzOutlineIsBounded(f *testing.F) {
	for _, c := range errorBodies {
		f.Add(c.contentType, []byte(c.body[:min(len(c.body), 1000)]))
	}
	f.Fuzz(func(t *testing.T, contentType string, body []byte) {
		checkBounds(t, Of(contentType, body, same))
		checkBounds(t, Outline{Error: Complaint(contentType, string(body))})
	})
}

func TestHostileBodiesGiveBoundedOutlines(t *testing.T) {
	for name, body := range hostileBodies() {
		t.Run(name, func(t *testing.T) { checkBounds(t, Of("", []byte(body), same)) })
	}
}

func BenchmarkHostileBodies(b *testing.B) {
	for name, body := range hostileBodies() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Of("", []byte(body), same)
			}
		})
	}
}
