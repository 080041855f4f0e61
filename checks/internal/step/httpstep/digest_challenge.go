package httpstep

import (
	"cmp"
	"crypto/md5" //nolint:gosec // the server chooses the algorithm
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

var digestHashes = map[string]func() hash.Hash{"MD5": md5.New, "SHA-256": sha256.New, "SHA-512-256": sha512.New512_256}

// digestChallenge is the parameters of a Digest challenge, as RFC 7616 defines them, by their names in lower case.
type digestChallenge map[string]string

// authPart matches the name of a scheme, or a parameter with its value.
var authPart = lazyregexp.New(`([^\s,="]+)(?:\s*(=)\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)

var (
	unescapeQuoted = strings.NewReplacer(`\\`, `\`, `\"`, `"`)
	escapeQuoted   = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// digestChallengeIn returns the first challenge that probe can answer, or nil. A server lists its favourite first.
func digestChallengeIn(header http.Header) digestChallenge {
	const mostParts = 200
	var offered []digestChallenge
	var current digestChallenge // nil within another scheme
	for _, part := range authPart.FindAllStringSubmatch(strings.Join(header["Www-Authenticate"], ","), mostParts) {
		name, isParameter := strings.ToLower(part[1]), part[2] != ""
		switch {
		case isParameter && current != nil:
			current[name] = unescapeQuoted.Replace(part[3]) + part[4]
		case isParameter:
		case name == "digest":
			current = digestChallenge{}
			offered = append(offered, current)
		default:
			current = nil
		}
	}
	for _, c := range offered {
		if newHash, _ := c.algorithm(); newHash != nil && c["nonce"] != "" && (c["qop"] == "" || c.offersAuth()) {
			return c
		}
	}
	return nil
}

func (c digestChallenge) algorithm() (newHash func() hash.Hash, isSession bool) {
	name, isSession := strings.CutSuffix(strings.ToUpper(cmp.Or(c["algorithm"], "MD5")), "-SESS")
	return digestHashes[name], isSession
}

func (c digestChallenge) offersAuth() bool {
	return slices.Contains(strings.Fields(strings.ReplaceAll(strings.ToLower(c["qop"]), ",", " ")), "auth")
}

func (c digestChallenge) isSet(name string) bool { return strings.EqualFold(c[name], "true") }

// answer returns the Authorization header for the nonce's nth use, and the part of it that is secret.
func (c digestChallenge) answer(user, password, method, uri string, nth int) (header, response string) {
	newHash, isSession := c.algorithm()
	sum := func(parts ...string) string {
		h := newHash()
		h.Write([]byte(strings.Join(parts, ":")))
		return hex.EncodeToString(h.Sum(nil))
	}
	quoted := func(name, value string) string { return name + `="` + escapeQuoted.Replace(value) + `"` }

	ownNonce := rand.Text()
	key := sum(user, c["realm"], password)
	if isSession {
		key = sum(key, c["nonce"], ownNonce)
	}
	var extras []string
	response = sum(key, c["nonce"], sum(method, uri))
	if c.offersAuth() {
		count := fmt.Sprintf("%08x", nth)
		response = sum(key, c["nonce"], count, ownNonce, "auth", sum(method, uri))
		extras = append(extras, "nc="+count, "qop=auth")
	}
	if c.offersAuth() || isSession {
		extras = append(extras, quoted("cnonce", ownNonce))
	}
	if opaque, given := c["opaque"]; given {
		extras = append(extras, quoted("opaque", opaque))
	}
	if c["algorithm"] != "" {
		extras = append(extras, "algorithm="+c["algorithm"])
	}
	if c.isSet("userhash") {
		user = sum(user, c["realm"])
		extras = append(extras, "userhash=true")
	}
	fields := []string{
		quoted("username", user), quoted("realm", c["realm"]), quoted("nonce", c["nonce"]),
		quoted("uri", uri), quoted("response", response),
	}
	return "Digest " + strings.Join(append(fields, extras...), ", "), response
}
