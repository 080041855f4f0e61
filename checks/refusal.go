package checks

import (
	"slices"

	"github.com/probe/probe/checks/internal/access"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// Refusal says that a server turned probe itself away. Customers may be served meanwhile, or be refused too.
type Refusal string

// The refusals.
const (
	RefusedCredentials Refusal = "credentials" // its password, token or session was not accepted
	RefusedAccount     Refusal = "account"     // its account is locked or has expired, or must change its password
	RefusedCertificate Refusal = "certificate" // its client certificate was not accepted
	RefusedAsBot       Refusal = "bot"         // a firewall challenged or blocked it
	RefusedByRateLimit Refusal = "rate_limit"  // it has used up a limit of its own
	RefusedByGuard     Refusal = "guard"       // no server did: probe blocked a request that its page has begun to make
	RefusedByFence     Refusal = "fence"       // no server did: the name leads to an address that its [Fence] closes
)

// identity is what a journey shows servers of who it is.
type identity struct {
	uses          []access.Use // by compiled step
	hasClientCert bool
}

var (
	passwordName = lazyregexp.New(`(?i)passw|passphrase|pwd|^pass$`)
	// Any form has a CSRF token, and any journey may choose its language by a cookie.
	notCredential = lazyregexp.New(`(?i)csrf|xsrf|authenticity|verificationtoken|nonce|^cookie$|page.?token|idempotency`)
	// fieldName finds the names in a JSON document, a form or the arguments of a GraphQL query.
	fieldName = lazyregexp.New(`([\w.\[\]-]+)"?\s*[:=]`)
)

// note takes in the next written step. Its verify, if it has one, is compiled before it.
func (c *identity) note(journey Spec, s Step) {
	c.hasClientCert = journey.ClientCert != ""
	if s.DryRun != nil && s.DryRun.Verify != nil {
		c.uses = append(c.uses, c.useOf(journey, *s.DryRun.Verify))
	}
	c.uses = append(c.uses, c.useOf(journey, s))
}

func (c *identity) useOf(journey Spec, s Step) access.Use {
	body := bodyNames(s)
	if slices.ContainsFunc(body, passwordName.MatchString) {
		return access.SignsIn
	}
	if browser, is := s.Protocol.(Browser); is && slices.ContainsFunc(browser.Do, Action.typesPassword) {
		return access.TypesPassword
	}
	auth := s.Auth
	if auth == nil {
		auth = journey.Auth
	}
	hasAuth := auth != nil && *auth != Auth{}
	hasSession := slices.Contains(c.uses, access.SignsIn) || slices.Contains(c.uses, access.TypesPassword)
	fields := slices.Concat(journey.Headers, s.Headers, s.Query)
	if hasAuth || hasSession || c.hasClientCert || slices.ContainsFunc(fields, Field.isCredential) {
		return access.Carries
	}
	if slices.ContainsFunc(append(body, namesIn(s.URL)...), namesCredential) {
		return access.Carries
	}
	return access.None
}

func (a Action) typesPassword() bool {
	l := a.Target
	return a.Verb == "fill" && passwordName.MatchString((l.CSS + l.Name + l.Label + l.Text + l.TestID).String())
}

func (f Field) isCredential() bool {
	isCookie := f.Name == "Cookie" || f.Name == "cookie"
	return secret.IsName(f.Name) && !notCredential.MatchString(f.Name) ||
		isCookie && slices.ContainsFunc(namesIn(f.Value), secret.IsName)
}

// namesCredential is for the fields of a body or a URL, where key and session often name something else.
func namesCredential(name string) bool {
	return secret.IsCertain(name) && secret.IsName(name) && !notCredential.MatchString(name)
}

func bodyNames(s Step) []string {
	names := namesIn(s.JSON + " " + s.Body)
	if graphQL, ok := s.Protocol.(GraphQL); ok {
		names = namesIn(graphQL.Query + " " + graphQL.Variables)
	}
	for _, f := range s.Form {
		names = append(names, f.Name)
	}
	for _, p := range s.Multipart {
		names = append(names, p.Name)
	}
	return names
}

func namesIn(text Text) (names []string) {
	for _, match := range fieldName.FindAllStringSubmatch(text.String(), -1) {
		names = append(names, match[1])
	}
	return names
}

// noteRefusal marks a failure in which probe itself was turned away. The result must have its answers.
func (j *Journey) noteRefusal(result *Result) {
	if result.Failure == nil || len(result.Steps) == 0 {
		return
	}
	if result.Failure.Class == ClassConnect && transport.IsOutside(result.Failure.Message) {
		result.Failure.Refusal = RefusedByFence
		return
	}
	last := result.Steps[len(result.Steps)-1]
	at := slices.IndexFunc(j.compiled.Steps, func(s *step.Step) bool { return s.Name == last.Name })
	if at < 0 {
		return
	}
	failed := access.Failed{
		Use: j.identity.uses[at], HasClientCert: j.identity.hasClientCert,
		URL: last.URL, Redirected: last.Redirects > 0, Status: last.Status,
		Class: report.Class(result.Failure.Class), Message: result.Failure.Message,
	}
	if last.Page != nil && j.isPageAtFault(result.Steps, at) {
		failed.Use = access.None
	}
	if a := last.Answer; a != nil {
		failed.Status, failed.FinalURL, failed.Headers = a.Status, a.URL, a.Headers
		failed.Body, failed.Title, failed.Text, failed.Error = a.Body, a.Title, a.Text, a.Error
	}
	result.Failure.Refusal = Refusal(failed.Refusal())
	if result.Failure.Refusal == "" && lacksBlockedRequest(result) {
		result.Failure.Refusal = RefusedByGuard
	}
}

// isPageAtFault is for a browser step that has failed. If a script has thrown, or the password never left the page,
// the words on the page are not the server's verdict on probe.
func (j *Journey) isPageAtFault(taken []StepResult, at int) bool {
	hasSent := slices.ContainsFunc(j.compiled.Steps, func(s *step.Step) bool {
		return s.Within == j.compiled.Steps[at] && slices.ContainsFunc(taken, func(t StepResult) bool { return t.Name == s.Name })
	})
	return len(taken[len(taken)-1].Page.Errors) > 0 || j.identity.uses[at] == access.TypesPassword && !hasSent
}
