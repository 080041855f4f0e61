package outages

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

var openInvisible = []outage{
	{
		name:    "the database stops writes to avoid wraparound",
		model:   "Sentry, July 2015: PostgreSQL ran out of transaction ids",
		config:  homeCheck,
		deploys: []deploy{{-time.Minute, "newsletter", "5.11.4"}},
		serve: func(v *visit) reply {
			if v.isBroken() {
				return v.viaCloudFront(v.django(http.StatusInternalServerError, djangoErrorPage))
			}
			return v.viaCloudFront(v.django(http.StatusOK, homePage))
		},
	},
	{
		name:   "a lock blocks every query",
		model:  "GoCardless's incident in which a quick migration queued behind a long read, and all else behind it",
		config: productCheck,
		serve: func(v *visit) reply {
			if v.isBroken() {
				return silence
			}
			return v.rails(http.StatusOK, product)
		},
	},
	{
		name:   "service discovery fails now and then",
		model:  "Roblox, October 2021: contention in Consul kept services from finding each other",
		config: productCheck,
		lasts:  8 * time.Minute,
		serve: func(v *visit) reply {
			r := v.rails(http.StatusOK, product)
			if v.isBroken() && v.chance(0.4) {
				r = v.rails(http.StatusInternalServerError, `{"status":500,"error":"Internal Server Error"}`)
			}
			r = r.with("X-Host", "web-"+v.pick("01", "02", "03", "04", "05", "06"), "X-Revision", v.pick("9c1d2e7", "e80b3f4"))
			return v.viaCloudflare(r.with("X-Experiment", v.pick("control", "new-basket")))
		},
	},
	{
		name:    "an internal quota falls to nothing",
		model:   "Google, December 2020: a quota system starved the service that checks accounts",
		config:  threePods + productCheck,
		watched: 80 * time.Minute,
		deploys: []deploy{{-75 * time.Minute, "shop", "10.7.1"}},
		serve: func(v *visit) reply {
			switch {
			case v.isForPod():
				return v.actuator(true)
			case v.isBroken():
				return v.viaNginx(v.springError(http.StatusInternalServerError, "No message available"))
			}
			return v.viaNginx(v.spring(http.StatusOK, product))
		},
	},
	{
		name:   "an import sets prices to zero",
		model:  "the pattern of a supplier's file whose columns have moved",
		config: productCheck,
		serve: func(v *visit) reply {
			body := product
			if v.isBroken() {
				body = strings.Replace(product, "1250", "0", 1)
			}
			r := v.viaCloudflare(v.express(http.StatusOK, body))
			return r.with("CF-Cache-Status", v.pick("HIT", "MISS", "EXPIRED"), "Age", strconv.Itoa(v.random.IntN(5)))
		},
	},
	{
		name:  "a shared queue drops calls at random",
		model: "Amazon, December 2021: a congested internal network failed calls between services",
		config: `
journeys:
  - name: search
    service: shop
    addresses: each
    vars: {words: [mug, towel, lamp], word: "{{ pick(vars.words) }}"}
    steps: [{url: "/api/search?q={{ vars.word }}", expect: [size(json.items) > 0]}]
`,
		lasts:     8 * time.Minute,
		addresses: func(time.Duration) []string { return []string{"203.0.113.31", "203.0.113.32"} },
		serve: func(v *visit) reply {
			if v.isBroken() && v.chance(0.5) {
				body := fmt.Sprintf(`{"error":{"code":"UNKNOWN","message":"Something went wrong. Please try again.","id":%q}}`, v.hex(20))
				return v.kestrel(http.StatusInternalServerError, jsonType, body).after(v.about(2 * time.Second))
			}
			return v.kestrel(http.StatusOK, jsonType, `{"items":[`+product+`]}`)
		},
	},
}
