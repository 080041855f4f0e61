package checks

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/methodoverride"
	"github.com/probe/probe/internal/secret"
)

const (
	defaultTimeout      = 10 * time.Second
	defaultPhaseTimeout = 5 * time.Second
	defaultMaxBody      = 4 << 20
)

// Journey is a compiled Spec. It is safe for concurrent use.
type Journey struct {
	name           string
	vars           []jsonMember
	steps          []*step
	dryRuns        []*step
	dryRunDigest   string
	origins        []origin
	loaded         []origin // origins, and the servers of steps that are not HTTP
	lastWasBad     atomic.Bool
	lastWasLate    atomic.Bool
	secrets        secrets
	timeout, slow  time.Duration
	maxBody        int64
	userAgent      string
	deadlineHeader string
	dialer         *dialer
	// serverName, if set, stands in for the host of the address home in TLS.
	home, serverName string
	kept             *keeper // nil unless connections are reused
	ownLedger        *Ledger // for runs that are given none
}

// Name returns the journey's name.
func (j *Journey) Name() string { return j.name }

// Close closes the connections that the journey has kept, unless others that share them are still open.
func (j *Journey) Close() {
	if j.kept != nil {
		j.kept.close()
	}
}

// Compile checks spec, including the safety rules, and sends nothing. Its error is [Problems].
func Compile(spec Spec) (*Journey, error) {
	j := &Journey{
		name: spec.Name, timeout: cmp.Or(spec.Timeout, defaultTimeout), slow: spec.Slow,
		maxBody: cmp.Or(spec.MaxBody, defaultMaxBody), userAgent: cmp.Or(spec.UserAgent, "probe"),
		deadlineHeader: http.CanonicalHeaderKey(spec.DeadlineHeader),
		dialer:         dialerFor(spec), serverName: spec.ServerName,
	}
	c := &compiler{journey: j, headers: spec.Headers, auth: spec.Auth}
	c.checkLimits(spec)
	c.compileOrigins(spec)
	c.compileVars(spec.Vars)
	for i, step := range spec.Steps {
		c.addStep(path{"steps", strconv.Itoa(i)}, step, i+1)
		if added := j.steps[len(j.steps)-1]; added.verify != nil {
			added.view = viewOf(spec, i)
		}
	}
	if len(c.problems) > 0 {
		for i := range c.problems {
			c.problems[i].Message = j.secrets.hide(c.problems[i].Message)
		}
		return nil, c.problems
	}
	j.loaded = j.loadedOrigins()
	for _, step := range j.steps {
		if len(j.secrets) > 0 {
			step.shownURL = j.secrets.hide(step.shownURL)
		}
		if step.permit == markedDryRun {
			j.dryRuns = append(j.dryRuns, step)
			j.dryRunDigest = digest(j.dryRunDigest, step.digest, strconv.FormatBool(step.verify != nil))
		}
	}
	if spec.ReuseConnections {
		j.kept = newKeeper(j)
	}
	if len(j.dryRuns) > 0 {
		j.ownLedger = NewLedger(LedgerOptions{})
	}
	return j, nil
}

// path leads to a value of the Spec by its config keys.
type path []string

func (p path) to(keys ...string) path { return append(slices.Clip(p), keys...) }

// compiler gathers every problem of a Spec instead of stopping at the first.
type compiler struct {
	journey  *Journey
	problems Problems
	base     *target
	badBase  bool
	captured []string
	// headers and auth are the journey's, for its steps to inherit.
	headers []Field
	auth    *Auth
}

func (c *compiler) problemf(at path, format string, args ...any) {
	problem := Problem{at, fmt.Sprintf(format, args...)}
	// The journey's headers are compiled once for each step.
	if !slices.ContainsFunc(c.problems, func(p Problem) bool { return p.Message == problem.Message && slices.Equal(p.Path, at) }) {
		c.problems = append(c.problems, problem)
	}
}

func (c *compiler) checkLimits(spec Spec) {
	if strings.TrimSpace(spec.Name) == "" {
		c.problemf(path{"name"}, "the journey has no name; add one, such as name: checkout")
	}
	if len(spec.Steps) == 0 {
		c.problemf(path{"steps"}, "the journey has no steps; add one, such as steps: [{url: https://shop.example.com/}]")
	}
	if name := c.journey.deadlineHeader; name != "" && (!httpguts.ValidHeaderFieldName(name) || methodoverride.IsHeader(name) || slices.Contains(reservedHeaders, name)) {
		c.problemf(path{"deadline_header"}, "%q cannot carry the deadline; use a header such as X-Remaining-Ms", name)
	}
	c.problems = append(c.problems, c.journey.dialer.problems...)
	if proxy := c.journey.dialer.proxyURL; proxy != nil {
		password, _ := proxy.User.Password()
		c.journey.secrets.add(password, hidden)
	}
	if min(spec.Timeout, spec.ConnectTimeout, spec.TLSTimeout, spec.Slow) < 0 || spec.MaxBody < 0 {
		c.problemf(nil, "timeouts and limits cannot be negative")
	} else if spec.Slow >= c.journey.timeout {
		c.problemf(path{"slow"}, "slow (%s) must be less than timeout (%s), or no run could ever be slow", spec.Slow, c.journey.timeout)
	}
}

func (c *compiler) compileOrigins(spec Spec) {
	if spec.BaseURL != "" {
		c.base = c.fixedURL(path{"base_url"}, spec.BaseURL)
		if c.badBase = c.base == nil; !c.badBase {
			c.noteHome(c.base.origin)
		}
	}
	for i, text := range spec.AllowOrigins {
		at := path{"allow_origins", strconv.Itoa(i)}
		allowed := c.fixedURL(at, text)
		if allowed != nil && (strings.Trim(allowed.rest.outline(asStar), "/") != "" || strings.Contains(allowed.origin.address, "*")) {
			c.problemf(at, "an origin is a scheme, one host and an optional port, such as https://login.example.com")
		}
	}
}

// fixedURL compiles a URL without templates or a query, and allows its origin.
func (c *compiler) fixedURL(at path, text Text) *target {
	if text.hasTemplate() {
		c.problemf(at, "this URL cannot hold a template; write it out")
		return nil
	}
	t := c.template(at, text)
	if !hasScheme.MatchString(t.outline(asStar)) {
		c.problemf(at, "%q is not a full URL; start it with https://", text)
		return nil
	}
	fixed, err := absoluteTarget(t)
	if err != nil {
		c.problemf(at, "the URL is not usable: %v", err)
		return nil
	}
	if strings.Contains(fixed.rest.outline(asStar), "?") {
		c.problemf(at, "this URL cannot have a query; put it on the steps")
	}
	c.allow(fixed.origin)
	return fixed
}

func (c *compiler) allow(o origin) {
	if !slices.Contains(c.journey.origins, o) {
		c.journey.origins = append(c.journey.origins, o)
	}
}

// noteHome is called with the journey's own origins in order, of which the first counts.
func (c *compiler) noteHome(o origin) { c.journey.home = cmp.Or(c.journey.home, o.address) }

// fixedText is a value that must be the same in every run.
func (c *compiler) fixedText(at path, text Text) string {
	if c.noteSecrets(text); text.hasTemplate() {
		c.problemf(at, "%s cannot hold a template; write it out", at[len(at)-1])
	}
	return text.plain()
}

func (c *compiler) noteSecrets(text Text) {
	for _, f := range text.fragments() {
		if f.isSecret() {
			c.journey.secrets.add(f.text, "${"+f.name+"}")
		}
	}
}

// expression returns nil after reporting a problem.
func (c *compiler) expression(at path, source Text) *expression {
	c.noteSecrets(source)
	e, err := compileExpression(source)
	if err != nil {
		c.problemf(at, "cannot use `%s`: %v", humanize.Line(source.String(), 80), err)
		return nil
	}
	for _, seed := range e.seeds {
		c.journey.secrets.add(seed, hidden)
	}
	for _, name := range e.vars {
		if slices.Contains(c.captured, name) {
			continue
		}
		hint := "add capture: {" + name + ": …} to an earlier step, or set it in the journey's vars"
		if len(c.captured) > 0 {
			hint = "captured so far: " + strings.Join(c.captured, ", ")
		}
		c.problemf(at, "vars.%s has not been captured at this point; %s", name, hint)
	}
	return e
}

func (c *compiler) condition(at path, source Text) *expression {
	e := c.expression(at, source)
	if e != nil && !e.maybeBool {
		c.problemf(at, "`%s` is not true or false; compare it with something", e.shown)
	}
	return e
}

// conditionOn compiles a condition on the step's own answer.
func (c *compiler) conditionOn(s *step, at path, source Text) *expression {
	e := c.condition(at, source)
	s.needsBody = s.needsBody || e != nil && e.readsBody()
	return e
}

// template compiles text of a request. Its expressions see the answer to the step before.
func (c *compiler) template(at path, source Text) *template {
	c.noteSecrets(source)
	t, err := splitTemplate(source, func(code Text) *expression {
		e := c.expression(at, code)
		switch steps := c.journey.steps; {
		case e == nil || !e.readsAnswer():
		case len(steps) == 0:
			c.problemf(at, "{{ %s }} reads an answer, but this is the first step", e.shown)
		case e.readsBody():
			steps[len(steps)-1].needsBody = true
		}
		return e
	})
	if err != nil {
		c.problemf(at, "%v", err)
	}
	return t
}

var captureName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (c *compiler) compileJudgement(at path, s *step, spec Step) {
	if spec.JSONSchema != "" {
		s.schema, s.needsBody = c.compileSchema(at.to("json_schema"), spec.JSONSchema), true
	}
	for i, source := range spec.Expect {
		if e := c.conditionOn(s, at.to("expect", strconv.Itoa(i)), source); e != nil {
			s.expect = append(s.expect, e)
		}
	}
	for _, f := range spec.Capture {
		c.checkVarName(at.to("capture", f.Name), f.Name)
		if e := c.expression(at.to("capture", f.Name), f.Value); e != nil {
			s.captures = append(s.captures, capture{f.Name, e, e.makesCode || secret.Suggests(f.Name+" "+e.shown)})
			s.needsBody = s.needsBody || e.readsBody()
		}
		c.captured = append(c.captured, f.Name)
	}
}
