package har

import (
	"net/http"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// isWebSocket also finds one that was recorded under its handshake's http or https URL, as proxies do.
func (e *entry) isWebSocket() bool {
	upgrades := strings.EqualFold(e.Request.Headers.get("Upgrade"), "websocket")
	return upgrades || e.kind() == "websocket" || e.Response.Status == http.StatusSwitchingProtocols && len(e.Messages) > 0
}

// fillWebSocket keeps as much of the dialogue as one step can do: send first, then read.
func (x *exchange) fillWebSocket(vault draft.Vault) {
	const (
		textFrame    = 1
		longestLabel = 24
	)
	s := x.step
	var subprotocols, send []string
	for name := range strings.SplitSeq(x.Request.Headers.get("Sec-WebSocket-Protocol"), ",") {
		name = strings.TrimSpace(name)
		if len(name) > longestLabel && draft.LooksRandom(name) { // a browser has no other header for a token
			subprotocols = append(subprotocols, vault.Hide("token", "a subprotocol of the WebSocket", name))
		} else if draft.IsToken(name) {
			subprotocols = append(subprotocols, name)
		}
	}
	reads := false
	size := 0
	for _, m := range x.Messages {
		size += len(m.Data)
		if m.Type != "send" {
			reads = true
			continue
		}
		if reads || m.Opcode != textFrame || m.Data == "" || size > draft.LargestBody {
			s.Losef("some of the WebSocket's messages are left out: a step sends only text, and only before it reads")
			break
		}
		send = append(send, m.Data)
	}
	s.SetMessages(subprotocols, send)
	if reads {
		s.AwaitBody()
	}
	if x.Response.Status >= http.StatusMultipleChoices {
		s.Notef("this was answered with %d in the recording, but the step expects the WebSocket to open", x.Response.Status)
	}
}
