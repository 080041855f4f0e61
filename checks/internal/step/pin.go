package step

import (
	"fmt"
	"net/netip"

	"github.com/probe/probe/internal/humanize"
)

// remarkOnPin writes the run's address to the transcript, at the step that chose it.
func (r *Run) remarkOnPin() {
	p := r.Pin
	if r.Transcript == nil || p == nil || !p.Address.IsValid() || r.remarkedOnPin {
		return
	}
	r.remarkedOnPin = true
	r.Transcript.Remark(fmt.Sprintf("This run reaches %s at %s alone. Its addresses are %s.", p.Host, p.Address, list(p.Offered)))
	if len(p.Skipped) > 0 {
		r.Transcript.Remark(fmt.Sprintf("Left out, since probe's host has no route by that IP version: %s.", list(p.Skipped)))
	}
}

func list(addresses []netip.Addr) string {
	const shown = 16
	texts := make([]string, len(addresses))
	for i, address := range addresses {
		texts[i] = address.String()
	}
	return humanize.List(texts, shown)
}
