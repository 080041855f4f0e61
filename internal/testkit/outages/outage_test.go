package outages

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

// outage is an invented story. Its times count from the start of the trouble, so those before it are negative.
type outage struct {
	name string
	// model is the public incident or the pattern that suggested the story. The story is no record of it.
	model string
	// cause matches, in any case, the facts that a right cause must name. It is empty if the cause cannot be seen from outside.
	cause string
	// earlier matches a cause that is right only at first, in a story whose cause changes.
	earlier string
	// config has the journeys, and the services if they need keys. The service in trouble is called shop.
	config string
	// watched is how long probe runs before the trouble, and lasts how long after its start the cause is read. Both are optional.
	watched, lasts time.Duration
	deploys        []deploy
	// addresses are those of shop.example.com. Without it there is one.
	addresses func(at time.Duration) []string
	// certificate is needed if the journey uses https.
	certificate func(at time.Duration) certificate
	// serve answers for the shop, its pods and its token server.
	serve func(v *visit) reply
}

type deploy struct {
	at               time.Duration
	service, version string
}

// certificate is signed by an authority that probe trusts.
type certificate struct {
	name    string
	expires time.Duration
}

// visit is one request.
type visit struct {
	*http.Request
	at time.Duration
	// address is the one that probe connected to, without its port.
	address string
	random  *rand.Rand
}

func (v *visit) isBroken() bool               { return v.at >= 0 }
func (v *visit) chance(share float64) bool    { return v.random.Float64() < share }
func (v *visit) pick(values ...string) string { return values[v.random.IntN(len(values))] }

// about is within a fifth of d.
func (v *visit) about(d time.Duration) time.Duration {
	return time.Duration(float64(d) * (0.8 + 0.4*v.random.Float64()))
}

func (v *visit) draw(alphabet string, length int) string {
	var text strings.Builder
	for range length {
		text.WriteByte(alphabet[v.random.IntN(len(alphabet))])
	}
	return text.String()
}

func (v *visit) hex(length int) string    { return v.draw("0123456789abcdef", length) }
func (v *visit) digits(length int) string { return v.draw("123456789", length) }

func (v *visit) base64(length int) string {
	return v.draw("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", length)
}

func (v *visit) uuid() string {
	return fmt.Sprintf("%s-%s-4%s-a%s-%s", v.hex(8), v.hex(4), v.hex(3), v.hex(3), v.hex(12))
}

// reply is a server's answer. Without a status, the connection is closed in its place.
type reply struct {
	status int
	header http.Header
	body   string
	takes  time.Duration
}

// silence outlasts every journey.
var silence = reply{takes: time.Minute}

// with sets headers, given as names and values in turn.
func (r reply) with(pairs ...string) reply {
	r.header = r.header.Clone()
	if r.header == nil {
		r.header = http.Header{}
	}
	for i := 0; i < len(pairs); i += 2 {
		r.header.Set(pairs[i], pairs[i+1])
	}
	return r
}

func (r reply) after(d time.Duration) reply {
	r.takes = d
	return r
}

// answer is what a bare server sends.
func (v *visit) answer(status int, contentType, body string) reply {
	r := reply{status: status, body: body, takes: v.about(60 * time.Millisecond)}
	return r.with("Content-Type", contentType, "Date", time.Now().UTC().Format(http.TimeFormat))
}
