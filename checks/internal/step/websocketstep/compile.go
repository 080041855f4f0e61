// Package websocketstep is the WebSocket step: it connects, may send messages that are declared read-only, and waits for
// a message that meets a condition.
package websocketstep

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
	"github.com/probe/probe/internal/lazyregexp"
)

// Kind is the config of the step, as checks.WebSocket documents it.
type Kind struct {
	URL          expr.Text
	Subprotocols []string
	Send         []expr.Text
	Until        expr.Text
}

var (
	handshakeHeaders = []string{"Sec-Websocket-Key", "Sec-Websocket-Version", "Sec-Websocket-Extensions"}
	// startsLikeJSON allows for the digits that Socket.IO puts first.
	startsLikeJSON = lazyregexp.New(`^\d*(\[\s*\{?|\{)\s*"`)
)

// Compile implements [step.Kind].
func (k Kind) Compile(c *step.Compiler, stepAt step.Path, s *step.Step, spec step.Spec) step.Sender {
	at := stepAt.To("websocket")
	c.RefuseOtherKeys(stepAt, "websocket", spec, "headers", "auth", "read_only", "dry_run")
	s.Method = "WEBSOCKET"
	upgrade := httpstep.NewTemplate(s, httpstep.Options{Method: http.MethodGet, OwnHeaders: handshakeHeaders, RewriteURL: asHTTPURL})
	upgrade.CompileURL(c, at, k.URL, nil)
	upgrade.CompileHeaders(c, stepAt, spec)
	s.ShownURL = asWebSocketURL(s.ShownURL)

	compiled := &sender{step: s, upgrade: upgrade, subprotocols: k.Subprotocols}
	for i, text := range k.Send {
		compiled.messages = append(compiled.messages, compileMessage(c, at.To("send", strconv.Itoa(i)), text))
	}
	if upgrade.URL != nil && upgrade.URL.IsLink && len(k.Send) > 0 {
		c.Problemf(at.To("url"), "the url of a step that sends must be written out; a template can fill only part of it")
	}
	if k.Until != "" {
		compiled.until = c.ConditionOn(s, at.To("until"), k.Until)
		s.NeedsBody = true
	}
	c.PermitMessages(stepAt, at.To("send"), s, spec, len(k.Send) > 0)
	return compiled
}

// message fills in the templates of one message.
type message func(*expr.Scope) (string, error)

func compileMessage(c *step.Compiler, at step.Path, text expr.Text) message {
	written := strings.TrimSpace(string(text))
	isObjectOrArray := json.Valid([]byte(written)) && strings.ContainsAny(written[:1], "{[")
	if !isObjectOrArray {
		t := c.Template(at, text)
		if startsLikeJSON.MatchString(written) {
			t.EscapeForBody("json")
		}
		return t.Fill
	}
	document := c.JSONTemplate(at, text)
	return func(s *expr.Scope) (string, error) {
		filled, err := document.Fill(s)
		return string(filled.AppendTo(nil)), err
	}
}

// asHTTPURL gives the URL of the HTTP request that opens a WebSocket, and so its origin.
func asHTTPURL(address string) string {
	if lower := strings.ToLower(address); strings.HasPrefix(lower, "ws://") || strings.HasPrefix(lower, "wss://") {
		return "http" + address[len("ws"):]
	}
	return address
}

func asWebSocketURL(address string) string {
	if rest, ok := strings.CutPrefix(address, "http"); ok {
		return "ws" + rest
	}
	return address
}
