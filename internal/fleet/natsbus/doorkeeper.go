package natsbus

import (
	"crypto/sha256"
	"crypto/subtle"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/probe/probe/internal/fleet/bus"
)

// doorkeeper lets probes into the embedded server. No token of the config gives a hub's rights.
type doorkeeper struct {
	options  bus.Options
	hubToken string
}

func (d doorkeeper) Check(c server.ClientAuthentication) bool {
	login := c.GetOpts()
	if isSameToken(login.Token, d.hubToken) {
		c.RegisterUser(&server.User{Username: hubUser})
		return true
	}
	token, isAgent := strings.CutPrefix(login.Username, agentPrefix)
	location, isLocation := locationOf(token)
	isKnown := isSameToken(login.Token, d.options.Token) || isSameToken(login.Token, d.options.AgentTokens[location])
	if !isAgent || !isLocation || !isKnown {
		return false
	}
	publish, subscribe := agentRights(location)
	c.RegisterUser(&server.User{
		Username: login.Username,
		Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: publish},
			Subscribe: &server.SubjectPermission{Allow: subscribe},
		},
	})
	return true
}

// isSameToken compares digests, so that its time does not even tell a length. A token that is not set matches nothing.
func isSameToken(given, wanted string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(wanted))
	return wanted != "" && subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
