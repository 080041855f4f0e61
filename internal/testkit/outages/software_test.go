package outages

import (
	"fmt"
	"hash/fnv"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The functions here give a body the headers of the framework that sends it, and of the proxies that it passes through.

const (
	jsonType = "application/json"
	htmlType = "text/html; charset=utf-8"
	textType = "text/plain"
)

func typeOf(body string) string {
	if strings.HasPrefix(body, "<") {
		return htmlType
	}
	return jsonType
}

func timestamp() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000Z") }

func etag(body string) string {
	sum := fnv.New128a()
	_, _ = sum.Write([]byte(body))
	return fmt.Sprintf(`W/"%x"`, sum.Sum(nil))
}

func (v *visit) express(status int, body string) reply {
	return v.answer(status, typeOf(body), body).with("X-Powered-By", "Express", "ETag", etag(body), "Vary", "Origin")
}

// rails sets its security and cache headers in the controller, so the answer to an exception has none.
func (v *visit) rails(status int, body string) reply {
	r := v.answer(status, typeOf(body), body)
	r = r.with("X-Request-Id", v.uuid(), "X-Runtime", fmt.Sprintf("%.6f", r.takes.Seconds()*0.9))
	if status == http.StatusInternalServerError {
		return r
	}
	return r.with("X-Frame-Options", "SAMEORIGIN", "X-Content-Type-Options", "nosniff", "ETag", etag(body),
		"Cache-Control", "max-age=0, private, must-revalidate")
}

func (v *visit) django(status int, body string) reply {
	return v.answer(status, typeOf(body), body).with("Server", "gunicorn", "X-Frame-Options", "DENY", "Vary", "Cookie",
		"X-Content-Type-Options", "nosniff", "Referrer-Policy", "same-origin", "Cross-Origin-Opener-Policy", "same-origin")
}

func (v *visit) spring(status int, body string) reply {
	return v.answer(status, typeOf(body), body).with("X-Content-Type-Options", "nosniff", "X-XSS-Protection", "0", "Expires", "0",
		"Cache-Control", "no-cache, no-store, max-age=0, must-revalidate", "Pragma", "no-cache", "X-Frame-Options", "DENY")
}

// springError has a message only where the application is set to include it.
func (v *visit) springError(status int, message string) reply {
	if message != "" {
		message = fmt.Sprintf(`"message":%q,`, message)
	}
	const format = `{"timestamp":%q,"status":%d,"error":%q,%s"path":%q}`
	return v.spring(status, fmt.Sprintf(format, timestamp(), status, http.StatusText(status), message, v.URL.Path))
}

func (v *visit) php(status int, body string) reply {
	return v.answer(status, typeOf(body), body).with("Server", "Apache/2.4.57 (Debian)", "X-Powered-By", "PHP/8.2.12")
}

func (v *visit) kestrel(status int, contentType, body string) reply {
	return v.answer(status, contentType, body).with("Server", "Kestrel", "Request-Context", "appId=cid-v1:5b1f0c52-77aa-4d0e-9c41")
}

func (v *visit) viaNginx(r reply) reply { return r.with("Server", "nginx/1.24.0") }

func (v *visit) viaEnvoy(r reply) reply {
	return r.with("Server", "istio-envoy", "X-Envoy-Upstream-Service-Time", strconv.FormatInt(r.takes.Milliseconds(), 10))
}

func (v *visit) viaALB(r reply) reply {
	return r.with("Set-Cookie", "AWSALB="+v.base64(60)+"; Path=/")
}

func (v *visit) viaCloudflare(r reply) reply {
	return r.with("Server", "cloudflare", "CF-Ray", v.hex(16)+"-"+v.pick("FRA", "FRA", "AMS"), "CF-Cache-Status", "DYNAMIC",
		"Alt-Svc", `h3=":443"; ma=86400`, "NEL", `{"success_fraction":0,"report_to":"cf-nel","max_age":604800}`)
}

// viaCloudFront says "Error from cloudfront" of any error, whoever made it.
func (v *visit) viaCloudFront(r reply) reply {
	outcome := "Miss"
	if r.status >= http.StatusBadRequest {
		outcome = "Error"
	}
	return r.with("X-Cache", outcome+" from cloudfront", "Via", "1.1 "+v.hex(32)+".cloudfront.net (CloudFront)",
		"X-Amz-Cf-Pop", v.pick("FRA56-P4", "FRA56-P7", "FRA60-P1"), "X-Amz-Cf-Id", v.base64(54)+"==")
}

func (v *visit) viaFastly(site string, r reply) reply {
	node := fmt.Sprintf("cache-%s%s-%s", strings.ToLower(site), v.digits(5), site)
	return r.with("Via", "1.1 varnish", "X-Served-By", node, "X-Cache", "MISS", "X-Cache-Hits", "0", "Accept-Ranges", "bytes",
		"X-Timer", fmt.Sprintf("S%d.%s,VS0,VE%d", time.Now().Unix(), v.digits(6), r.takes.Milliseconds()))
}

// nginxPage is an error that nginx makes itself.
func (v *visit) nginxPage(status int, reason string) reply {
	const format = "<html>\r\n<head><title>%[1]d %[2]s</title></head>\r\n<body>\r\n<center><h1>%[1]d %[2]s</h1></center>\r\n" +
		"<hr><center>nginx/1.24.0</center>\r\n</body>\r\n</html>\r\n"
	return v.viaNginx(v.answer(status, "text/html", fmt.Sprintf(format, status, reason))).after(v.about(4 * time.Millisecond))
}

// envoyReply is an error that Envoy makes itself.
func (v *visit) envoyReply(status int, text string) reply {
	return v.answer(status, textType, text).with("Server", "istio-envoy").after(v.about(3 * time.Millisecond))
}

// actuator answers a readiness check.
func (v *visit) actuator(isReady bool) reply {
	const contentType = "application/vnd.spring-boot.actuator.v3+json"
	if isReady {
		return v.answer(http.StatusOK, contentType, `{"status":"UP"}`).after(v.about(5 * time.Millisecond))
	}
	return v.answer(http.StatusServiceUnavailable, contentType, `{"status":"OUT_OF_SERVICE"}`).after(v.about(5 * time.Millisecond))
}

func (v *visit) isForPod() bool { return strings.HasPrefix(v.Host, "shop-") }

// threePods declares the service with pods whose readiness probe reads.
const threePods = `
services:
  - name: shop
    readiness:
      http:
        urls:
          - http://shop-0.example.com:9091/actuator/health/readiness
          - http://shop-1.example.com:9091/actuator/health/readiness
          - http://shop-2.example.com:9091/actuator/health/readiness
`

// Stock pages that say nothing of the cause.
const (
	railsErrorPage = `<!DOCTYPE html>
<html>
<head>
  <title>We're sorry, but something went wrong (500)</title>
  <meta name="viewport" content="width=device-width,initial-scale=1">
  <style>.rails-default-error-page { background-color: #EFEFEF; color: #2E2F30; text-align: center; margin: 0; }</style>
</head>
<body class="rails-default-error-page">
  <!-- This file lives in public/500.html -->
  <div class="dialog">
    <div><h1>We're sorry, but something went wrong.</h1></div>
    <p>If you are the application owner check the logs for more information.</p>
  </div>
</body>
</html>`
	djangoErrorPage = `<!doctype html>
<html lang="en">
<head>
  <title>Server Error (500)</title>
</head>
<body>
  <h1>Server Error (500)</h1><p></p>
</body>
</html>`
	expressErrorPage = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<title>Error</title>
</head>
<body>
<pre>Internal Server Error</pre>
</body>
</html>`
)

// Most stories look up one product.
const (
	product      = `{"id":1042,"sku":"MUG-01","name":"Enamel mug","price":1250,"currency":"EUR","stock":{"available":31,"warehouse":"DE1"}}`
	productCheck = `
journeys:
  - name: product
    service: shop
    steps: [{url: /api/products/1042, expect: [json.price > 0]}]
`
	homePage = `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>Example Shop</title></head>
<body><nav><a href="/">Home</a> <a href="/cart">Cart</a></nav><h1>New this week</h1>
<ul><li class="product">Enamel mug</li><li class="product">Tea towel</li></ul><footer>Example Shop</footer></body></html>`
	homeCheck = `
journeys:
  - name: home
    service: shop
    steps: [{url: /, expect: ['html.count("li.product") > 0']}]
`
)
