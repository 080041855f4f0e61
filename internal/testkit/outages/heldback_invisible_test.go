package outages

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

var heldBackInvisible = []outage{
	{
		name:    "a key column overflows",
		model:   "Basecamp, November 2018: a table ran out of integer ids",
		config:  homeCheck,
		deploys: []deploy{{-90 * time.Second, "newsletter", "5.13.0"}},
		serve: func(v *visit) reply {
			if v.isBroken() {
				return v.viaCloudflare(v.rails(http.StatusInternalServerError, railsErrorPage))
			}
			return v.viaCloudflare(v.rails(http.StatusOK, homePage))
		},
	},
	{
		name:   "a regular expression takes every core",
		model:  "Stack Overflow, July 2016: one post made a pattern backtrack",
		config: homeCheck,
		serve: func(v *visit) reply {
			if v.isBroken() {
				return silence
			}
			return v.kestrel(http.StatusOK, htmlType, homePage)
		},
	},
	{
		name:   "a dependency drops a third of its calls",
		model:  "Amazon DynamoDB, September 2015: a share of all requests failed, whoever sent them",
		config: productCheck,
		lasts:  8 * time.Minute,
		serve: func(v *visit) reply {
			r := v.express(http.StatusOK, product)
			if v.isBroken() && v.chance(0.35) {
				r = v.express(http.StatusInternalServerError, `{"statusCode":500,"message":"Internal server error"}`)
			}
			pod := "shop-6d9f7c5b8-" + v.pick("2xkqp", "8vwzn", "jr4tl", "mq7hd", "zc5bw")
			return v.viaCloudFront(r.with("X-Pod", pod, "X-Version", v.pick("4.1.0", "4.1.0", "4.1.1"), "X-Variant", v.pick("a", "b")))
		},
	},
	{
		name:    "a bad row of configuration spreads",
		model:   "Google Cloud, June 2025: a policy with blank fields crashed code that had been released weeks before",
		config:  threePods + productCheck,
		watched: 100 * time.Minute,
		deploys: []deploy{{-95 * time.Minute, "shop", "11.2.0"}},
		serve: func(v *visit) reply {
			switch {
			case v.isForPod():
				return v.actuator(true)
			case v.isBroken():
				return v.viaEnvoy(v.springError(http.StatusInternalServerError, ""))
			}
			return v.viaEnvoy(v.spring(http.StatusOK, product))
		},
	},
	{
		name:  "the search index is emptied",
		model: "the pattern of a reindexing job that swaps in an empty index",
		config: `
journeys:
  - name: search
    service: shop
    steps: [{url: "/api/search?q=mug", expect: [json.total > 0]}]
`,
		serve: func(v *visit) reply {
			total, items := 1, product
			if v.isBroken() {
				total, items = 0, ""
			}
			body := fmt.Sprintf(`{"took":%d,"total":%d,"items":[%s]}`, 3+v.random.IntN(20), total, items)
			remaining := strconv.Itoa(900 + v.random.IntN(100))
			return v.viaFastly(v.pick("AMS", "FRA"), v.django(http.StatusOK, body).with("X-RateLimit-Remaining", remaining))
		},
	},
	{
		name:  "a saturated link behind the servers loses packets",
		model: "Slack, January 2021: an overloaded transit gateway made calls between services fail at random",
		config: `
journeys:
  - name: product
    service: shop
    addresses: each
    vars: {ids: [1042, 1043, 1044, 1045], id: "{{ pick(vars.ids) }}"}
    steps: [{url: "/api/products/{{ vars.id }}", expect: [json.price > 0]}]
`,
		lasts:     8 * time.Minute,
		addresses: func(time.Duration) []string { return []string{"203.0.113.21", "203.0.113.22", "203.0.113.23"} },
		serve: func(v *visit) reply {
			if v.isBroken() && v.chance(0.5) {
				body := fmt.Sprintf(`{"ok":false,"error":"internal_error","request_id":%q}`, v.uuid())
				return v.php(http.StatusInternalServerError, body).after(v.about(3 * time.Second))
			}
			return v.php(http.StatusOK, product)
		},
	},
}
