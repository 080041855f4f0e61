package diagnosis

import (
	"fmt"
	"net/http"
	"net/netip"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/difference"
	"github.com/probe/probe/internal/evidence/shared"
)

// addressChanged finds that requests go to another address than the one that had long been used.
func addressChanged(f Facts) []statement {
	const (
		leastSteady = 5
		longSteady  = 100
	)
	moved := func(r checks.Result) bool {
		pass := passOf(r)
		if r.Failure == nil || pass == nil || r.Address != "" || hostOf(answerOf(r).URL) != hostOf(pass.URL) {
			return false
		}
		if answerOf(r).OneOfSeveral {
			return false // the old address may be among those that were tried after it
		}
		now, _ := netip.ParseAddrPort(answerOf(r).Address)
		before, _ := netip.ParseAddrPort(pass.Address)
		// When both families fail, the error is that of the first, which need not be the one that used to answer.
		isOther := now.IsValid() && before.IsValid() && now.Addr() != before.Addr() && now.Addr().Is4() == before.Addr().Is4()
		return isOther && pass.SteadyAddress >= max(leastSteady, min(pass.Passes, longSteady))
	}
	// One failure at the old address clears the new one.
	if len(f.Bad) == 0 || len(where(f.Bad, moved)) < len(f.Bad) {
		return nil
	}
	last := f.Bad[len(f.Bad)-1]
	a := answerOf(last)
	pass := passOf(last)
	text := fmt.Sprintf("the name now leads to another address: %s (it was %s in the last %d passes)",
		a.Address, pass.Address, pass.SteadyAddress)
	isStranger := serverChange(a, pass) != "" || !difference.Alike(a.Title, pass.Title) || a.Status == http.StatusNotFound
	said := statement{code: "address_changed", text: text, subject: subject(shared.Address, "", a.Address)}
	switch {
	case classOf(last) == checks.ClassConnect:
		said.text += ", which takes no connection"
	case classOf(last) == checks.ClassTLS:
		said.text += ", where TLS fails"
	case a.Status != 0 && a.Status < http.StatusInternalServerError && isStranger && wordsOfServer(last) == "":
		said.text += ", where something else answers"
	default:
		said.kind = description
	}
	return []statement{said}
}
