// Package grpcstep is the gRPC step: one unary call, with its messages written as JSON.
//
// It frames its calls itself, so that they pass the same guard as any request. grpc-go resends a call that it takes to
// be unprocessed, and that cannot be turned off.
package grpcstep

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/jsondoc"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
	"github.com/probe/probe/internal/formats/jsonstring"
	"github.com/probe/probe/internal/lazyregexp"
)

// Kind is the config of the step, as checks.GRPC documents it.
type Kind struct {
	Address          expr.Text
	Plaintext        bool
	Method, HealthOf string
	Request          expr.Text
	Descriptors      []byte
	Status           []string
}

// HealthMethod is what a step without a method calls.
const HealthMethod = "grpc.health.v1.Health/Check"

var methodName = lazyregexp.New(`^/?([A-Za-z_][\w.]*)[/.]([A-Za-z_]\w*)$`)

var errNotMarked = errors.New(
	step.UndeclaredWrite("this method is not marked idempotency_level = NO_SIDE_EFFECTS, so it", "if it writes nothing"))

// Compile implements [step.Kind].
func (k Kind) Compile(c *step.Compiler, stepAt step.Path, s *step.Step, spec step.Spec) step.Sender {
	at := stepAt.To("grpc")
	c.RefuseOtherKeys(stepAt, "grpc", spec, "headers", "auth", "dry_run", "read_only", "undone_by")
	options := httpstep.Options{Method: http.MethodPost, NoRedirects: true, HTTP2Only: true, NotesOwnAnswer: true}
	call := &sender{Template: httpstep.NewTemplate(s, options), codes: compileCodes(c, at.To("status"), k.Status)}
	s.Method = "GRPC"
	s.NeedsBody = true
	s.Permit.IfUnproven = errNotMarked
	s.OnFailure = func() { call.reflected.Store(nil) } // the server may have changed

	if k.Method == "" {
		if k.Request != "" {
			c.Problemf(at.To("request"), "a health check has no request; name a method, or remove it")
		}
		call.judgesHealth = true
		k.Method = HealthMethod
		k.Request = expr.Text(`{"service":` + jsonstring.Quote(string(expr.Insert("", k.HealthOf))) + `}`)
	}
	name := methodName.FindStringSubmatch(strings.TrimSpace(k.Method))
	if name == nil {
		c.Problemf(at.To("method"), "%q is not a method's full name; write it as shop.v1.Pricing/GetPrice", k.Method)
		return call
	}
	call.fullMethod = name[1] + "/" + name[2]
	// The health method answers OK whatever the health. So its answer is judged, unless the step does that itself.
	if call.fullMethod == HealthMethod && len(spec.Expect) == 0 && spec.Poll == nil {
		call.judgesHealth = true
	}

	if address, ok := c.Address(at, k.Address, "443"); ok {
		scheme := "https"
		if k.Plaintext {
			scheme = "http"
		}
		call.SetURL(c, at.To("address"), expr.FixedTemplate(scheme+"://"+address+"/"+call.fullMethod))
	}
	call.CompileHeaders(c, stepAt, spec)
	call.JSON = c.JSONTemplate(at.To("request"), cmp.Or(k.Request, "{}"))
	if call.JSON != nil && call.JSON.Outline.Kind != jsondoc.Object {
		c.Problemf(at.To("request"), "request is a mapping of the message's fields, such as {sku: A1}")
	}
	call.known = knownMethod(c, at, call.fullMethod, k.Descriptors)
	call.CompileSafety(c, stepAt, spec, call.groundFor(c, stepAt, spec))
	call.tryEncoding(c, at)
	return call
}

func compileCodes(c *step.Compiler, at step.Path, names []string) []int {
	if len(names) == 0 {
		return []int{codeOK}
	}
	var codes []int
	for _, name := range names {
		code := slices.Index(codeNames, strings.ToUpper(strings.TrimSpace(name)))
		if code < 0 {
			c.Problemf(at, "%q is not a gRPC status; use %s", name, strings.Join(codeNames, ", "))
		}
		codes = append(codes, code)
	}
	return codes
}

// knownMethod returns nil if the server must be asked, or after reporting a problem.
func knownMethod(c *step.Compiler, at step.Path, fullMethod string, descriptors []byte) *method {
	if fullMethod == HealthMethod {
		health := grpc_health_v1.File_grpc_health_v1_health_proto.Services().Get(0)
		return &method{descriptor: health.Methods().ByName("Check"), noSideEffects: true}
	}
	if descriptors == nil {
		return nil
	}
	m, err := methodInSet(descriptors, fullMethod)
	if err != nil {
		c.Problemf(at.To("descriptors"), "%v", err)
	}
	return m
}

// groundFor is the safety rule of gRPC.
func (s *sender) groundFor(c *step.Compiler, at step.Path, spec step.Spec) guard.Ground {
	dryRun := spec.DryRun
	switch {
	case spec.IsPartOfUndo():
		return c.UndoGround(at, spec)
	case dryRun != nil && spec.ReadOnly != "":
		c.Problemf(at.To("read_only"), "a step is either read_only or a dry_run; keep one")
	case dryRun != nil && len(dryRun.Query)+len(dryRun.Form) > 0:
		c.Problemf(at.To("dry_run"), "a gRPC call carries its marker in header, as metadata, or in json, as fields of the request")
	case dryRun != nil && !slices.Equal(s.codes, []int{codeOK}):
		c.Problemf(at.To("grpc", "status"), "a dry run is proven only by OK, so no other status could pass")
	case dryRun != nil:
		return guard.DryRun
	case spec.ReadOnly != "":
		if c.CheckReason(at, spec.ReadOnly) {
			return guard.DeclaredReadOnly
		}
	case s.known == nil || s.known.noSideEffects:
		return guard.ProvenEachTime
	default:
		c.Problemf(at.To("grpc", "method"), "%v", errNotMarked)
	}
	return guard.Refused
}

// tryEncoding finds a wrong field before any run, if the method is known and the request has no template.
func (s *sender) tryEncoding(c *step.Compiler, at step.Path) {
	permit := s.Step.Permit
	if s.known == nil || s.JSON == nil || permit.Ground == guard.Refused || s.JSON.HasTemplate() {
		return
	}
	sample, err := permit.Marker.Apply(s.Sample())
	if err == nil {
		_, err = s.known.encode(sample.JSON.AppendTo(nil))
	}
	if err != nil {
		c.Problemf(at.To("request"), "%v", err)
	}
}
