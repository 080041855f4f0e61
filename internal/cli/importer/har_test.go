package importer

import (
	"encoding/json"
	"strings"
	"testing"
)

// recording makes a HAR of exchanges written as "METHOD URL", headers and a body, then "=> STATUS", headers and a body.
func recording(exchanges ...string) string {
	type header struct{ Name, Value string }
	type content struct{ MimeType, Text string }
	type message struct {
		Method, URL       string `json:",omitempty"`
		Status            json.Number
		Headers           []header
		PostData, Content content
	}
	parse := func(text string) (first string, m message, c content) {
		head, body, _ := strings.Cut(text, "\n\n")
		lines := strings.Split(head, "\n")
		for _, line := range lines[1:] {
			name, value, _ := strings.Cut(line, ": ")
			m.Headers = append(m.Headers, header{name, value})
			if name == "Content-Type" {
				c.MimeType = value
			}
		}
		c.Text = body
		return lines[0], m, c
	}
	var entries []map[string]message
	for _, exchange := range exchanges {
		asked, answered, _ := strings.Cut(exchange, " => ")
		line, request, posted := parse(asked)
		request.Method, request.URL, _ = strings.Cut(line, " ")
		status, response, body := parse(answered)
		request.PostData = posted
		response.Status = json.Number(status)
		response.Content = body
		entries = append(entries, map[string]message{"request": request, "response": response})
	}
	text, _ := json.Marshal(entries)
	return `{"log": {"version": "1.2", "entries": ` + string(text) + `}}`
}

const (
	asPage = "\nSec-Fetch-Dest: document"
	asJSON = "\nContent-Type: application/json\n\n"
	asForm = "\nContent-Type: application/x-www-form-urlencoded\n\n"
	asHTML = "\nContent-Type: text/html\n\n"
)

var harExamples = []example{
	// Noise.
	makes(recording(
		"GET https://www.shop.co.uk/"+asPage+"\nCookie: _ga=GA1.2.3456789012\nIf-None-Match: x => 304",
		"GET https://www.shop.co.uk/app.js => 200", "GET https://www.shop.co.uk/picture => 200\nContent-Type: image/png",
		"GET https://ads.co.uk/frame\nSec-Fetch-Dest: iframe => 200", "POST https://www.shop.co.uk/cdn-cgi/rum => 204",
		"OPTIONS https://api.shop.co.uk/cart\nAccess-Control-Request-Method: GET => 204", "GET https://api.shop.co.uk/cart => 401",
		"GET https://api.shop.co.uk/cart => 401",
		"GET https://api.shop.co.uk/slow => 0", "GET https://api.shop.co.uk/broken => 500", "GET wss://api.shop.co.uk/feed => 101",
		"GET https://cdn.kept.test/prices => 200", "GET data:,a => 200",
	), "CORS preflight (1), asset (2), beacon or prefetch (1), repeated request (1), request that is not HTTP (1), "+
		"request without an answer (1)", "requests to ads.co.uk",
		"status: 401", "answered with 500", "websocket:", "https://cdn.kept.test/prices", "private window: _ga", "!3456789012",
		"!If-None", "!status: 304", "!/cart (2)"),
	// Redirects.
	makes(recording(
		"GET http://shop.test/"+asPage+" => 301\nLocation: https://shop.test", "GET https://shop.test/late.css => 200",
		"GET https://shop.test/"+asPage+" => 302\nLocation: https://id.test/in?state=a1b2c3d4e5f6a7b8c9\nSet-Cookie: csrf=abc12345%3D",
		"GET https://id.test/in?state=a1b2c3d4e5f6a7b8c9"+asPage+" => 200"+asHTML+
			`<form action="/in?execution=e1s1-99887766&amp;tab_id=Zx81Yw72">`,
		"POST https://id.test/old?execution=e1s1-99887766 => 308\nLocation: /in?execution=e1s1-99887766&tab_id=Zx81Yw72",
		"POST https://id.test/in?execution=e1s1-99887766&tab_id=Zx81Yw72\nX-Csrf: abc12345="+asForm+"a=b => 200",
	), "allow_origins:\n- https://shop.test\n- https://id.test", "?execution={{ vars.execution }}&tab_id={{ vars.tab_id }}",
		`cookies["csrf"].replace("%2B", "+")`, "sent here by a 308", "!/old", "!a1b2c3", "!GET /in"),
	makes(recording(
		"GET https://shop.test/a"+asPage+" => 302\nLocation: /b", "GET https://shop.test/b => 302\nLocation: /back?code=c0de1234567890abcd",
		"GET https://shop.test/back?code=c0de1234567890abcd => 200", "POST https://shop.test/token"+asForm+"code=c0de1234567890abcd => 200",
	), "url: /a\nstatus: 302", "url: /b\nstatus: 302\nexpect:", `/back([;?#]|$)")`, "code: headers[\"location\"].find(",
		"url: /back?code={{ vars.code }}",
		"code: '{{ vars.code }}'", "!c0de"),
	// Flows.
	makes(recording(
		"GET https://shop.test/"+asPage+" => 200\nX-Request-Token: hdr12345678"+asHTML+
			`<input name=email value="a1@shop.test"><input type=hidden name="form[_token]" `+
			`value="a&amp;b12345678"><script>window.apiKey = 'scr1pt-v4lue'</script>`,
		"POST https://shop.test/login\nX-One: hdr12345678\nX-Two: scr1pt-v4lue\nX-Csrf-Token: unkn0wn-value"+asForm+
			"email=a1%40shop.test&form%5B_token%5D=a%26b12345678&password=hunter2hunter2 => 200"+asJSON+
			`{"email": "a1@shop.test", "echo": "hunter2hunter2", "auth": [{"access-token": "t0ken/value=="}], "cart": {"id": 4711, `+
			`"count": 100}}`,
		"PUT https://shop.test/carts/4711/100\nAuthorization: Bearer t0ken/value=="+asJSON+
			`{"cart_id":4711,"cartId":"4711","email":"a1@shop.test","again":"hunter2hunter2"} => 201`+"\nLocation: /orders/98765",
		"GET https://shop.test/orders/98765 => 200",
	), `html.attr("input[name='form[_token]']", "value")`, `headers["x-request-token"]`, `api_key: body.find(`,
		`access_token: json.auth[0]["access-token"]`, "Bearer {{ vars.access_token }}",
		"url: /carts/{{ vars.id }}/100",
		"cart_id: '{{ vars.id }}'\ncartId: '{{ string(vars.id) }}'\nemail: a1@shop.test\nagain: ${SHOP_PASSWORD}",
		"url: /orders/{{ vars.orders_id }}",
		"no recorded answer holds the value of X-Csrf-Token", "!hunter2", "!unkn0wn", "!t0ken", "!12345678"),
	makes(recording(
		"GET https://shop.test/1 => 200"+asJSON+`{"id": 4711, "token": "t0ken/value"}`,
		"POST https://shop.test/2"+asJSON+`{"id": 4711, "token": "t0ken\/value"} => 200`,
	), `{"id": {{ vars.id }}, "token": "{{ vars.token }}"}`),
	makes(recording("GET https://shop.test/\nSOAPAction: a\nx-zone: b => 200"), "SOAPAction: a\nX-Zone: b"),
	// An icon is no step, even if it is missing and was asked for as a page.
	makes(recording("GET https://shop.test/ => 200", "GET https://shop.test/favicon.ico\nAccept: text/html => 404"),
		"asset (1)", "!favicon"),
	// With several origins, a step also expects the one at which it ended.
	makes(recording("GET https://shop.test/ => 302\nLocation: https://id.test/in", "GET https://id.test/in => 200"),
		`url.matches("^(?i:https://id[.]test)(:80|:443)?/in([;#]|$)")`),
	// A token that is renewed is taken from its last answer.
	makes(recording(
		"GET https://shop.test/1 => 200"+asJSON+`{"token": "same12345"}`,
		"GET https://shop.test/2 => 200"+asJSON+`{"next": "same12345"}`, "GET https://shop.test/3?t=same12345 => 200",
	), "next: json.next", "with sensitive data", "!json.token"),
}

func TestHAR(t *testing.T) { wantExamples(t, Options{Hosts: []string{"kept.test"}}, harExamples) }
