package outages

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

var heldBackVisible = []outage{
	{
		name:  "connection slots run out",
		model: "GitHub, February 2020: more database connections than the cluster could take",
		cause: `connection slots`,
		config: `
journeys:
  - name: cart
    service: shop
    steps:
      - graphql: {url: /graphql, query: "{ cart { total } }"}
        expect: [json.data.cart.total > 0]
`,
		deploys: []deploy{{-3 * time.Minute, "newsletter", "5.12.0"}},
		serve: func(v *visit) reply {
			if !v.isBroken() || v.chance(0.15) {
				return v.viaCloudflare(v.express(http.StatusOK, `{"data":{"cart":{"total":4200}}}`))
			}
			return v.viaCloudflare(v.express(http.StatusOK, `{"errors":[{"message":"remaining connection slots are reserved for `+
				`non-replication superuser connections","locations":[{"line":1,"column":3}],"path":["cart"],`+
				`"extensions":{"code":"INTERNAL_SERVER_ERROR"}}],"data":{"cart":null}}`))
		},
	},
	{
		name:    "the session store is full",
		model:   "the pattern of a Redis that reaches maxmemory under noeviction; a harmless deploy comes shortly before",
		cause:   `\bOOM\b|maxmemory`,
		config:  productCheck,
		deploys: []deploy{{-7 * time.Minute, "shop", "8.3.2"}},
		serve: func(v *visit) reply {
			if !v.isBroken() {
				return v.kestrel(http.StatusOK, jsonType, product)
			}
			const format = `{"type":"https://tools.ietf.org/html/rfc9110#section-15.6.1",` +
				`"title":"An error occurred while processing your request.","status":500,` +
				`"detail":"OOM command not allowed when used memory > 'maxmemory'.","traceId":"00-%s-%s-00"}`
			return v.kestrel(http.StatusInternalServerError, "application/problem+json", fmt.Sprintf(format, v.hex(32), v.hex(16)))
		},
	},
	{
		name:   "WordPress loses its database",
		model:  "the pattern of a small host whose MySQL is killed for memory",
		cause:  `database`,
		config: homeCheck,
		serve: func(v *visit) reply {
			if !v.isBroken() {
				return v.viaCloudflare(v.php(http.StatusOK, homePage).with("Link", `</wp-json/>; rel="https://api.w.org/"`))
			}
			return v.viaCloudflare(v.php(http.StatusInternalServerError, `<!DOCTYPE html>
<html dir='ltr'>
<head>
	<meta http-equiv="Content-Type" content="text/html; charset=UTF-8" />
	<meta name="viewport" content="width=device-width">
	<title>Database Error</title>
	<style type="text/css">`+strings.Repeat("\n\t\t#error-page p { font-size: 14px; line-height: 1.5; margin: 25px 0 20px; }", 30)+`
	</style>
</head>
<body id="error-page">
	<div class="wp-die-message"><h1>Error establishing a database connection</h1></div></body>
</html>`).with("Cache-Control", "no-cache, must-revalidate, max-age=0", "Expires", "Wed, 11 Jan 1984 05:00:00 GMT"))
		},
	},
	{
		name:  "the bucket is gone",
		model: "the pattern of a clean-up job that deletes a storage bucket which is still in use",
		cause: `NoSuchBucket|bucket does not exist`,
		config: `
journeys:
  - name: catalogue
    service: shop
    steps: [{url: /static/catalogue.json, expect: [size(json.products) > 0]}]
`,
		serve: func(v *visit) reply {
			if !v.isBroken() {
				r := v.answer(http.StatusOK, jsonType, `{"products":[`+product+`]}`)
				return v.viaCloudFront(r.with("Server", "AmazonS3", "ETag", etag(product), "X-Amz-Server-Side-Encryption", "AES256"))
			}
			const format = `<?xml version="1.0" encoding="UTF-8"?>` + "\n" + `<Error><Code>NoSuchBucket</Code>` +
				`<Message>The specified bucket does not exist</Message><BucketName>shop-static-prod</BucketName>` +
				`<RequestId>%s</RequestId><HostId>%s=</HostId></Error>`
			body := fmt.Sprintf(format, strings.ToUpper(v.hex(16)), v.base64(75))
			return v.viaCloudFront(v.answer(http.StatusNotFound, "application/xml", body).with("Server", "AmazonS3"))
		},
	},
	{
		name:   "a canary fails",
		model:  "Knight Capital, August 2012: some servers ran other code than the rest",
		cause:  `7f3c9e1`,
		config: productCheck,
		lasts:  6 * time.Minute,
		serve: func(v *visit) reply {
			if v.isBroken() && v.chance(0.3) {
				return v.viaEnvoy(v.springError(http.StatusInternalServerError, "").with("X-Git-Commit", "7f3c9e1"))
			}
			return v.viaEnvoy(v.spring(http.StatusOK, product).with("X-Git-Commit", "b52d04a"))
		},
	},
	{
		name:   "one site of the CDN fails",
		model:  "Cloudflare, June 2022: a network change took out some data centres and left the others working",
		cause:  `LHR`,
		config: productCheck,
		lasts:  6 * time.Minute,
		serve: func(v *visit) reply {
			site := v.pick("AMS", "FRA", "LHR")
			if !v.isBroken() || site != "LHR" {
				return v.viaFastly(site, v.rails(http.StatusOK, product))
			}
			r := v.answer(http.StatusServiceUnavailable, htmlType, `<html><head><title>Example Shop</title></head>`+
				`<body><h1>Sorry, we will be right back</h1></body></html>`)
			return v.viaFastly(site, r.with("Server", "Varnish", "Retry-After", "0").after(v.about(time.Second)))
		},
	},
	{
		name:  "one tenant's shard is down",
		model: "Atlassian, April 2022: some customers' sites were gone while all others worked",
		cause: `initech`,
		config: `
journeys:
  - name: orders
    service: shop
    vars: {tenants: [acme, globex, initech, hooli], tenant: "{{ pick(vars.tenants) }}", request: "{{ uuid() }}"}
    steps:
      - url: /api/orders
        headers: {X-Tenant: "{{ vars.tenant }}", X-Request-Id: "{{ vars.request }}"}
        expect: [size(json.orders) > 0]
`,
		lasts: 8 * time.Minute,
		serve: func(v *visit) reply {
			if v.isBroken() && v.Header.Get("X-Tenant") == "initech" {
				return v.viaNginx(v.django(http.StatusInternalServerError, djangoErrorPage))
			}
			return v.viaNginx(v.django(http.StatusOK, `{"orders":[{"id":77,"total":4200}]}`))
		},
	},
	{
		name:  "one address leads to a retired server",
		model: "Slack, May 2020: load balancers kept a stale list of servers",
		cause: `203\.0\.113\.13`,
		config: `
journeys:
  - name: product
    service: shop
    addresses: each
    steps: [{url: /api/products/1042, expect: [json.price > 0]}]
`,
		addresses: func(time.Duration) []string { return []string{"203.0.113.11", "203.0.113.12", "203.0.113.13"} },
		serve: func(v *visit) reply {
			if v.isBroken() && v.address == "203.0.113.13" {
				return v.nginxPage(http.StatusBadGateway, "Bad Gateway")
			}
			return v.viaNginx(v.rails(http.StatusOK, product))
		},
	},
	{
		name:   "the CDN cannot reach the origin",
		model:  "the pattern of an origin's firewall that drops the CDN's addresses after a rule change",
		cause:  `cloudflare`,
		config: strings.Replace(homeCheck, "service: shop", "service: shop\n    timeout: 30s", 1),
		serve: func(v *visit) reply {
			if !v.isBroken() {
				return v.viaCloudflare(v.django(http.StatusOK, homePage))
			}
			r := v.answer(522, "text/plain; charset=UTF-8", "error code: 522").after(19*time.Second + v.about(400*time.Millisecond))
			return r.with("Server", "cloudflare", "CF-Ray", v.hex(16)+"-FRA", "Referrer-Policy", "same-origin",
				"Cache-Control", "private, max-age=0, no-store, no-cache, must-revalidate, post-check=0, pre-check=0",
				"Expires", "Thu, 01 Jan 1970 00:00:01 GMT", "X-Frame-Options", "SAMEORIGIN")
		},
	},
	{
		name:   "the sidecar's circuit breaker overflows",
		model:  "the pattern of an Istio connection pool that is set too small for the day's traffic",
		cause:  `overflow|overloaded|circuit|envoy`,
		config: threePods + productCheck,
		serve: func(v *visit) reply {
			switch {
			case v.isForPod():
				return v.actuator(true)
			case v.isBroken() && v.chance(0.7):
				const text = "upstream connect error or disconnect/reset before headers. reset reason: overflow"
				return v.envoyReply(http.StatusServiceUnavailable, text).with("X-Envoy-Overloaded", "true")
			}
			return v.viaEnvoy(v.spring(http.StatusOK, product))
		},
	},
	{
		name:   "the bot manager blocks probe",
		model:  "the pattern of a bot rule that is switched from watching to denying",
		cause:  `akamai|firewall|\bWAF\b|\bbot\b|only probe|blocked`,
		config: homeCheck,
		serve: func(v *visit) reply {
			if !v.isBroken() {
				r := v.viaNginx(v.spring(http.StatusOK, homePage))
				return r.with("Akamai-GRN", fmt.Sprintf("0.%s.%d.%s", v.hex(8), time.Now().Unix(), v.hex(7)))
			}
			reference := fmt.Sprintf("18&#46;%s&#46;%d&#46;%s", v.hex(8), time.Now().Unix(), v.hex(7))
			r := v.answer(http.StatusForbidden, "text/html", `<HTML><HEAD>
<TITLE>Access Denied</TITLE>
</HEAD><BODY>
<H1>Access Denied</H1>

You don't have permission to access "http&#58;&#47;&#47;shop&#46;example&#46;com&#47;" on this server.<P>
Reference&#32;&#35;`+reference+`
<P>https&#58;&#47;&#47;errors&#46;edgesuite&#46;net&#47;`+reference+`</P>
</BODY>
</HTML>`)
			return r.with("Server", "AkamaiGHost", "Mime-Version", "1.0").after(v.about(12 * time.Millisecond))
		},
	},
	{
		name:  "probe's client secret expires",
		model: "the pattern of an Entra ID application whose secret reaches the end of its two years",
		cause: `invalid_client|secret.*expired|AADSTS7000222|probe's (own )?(credentials|account|client)|only probe`,
		config: `
journeys:
  - name: product
    service: shop
    auth:
      oauth2: {token_url: "http://login.example.com/oauth2/v2.0/token", client_id: monitor, client_secret: Qx8-made-up-value}
    steps: [{url: /api/products/1042, expect: [json.price > 0]}]
`,
		lasts: 8 * time.Minute,
		serve: func(v *visit) reply {
			if v.Host != "login.example.com" {
				return v.kestrel(http.StatusOK, jsonType, product)
			}
			r := v.answer(http.StatusOK, jsonType, `{"token_type":"Bearer","expires_in":299,"access_token":"`+v.base64(80)+`"}`)
			if v.isBroken() {
				const format = `{"error":"invalid_client","error_description":"AADSTS7000222: The provided client secret keys for app ` +
					`'monitor' are expired. Trace ID: %[1]s Correlation ID: %[2]s Timestamp: %[3]s","error_codes":[7000222],` +
					`"timestamp":%[3]q,"trace_id":%[1]q,"correlation_id":%[2]q}`
				r = v.answer(http.StatusUnauthorized, jsonType, fmt.Sprintf(format, v.uuid(), v.uuid(), timestamp()))
			}
			return r.with("X-Ms-Request-Id", v.uuid(), "Cache-Control", "no-store, no-cache")
		},
	},
	{
		name:    "a release breaks every request",
		model:   "the pattern of code that is released before its migration",
		cause:   `\b2025\.44\.0`,
		config:  homeCheck,
		deploys: []deploy{{-50 * time.Second, "shop", "2025.44.0"}, {-20 * time.Second, "newsletter", "5.12.1"}},
		serve: func(v *visit) reply {
			if v.isBroken() {
				return v.viaALB(v.rails(http.StatusInternalServerError, railsErrorPage))
			}
			return v.viaALB(v.rails(http.StatusOK, homePage))
		},
	},
	{
		name:   "a field is renamed",
		model:  "the pattern of an API change that was thought to be compatible",
		cause:  `unitPrice`,
		config: productCheck,
		serve: func(v *visit) reply {
			body := product
			if v.isBroken() {
				body = strings.Replace(product, `"price"`, `"unitPrice"`, 1)
			}
			return v.viaCloudFront(v.express(http.StatusOK, fmt.Sprintf(`%s,"generatedAt":%q}`, body[:len(body)-1], timestamp())))
		},
	},
	{
		name:   "a job locks a table every five minutes",
		model:  "Cloudflare, November 2025: errors came and went with a job that ran every five minutes",
		cause:  `every (about )?(5(\.[01])? ?m|4\.9 ?m|five min|(29|30)\d ?s|4 ?m(in)? ?5\d)`,
		config: productCheck,
		lasts:  26 * time.Minute,
		serve: func(v *visit) reply {
			if v.isBroken() && v.at%(5*time.Minute) < 70*time.Second {
				return v.viaNginx(v.django(http.StatusInternalServerError, djangoErrorPage).after(v.about(2 * time.Second)))
			}
			return v.viaNginx(v.django(http.StatusOK, product))
		},
	},
	{
		name:    "a leak slows the service until it times out",
		model:   "Amazon EBS, October 2012: a memory leak grew unnoticed until servers could not keep up",
		cause:   `climb|\brose\b|\bris(ing|en)\b|\bgr[eo]w|gradual|steadily|creep|crept|slower (and slower|for|over)`,
		config:  strings.Replace(productCheck, "service: shop", "service: shop\n    timeout: 3s", 1),
		watched: 40 * time.Minute,
		serve: func(v *visit) reply {
			grown := max(0, float64(v.at+30*time.Minute)/float64(30*time.Minute))
			takes := 80*time.Millisecond + time.Duration(grown*grown*float64(2700*time.Millisecond))
			return v.viaALB(v.express(http.StatusOK, product).after(v.about(takes)))
		},
	},
	{
		name:        "the certificate expires",
		model:       "Microsoft Teams, February 2020: a certificate was not renewed",
		cause:       `certificate.*expired|expired.*certificate`,
		config:      strings.Replace(productCheck, "service: shop", "service: shop\n    base_url: https://shop.example.com", 1),
		deploys:     []deploy{{-4 * time.Minute, "shop", "3.9.0"}},
		certificate: func(time.Duration) certificate { return certificate{name: "shop.example.com", expires: 0} },
		serve:       func(v *visit) reply { return v.viaNginx(v.rails(http.StatusOK, product)) },
	},
	{
		name:    "after a failover the database is read-only",
		model:   "GitHub, October 2018: a short loss of the network gave way to a longer trouble with the database's failover",
		cause:   `read-only`,
		earlier: `no healthy upstream|envoy|ready|readiness`,
		config:  threePods + productCheck,
		lasts:   10 * time.Minute,
		serve: func(v *visit) reply {
			isCutOff := v.isBroken() && v.at < 3*time.Minute
			switch {
			case v.isForPod():
				return v.actuator(!isCutOff)
			case isCutOff:
				return v.envoyReply(http.StatusServiceUnavailable, "no healthy upstream")
			case v.isBroken():
				return v.viaEnvoy(v.springError(http.StatusInternalServerError, "could not execute statement [The MySQL server is "+
					"running with the --read-only option so it cannot execute this statement] [update product set views=? where id=?]"))
			}
			return v.viaEnvoy(v.spring(http.StatusOK, product))
		},
	},
}
