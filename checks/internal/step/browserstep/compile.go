// Package browserstep is the browser step: a real page, whose only network is the run's [pageproxy.Proxy].
//
// Each request that the step declares is compiled as a step of its own, a [Request]. While the browser acts, the run
// takes those steps as the page asks for them. So they pass the same guard, proofs, verifies and debts as any other.
package browserstep

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
	"github.com/probe/probe/internal/lazyregexp"
)

// Method is what results show as the step's method.
const Method = "BROWSER"

// Kind is the config of the step, as checks.Browser documents it.
type Kind struct {
	URL      expr.Text
	Viewport string
	Do       []Action
}

// Action is one item of do.
type Action struct {
	Verb   string
	Target Locator
	Value  expr.Text
}

// Locator says which element is meant.
type Locator struct {
	CSS, Role, Name, Label, Text, TestID expr.Text
}

// sender is a compiled browser step.
type sender struct {
	// page has the step's URL, credentials and statuses.
	page *httpstep.Template
	// opens is false for a step that goes on with the page of the one before.
	opens    bool
	viewport chromium.Viewport
	actions  []action
	requests []*declared
}

// action is a compiled Action.
type action struct {
	verb                                 chromium.Verb
	css, role, name, label, text, testID *expr.Template
	value                                *expr.Template
	// destination is set for a goto.
	destination *httpstep.Template
}

var (
	desktop = chromium.Viewport{Width: 1280, Height: 800}
	phone   = chromium.Viewport{Width: 390, Height: 844, IsPhone: true}
)

// Compile implements [step.Kind].
func (k Kind) Compile(c *step.Compiler, stepAt step.Path, s *step.Step, spec step.Spec) step.Sender {
	at := stepAt.To("browser")
	declarations := map[string]bool{"read_only": spec.ReadOnly != "", "dry_run": spec.DryRun != nil, "undone_by": spec.UndoneBy != ""}
	for key, given := range declarations {
		if given {
			c.Problemf(stepAt.To(key), "a page makes many requests, so %s goes on one of them, under browser.requests", key)
		}
	}
	c.RefuseOtherKeys(stepAt, "browser", spec, "headers", "auth", "status", "read_only", "dry_run", "undone_by")
	if spec.Poll != nil {
		c.Problemf(stepAt.To("poll"), "a browser step waits by itself, so it cannot poll; add see to its do")
	}
	s.Method = Method
	s.NeedsBody = true
	before := latestIn(c.Journey)
	b := &sender{page: httpstep.NewTemplate(s, httpstep.Options{Method: http.MethodGet}), viewport: desktop}
	b.opens = k.URL != "" || before == nil
	if before != nil {
		b.viewport = before.viewport
	}
	if b.opens {
		b.page.CompileURL(c, at, k.URL, nil)
	} else {
		b.page.URL = before.page.URL
		s.ShownURL = "the open page"
		s.Origin = before.page.Step.Origin
	}
	b.page.CompileStatus(c, stepAt, spec.Status)
	b.page.CompileHeaders(c, stepAt, spec)
	if b.page.UsesDigest() {
		c.Problemf(stepAt.To("auth"), "a browser step has no Digest authentication; give it another auth, or auth: off")
	}
	b.page.CompileSafety(c, stepAt, step.Spec{}, guard.SafeMethod)
	b.compileViewport(c, at.To("viewport"), k.Viewport)
	for i, written := range k.Do {
		b.actions = append(b.actions, compileAction(c, at.To("do", strconv.Itoa(i), written.Verb), s, written))
	}
	c.Journey.Browses = true
	return b
}

// latestIn returns the journey's last browser step so far, or nil.
func latestIn(j *step.Journey) *sender {
	for _, s := range slices.Backward(j.Steps) {
		if b, isBrowser := s.Sender.(*sender); isBrowser {
			return b
		}
	}
	return nil
}

var screenSize = lazyregexp.New(`^([2-9]\d\d|[1-3]\d{3})x([2-9]\d\d|[1-3]\d{3})$`)

func (b *sender) compileViewport(c *step.Compiler, at step.Path, written string) {
	size := screenSize.FindStringSubmatch(written)
	switch {
	case written == "":
	case written == "desktop":
		b.viewport = desktop
	case written == "phone":
		b.viewport = phone
	case size != nil:
		width, _ := strconv.ParseInt(size[1], 10, 64)
		height, _ := strconv.ParseInt(size[2], 10, 64)
		b.viewport = chromium.Viewport{Width: width, Height: height}
	default:
		c.Problemf(at, "viewport is desktop, phone, or a size from 200x200 to 3999x3999, such as 1024x768")
	}
}

func compileAction(c *step.Compiler, at step.Path, s *step.Step, written Action) action {
	l := written.Target
	a := action{
		verb: chromium.Verb(written.Verb),
		css:  c.Template(at.To("css"), l.CSS), role: c.Template(at.To("role"), l.Role), name: c.Template(at.To("name"), l.Name),
		label: c.Template(at.To("label"), l.Label), text: c.Template(at.To("text"), l.Text), testID: c.Template(at.To("test_id"), l.TestID),
		value: c.Template(at.To("value"), written.Value),
	}
	switch a.verb {
	case chromium.Goto:
		a.destination = httpstep.NewTemplate(&step.Step{Name: s.Name, Permit: &guard.Permit{}}, httpstep.Options{Method: http.MethodGet})
		a.destination.CompileURL(c, at, written.Value, nil)
	case chromium.Press:
		if names := chromium.KeyNames(); !slices.Contains(names, written.Value.Plain()) {
			c.Problemf(at, "press takes one of %s; to type, use fill", strings.Join(names, ", "))
		}
	case chromium.Click, chromium.Fill, chromium.Select, chromium.Check, chromium.Hover, chromium.See:
		checkLocator(c, at, l)
	default:
		c.Problemf(at, "unknown action %q; use click, fill, select, check, hover, press, see or goto", written.Verb)
	}
	if a.verb == chromium.Fill && !written.Value.HasTemplate() {
		c.Journey.Secrets.AddField(a.describeTarget(), written.Value.Plain())
	}
	return a
}

func checkLocator(c *step.Compiler, at step.Path, l Locator) {
	isBlank := func(text expr.Text) bool { return strings.TrimSpace(text.Plain()) == "" }
	given := slices.DeleteFunc([]expr.Text{l.CSS, l.Role, l.Label, l.Text, l.TestID}, isBlank)
	switch {
	case len(given) != 1:
		c.Problemf(at, "say which element is meant by one of role, label, text, test_id and css, such as {role: button, name: Pay}")
	case l.Name != "" && l.Role == "":
		c.Problemf(at.To("name"), "name goes with role, as in {role: button, name: Pay}")
	case l.Role.Plain() != strings.ToLower(l.Role.Plain()):
		c.Problemf(at.To("role"), "a role is in lower case, such as button, link, textbox or heading")
	}
}

func (a action) describeTarget() string {
	switch {
	case len(a.name.Parts) > 0:
		return fmt.Sprintf(`%s "%s"`, a.role.AsWritten(), a.name.AsWritten())
	case len(a.label.Parts) > 0:
		return `the field "` + a.label.AsWritten() + `"`
	case len(a.text.Parts) > 0:
		return `"` + a.text.AsWritten() + `"`
	case len(a.testID.Parts) > 0:
		return `test_id "` + a.testID.AsWritten() + `"`
	}
	return cmp.Or(a.role.AsWritten(), a.css.AsWritten())
}

// String leaves out what is typed, which may be a password.
func (a action) String() string {
	switch a.verb {
	case chromium.Goto:
		return "go to " + a.destination.Step.ShownURL
	case chromium.Press:
		return "press " + a.value.AsWritten()
	case chromium.Select:
		return `select "` + a.value.AsWritten() + `" in ` + a.describeTarget()
	default:
		return string(a.verb) + " " + a.describeTarget()
	}
}
