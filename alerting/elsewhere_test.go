package alerting

import (
	"slices"
	"testing"
	"time"
)

func TestResolutionSaysWhereTheTroubleWent(t *testing.T) {
	rest, taker := service("checkout", "browse"), service("billing", "pay")
	for want, options := range map[string]Options{
		"checkout: pay is no longer in the config":       {Services: []Service{rest}},
		"checkout: pay has moved to the service billing": {Services: []Service{rest, taker}},
		"checkout: pay has moved to the service shop":    {Services: []Service{service("shop", "pay", "browse")}},
		"checkout: pay has moved to a service on shard 1/2": {
			Services: []Service{rest}, Elsewhere: map[string][]Service{"1/2": {taker}},
		},
		"checkout has moved to shard 1/2, which will alert if it is still in trouble": {
			Elsewhere: map[string][]Service{"1/2": {service("checkout", "pay")}},
		},
	} {
		r := newRig(t, Options{Services: []Service{service("checkout", "pay", "browse")}})
		r.play("pay=FFFF", "browse=....")
		options.Destinations = r.options.Destinations
		r.Configure(options, r.now)
		r.wait(time.Second)
		if !slices.ContainsFunc(r.sent, func(n Notification) bool { return n.Event == Resolved && n.Incident.Resolution == want }) {
			t.Errorf("want %q, sent %+v", want, r.sent)
		}
	}
}

func TestShardsOwnIncidentNamesIt(t *testing.T) {
	r := newRig(t, Options{Shard: "1/3"})
	r.SetConditions(map[string]Condition{"storage": {Severity: Warning, Title: "probe: cannot write"}})
	r.wait(time.Second)
	if i := r.expect("slack opened storage")[0].Incident; i.Title != "probe: cannot write (shard 1/3)" || i.Labels["shard"] != "1" {
		t.Errorf("incident: %+v", i)
	}
}
