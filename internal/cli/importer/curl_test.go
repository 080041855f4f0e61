package importer

import (
	"strings"
	"testing"
)

var curlExamples = []example{
	// As browsers copy it.
	makes("curl 'https://shop.test/a' \\\n  -H 'accept: */*' \\\n  -H 'if-none-match: W/\"1\"' \\\n  -H 'traceparent: 00-1-2-01' \\\n  "+
		"-b 'sid=abc123def456; lang=en' \\\n  --compressed ;\ncurl 'data:image/png;base64,AAAA' ;\ncurl 'https://shop.test/b'",
		"base_url: https://shop.test", "Cookie: ${SHOP_COOKIE}", "url: /b", "ask for a 304", "tracing headers",
		"line 7: a URL that is not http", "!abc123", "!W/"),
	makes(`curl 'https://shop.test/' -X POST -H 'Content-Type: text/plain' -H 'Connection: keep-alive' -H 'TE: trailers' `+
		`--data-raw $'a\041\ud83d\ude00\u00e9\x41\n'`, `body: "a!\U0001F600éA\n"`, "!Connection"),
	makes("curl 'https://shop.test/' \\\n-X 'GET' \\\n-H 'Host: shop.test'", "Host: shop.test"),
	makes("curl ^\"https://shop.test/a?x=1^&y=^%^C3^%^A9^\" ^\r\n  -H ^\"content-type: application/json^\" ^\r\n"+
		"  --data-raw ^\"^{^\\^\"a^\\^\":^\\^\"b^\\^\\nc^\\^\"^}^\" &\r\ncurl ^\"https://shop.test/b^\"",
		"url: /a?x=1&y=%C3%A9", `a: "b\nc"`, "url: /b"),
	makes("curl.exe \"https://shop.test/?a=1&b=%C3%A9\" -H \"X-Id: %TEAM_ID%\" ^\n --data-raw \"say \"\"hi\"\" C:\\x\" > out.txt",
		"?a=1&b=%C3%A9", "X-Id: ${TEAM_ID}", `body: say "hi" C:\x`),
	makes(`curl 'https://shop.test/' -H 'content-type: multipart/form-data; boundary=B' --data-raw $'--B\r\n`+
		`Content-Disposition: form-data; name="password"\r\n\r\nhunter2\r\n--B\r\n`+
		`Content-Disposition: form-data; name="f"; filename="a.png"\r\nContent-Type: image/png\r\n\r\n\r\n--B--\r\n'`,
		"multipart:\npassword: ${SHOP_PASSWORD}\nf:\nfilename: a.png", "field f is missing", "!hunter2", "!boundary"),

	// As people type it.
	makes("```sh\n$ curl -sSfL shop.test/a?b=1&c=2 2>&1 >/dev/null | jq . # look\n```", "url: http://shop.test/a?b=1&c=2",
		"an & outside quotes", "other than curl", "- https://shop.test", "!follow_redirects"),
	makes("BASE=https://shop.test\nexport TOKEN=abc123456\ncurl \"$BASE/a\" -H \"Authorization: Bearer $TOKEN\" "+
		"-H \"X-A: ${A:-b} $(date +\"%s)\")\"", "url: https://shop.test/a", "Bearer ${TOKEN}", "${A:-b} ${COMMAND_OUTPUT}", "!abc123456"),
	makes(`curl "$BASE/health" -H "X-A: \$$B"`, "url: ${BASE}/health", "${PROBE_UNSET:-$}${B}"),
	makes("curl https://shop.test/ --json @- <<'EOF'\n{\"a\": \"$B\"}\nEOF\ncurl https://shop.test/b", `"{\"a\": \"$B\"}\n"`, "url: /b"),
	makes("curl.exe https://shop.test/ `\n -H 'A: b'", "A: b"),
	makes(`curl https://shop.test/ -d @/no/such/file --cacert ca.pem -E me.pem:hunter2 -F a=@/no/photo.png`, "${file:ca.pem}",
		"key: ${file:me.pem}", "file: /no/photo.png", "!hunter2"),
	makes(`curl -k https://shop.test/ --resolve shop.test:443:10.0.0.1 -x proxy.test -U me:hunter2 -m 2.5 --connect-timeout 1; `+
		`curl https://shop.test/`,
		"insecure: true", "shop.test:443: 10.0.0.1", "proxy: http://${PROXY_LOGIN}@proxy.test:1080", "timeout: 2.5s",
		"connect_timeout: 1s", "name: shop.test (2)", "!hunter2"),
	makes(`curl --retry 3 --ntlm -u me:hunter2 --pinnedpubkey x --brand-new 'https://shop.test/{a,b}'`, "--retry is not",
		"LOST: --ntlm is not", "--pinnedpubkey is not", "--brand-new is not", "not expanded", "!hunter2", "!auth:"),
	makes(`curl -X PROPFIND https://shop.test/a; curl https://shop.test/b`, "line 1: the request is left out", "!/a"),

	makes(`curl https://shop.test/ --retry 3 --max-redirs 50`, "--retry is not", "!LOST", "!max-redirs"),
	makes(`curl https://shop.test/ -b jar.txt --brand-new`, "LOST: the cookie file", "LOST: --brand-new"),
	makes("curl https://shop.test/a | jq -e .ok\ncurl https://shop.test/b | jq .", "LOST: what jq checks on line 1", "!checks on line 2"),
	makes(`curl -m 2 https://shop.test/a; curl https://shop.test/b`, "timeout: 12s", `duration < duration("2s")`),
	makes(`curl https://shop.test/ --data-urlencode "a=$A"`, "form:\na: ${A}"),
	makes(`curl https://shop.test/ --digest -u me:hunter2 -d a=1`, "digest:\nuser: me\npassword: ${SHOP_PASSWORD}",
		"sent only once", "!hunter2"),

	// What could write.
	makes(`curl -XDELETE https://shop.test/orders/1`, "UNDECLARED: this DELETE", "!read_only"),
	makes(`curl 'https://shop.test/orders/1?_method=DELETE'`, "UNDECLARED: this request overrides"),
	makes(`curl https://shop.test/graphql --json '{"query":"query P($s: ID) { p(s: $s) { n }}","variables":{"s":"1"},`+
		`"operationName":"P"}'`, "graphql:\nurl: https://shop.test/graphql", "operation: P", "!UNDECLARED"),
	makes(`curl https://shop.test/graphql --json '{"query":"query A { a } mutation B { pay }","operationName":"A"}'`,
		"UNDECLARED: this mutation"),
	makes(`curl https://shop.test/jobs --json '{"query":"{ a }"}'`, "UNDECLARED: this POST"),

	// Secrets.
	makes(`curl 'https://me:hunter%212@shop.test/a/hunter!2?api_key=k3y-value&code=DE&key=price&sort=price' `+
		`-e 'https://shop.test/?p=hunter%212'`,
		"password: ${SHOP_PASSWORD}", "/a/${SHOP_PASSWORD}?api_key=${SHOP_API_KEY}&code=DE&key=${SHOP_KEY}&sort=price", "!hunter", "!k3y"),
	makes(`curl https://shop.test/ -u sk_test_abcdefghijklmn: -H 'X-Thing: eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln'`,
		"user: ${SHOP_API_KEY}", "X-Thing: ${SHOP_TOKEN}", "!sk_test", "!eyJ"),
	makes(`curl https://shop.test/ --json '{"user":{"pwd":"x1","pin":1234,"max_tokens":5,"token_type":"bearer",`+
		`"inner":"{\"secret\":\"deep one\"}"}}'`,
		"pwd: ${SHOP_PWD}", "pin: '{{ ${SHOP_PIN} }}'", "max_tokens: 5", "token_type: bearer", "!1234", "!deep one"),
	makes(`curl https://shop.test/ -H 'Content-Type: text/xml' -d '<a><w:Password Type="x">hunter 2</w:Password></a>' `+
		`-H 'Authorization: Basic bWU6czNjcmV0cHc=' -H 'X-Copy: s3cretpw'`, "Basic ${SHOP_CREDENTIALS}", "!hunter", "!bWU6", "!s3cretpw"),
	makes(`curl https://shop.test/ -d '{"password":"hunter2"}'`, "x-www-form-urlencoded", `{"password":"${SHOP_PASSWORD}"}`, "!hunter2"),
	makes(`curl https://shop.test/ --json '{"secret":{"value":"hunter2"},"fields":[{"name":"password","value":"hunter3"},{"name":"size",`+
		`"value":"XL"}]}'`, "value: XL", "!hunter"),
	makes(`curl https://hooks.slack.com/services/T01/B02/abcDEF123456789012345678 -d a=b`, "/T01/B02/${HOOKS_TOKEN}", "!abcDEF"),
	makes(`curl https://shop.test/ -H "X-A: $SHOP_TOKEN" -H 'Token: one1' -H 'X-Token: two2'`,
		"X-A: ${SHOP_TOKEN}\nToken: ${SHOP_TOKEN_2}\nX-Token: ${SHOP_TOKEN_3}"),

	makes(`curl 'https://shop.test/bot123456789:AAabcdefghijklmnopqrstuvwxyz0123456/x;jsessionid=ABCDEF123456'`,
		"/bot${SHOP_TOKEN}/x;jsessionid=${SHOP_JSESSIONID}", "!abcdef", "!ABCDEF"),
	makes(`curl https://shop.test/ -u :hunter2`, `user: ""`, "!hunter2"),

	makes(`curl https://shop.test/ --json '{"a": 1, "pin": 1234, "b": [{"name": "password", "value": "hunter2"}]}'`,
		`{"a": 1, "pin": {{ ${SHOP_PIN} }}, "b": [{"name": "password", "value": "{{ "${SHOP_PASSWORD}" }}"}]}`, "!hunter2", "!1234"),
	makes(`curl https://shop.test/ -H 'Content-Type: multipart/form-data; boundary=B' --data-raw $'--B\r\n`+
		`Content-Disposition: form-data; name="password"\r\nContent-Length: 7\r\n\r\nhunter2\r\n--B--\r\n'`, "boundary=B", "!hunter2"),
	makes(`curl https://shop.test/ -H "Authorization: Bearer ${T:-hunter2}" -H "X-A: ${TOKEN:-hunter3}"`, "Bearer ${T}", "!hunter"),

	// Text stays text.
	makes(`curl https://shop.test/ -H 'A: ${file:/etc/hostname} {{ uuid() }}' -H $'B: \ufdd0:41\ufdd1'`,
		`$${file:/etc/hostname} {{ "{{" }} uuid() }}`, "${PROBE_UNSET:-"),
}

func TestCurl(t *testing.T) { wantExamples(t, Options{}, curlExamples) }

// Each eyJ starts a JWT that turns out to be none only at the end of the word.
func TestEveryTokenInOneLongWordIsHidden(t *testing.T) {
	word := strings.Repeat("eyJ-AKIAAAAAAAAAAAAAAAAA-", 900)
	wantParts(t, imported(t, "curl https://shop.test/ -d 'a "+word+"'", Options{}), "${SHOP_TOKEN}", "!AKIA")
}
