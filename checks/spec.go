// Package checks compiles a customer journey and runs it once, leaving the system that it watches as it was.
//
// [Compile] refuses a journey that could write, unless it is allowed to and undoes each write.
// [Journey.Run] sends each request through a guard that enforces the
// same rules again, and a [Ledger] stops the journey for good when a server fails to prove a dry run.
package checks

import (
	"strings"
	"time"
)

// Spec describes a journey. Only Name and Steps are required.
type Spec struct {
	Name string
	// BaseURL is put in front of every step URL that has no scheme.
	BaseURL Text
	// AllowOrigins lists the origins, beyond those in BaseURL and the steps, that redirects may lead to.
	AllowOrigins []Text
	// Headers go with every step that does not set the same header itself.
	Headers []Field
	// Auth goes with every step that has neither an Auth nor an Authorization header of its own.
	Auth *Auth
	// Vars are set at the start of each run, in order. Each value is JSON whose strings may hold templates.
	Vars  []Field
	Steps []Step
	// Cleanup is taken in order at the end of every run, with a Timeout of its own. Its failure does not fail the run.
	Cleanup []Step `json:",omitempty"`
	// AllowUndo must be set for a step to have UndoneBy.
	AllowUndo bool `json:"-"`

	// Timeout limits the whole journey. The default is 10 s.
	Timeout time.Duration
	// ConnectTimeout limits name lookup and connecting together; TLSTimeout limits the handshake. Both default to 5 s.
	ConnectTimeout, TLSTimeout time.Duration
	// Slow is the duration from which a passing run counts as slow. Zero means never.
	Slow time.Duration
	// MaxBody caps the decoded bytes read from one answer. The default is 4 MiB.
	MaxBody int64
	// ReuseConnections keeps connections between runs, and shares them with journeys that reach the same server in the
	// same way. Requests that could write always get a new one.
	ReuseConnections bool
	// UserAgent defaults to "probe".
	UserAgent string
	// DeadlineHeader names a header that carries the milliseconds left of Timeout.
	DeadlineHeader string
	// RootCAs holds PEM certificates to trust in place of the system's.
	RootCAs string
	// ClientCert and ClientKey are a PEM certificate chain and its key, for servers that ask for one.
	ClientCert, ClientKey string
	// ServerName is asked for and verified in place of the journey's own host: that of BaseURL, or of its first step.
	ServerName string
	// InsecureTLS accepts any certificate, and old ciphers.
	InsecureTLS bool
	// Proxy is an http, https or socks5 URL, or [NoProxy]. By default the environment decides.
	Proxy string
	// Resolve maps a host to the address to connect to. Either may have a port.
	Resolve map[string]string
	// EachAddress holds each run to one address of the journey's own host, and takes the addresses in turn.
	EachAddress bool `json:",omitempty"`
	// Fence, if set, limits where the journey connects.
	Fence *Fence `json:"-"`
}

// NoProxy is the [Spec.Proxy] that connects directly whatever the environment says.
const NoProxy = "off"

// Step is one request and what must hold for its answer. At most one of JSON, Form, Multipart and Body may be set.
type Step struct {
	// Name defaults to "step N".
	Name string
	// Protocol is nil for HTTP. Each protocol says which of the fields from Method to Status it uses.
	Protocol Protocol
	// Method defaults to GET. Any method but GET, HEAD and OPTIONS needs DryRun, ReadOnly or UndoneBy.
	Method  string
	URL     Text
	Query   []Field
	Headers []Field
	Auth    *Auth
	// JSON is a JSON document whose strings may hold templates.
	JSON      Text
	Form      []Field
	Multipart []Part
	Body      Text

	// ReadOnly says in words why this POST writes nothing.
	ReadOnly string
	DryRun   *DryRun
	// UndoneBy declares a write to scratch state, such as a cart, and names the cleanup step that undoes it. That step
	// needs a Proof, and must be safe to repeat.
	UndoneBy string `json:",omitempty"`
	// Proof is for a cleanup step: a CEL expression that is true only when nothing is left.
	Proof Text `json:",omitempty"`
	// NoRedirects judges a redirect itself instead of following it.
	NoRedirects bool

	// Status lists the acceptable statuses. The default is any 2xx.
	Status []int
	Poll   *Poll
	// JSONSchema is a JSON Schema that the body must meet. It takes no templates, and inserted values only in its strings.
	JSONSchema Text
	// Expect holds CEL expressions that must all be true.
	Expect []Text
	// Capture names CEL expressions whose values later steps read from vars.
	Capture []Field
}

// DryRun is how to ask a server not to write, and how to tell that it obeyed. It needs at least one marker.
type DryRun struct {
	Header, Query, Form []Field
	// JSON is an object that is merged into the step's JSON body.
	JSON Text
	// Proof is a CEL expression that is true only when the server wrote nothing.
	Proof Text
	// Verify, if set, looks for a write before each dry run. It must need no declaration. If it is answered and one of
	// its Expect is false, the journey is quarantined.
	Verify *Step
	// Group is the same for all dry runs that come from one written step, as through a matrix. They are proven one at a
	// time and share a quarantine. It may be empty.
	Group string
}

// Field is a named value: a header, a query or form parameter, or a capture.
type Field struct {
	Name  string
	Value Text
}

// Poll repeats a step that cannot write until a condition holds, within the journey's timeout. Whatever would fail
// the step ends the polling too, so it is no retry.
type Poll struct {
	// Until is a CEL condition on the step's answer.
	Until Text
	// Every is the pause between tries. The default is 1 s, and the least 100 ms.
	Every time.Duration
}

// Part is one field of a multipart form. With a Filename it is an upload.
type Part struct {
	Name, Filename string
	// ContentType defaults to application/octet-stream for an upload, and to none otherwise.
	ContentType string
	Content     Text
}

// Auth fills in the Authorization header. At most one of User, Bearer, OAuth2 and Digest may be set; with none, a step
// sends no credentials whatever its journey's Auth says.
type Auth struct {
	// User and Password are for basic authentication.
	User, Password Text
	Bearer         Text
	OAuth2         *OAuth2
	Digest         *Digest `json:",omitempty"` // so that it changes no stored digest of a journey that has none
}

// Digest answers a server's Digest challenge. A request that could write is still sent only once: a GET asks for the
// challenge before it.
type Digest struct {
	User, Password Text
}

// OAuth2 gets bearer tokens by the client credentials grant. Journeys with the same settings share one token.
type OAuth2 struct {
	TokenURL, ClientID, ClientSecret Text
	Scopes                           []string
	// Params are further parameters of the token request, such as audience.
	Params []Field
	// CredentialsInBody sends the id and secret as parameters instead of by basic authentication.
	CredentialsInBody bool
}

// Problem is one reason why a Spec was refused.
type Problem struct {
	// Path leads to the offending value by its config keys, such as ["steps", "1", "dry_run", "proof"].
	Path    []string
	Message string
}

// Problems is the error that Compile returns: everything that is wrong with a Spec.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = strings.Join(p.Path, ".") + ": " + p.Message
	}
	return strings.Join(lines, "\n")
}
