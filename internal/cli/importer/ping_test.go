package importer

import "testing"

func TestGatusPings(t *testing.T) {
	wantExamples(t, Options{}, []example{
		makes(`endpoints: [{name: a, url: "icmp://shop.test", conditions: ["[CONNECTED] == true", "[RESPONSE_TIME] < 30"]}]`,
			"ping:\nhost: shop.test", `duration < duration("30ms")`, "sends up to four", "!LOST"),
		makes(`endpoints: [{name: a, url: "icmp://shop.test", conditions: ["[IP] == 192.0.2.1"]}]`, `json.address == "192.0.2.1"`, "!LOST"),
		makes(`endpoints: [{name: a, url: "icmp://[2001:db8::1]", client: {network: ip6}}]`, "2001:db8::1", "!LOST", "!json.address"),
		makes(`endpoints: [{name: a, url: "icmp://shop.test", client: {network: ip4}}]`, "json.address.contains", "!LOST"),
		makes(`endpoints: [{name: a, url: "icmp://shop.test", client: {network: ip6}}]`, "LOST: pinging by IPv6 alone"),
		makes(`endpoints: [{name: a, url: "icmp://shop.test", conditions: ["len([BODY]) > 0", "[STATUS] == 200"]}]`,
			"LOST: this condition is not carried over: len([BODY]) > 0", "LOST: this condition is not carried over: [STATUS]"),
		makes(`
endpoints:
  - {name: a, url: "icmp://192.0.2.1"}
  - {name: port, url: "icmp://shop.test:80"}
  - {name: path, url: "icmp://shop.test/up"}
  - {name: many, url: "icmp://224.0.0.1"}
  - {name: gone, url: "icmp://shop.test", conditions: ["[CONNECTED] == false"]}
`, "host: 192.0.2.1", "port is left out", "path is left out", "many is left out", "gone is left out"),
	})
}

func TestBlackboxPings(t *testing.T) {
	module := func(settings string) string { return "modules: {icmp: {prober: icmp, icmp: {" + settings + "}}}" }
	wantExamples(t, Options{Targets: []string{"shop.test"}}, []example{
		makes(module(""), "addresses: each", "ping:\nhost: shop.test", "!LOST"),
		makes(module("preferred_ip_protocol: ip4"), "!addresses:", "!json.address", "!LOST"),
		makes(module("preferred_ip_protocol: ip4, ip_protocol_fallback: false"), "json.address.contains", "!LOST"),
		makes(module("ip_protocol_fallback: false"), "LOST: pinging by IPv6 alone"),
		makes(module("payload_size: 1472, dont_fragment: true, ttl: 5, source_ip_address: 192.0.2.9"),
			"LOST: icmp.payload_size", "LOST: icmp.dont_fragment", "LOST: icmp.ttl", "LOST: icmp.source_ip_address"),
	})
	wantExamples(t, Options{Targets: []string{"2001:db8::1"}}, []example{
		makes(module(""), "2001:db8::1", "!addresses:", "!LOST"),
		makes(module("ip_protocol_fallback: false"), "!LOST"),
	})
}
