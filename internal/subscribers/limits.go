package subscribers

import (
	"net/netip"
	"slices"
	"time"
)

// The limits on the form. With signUpLife, the first also bounds the sign-ups that are stored.
const (
	mostPerHour          = 600
	mostPerHourPerClient = 10
	// A private address may be a proxy that does not say whom it serves.
	mostPerHourPerPrivateClient = 100
	// A mailbox gets so many mails that it does not answer, in the life of a sign-up.
	mostUnanswered = 3
	mailboxRest    = 10 * time.Minute
)

// visits is the last hour's uses of the form, oldest first.
type visits []visit

type visit struct {
	at     time.Time
	client netip.Prefix
}

// admit counts a use of the form, unless it is one too many. It does not look at the address, so a refusal says nothing of one.
func (v *visits) admit(client netip.Addr, now time.Time) bool {
	*v = slices.DeleteFunc(*v, func(old visit) bool { return now.Sub(old.at) >= time.Hour })
	network := networkOf(client)
	room := mostPerHourPerClient
	if IsLocal(client) {
		room = mostPerHourPerPrivateClient
	}
	for _, old := range *v {
		if old.client == network {
			room--
		}
	}
	if room <= 0 || len(*v) >= mostPerHour {
		return false
	}
	*v = append(*v, visit{at: now, client: network})
	return true
}

// networkOf joins the IPv6 addresses that one customer of a provider usually has.
func networkOf(client netip.Addr) netip.Prefix {
	const customerBits = 56
	client = client.Unmap()
	network, _ := client.Prefix(min(client.BitLen(), customerBits)) // the length is valid for the address
	return network
}

var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10") // some clusters number their pods from it

// IsLocal reports whether an address is of a private network, as a proxy in front of probe would be.
func IsLocal(address netip.Addr) bool {
	address = address.Unmap()
	return !address.IsGlobalUnicast() || address.IsPrivate() || sharedAddressSpace.Contains(address)
}

// mayAsk reports whether a mailbox with these sign-ups may be sent another confirmation.
func mayAsk(earlier []*signUp, now time.Time) bool {
	unanswered := 0
	for _, s := range earlier {
		if s.Confirmed {
			continue
		}
		if now.Sub(s.At) < mailboxRest {
			return false
		}
		unanswered++
	}
	return unanswered < mostUnanswered
}
