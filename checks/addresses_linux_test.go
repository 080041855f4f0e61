package checks

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/netns"
)

// serveEverywhere listens on port 80 of the given addresses of a test's own network. It answers with the address.
func serveEverywhere(t *testing.T, addresses ...string) {
	for _, address := range addresses {
		s := newServer(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/moved" {
				http.Redirect(w, r, "/", http.StatusFound)
				return
			}
			reply(200, fmt.Sprintf(`{"at": %q, "host": %q, "access_token": "t0ken"}`, address, r.Host))(w, r)
		})
		listener, err := net.Listen("tcp", net.JoinHostPort(address, "80"))
		if err != nil {
			t.Fatal(err)
		}
		_ = s.Listener.Close()
		s.Listener = listener
		s.Start()
		t.Cleanup(s.Close)
	}
}

func wantTurns(t *testing.T, j *Journey, options RunOptions, want ...string) {
	t.Helper()
	for _, address := range want {
		r := mustRun(t, j, options)
		wantPass(t, r)
		if r.Address != address {
			t.Fatalf("a run went to %q, want %q", r.Address, address)
		}
	}
}

func TestEveryStepToTheHostKeepsToTheAddressOfItsRun(t *testing.T) {
	netns.Run(t, func() {
		netns.AllowPing(t)
		netns.SetHosts(t, "::1 shop.test", "127.0.0.3 shop.test", "127.0.0.2 shop.test", "127.0.0.4 other.test")
		serveEverywhere(t, "127.0.0.2", "127.0.0.3", "127.0.0.4", "::1")
		for _, reuse := range []bool{false, true} {
			j := compile(t, Spec{EachAddress: true, ReuseConnections: reuse, Steps: []Step{
				{Protocol: Ping{Host: "shop.test"}, Capture: []Field{{"at", "json.address"}}},
				{URL: "http://shop.test/moved", Expect: []Text{"json.at == vars.at", `json.host == "shop.test"`}},
				{URL: "http://other.test/", Expect: []Text{`json.at == "127.0.0.4"`}},
				{Method: "POST", URL: "http://shop.test/", ReadOnly: "searches", Expect: []Text{"json.at == vars.at"}},
				{Protocol: TCP{Address: "shop.test:80", Send: "GET / HTTP/1.0\r\n\r\n"}, ReadOnly: "a GET",
					Expect: []Text{"body.contains(vars.at)"}},
			}})
			wantTurns(t, j, RunOptions{}, "127.0.0.2", "127.0.0.3", "::1", "127.0.0.2")
			wantTurns(t, j, RunOptions{Address: "::1"}, "::1", "::1")
			wantTurns(t, j, RunOptions{Address: "127.0.0.4"}, "127.0.0.3") // not one of the host's, so it takes a turn
		}
	})
}

func TestARunDoesNotFallBackFromADeadAddress(t *testing.T) {
	netns.Run(t, func() {
		netns.SetHosts(t, "127.0.0.2 shop.test pool.test", "127.0.0.3 shop.test pool.test")
		serveEverywhere(t, "127.0.0.3")
		for _, spec := range []Spec{
			{BaseURL: "http://shop.test"},
			{BaseURL: "http://shop.test", ReuseConnections: true},
			{BaseURL: "http://alias.test", Resolve: map[string]string{"alias.test": "pool.test"}},
			{BaseURL: "http://shop.test", Auth: &Auth{OAuth2: &OAuth2{TokenURL: "/token", ClientID: "probe", ClientSecret: "s3cret"}}},
		} {
			spec.Steps = []Step{{URL: "/"}}
			spec.EachAddress = true
			j := compile(t, spec)
			for range 2 {
				wantFailure(t, mustRun(t, j, RunOptions{}), ClassConnect, "cannot connect to 127.0.0.2:80: connection refused")
				wantTurns(t, j, RunOptions{Pod: &Pod{Name: "pod", Address: "127.0.0.3:80", Steps: []string{"step 1"}}}, "")
				wantTurns(t, j, RunOptions{}, "127.0.0.3")
			}
		}
	})
}

func TestAnIPVersionWithoutARouteIsLeftOutUnlessItIsTheOnlyOne(t *testing.T) {
	netns.Run(t, func() {
		netns.SetHosts(t, "2001:db8::1 shop.test six.test", "127.0.0.2 shop.test lost.test", "192.0.2.1 lost.test")
		serveEverywhere(t, "127.0.0.2")
		each := func(url Text) *Journey { return compile(t, Spec{EachAddress: true, Steps: []Step{{URL: url}}}) }
		shop := each("http://shop.test/")
		wantTurns(t, shop, RunOptions{}, "127.0.0.2", "127.0.0.2")
		if text := mustRun(t, shop, RunOptions{Transcript: true}).Steps[0].Transcript; !strings.Contains(text, "IP version: 2001:db8::1") {
			t.Errorf("the transcript is\n%s", text)
		}
		wantFailure(t, mustRun(t, each("http://six.test/"), RunOptions{}), ClassConnect, "[2001:db8::1]:80")
		wantFailure(t, mustRun(t, each("http://lost.test/"), RunOptions{Address: "192.0.2.1"}), ClassConnect, "192.0.2.1:80")

		unknown := mustRun(t, each("http://unknown.test/"), RunOptions{})
		wantFailure(t, unknown, ClassDNS, "cannot resolve unknown.test")
		if unknown.Address != "" {
			t.Errorf("a failed lookup is blamed on %s", unknown.Address)
		}
	})
}

func TestABaseURLThatNoStepGoesToIsNotTheHost(t *testing.T) {
	netns.Run(t, func() {
		netns.AllowPing(t)
		netns.SetHosts(t, "127.0.0.2 other.test", "127.0.0.3 other.test", "127.0.0.4 shop.test")
		serveEverywhere(t, "127.0.0.2", "127.0.0.3", "127.0.0.4")
		each := func(steps ...Step) *Journey {
			return compile(t, Spec{EachAddress: true, BaseURL: "http://shop.test", Steps: steps})
		}
		other := Step{URL: "http://other.test/"}
		for _, only := range []Step{other, ping("other.test"), {Protocol: TCP{Address: "other.test:80"}}} {
			wantTurns(t, each(only), RunOptions{}, "127.0.0.2", "127.0.0.3")
		}
		wantTurns(t, each(other, Step{URL: "/"}), RunOptions{}, "127.0.0.4")
	})
}

func TestEachAddressNeedsANameAndNoProxy(t *testing.T) {
	shop := []Step{{URL: "http://shop.test/"}}
	wantProblem(t, Spec{EachAddress: true, Proxy: "http://proxy.test", Steps: shop}, "addresses", "proxy: off, or addresses: any")
	for _, c := range []struct {
		spec Spec
		want bool
	}{
		{Spec{Steps: shop, Proxy: NoProxy}, true},
		{Spec{Steps: []Step{ping("shop.test")}, Proxy: "http://proxy.test"}, true},
		{Spec{Steps: shop, Resolve: map[string]string{"shop.test": "127.0.0.2"}, Proxy: "http://proxy.test"}, false},
		{Spec{Steps: []Step{{URL: "http://[::1]/"}}}, false},
		{Spec{Steps: []Step{{Protocol: DNS{Name: "shop.test"}}}}, false},
	} {
		c.spec.EachAddress = true
		if got := compile(t, c.spec).TakesEachAddress(); got != c.want {
			t.Errorf("got %t for %+v", got, c.spec)
		}
	}
}

func TestEveryAddressGetsItsTurnWhateverTheResolverGives(t *testing.T) {
	address := func(n int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, byte(n >> 8), byte(n)}) }
	for name, answer := range map[string]func(run int) []netip.Addr{
		"two halves by turns": func(run int) []netip.Addr { return []netip.Addr{address(run % 2 * 2), address(run%2*2 + 1)} },
		"ever new ones too": func(run int) []netip.Addr {
			return []netip.Addr{address(0), address(1), address(2), address(3), address(run + 4)}
		},
	} {
		var turns addressTurns
		var taken []netip.Addr
		for run := range 1000 {
			taken = append(taken, turns.next("shop", answer(run)))
		}
		for n := range 4 {
			if !slices.Contains(taken[990:], address(n)) {
				t.Errorf("%s: %s has had no turn lately", name, address(n))
			}
		}
		if kept := len(turns.queues["shop"].waiting); kept > mostRemembered+1 {
			t.Errorf("%s: %d addresses are remembered", name, kept)
		}
	}

	restarted := NewLedger(LedgerOptions{LastRuns: []Result{{Journey: "shop", Address: "10.0.0.1"}}})
	if got := restarted.addressTurns.next("shop", []netip.Addr{address(0), address(1), address(2)}); got != address(2) {
		t.Errorf("after a restart, the turns go on at %s", got)
	}
}

func TestLastPassAmongAddressesSaysThatTheAddressWasNotSteady(t *testing.T) {
	netns.Run(t, func() {
		netns.SetHosts(t, "127.0.0.2 shop.test", "127.0.0.3 shop.test", "127.0.0.4 shop.test")
		serveEverywhere(t, "127.0.0.2", "127.0.0.3")
		j := compile(t, Spec{EachAddress: true, Steps: []Step{{URL: "http://shop.test/"}}})
		wantTurns(t, j, RunOptions{}, "127.0.0.2", "127.0.0.3")
		failed := mustRun(t, j, RunOptions{}).Steps[0]
		p := failed.LastPass
		if failed.Answer.Address != "127.0.0.4:80" || p.Address != "127.0.0.3:80" || p.Passes != 2 || p.SteadyAddress != 1 {
			t.Errorf("the answer is %+v, and the last pass %+v", failed.Answer, p)
		}
		if !strings.Contains(failed.Curl, "--connect-to 'shop.test:80:127.0.0.4:80'") {
			t.Errorf("the command is %s", failed.Curl)
		}
	})
}

func TestAFailedDialSaysWhetherItsAddressWasOneOfSeveral(t *testing.T) {
	netns.Run(t, func() {
		netns.SetHosts(t, "127.0.0.2 shop.test", "127.0.0.3 shop.test", "127.0.0.2 lone.test")
		for name, want := range map[Text]bool{"shop.test": true, "lone.test": false} {
			r := mustRun(t, compile(t, Spec{Steps: []Step{{URL: "http://" + name + "/"}}}), RunOptions{})
			if a := r.Steps[0].Answer; a.OneOfSeveral != want || a.Address == "" || !strings.HasSuffix(r.Failure.Message, "refused") {
				t.Errorf("%s: %s, with the answer %+v", name, r.Failure.Message, a)
			}
		}
	})
}
