package checks

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/probe/probe/internal/testkit/netns"
)

// Every address in this file is on the loopback of the test's own network namespace, or has no route there.

func ping(host Text, expect ...Text) Step { return Step{Protocol: Ping{Host: host}, Expect: expect} }

// pinged is an echo request that a test answers in the kernel's place.
type pinged struct {
	t *testing.T
	icmp.Echo
	packet []byte
}

// answerPings hands the test each echo request of one IP version, until the test ends. It returns their count.
func answerPings(t *testing.T, network string, answer func(pinged)) *atomic.Int32 {
	netns.AllowPing(t)
	netns.Set(t, "ipv4/icmp_echo_ignore_all", "1")
	netns.Set(t, "ipv6/icmp/echo_ignore_all", "1")
	conn, err := net.ListenPacket(network, "")
	if err != nil {
		t.Fatal(err)
	}
	var count atomic.Int32
	done := make(chan struct{})
	t.Cleanup(func() {
		_ = conn.Close()
		<-done
	})
	go func() {
		defer close(done)
		for {
			packet := make([]byte, 1500)
			n, _, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			if packet[0] == byte(ipv4.ICMPTypeEcho) || packet[0] == byte(ipv6.ICMPTypeEchoRequest) {
				count.Add(1)
				echo := icmp.Echo{ID: int(packet[4])<<8 | int(packet[5]), Seq: int(packet[7]), Data: packet[8:n]}
				answer(pinged{t, echo, packet[:n]})
			}
		}
	}()
	return &count
}

const icmp4, icmp6 = "ip4:1", "ip6:58"

func (p pinged) send(from string, kind icmp.Type, code int, body icmp.MessageBody) {
	network, to := icmp4, net.IPv4(127, 0, 0, 1)
	if strings.Contains(from, ":") {
		network, to = icmp6, net.IPv6loopback
	}
	conn, err := net.DialIP(network, &net.IPAddr{IP: net.ParseIP(from)}, &net.IPAddr{IP: to})
	if err != nil {
		p.t.Error(err)
		return
	}
	defer func() { _ = conn.Close() }()
	packet, _ := (&icmp.Message{Type: kind, Code: code, Body: body}).Marshal(nil)
	if _, err := conn.Write(packet); err != nil {
		p.t.Error(err)
	}
}

func (p pinged) reply(from string) { p.send(from, ipv4.ICMPTypeEchoReply, 0, &p.Echo) }

// refuse sends an ICMP error that quotes the request, which went to the address to.
func (p pinged) refuse(from, to string, kind icmp.Type, code int) {
	size := byte(len(p.packet))
	header := append([]byte{0x45, 0, 0, 20 + size, 0, 0, 0, 0, 64, 1, 0, 0}, 127, 0, 0, 1)
	if strings.Contains(to, ":") {
		header = append([]byte{0x60, 0, 0, 0, 0, size, 58, 64}, net.IPv6loopback...)
	}
	quoted := bytes.Join([][]byte{make([]byte, 4), header, netip.MustParseAddr(to).AsSlice(), p.packet}, nil)
	p.send(from, kind, code, &icmp.RawBody{Data: quoted})
}

func TestPingIsAnsweredByIPv4AndIPv6(t *testing.T) {
	netns.Run(t, func() {
		netns.AllowPing(t)
		netns.SetHosts(t, "::1 both.test six.test", "127.0.0.7 both.test localhost")
		for host, address := range map[Text]Text{
			"127.0.0.2": "127.0.0.2", "::1": "::1", "[::1]": "::1", "::ffff:127.0.0.3": "127.0.0.3",
			"six.test": "::1", "Both.Test": "127.0.0.7", "shop.localhost": "127.0.0.7", "moved.test": "127.0.0.9",
		} {
			spec := Spec{
				Steps:   []Step{ping(host, `json.address == "`+address+`"`, "json.sent == 1")},
				Resolve: map[string]string{"moved.test": "127.0.0.9:8443"},
				Proxy:   "http://127.0.0.1:1",
			}
			wantPass(t, mustRun(t, compile(t, spec), RunOptions{}))
		}
		wantFailure(t, runSteps(t, ping("unknown.test")), ClassDNS, "cannot resolve unknown.test")
		wantFailure(t, runSteps(t, ping("192.0.2.1")), ClassConnect, "cannot ping 192.0.2.1: network is unreachable")
	})
}

func TestPingGoesToOneHostWhateverItsNameResolvesTo(t *testing.T) {
	netns.Run(t, func() {
		requests := answerPings(t, icmp4, func(pinged) {})
		netns.SetHosts(t, "224.0.0.1 many.test", "127.255.255.255 subnet.test")
		wantFailure(t, runSteps(t, ping("many.test")), ClassConnect, "many.test at 224.0.0.1: that is not the address of one host")
		wantFailure(t, runSteps(t, ping("subnet.test")), ClassConnect, "cannot ping subnet.test at 127.255.255.255")
		if requests.Load() != 0 {
			t.Errorf("%d requests were sent", requests.Load())
		}
	})
}

func TestLostPingsFailNothingAndAreNoPartOfTheDuration(t *testing.T) {
	netns.Run(t, func() {
		answerPings(t, icmp4, func(p pinged) {
			if p.Seq == 3 {
				p.reply("127.0.0.2")
			}
		})
		result := runSteps(t, ping("127.0.0.2", "json.sent == 4"))
		wantPass(t, result)
		if waited := result.Duration - result.Steps[0].Duration; waited < 2*time.Second {
			t.Errorf("the run took %s, and the step %s", result.Duration, result.Steps[0].Duration)
		}
	})
}

func TestALateReplyToTheFirstPingCountsWithItsWholeTime(t *testing.T) {
	netns.Run(t, func() {
		var first pinged
		answerPings(t, icmp4, func(p pinged) {
			if p.Seq == 0 {
				first = p
			} else {
				first.reply("127.0.0.2")
			}
		})
		wantPass(t, runSteps(t, ping("127.0.0.2", `duration > duration("900ms")`)))
	})
}

func TestOnlyAReplyToThisPingFromThisHostCounts(t *testing.T) {
	netns.Run(t, func() {
		requests := answerPings(t, icmp4, func(p pinged) {
			p.reply("127.0.0.3")
			for _, spoil := range []func(*icmp.Echo){
				func(e *icmp.Echo) { e.Seq = 200 },
				func(e *icmp.Echo) { e.ID++ },
				func(e *icmp.Echo) { e.Data = make([]byte, len(e.Data)) },
				func(e *icmp.Echo) { e.Data = e.Data[:8] },
				func(e *icmp.Echo) { e.Data = append(bytes.Clone(e.Data), 0, 0) },
			} {
				other := p
				spoil(&other.Echo)
				other.reply("127.0.0.2")
			}
		})
		j := compile(t, Spec{Timeout: 3 * time.Second, Steps: []Step{ping("127.0.0.2")}})
		wantFailure(t, mustRun(t, j, RunOptions{}), ClassConnect, "no reply from 127.0.0.2 to 4 pings within the journey's timeout of 3s")
		if requests.Load() != 4 {
			t.Errorf("%d requests were sent, want 4", requests.Load())
		}
	})
}

func TestAnICMPErrorIsNamedWithItsSender(t *testing.T) {
	netns.Run(t, func() {
		for _, c := range []struct {
			network, router, host string
			kind                  icmp.Type
			code                  int
			want                  string
		}{
			{icmp4, "127.0.0.9", "127.0.0.2", ipv4.ICMPTypeDestinationUnreachable, 1, "host unreachable (ICMP type 3, code 1)"},
			{icmp4, "127.0.0.9", "127.0.0.2", ipv4.ICMPTypeDestinationUnreachable, 13, "administratively prohibited"},
			{icmp4, "127.0.0.9", "127.0.0.2", ipv4.ICMPTypeTimeExceeded, 0, "time to live exceeded"},
			{icmp4, "127.0.0.9", "127.0.0.2", ipv4.ICMPTypeParameterProblem, 0, "an error (ICMP type 12, code 0)"},
			{icmp6, "::1", "::1", ipv6.ICMPTypeDestinationUnreachable, 3, "address unreachable"},
			{icmp6, "::1", "::1", ipv6.ICMPTypeDestinationUnreachable, 1, "administratively prohibited"},
		} {
			t.Run(c.want, func(t *testing.T) {
				answerPings(t, c.network, func(p pinged) { p.refuse(c.router, c.host, c.kind, c.code) })
				wantFailure(t, runSteps(t, ping(Text(c.host))), ClassConnect, "cannot ping "+c.host+": "+c.router+" reports "+c.want)
			})
		}
	})
}

func TestARoutersRedirectFailsNoPing(t *testing.T) {
	netns.Run(t, func() {
		answerPings(t, icmp4, func(p pinged) {
			p.refuse("127.0.0.9", "127.0.0.2", ipv4.ICMPTypeRedirect, 1)
			if p.Seq == 1 {
				p.reply("127.0.0.2")
			}
		})
		wantPass(t, runSteps(t, ping("127.0.0.2")))
	})
}

func TestAShutdownEndsAPing(t *testing.T) {
	netns.Run(t, func() {
		ctx, cancel := context.WithCancel(t.Context())
		requests := answerPings(t, icmp4, func(pinged) { cancel() })
		_, err := compile(t, Spec{Steps: []Step{ping("127.0.0.2")}}).Run(ctx, RunOptions{})
		if !errors.Is(err, context.Canceled) || requests.Load() != 1 {
			t.Errorf("got %v after %d requests", err, requests.Load())
		}
	})
}

func TestWherePingIsForbiddenARunTakesNoStepAndSaysWhatToDo(t *testing.T) {
	netns.Run(t, func() {
		shop := serve(t, reply(200, "{}"))
		j := compile(t, Spec{Steps: []Step{{URL: shop.url("/")}, ping("127.0.0.2")}})
		_, err := j.Run(t.Context(), RunOptions{})
		if !errors.Is(err, ErrPingForbidden) || !strings.Contains(err.Error(), `sysctl -w net.ipv4.ping_group_range="0 0"`) {
			t.Errorf("got %v", err)
		}
		if len(shop.requests()) > 0 {
			t.Error("the step before the ping was sent")
		}
		netns.AllowPing(t)
		wantPass(t, mustRun(t, j, RunOptions{}))
	})
}

func TestAnIPv4PingThatTheHostsOwnFirewallRefusesFailsNoService(t *testing.T) {
	netns.Run(t, func() {
		netns.AllowPing(t)
		netns.DropOutgoing(t)
		_, err := compile(t, Spec{Steps: []Step{ping("127.0.0.2")}}).Run(t.Context(), RunOptions{})
		if !errors.Is(err, ErrPingForbidden) || !strings.Contains(err.Error(), "its firewall refuses") {
			t.Errorf("got %v", err)
		}
	})
}

func TestPingsThatCannotWorkAreRefused(t *testing.T) {
	for host, message := range map[Text]string{
		"":                  "needs a name or an address",
		"shop.test:80":      "no scheme, port or path",
		"icmp://shop.test":  "no scheme, port or path",
		"10.0.0.0/8":        "no scheme, port or path",
		"fe80::1%eth0":      "zone",
		"224.0.0.1":         "not the address of one host",
		"ff02::1":           "not the address of one host",
		"0.0.0.0":           "not the address of one host",
		"255.255.255.255":   "not the address of one host",
		"{{ uuid() }}.test": "template",
	} {
		wantProblem(t, Spec{Steps: []Step{ping(host)}}, "steps.0.ping.host", message)
	}
	wantProblem(t, Spec{Steps: []Step{ping("shop.test", "status == 200")}}, "steps.0.expect", "has no status")
	wantProblem(t, Spec{Steps: []Step{{Protocol: Ping{Host: "shop.test"}, Body: "x"}}}, "steps.0.body", "no meaning beside ping")
}

func TestThePlanOfAPingSaysWhereItGoes(t *testing.T) {
	resolve := map[string]string{"shop.test": "127.0.0.2"}
	j := compile(t, Spec{Proxy: "http://proxy.test", Resolve: resolve, Steps: []Step{ping("shop.test")}})
	plan := j.Preview()[0].Transcript
	for _, want := range []string{"A proxy cannot carry a ping", "shop.test is reached at 127.0.0.2.", "echo request to shop.test"} {
		if !strings.Contains(plan, want) {
			t.Errorf("the plan lacks %q:\n%s", want, plan)
		}
	}
	if !j.Reaches("shop.test") || j.Reaches("shop.test:443") {
		t.Error("an entry of resolve applies to a ping only if it has no port")
	}
}
