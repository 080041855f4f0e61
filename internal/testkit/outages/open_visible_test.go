package outages

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

var openVisible = []outage{
	{
		name:    "the database refuses connections",
		model:   "GitLab, January 2017: the primary database was stopped while the application stayed up",
		cause:   `ECONNREFUSED|connection refused`,
		config:  productCheck,
		deploys: []deploy{{-2 * time.Minute, "newsletter", "5.10.3"}},
		serve: func(v *visit) reply {
			if !v.isBroken() {
				return v.viaCloudFront(v.express(http.StatusOK, product))
			}
			const format = `{"success":false,"error":{"name":"SequelizeConnectionRefusedError","status":500,` +
				`"message":"connect ECONNREFUSED 10.0.3.17:5432"},"meta":{"requestId":%q,"at":%q}}`
			r := v.express(http.StatusInternalServerError, fmt.Sprintf(format, v.uuid(), timestamp()))
			return v.viaCloudFront(r.after(v.about(9 * time.Millisecond)))
		},
	},
	{
		name:    "the disk is full",
		model:   "the pattern of a log that is never rotated; a harmless deploy comes shortly before",
		cause:   `no space left`,
		config:  productCheck,
		deploys: []deploy{{-6 * time.Minute, "shop", "6.0.4"}},
		serve: func(v *visit) reply {
			if !v.isBroken() || v.chance(0.1) {
				return v.viaNginx(v.spring(http.StatusOK, product))
			}
			return v.viaNginx(v.springError(http.StatusInternalServerError, "could not execute query [ERROR: could not write to file "+
				`"base/pgsql_tmp/pgsql_tmp`+v.digits(5)+`.0": No space left on device] [n/a]`))
		},
	},
	{
		name:   "Drupal's database has too many connections",
		model:  "Buildkite, August 2016: a database that had been made smaller could not take the day's peak",
		cause:  `too many connections`,
		config: homeCheck,
		serve: func(v *visit) reply {
			if !v.isBroken() {
				r := v.php(http.StatusOK, homePage).with("X-Generator", "Drupal 10", "X-Drupal-Dynamic-Cache", v.pick("HIT", "MISS"))
				return v.viaFastly("FRA", r)
			}
			const page = `The website encountered an unexpected error. Try again later.<br><br>` +
				`<em class="placeholder">PDOException</em>: SQLSTATE[HY000] [1040] Too many connections in ` +
				`<em class="placeholder">Drupal\Component\DependencyInjection\PhpArrayContainer-&gt;createService()</em> ` +
				`(line <em class="placeholder">77</em> of <em class="placeholder">core/lib/Drupal/Component/PhpArrayContainer.php</em>).`
			return v.viaFastly("FRA", v.php(http.StatusInternalServerError, page).with("Content-Type", "text/html; charset=UTF-8"))
		},
	},
	{
		name:  "Oracle's archive log is stuck",
		model: "the pattern of a backup job that stops, so that archived logs fill their disk",
		cause: `ORA-00257|archiver`,
		config: `
journeys:
  - name: stock
    service: shop
    steps:
      - method: POST
        url: /ws/stock
        headers: {Content-Type: text/xml}
        body: <Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><GetStock sku="MUG-01"/></Body></Envelope>
        read_only: only reads the stock
        expect: ['xml.count("//Available") == 1']
`,
		serve: func(v *visit) reply {
			status, content := http.StatusOK, `<GetStockResponse><Available>31</Available></GetStockResponse>`
			if v.isBroken() {
				status = http.StatusInternalServerError
				content = `<soap:Fault><faultcode>soap:Server</faultcode><faultstring>java.sql.SQLException: ORA-00257: Archiver error. ` +
					`Connect AS SYSDBA only until resolved.</faultstring></soap:Fault>`
			}
			body := `<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/"><soap:Body>` + content +
				`</soap:Body></soap:Envelope>`
			return v.viaALB(v.answer(status, "text/xml;charset=UTF-8", body))
		},
	},
	{
		name:   "a new version fails as it rolls out",
		model:  "Cloudflare, October 2022: a release failed a share of requests, which grew as it reached more servers",
		cause:  `2\.4\.1`,
		config: productCheck,
		lasts:  6 * time.Minute,
		serve: func(v *visit) reply {
			if v.isBroken() && v.chance(0.25+0.05*v.at.Minutes()) {
				r := v.express(http.StatusInternalServerError, expressErrorPage)
				return v.viaCloudflare(r.with("X-App", "shop-api/2.4.1 (node 20.11.0)", "X-Request-Id", v.uuid()))
			}
			r := v.express(http.StatusOK, product)
			return v.viaCloudflare(r.with("X-App", "shop-api/2.4.0 (node 20.11.0)", "X-Request-Id", v.uuid()))
		},
	},
	{
		name:   "one zone fails",
		model:  "Amazon EC2, June 2016: one zone in Sydney lost power and the others went on",
		cause:  `use1c`,
		config: productCheck,
		lasts:  6 * time.Minute,
		serve: func(v *visit) reply {
			zone := v.pick("use1a", "use1b", "use1c")
			r := v.django(http.StatusOK, product)
			if v.isBroken() && zone == "use1c" {
				r = v.django(http.StatusInternalServerError, djangoErrorPage).after(v.about(time.Second))
			}
			return v.viaALB(r.with("X-Backend-Server", fmt.Sprintf("web-%s.%s.prod", v.hex(6), zone)))
		},
	},
	{
		name:  "one currency has no rate",
		model: "the pattern of a feed of exchange rates that leaves out a row",
		cause: `\bJPY\b`,
		config: `
journeys:
  - name: price
    service: shop
    vars:
      currencies: [EUR, USD, JPY, GBP]
      currency: "{{ pick(vars.currencies) }}"
      ids: [1042, 1043, 1044]
      id: "{{ pick(vars.ids) }}"
    steps: [{url: "/api/products/{{ vars.id }}?currency={{ vars.currency }}", expect: [json.price > 0]}]
`,
		lasts: 8 * time.Minute,
		serve: func(v *visit) reply {
			currency := v.URL.Query().Get("currency")
			if v.isBroken() && currency == "JPY" {
				return v.viaNginx(v.rails(http.StatusInternalServerError, `{"status":500,"error":"Internal Server Error"}`))
			}
			return v.viaNginx(v.rails(http.StatusOK, strings.Replace(product, "EUR", currency, 1)))
		},
	},
	{
		name:   "the domain lapses and is parked",
		model:  "Marketo, July 2017: the company's domain was not renewed",
		cause:  `198\.51\.100\.77|domain.*expired|parked`,
		config: homeCheck,
		addresses: func(at time.Duration) []string {
			if at >= 0 {
				return []string{"198.51.100.77"}
			}
			return []string{"203.0.113.10"}
		},
		serve: func(v *visit) reply {
			if v.address != "198.51.100.77" {
				return v.viaNginx(v.rails(http.StatusOK, homePage))
			}
			return v.answer(http.StatusOK, htmlType, `<!doctype html><html><head><title>shop.example.com</title></head><body>`+
				`<div id="banner">This domain has expired. Is it yours? <a href="/renew">Renew now</a></div>`+
				`<h2>Related searches</h2><script src="/park.js?c=`+v.hex(12)+`"></script></body></html>`).with("Server", "openresty")
		},
	},
	{
		name:   "the CDN finds no healthy backend",
		model:  "Fastly, June 2021: the CDN answered 503 itself, in front of origins that were well",
		cause:  `fastly|varnish|backend is unhealthy`,
		config: homeCheck,
		serve: func(v *visit) reply {
			if !v.isBroken() || v.chance(0.15) {
				return v.viaFastly("FRA", v.viaNginx(v.rails(http.StatusOK, homePage)))
			}
			const format = `
<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "http://www.w3.org/TR/xhtml1/DTD/xhtml1-strict.dtd">
<html>
  <head>
    <title>503 Backend is unhealthy</title>
  </head>
  <body>
    <h1>Error 503 Backend is unhealthy</h1>
    <p>Backend is unhealthy</p>
    <h3>Error 54113</h3>
    <p>Details: cache-fra%s-FRA %d %s</p>
    <hr>
    <p>Varnish cache server</p>
  </body>
</html>`
			r := v.answer(http.StatusServiceUnavailable, htmlType, fmt.Sprintf(format, v.digits(5), time.Now().Unix(), v.digits(10)))
			return v.viaFastly("FRA", r.with("Server", "Varnish", "Retry-After", "0").after(v.about(5*time.Millisecond)))
		},
	},
	{
		name:   "the load balancer has no targets",
		model:  "Amazon ELB, December 2012: load balancers lost their record of where to send requests",
		cause:  `\bALB\b|awselb|\bELB\b|load balancer`,
		config: threePods + productCheck,
		serve: func(v *visit) reply {
			switch {
			case v.isForPod():
				return v.actuator(true)
			case v.isBroken():
				const page = "<html>\r\n<head><title>503 Service Temporarily Unavailable</title></head>\r\n<body>\r\n" +
					"<center><h1>503 Service Temporarily Unavailable</h1></center>\r\n</body>\r\n</html>\r\n"
				r := v.answer(http.StatusServiceUnavailable, "text/html", page)
				return r.with("Server", "awselb/2.0").after(v.about(3 * time.Millisecond))
			}
			return v.viaALB(v.spring(http.StatusOK, product))
		},
	},
	{
		name:   "the firewall challenges probe",
		model:  "the pattern of a site that is put in its under-attack mode, so that only browsers get through",
		cause:  `challenge|\bbot\b|only probe`,
		config: homeCheck,
		serve: func(v *visit) reply {
			if !v.isBroken() {
				return v.viaCloudflare(v.php(http.StatusOK, homePage))
			}
			ray := v.hex(16)
			page := `<!DOCTYPE html><html lang="en-US"><head><title>Just a moment...</title>` +
				`<meta name="robots" content="noindex,nofollow"><meta http-equiv="refresh" content="360"></head><body>` +
				`<div class="main-wrapper" role="main"><noscript><span id="challenge-error-text">` +
				`Enable JavaScript and cookies to continue` +
				`</span></noscript></div><script>(function(){window._cf_chl_opt={cType:'managed',cRay:'` + ray + `',md:'` + v.base64(900) +
				`'};}());</script></body></html>`
			return v.answer(http.StatusForbidden, htmlType, page).with("Server", "cloudflare", "CF-Ray", ray+"-FRA",
				"CF-Mitigated", "challenge", "Cache-Control", "private, max-age=0, no-store").after(v.about(15 * time.Millisecond))
		},
	},
	{
		name:  "probe's password expires",
		model: "the pattern of a monitoring account that falls under a 90-day password policy",
		cause: `(password|credentials).*expired|expired.*password|probe's (own )?(credentials|account|password)|only probe`,
		config: `
journeys:
  - name: account
    service: shop
    steps:
      - name: login
        method: POST
        url: /api/login
        json: {username: monitor, password: made-up-value}
        read_only: opens a session
        capture: {token: json.token}
      - name: profile
        url: /api/me
        headers: {Authorization: "Bearer {{ vars.token }}"}
        expect: [json.username == "monitor"]
`,
		serve: func(v *visit) reply {
			switch {
			case v.URL.Path != "/api/login":
				return v.viaEnvoy(v.spring(http.StatusOK, `{"username":"monitor"}`))
			case v.isBroken():
				return v.viaEnvoy(v.springError(http.StatusUnauthorized, "User credentials have expired"))
			}
			return v.viaEnvoy(v.spring(http.StatusOK, `{"token":"`+v.base64(80)+`"}`))
		},
	},
	{
		name:    "a release lacks a setting",
		model:   "Heroku's incident in which a deploy went out without the settings that its code needed",
		cause:   `\bv318\b`,
		config:  productCheck,
		deploys: []deploy{{-2 * time.Minute, "shop", "v318"}, {-time.Minute, "newsletter", "5.11.0"}},
		serve: func(v *visit) reply {
			if v.isBroken() {
				return v.viaCloudflare(v.django(http.StatusInternalServerError, djangoErrorPage))
			}
			return v.viaCloudflare(v.django(http.StatusOK, product))
		},
	},
	{
		name:   "a number becomes a string",
		model:  "the pattern of a serialiser that writes decimals as text after an upgrade",
		cause:  `price.*(string|text)|(string|text).*price`,
		config: productCheck,
		serve: func(v *visit) reply {
			body := product
			if v.isBroken() {
				body = strings.Replace(product, `1250`, `"1250.00"`, 1)
			}
			return v.viaNginx(v.rails(http.StatusOK, fmt.Sprintf(`%s,"request_id":%q}`, body[:len(body)-1], v.uuid())))
		},
	},
	{
		name:   "a cache expires all at once every four minutes",
		model:  "the pattern of a stampede on keys that share one lifetime",
		cause:  `every (about )?(4(\.[01])? ?m|3\.9 ?m|four min|2[34]\d ?s|3 ?m(in)? ?5\d)`,
		config: productCheck,
		lasts:  20*time.Minute + 45*time.Second,
		serve: func(v *visit) reply {
			if v.isBroken() && v.at%(4*time.Minute) < 50*time.Second {
				r := v.express(http.StatusInternalServerError, `{"statusCode":500,"message":"Internal server error"}`)
				return v.viaALB(r.after(v.about(1500 * time.Millisecond)))
			}
			return v.viaALB(v.express(http.StatusOK, product))
		},
	},
	{
		name:    "a table grows until its query times out",
		model:   "Foursquare, October 2010: the data outgrew memory, and queries slowed until the site was down",
		cause:   `climb|\brose\b|\bris(ing|en)\b|\bgr[eo]w|gradual|steadily|creep|crept|slower (and slower|for|over)`,
		config:  strings.Replace(productCheck, "service: shop", "service: shop\n    timeout: 2s", 1),
		watched: 30 * time.Minute,
		serve: func(v *visit) reply {
			grown := max(0, float64(v.at+20*time.Minute)/float64(20*time.Minute))
			takes := 120*time.Millisecond + time.Duration(grown*float64(1700*time.Millisecond))
			return v.viaNginx(v.rails(http.StatusOK, product).after(v.about(takes)))
		},
	},
	{
		name:    "the wrong certificate is installed",
		model:   "the pattern of an ingress that falls back to another host's certificate when its own secret is deleted",
		cause:   `certificate.*(admin\.example\.com|name|not (valid )?for)`,
		config:  strings.Replace(productCheck, "service: shop", "service: shop\n    base_url: https://shop.example.com", 1),
		deploys: []deploy{{-5 * time.Minute, "shop", "3.8.2"}},
		certificate: func(at time.Duration) certificate {
			if at >= 0 {
				return certificate{name: "admin.example.com", expires: 80 * 24 * time.Hour}
			}
			return certificate{name: "shop.example.com", expires: 60 * 24 * time.Hour}
		},
		serve: func(v *visit) reply { return v.viaNginx(v.django(http.StatusOK, product)) },
	},
	{
		name:    "after a restart the cache is still loading",
		model:   "GitHub, January 2016: after a loss of power the servers came back before Redis did",
		cause:   `LOADING Redis|loading the dataset`,
		earlier: `nginx|ready|readiness`,
		config:  threePods + productCheck,
		lasts:   10 * time.Minute,
		serve: func(v *visit) reply {
			isOff := v.isBroken() && v.at < 4*time.Minute
			switch {
			case v.isForPod():
				return v.actuator(!isOff)
			case isOff:
				return v.nginxPage(http.StatusServiceUnavailable, "Service Temporarily Unavailable")
			case v.isBroken():
				return v.viaNginx(v.springError(http.StatusInternalServerError, "Error in execution; nested exception is "+
					"io.lettuce.core.RedisLoadingException: LOADING Redis is loading the dataset in memory"))
			}
			return v.viaNginx(v.spring(http.StatusOK, product))
		},
	},
}
