// Package tcpstep has the TCP step, which connects to a port and may send one message that is declared read-only, and the
// TLS step, which only makes a handshake.
package tcpstep

import (
	"errors"
	"strings"
	"unicode"

	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/step"
)

// Kind is the config of the TCP step, as checks.TCP documents it.
type Kind struct {
	Address     expr.Text
	TLS         bool
	Send, Until expr.Text
}

// TLSKind is the config of the TLS step, as checks.TLS documents it.
type TLSKind struct {
	Address expr.Text
}

// Compile implements [step.Kind].
func (k Kind) Compile(c *step.Compiler, stepAt step.Path, s *step.Step, spec step.Spec) step.Sender {
	at := stepAt.To("tcp")
	c.RefuseOtherKeys(stepAt, "tcp", spec, "read_only", "dry_run")
	address, _ := c.Address(at, k.Address, "")
	to := guard.Origin{Scheme: "tcp", Address: address}
	if k.TLS {
		to.Scheme = "tls"
	}
	compiled := newSender(c, stepAt, s, "TCP", to)
	if k.Send != "" {
		compiled.message = c.Template(at.To("send"), k.Send)
		for i := range compiled.message.Parts {
			compiled.message.Parts[i].Write = writeWithinLine
		}
	}
	if k.Until != "" {
		compiled.until = c.ConditionOn(s, at.To("until"), k.Until)
		s.NeedsBody = true
	}
	c.PermitMessages(stepAt, at.To("send"), s, spec, k.Send != "")
	return compiled
}

// Compile implements [step.Kind].
func (k TLSKind) Compile(c *step.Compiler, stepAt step.Path, s *step.Step, spec step.Spec) step.Sender {
	c.RefuseOtherKeys(stepAt, "tls", spec)
	address, _ := c.Address(stepAt.To("tls"), k.Address, "443")
	s.Permit.Ground = guard.SafeMethod
	return newSender(c, stepAt, s, "TLS", guard.Origin{Scheme: "tls", Address: address})
}

// newSender fills in what both kinds say about their step.
func newSender(c *step.Compiler, at step.Path, s *step.Step, method string, to guard.Origin) *sender {
	s.Method = method
	s.ShownURL = to.Address
	s.Permit.Origin = to
	s.Server = guard.Origin{Scheme: "tcp", Address: to.Address}
	c.IfStatusIsRead = &step.Problem{
		Path:    at.To("expect"),
		Message: "a " + method + " step has no status or headers; it passes if it connects, and can expect body, tls or duration",
	}
	return &sender{step: s}
}

// writeWithinLine keeps a captured value from ending one command and beginning another.
func writeWithinLine(v ref.Val) (string, error) {
	text, err := expr.EscapedWith(nil)(v)
	if err == nil && strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("the value holds a line break or another control character")
	}
	return text, err
}
