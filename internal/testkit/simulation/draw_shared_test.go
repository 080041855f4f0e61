package simulation

import "net/http"

// hasSharedCause reports whether a seed's story is about one fault that many services meet. Other stories may have one too.
func hasSharedCause(seed uint64) bool { return seed%10 == 0 }

// drawSharedCause breaks a shop that has all the endpoints. One of them may fail for longer, or come to fail in another way.
func (d dice) drawSharedCause() {
	for _, e := range d.endpoints {
		e.shop = d.shops[0]
	}
	d.shops = d.shops[:1]
	o := d.newOutage(d.between(40*second, 120*second))
	o.endpoint = nil
	o.symptom = oneOf(d, erring, gateway, unavailable, hanging, refused)
	d.addOutage(o, false)
	if d.chance(60) {
		own := outage{shop: o.shop, endpoint: d.victim(), symptom: oneOf(d, o.symptom, erring, gateway)}
		if own.symptom == refused {
			own.symptom = hanging
		}
		own.span = span{oneOf(d, o.from, d.between(o.from, o.to)), o.to + d.between(0, 150*second)}
		d.addOutage(own, false)
	}
	if d.chance(35) {
		status := oneOf(d, http.StatusBadRequest, http.StatusBadRequest, http.StatusInternalServerError, http.StatusUnauthorized)
		during := span{o.from, o.from + d.between(20*second, 60*second)}
		d.refusals = append(d.refusals, refusal{span: during, notifier: d.pagerID(), status: status})
	}
}
