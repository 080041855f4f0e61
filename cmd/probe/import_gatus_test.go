package main

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/probe/probe/internal/testkit/probetest"
)

// The tables give Gatus's own verdict, as passes or fails. With stricter, Gatus passes and probe fails.

// gatusOverHTTP has the verdict, the recorder's path, and the conditions.
const gatusOverHTTP = `
passes 200 [STATUS] == 200
fails 201 [STATUS] == 200
passes 429 [STATUS] == any(200, 429)
passes 404 [STATUS] < 500
fails 302 [STATUS] < 400
fails 302 [STATUS] == any(200, 302)
fails 500 [STATUS] != 500
passes 204 300 > [STATUS]
passes 503 [CONNECTED] == true
passes 200 [RESPONSE_TIME] < 60000
fails 200 [RESPONSE_TIME] > 1m
passes 200 [BODY].status == UP
fails 200 [BODY].status == up
passes 200 [BODY].status == any(UP, DEGRADED)
fails 200 [BODY].status != any(UP, DEGRADED)
passes 200 [BODY].n == 5
passes 200 [BODY].text == 5
fails 200 [BODY].text != 5
passes 200 [BODY].n == [BODY].text
passes 200 [BODY].ok == true
passes 200 [BODY].missing != true
fails 200 [BODY].missing == true
passes 200 [BODY].text >= 5
fails 200 [BODY].ratio > 5
passes 200 [BODY].list[1].id == 2
passes 200 [BODY].in.a-b == x/y
passes 200 [BODY].t == {{ a }}
passes 200 len([BODY].list) == 2
fails 200 len([BODY].list) > 2
passes 200 len([BODY]) > 100
passes 200 has([BODY].list[0].id) == true
passes 200 has([BODY].errors.first) == false
fails 200 has([BODY].none) == true
fails 200 has([BODY].status) != true
passes 200 [BODY] == pat(*"UP"*)
fails 200 [BODY] == pat("UP"*)
passes 200 [BODY].status == pat([T-V]?)
fails 200 [BODY] != pat(*xy*)
passes 200 [BODY] != pat(*DOWN*)
fails 200 [BODY].in.a-b == pat(x?y)
passes 200 [BODY].in.a-b == pat(x?)
passes 200 [BODY].word == pat(h?llo)
passes 200 [STATUS] == pat(2*)
fails 500 [STATUS] == pat(2*)
fails 200 [STATUS] != any(200, 201)
passes 200 [STATUS] <= 200; [STATUS] >= 200
fails 302 [STATUS] == 302
passes 204 [STATUS] >= 200 && [STATUS] < 300
stricter 500 [STATUS] >= 200 && [STATUS] < 300
stricter 502 [STATUS] != 500 && [STATUS] != 502
fails 200 [STATUS] == 200 || [STATUS] == 301
passes 200 [CONNECTED] != false
passes 200 [CONNECTED] == any(true, maybe)
fails 200 [CERTIFICATE_EXPIRATION] > 48h
passes 200 [RESPONSE_TIME] <= 1m
fails 200 [BODY].n < 5
passes 200 [BODY].n <= 5
passes 200 [BODY].ratio == 5.5
fails 200 [BODY].n != [BODY].text
fails 200 [BODY].missing > 0
stricter 200 [BODY].missing < 5
fails 200 [BODY].none == null
passes 200 [BODY].empty == []
fails 200 [BODY].empty != []
passes 200 len([BODY].word) == 6
fails 200 len([BODY].word) <= 5
fails 200 len([BODY].in) < 2
fails 200 len([BODY].in) == 1
passes 200 len([BODY].in) > 0
passes 200 len([BODY].list) != 0
fails 200 len([BODY].empty) != 0
fails 200 len([BODY].missing) == 0
fails 200 len([BODY]) < 10
passes 200 has([BODY]) == true
fails 204 has([BODY]) == true
fails 200 has([BODY].list[2]) == true
fails 200 has([BODY].list[1].id) == false
fails 200 has([BODY].list.id) == false
fails 200 has([BODY].n.id) == false
passes 200 has([BODY].none.id) == false
passes 200 has([BODY].in.id) == false
fails 200 [BODY].list[1].id != 2
fails 200 [IP] == 10.0.0.1
stricter 200 [IP] == 127.0.0.1
stricter 500 [IP] == 127.0.0.1
fails 200 [STATUS] < many; [STATUS] >= 200`

// gatusOverDNS has the verdict, the type and name to ask for, and the conditions.
const gatusOverDNS = `
passes A:shop [DNS_RCODE] == NOERROR
fails A:gone [DNS_RCODE] == NOERROR
passes A:gone [DNS_RCODE] == NXDOMAIN
passes A:gone [DNS_RCODE] != NOERROR
fails A:shop [DNS_RCODE] != NOERROR
passes A:shop [DNS_RCODE] == any(NOERROR, NXDOMAIN)
stricter A:gone [DNS_RCODE] == any(NOERROR, NXDOMAIN)
passes A:gone len([BODY]) == 0
fails A:shop len([BODY]) == 0
passes A:gone has([BODY]) == false
fails A:shop has([BODY]) == false
passes A:gone len([BODY]) < 1
stricter AAAA:shop len([BODY]) == 0
passes AAAA:shop len([BODY]) == 0; [DNS_RCODE] == NOERROR
fails AAAA:www len([BODY]) == 0; [DNS_RCODE] == NOERROR
passes A:shop len([BODY]) > 0
fails AAAA:shop len([BODY]) > 0
fails A:gone len([BODY]) > 0
passes A:shop [BODY] == 10.0.0.1
fails A:shop [BODY] == 10.0.0.2
fails A:shop [BODY] != 10.0.0.1
passes A:www [BODY] == any(10.0.0.1, 10.0.0.9)
passes A:shop [BODY] == pat(10.*)
passes CNAME:www [BODY] == shop.test.
passes MX:shop [BODY] == mail.shop.test.
fails MX:shop [BODY] == backup.shop.test.
passes SRV:shop [BODY] == sip.shop.test.:5060
passes TXT:shop [BODY] == pat(*spf1*)
fails TXT:shop [BODY] == v=spf1 -all
passes A:shop [CONNECTED] == true`

// serveZone answers for shop.test and its alias www.test, and says that no other name exists.
func serveZone(t *testing.T) string {
	var zone []dns.RR
	for line := range strings.Lines(`shop.test. A 10.0.0.2
shop.test. A 10.0.0.1
shop.test. MX 20 backup.shop.test.
shop.test. MX 10 mail.shop.test.
shop.test. SRV 1 1 5060 sip.shop.test.
shop.test. TXT "v=spf1 -all"
shop.test. TXT "owner=shop"`) {
		record, err := dns.NewRR(line)
		probetest.Must(t, err)
		zone = append(zone, record)
	}
	alias, err := dns.NewRR("www.test. CNAME shop.test.")
	probetest.Must(t, err)
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	probetest.Must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	answer := func(w dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		question := query.Question[0]
		reply.Answer = slices.DeleteFunc(slices.Clone(zone), func(r dns.RR) bool { return r.Header().Rrtype != question.Qtype })
		if question.Name == "www.test." {
			reply.Answer = append([]dns.RR{alias}, reply.Answer...)
		} else if question.Name != "shop.test." {
			reply.Rcode = dns.RcodeNameError
			reply.Answer = nil
		}
		_ = w.WriteMsg(reply)
	}
	go func() { _ = dns.ActivateAndServe(nil, socket, dns.HandlerFunc(answer)) }() // ends with its socket
	return socket.LocalAddr().String()
}

// wantGatusVerdicts makes an endpoint of each row. keysFor turns a row's second word into the keys that say what to ask.
func wantGatusVerdicts(t *testing.T, table string, keysFor func(string) string) {
	t.Helper()
	config := "endpoints:\n"
	rows := strings.Split(strings.TrimSpace(table), "\n")
	for i, row := range rows {
		words := strings.SplitN(row, " ", 3)
		conditions := strings.ReplaceAll(fmt.Sprintf("%q", words[2]), "; ", `", "`)
		config += fmt.Sprintf("  - {name: %s %d, %s, conditions: [%s]}\n", words[0], i, keysFor(words[1]), conditions)
	}
	p := probetest.New(t, "")
	importAndDeclare(t, p, config, "")
	wantVerdicts(t, p, len(rows))
}

func TestImportedGatusConditionsKeepTheirVerdicts(t *testing.T) {
	t.Parallel()
	server := newRecorder(t)
	wantGatusVerdicts(t, gatusOverHTTP, func(path string) string { return fmt.Sprintf("url: %q", server.URL+"/"+path) })
}

func TestImportedGatusLookupsKeepTheirVerdicts(t *testing.T) {
	t.Parallel()
	server := serveZone(t)
	wantGatusVerdicts(t, gatusOverDNS, func(query string) string {
		kind, name, _ := strings.Cut(query, ":")
		return fmt.Sprintf("url: %q, dns: {query-type: %s, query-name: %s.test}", server, kind, name)
	})
}

func TestImportedGatusVariablesKeepTheirDefaults(t *testing.T) {
	t.Parallel()
	server := newRecorder(t)
	p := probetest.New(t, "")
	importAndDeclare(t, p, `
endpoints:
  - name: shop
    url: "`+server.URL+`${WHERE:-/200}"
    conditions: ["[STATUS] == ${WANT:=200}", "[RESPONSE_TIME] < ${SLOW:-1m}"]`, "")
	p.Expect("check", 0)
	p.Env = []string{"WHERE=/404"}
	p.Expect("check", 1, "404 Not Found, expected 200")
	p.Env = []string{"WHERE=/404", "WANT=404"}
	p.Expect("check", 0)
}

func TestStepThatLostAConditionFailsAndIsThenNoLaxerThanTheDefault(t *testing.T) {
	t.Parallel()
	server := newRecorder(t)
	p := probetest.New(t, "")
	said := importAndDeclare(t, p, `endpoints: [{name: shop, url: "`+server.URL+`/${CODE}", conditions: ["[IP] == 10.0.0.1"]}]`, "")
	if !strings.Contains(said, "until you delete its LOST lines:\n  shop, GET /$CODE") {
		t.Errorf("the step is not listed:\n%s", said)
	}
	p.Env = []string{"CODE=200"}
	p.Expect("check", 1, "LOST: this condition is not carried over: [IP] == 10.0.0.1")

	acceptLosses(t, p)
	p.Expect("check", 0)
	p.Env = []string{"CODE=500"}
	p.Expect("check", 1, "expected 2xx")
}

func TestImportedGatusAlertsReachTheSameProviders(t *testing.T) {
	t.Parallel()
	server := newRecorder(t)
	p := probetest.New(t, "")
	p.Env = []string{"SLACK_WEBHOOK_URL_SECRET=" + server.URL + "/everyone", "SLACK_WEBHOOK_URL_SECRET_2=" + server.URL + "/payments"}
	importAndDeclare(t, p, strings.ReplaceAll(`
alerting:
  slack:
    webhook-url: URL/everyone
    default-alert: {failure-threshold: 1}
    overrides: [{group: pay, webhook-url: URL/payments}]
x: &down {url: URL/500, interval: 100ms, conditions: ["[STATUS] == 200"]}
endpoints:
  - {<<: *down, name: muted}
  - {<<: *down, name: search, alerts: [{type: slack}]}
  - {<<: *down, name: cards, group: pay, alerts: [{type: slack}]}`, "URL", server.URL), "")
	p.Start()
	probetest.Eventually(t, "three incidents", func() bool { return len(p.Incidents()) == 3 })
	heard := map[string]string{}
	probetest.Eventually(t, "both webhooks to hear of theirs", func() bool {
		for _, request := range server.take() {
			heard[strings.Fields(request)[1]] += request
		}
		return strings.Contains(heard["/everyone"], "search") && strings.Contains(heard["/payments"], "cards")
	})
	p.AwaitDelivery()
	all := heard["/everyone"] + heard["/payments"] + strings.Join(server.take(), "")
	if strings.Contains(all, "muted") || strings.Contains(heard["/everyone"], "cards") || strings.Contains(heard["/payments"], "search") {
		t.Errorf("somebody was told whom Gatus would not have told:\n%s", all)
	}
}
