package checks

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/kept"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/checks/internal/urltemplate"
	"github.com/probe/probe/internal/formats/methodoverride"
	"github.com/probe/probe/internal/insider"
)

const (
	defaultTimeout      = 10 * time.Second
	defaultPhaseTimeout = 5 * time.Second
	defaultMaxBody      = 4 << 20
)

// Journey is a compiled Spec. It is safe for concurrent use.
type Journey struct {
	slow time.Duration
	// identity tells a refusal of probe from other failures.
	identity identity
	// compiled is what its runs need, and tracked is what a ledger knows of it.
	compiled    step.Journey
	tracked     ledger.Journey
	ownLedger   *Ledger      // for runs that are given none; nil without dry runs or writes
	writes      *writes      // nil without any
	each        *eachAddress // nil unless it takes its host's addresses in turn
	edition     edition
	ownLastPass atomic.Pointer[kept.LastPass] // for runs that are given no ledger
}

// Name returns the journey's name.
func (j *Journey) Name() string { return j.tracked.Name }

// Close closes the connections that the journey has kept, unless others that share them are still open.
func (j *Journey) Close() {
	if j.compiled.Kept != nil {
		j.compiled.Kept.Close()
	}
}

// IsClosed is for probe itself. It reports whether [Journey.Close] has left the journey unable to keep its connections.
func (j *Journey) IsClosed(insider.Key) bool {
	return j.compiled.Kept != nil && j.compiled.Kept.IsClosed()
}

// Compile checks spec, including the safety rules, and sends nothing. Its error is [Problems].
func Compile(spec Spec) (*Journey, error) {
	j := &Journey{slow: spec.Slow, compiled: settingsOf(spec), tracked: ledger.Journey{Name: spec.Name}}
	c := &step.Compiler{Journey: &j.compiled, Headers: internalFields(spec.Headers), Auth: spec.Auth.internal()}
	spec, places := withPageRequests(c, spec)
	checkSettings(c, spec)
	checkFence(c, spec)
	compileOrigins(c, spec)
	c.CompileVars(internalFields(spec.Vars))
	for i := range spec.Steps {
		addStep(c, spec, i)
		j.identity.note(spec, spec.Steps[i])
	}
	j.compileCleanup(c, spec)
	j.each = compileEachAddress(c, spec)
	secrets := j.compiled.Secrets
	if len(c.Problems) > 0 {
		return nil, Problems(convertAll(c.Problems, func(p step.Problem) Problem {
			return Problem{Path: places.asWritten(p.Path), Message: secrets.Hide(p.Message)}
		}))
	}
	if len(secrets) > 0 {
		for _, s := range slices.Concat(j.compiled.Steps, j.compiled.Cleanup) {
			s.ShownURL = secrets.Hide(s.ShownURL)
		}
	}
	if spec.ReuseConnections {
		j.compiled.Kept = transport.NewShare(j.compiled.Dialer, j.compiled.Home, j.compiled.ServerName)
	}
	j.compiled.SharePermits()
	j.edition = editionOf(spec)
	j.describeForLedger()
	return j, nil
}

// settingsOf fills in the defaults.
func settingsOf(spec Spec) step.Journey {
	connections := transport.Settings{
		ConnectTimeout: cmp.Or(spec.ConnectTimeout, defaultPhaseTimeout),
		TLSTimeout:     cmp.Or(spec.TLSTimeout, defaultPhaseTimeout),
		RootCAs:        spec.RootCAs,
		ClientCert:     spec.ClientCert,
		ClientKey:      spec.ClientKey,
		InsecureTLS:    spec.InsecureTLS,
		Proxy:          spec.Proxy,
	}
	settings := step.Settings{
		Timeout:        cmp.Or(spec.Timeout, defaultTimeout),
		MaxBody:        cmp.Or(spec.MaxBody, defaultMaxBody),
		UserAgent:      cmp.Or(spec.UserAgent, "probe"),
		DeadlineHeader: http.CanonicalHeaderKey(spec.DeadlineHeader),
		Dialer:         transport.DialerFor(connections, spec.Resolve, spec.Fence.internal()),
		ServerName:     spec.ServerName,
	}
	return step.Journey{Settings: settings.Shared()}
}

func (j *Journey) describeForLedger() {
	j.tracked.Owner = j.compiled.Dialer.Owner()
	j.tracked.Timeout = j.compiled.Timeout
	j.tracked.Origins = j.compiled.Origins
	j.tracked.Servers = j.compiled.Servers()
	for _, s := range j.compiled.Steps {
		if s.IsDryRun() {
			j.tracked.AddDryRun(s.DryRun)
		}
	}
	if j.tracked.TakesTurns() {
		j.ownLedger = NewLedger(LedgerOptions{})
	}
}

func (j *Journey) trackedOrNil() *ledger.Journey {
	if j == nil {
		return nil
	}
	return &j.tracked
}

func checkSettings(c *step.Compiler, spec Spec) {
	j := c.Journey
	if strings.TrimSpace(spec.Name) == "" {
		c.Problemf(step.Path{"name"}, "the journey has no name; add one, such as name: checkout")
	}
	if len(spec.Steps) == 0 {
		c.Problemf(step.Path{"steps"}, "the journey has no steps; add one, such as steps: [{url: https://shop.example.com/}]")
	}
	if j.DeadlineHeader != "" && !canCarryDeadline(j.DeadlineHeader) {
		c.Problemf(step.Path{"deadline_header"}, "%q cannot carry the deadline; use a header such as X-Remaining-Ms", j.DeadlineHeader)
	}
	for _, p := range j.Dialer.Problems {
		c.Problems = append(c.Problems, step.Problem(p))
	}
	j.Secrets.Add(j.Dialer.ProxyPassword(), redact.Hidden)
	if min(spec.Timeout, spec.ConnectTimeout, spec.TLSTimeout, spec.Slow) < 0 || spec.MaxBody < 0 {
		c.Problemf(nil, "timeouts and limits cannot be negative")
	} else if spec.Slow >= j.Timeout {
		c.Problemf(step.Path{"slow"}, "slow (%s) must be less than timeout (%s), or no run could ever be slow", spec.Slow, j.Timeout)
	}
}

func canCarryDeadline(header string) bool {
	return httpguts.ValidHeaderFieldName(header) && !methodoverride.IsHeader(header) && !httpstep.IsReservedHeader(header)
}

func compileOrigins(c *step.Compiler, spec Spec) {
	if spec.BaseURL != "" {
		c.Base = fixedURL(c, step.Path{"base_url"}, expr.Text(spec.BaseURL))
		c.BadBase = c.Base == nil
		if !c.BadBase {
			c.NoteHome(c.Base.Origin.Address)
		}
	}
	for i, text := range spec.AllowOrigins {
		at := step.Path{"allow_origins", strconv.Itoa(i)}
		allowed := fixedURL(c, at, expr.Text(text))
		if allowed == nil {
			continue
		}
		hasPath := strings.Trim(allowed.FixedRest(), "/") != ""
		if hasPath || strings.Contains(allowed.Origin.Address, "*") {
			c.Problemf(at, "an origin is a scheme, one host and an optional port, such as https://login.example.com")
		}
	}
}

// fixedURL compiles a URL without templates or a query, and allows its origin. It returns nil after reporting a problem.
func fixedURL(c *step.Compiler, at step.Path, text expr.Text) *urltemplate.URL {
	if text.HasTemplate() {
		c.Problemf(at, "this URL cannot hold a template; write it out")
		return nil
	}
	written := c.Template(at, text)
	if !urltemplate.HasScheme(written) {
		c.Problemf(at, "%q is not a full URL; start it with https://", text)
		return nil
	}
	fixed, err := urltemplate.Absolute(written)
	if err != nil {
		c.Problemf(at, "the URL is not usable: %v", err)
		return nil
	}
	if strings.Contains(fixed.FixedRest(), "?") {
		c.Problemf(at, "this URL cannot have a query; put it on the steps")
	}
	c.Allow(at, fixed.Origin)
	return fixed
}

// addStep compiles the journey's nth written step, after its verify if it has one.
func addStep(c *step.Compiler, journey Spec, n int) {
	at := step.Path{"steps", strconv.Itoa(n)}
	spec := journey.Steps[n]
	spec.Name = cmp.Or(spec.Name, fmt.Sprint("step ", n+1))
	verify := compileVerify(c, at, spec)
	s := c.CompileStep(at, spec.kind(), spec.internal())
	if verify != nil {
		linkVerify(s, verify, journey, n)
		c.Append(verify)
	}
	c.Append(s)
}
