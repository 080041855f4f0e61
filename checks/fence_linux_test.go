package checks

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/netns"
)

func TestEveryKindOfStepIsKeptFromAClosedAddressWhateverItsNameIs(t *testing.T) {
	netns.Run(t, func() {
		netns.AllowPing(t)
		netns.SetHosts(t, "127.0.0.2 web.shop.svc.test", "127.0.0.3 web alias.shop.svc.test", "127.0.0.3 www.claimed.test")
		serveEverywhere(t, "127.0.0.2", "127.0.0.3")
		fence := &Fence{
			Owner: "shop", Domain: "shop.svc.test", Claimed: []string{"www.claimed.test:80"},
			AllowNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")},
		}
		own := Step{URL: "http://web/", Expect: []Text{`json.at == "127.0.0.2"`, `json.host == "web"`}}
		for _, each := range []bool{false, true} {
			wantPass(t, mustRun(t, compile(t, Spec{Fence: fence, EachAddress: each, Steps: []Step{own, ping("web")}}), RunOptions{}))
			for _, step := range []Step{
				{URL: "http://alias/"},
				{URL: "http://www.claimed.test/"},
				{URL: "http://web/", Auth: &Auth{OAuth2: &OAuth2{TokenURL: "http://alias/token", ClientID: "probe"}}},
				{Protocol: GraphQL{URL: "http://alias/", Query: "{ a }"}},
				{Protocol: WebSocket{URL: "ws://alias/"}},
				{Protocol: GRPC{Address: "alias:80", Plaintext: true}},
				{Protocol: TCP{Address: "alias:80"}},
				{Protocol: TLS{Address: "alias:80"}},
				{Protocol: DNS{Name: "a.test", Server: "alias:80"}},
				{Protocol: DNS{Name: "a.test", Server: "alias:80", TCP: true}},
				ping("alias"),
			} {
				r := mustRun(t, compile(t, Spec{Fence: fence, EachAddress: each, Steps: []Step{step}}), RunOptions{})
				if r.Failure == nil || !strings.Contains(r.Failure.Message, "the address 127.0.0.3 is closed to the journeys of shop") {
					t.Errorf("%+v ended with %+v", step, r.Failure)
				}
			}
		}
	})
}
