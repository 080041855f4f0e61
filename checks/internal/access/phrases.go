package access

import (
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

func anyOf(patterns ...string) *lazyregexp.Regexp {
	return lazyregexp.New("(?i)" + strings.Join(patterns, "|"))
}

// serverFault is how a server says that the fault is its own, even under a status that blames the client.
var serverFault = anyOf(
	`ECONN[A-Z]+|ETIMEDOUT|ENOTFOUND`, `connection (refused|reset)`, `(could not|cannot|unable to|failed to) (connect|reach|fetch)`,
	`(connection|request|read|query) timed out|deadline exceeded|i/o timeout`,
	`unavailable|unreachable|overload|(over|at) capacity|too busy|shedding|(under|for) maintenance`,
	`internal (server )?error|server_error|database|\bupstream|\bjwks`,
	`RBAC: access denied|local_rate_limited`, // a mesh's policy and its limit, which are not about one client
)

// Firewalls and limiters.
var (
	challengeHeaders = []string{"cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated"}
	challengeTitle   = anyOf(`^just a moment`, `are you (a robot|human)`, `verify (that )?you are (a )?human`, `human verification`)
	blockPage        = anyOf(
		`captcha`, `\bbots?\b`, `automated (access|traffic|requests?)`, `you have been blocked`, `request blocked`,
		`error( code)?:? 10(10|20)\b`, `reference #18\.`,
	)
	remainingHeader = anyOf(`^(x-)?rate-?limit-remaining`)
	ownLimit        = anyOf(`rate.?limit`, `\bquota`, `error( code)?:? 1015\b`, `too many (\w+ )?(requests from|attempts)`)
)

// Client certificates. The alerts are those that a server sends about the certificate that it was given.
var (
	certificateAlert = anyOf(`remote error: tls: ((bad|expired|revoked|unknown|unsupported) certificate|certificate required)`)
	certificatePage  = anyOf(`SSL certificate error`, `no required SSL certificate`, `client certificate`)
)

// Credentials and accounts.
var (
	tokenRefusal = anyOf(`answered 40[13] `, `answered (200|400) .*\b(invalid_client|invalid_grant|unauthorized_client)\b`)
	grpcRefusal  = lazyregexp.New(`^status is (UNAUTHENTICATED|PERMISSION_DENIED),`)
	refusalCode  = anyOf(`"(code|errorCode|error|type)"\s*:\s*` +
		`"(unauthenticated|unauthori[sz]ed|forbidden|invalid_(credentials|auth)\w*)"`)
	badCredentials  = anyOf(invalid+` (\w+ or )?`+credential, credential+` (is |are |has )?(`+invalid+`|expired)`, mustSignIn)
	unusableAccount = anyOf(
		`password (has |is )?expired|expired password`, `(must|need to|required to) (change|update|reset) (your |the )?password`,
		`(account|user) (is |was |has been |has )?(temporarily )?(locked|disabled|suspended|deactivated|expired|prohibited)`,
		`"(account_(locked|disabled|expired)|password_expired)"`,
	)
	// These tell only beside a 403.
	deniedCredentials = anyOf(
		`(`+invalid+`|expired|unknown)[ _]?(token|client|grant|access.?key|signature)`, `unauthori[sz]ed_client|invalid_(credentials|auth)`,
		`(token|key|session)\b[^.\n]{0,40}\b(invalid|not valid|expired|revoked)`, `insufficient[ _](\w+ )?scope`,
		`credentials were not provided`, `SignatureDoesNotMatch`,
	)
	forgeryCheck = anyOf(`csrf|xsrf|forgery|authenticity`)
)

const (
	invalid    = `(invalid|incorrect|wrong|bad|revoked)`
	credential = `(credentials|password|api.?key|(access|auth|bearer) token|jwt)`
	mustSignIn = `not authenticated|\bunauthenticated|authentication (is )?required|must be (logged|signed) in`
)

// Pages.
var (
	signInPath         = anyOf(`/(log[-_]?[io]n|sign[-_]?in|sso|authorize|sessions?/new|openid-connect/auth)\b`, `/wp-login\b`)
	changePasswordPath = anyOf(`(change|update|expired)[-_/]?password`, `password[-_/]?(change|update|expired)`)
	signInTitle        = anyOf(`\b(log|sign)[- ]?[io]n\b`)
	passwordInput      = anyOf(`<input[^>]+type=["']?password`)
)
