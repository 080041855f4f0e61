package checks

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"cel.dev/cel-go/common/types"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// GRPC makes one unary call, with the step's Headers as metadata. A health check and a method marked NO_SIDE_EFFECTS
// may run; any other needs the step's ReadOnly or DryRun.
type GRPC struct {
	// Address is a host and port.
	Address   Text
	Plaintext bool
	// Method is package.Service/Method. Without one, the step checks the health of HealthOf, or of the whole server.
	Method, HealthOf string
	// Request is a JSON object whose strings may hold templates.
	Request Text
	// Descriptors is an encoded FileDescriptorSet. Without it, the server is asked by reflection.
	Descriptors []byte
	// Status lists the acceptable codes by name, such as NOT_FOUND. The default is OK.
	Status []string
}

var grpcCodes = []string{
	"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED",
	"RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
}

const (
	grpcOK, grpcUnknown, grpcUnimplemented, grpcUnauthenticated = 0, 2, 12, 16

	healthMethod = "grpc.health.v1.Health/Check"
)

// grpcStep frames its calls itself, so that they pass the same guard as any request. grpc-go resends a call that it
// takes to be unprocessed, and that cannot be turned off.
type grpcStep struct {
	*httpStep
	fullMethod string
	isHealth   bool
	codes      []int
	known      *grpcMethod // nil if the server is asked
	reflected  atomic.Pointer[grpcMethod]
}

var methodName = regexp.MustCompile(`^/?([A-Za-z_][\w.]*)[/.]([A-Za-z_]\w*)$`)

func (g GRPC) compile(c *compiler, stepAt path, s *step, spec Step) sender {
	at := stepAt.to("grpc")
	c.refuseOtherKeys(stepAt, "grpc", spec, "headers", "auth", "dry_run", "read_only")
	s.method, s.needsBody = "GRPC", true
	call := &grpcStep{httpStep: &httpStep{step: s, isGRPC: true, noRedirects: true}, isHealth: g.Method == "", codes: c.compileCodes(at.to("status"), g.Status)}
	if call.isHealth {
		if g.Request != "" {
			c.problemf(at.to("request"), "a health check has no request; name a method, or remove it")
		}
		g.Method, g.Request = healthMethod, Text(`{"service":`+jsonQuote(string(Insert("", g.HealthOf)))+`}`)
	}
	name := methodName.FindStringSubmatch(strings.TrimSpace(g.Method))
	if name == nil {
		c.problemf(at.to("method"), "%q is not a method's full name; write it as shop.v1.Pricing/GetPrice", g.Method)
		return call
	}
	call.fullMethod = name[1] + "/" + name[2]
	// Called by its name, it answers OK whatever the health, so it is judged unless the step does that itself.
	call.isHealth = call.isHealth || call.fullMethod == healthMethod && len(spec.Expect) == 0 && spec.Poll == nil
	if to, ok := c.address(at, "https", g.Address); ok {
		if g.Plaintext {
			to.scheme = "http"
		}
		c.compileTarget(at.to("address"), call.httpStep, fixedTemplate(to.scheme+"://"+to.address+"/"+call.fullMethod))
	}
	c.compileHeaders(stepAt, call.httpStep, spec)
	if call.json = c.jsonTemplate(at.to("request"), cmp.Or(g.Request, "{}")); call.json != nil && call.json.kind != jsonObject {
		c.problemf(at.to("request"), "request is a mapping of the message's fields, such as {sku: A1}")
	}
	c.describeMethod(at, call, g.Descriptors)
	c.compileSafety(stepAt, call.httpStep, spec, c.permitCall(stepAt, call, spec))
	c.tryEncoding(at, call)
	return call
}

func (c *compiler) compileCodes(at path, names []string) []int {
	if len(names) == 0 {
		return []int{grpcOK}
	}
	var codes []int
	for _, name := range names {
		code := slices.Index(grpcCodes, strings.ToUpper(strings.TrimSpace(name)))
		if codes = append(codes, code); code < 0 {
			c.problemf(at, "%q is not a gRPC status; use %s", name, strings.Join(grpcCodes, ", "))
		}
	}
	return codes
}

func (c *compiler) describeMethod(at path, call *grpcStep, descriptors []byte) {
	var err error
	if call.fullMethod == healthMethod {
		call.known = &grpcMethod{descriptor: grpc_health_v1.File_grpc_health_v1_health_proto.Services().Get(0).Methods().ByName("Check"), harmless: true}
	} else if descriptors != nil {
		if call.known, err = methodInSet(descriptors, call.fullMethod); err != nil {
			c.problemf(at.to("descriptors"), "%v", err)
		}
	}
}

func (c *compiler) permitCall(at path, call *grpcStep, spec Step) permit {
	switch dryRun := spec.DryRun; {
	case dryRun != nil && spec.ReadOnly != "":
		c.problemf(at.to("read_only"), "a step is either read_only or a dry_run; keep one")
	case dryRun != nil && len(dryRun.Query)+len(dryRun.Form) > 0:
		c.problemf(at.to("dry_run"), "a gRPC call carries its marker in header, as metadata, or in json, as fields of the request")
	case dryRun != nil && !slices.Equal(call.codes, []int{grpcOK}):
		c.problemf(at.to("grpc", "status"), "a dry run is proven only by OK, so no other status could pass")
	case dryRun != nil:
		return markedDryRun
	case spec.ReadOnly != "":
		if c.checkReason(at, spec.ReadOnly) {
			return declaredReadOnly
		}
	case call.known == nil || call.known.harmless:
		return safeIfMarked
	default:
		c.problemf(at.to("grpc", "method"), "%v", errNotMarked)
	}
	return refused
}

var errNotMarked = errors.New("this method is not marked idempotency_level = NO_SIDE_EFFECTS, so it could write to production; " +
	"add dry_run with a marker and a proof, or read_only with the reason why it writes nothing")

// tryEncoding finds a wrong field at load, where the method is known and no template stands in the way.
func (c *compiler) tryEncoding(at path, call *grpcStep) {
	if call.known == nil || call.json == nil || call.permit == refused || call.json.hasTemplate() {
		return
	}
	sample, err := call.marker.apply(call.sampleRequest())
	if err == nil {
		_, err = call.known.encode(sample.json.appendTo(nil))
	}
	if err != nil {
		c.problemf(at.to("request"), "%v", err)
	}
}

func (s *grpcStep) request(ctx context.Context, r *run) (request, error) {
	req, err := s.httpStep.request(ctx, r)
	req.header.Set("Content-Type", "application/grpc")
	req.header.Set("Te", "trailers")
	return req, err
}

func (s *grpcStep) preview(ctx context.Context, r *run) error {
	req, err := s.request(ctx, r)
	if err != nil {
		return err
	}
	if s.known == nil {
		r.remark("First the server is asked for the method's description, by reflection.")
	}
	if s.known == nil && s.permit == safeIfMarked {
		r.remark("The call is sent only if that marks it NO_SIDE_EFFECTS.")
	}
	req.noSideEffects = true
	return r.previewRequest(ctx, req)
}

func (s *grpcStep) send(ctx context.Context, r *run, out *StepResult) (failure *Failure, err error) {
	req, err := s.request(ctx, r)
	if err != nil {
		return r.failedTo(s.name, err)
	}
	defer func() {
		if failure != nil {
			s.reflected.Store(nil) // the server may have changed
		}
	}()
	start := time.Now()
	method, err := s.describe(ctx, r, req, out)
	if err != nil {
		out.Duration += time.Since(start)
		return r.failedTo(s.name, err)
	}
	req.encode, req.noSideEffects = method.encode, method.harmless
	reply, err := r.call(ctx, req, out)
	if err != nil {
		return r.unanswered(s.step, err, start, out)
	}
	a := reply.answer
	a.status, a.body = reply.code, nil
	before := r.ownTime()
	if reply.code == grpcOK && a.unusable == nil {
		a.unusable = a.makeRoom(sizeOfProtobuf(reply.payload))
	}
	if reply.code == grpcOK && a.unusable == nil {
		a.body, a.unusable = method.decode(reply.payload)
	}
	r.excuseSince(before, a, out)
	r.answered(a, start, out)
	r.noteAnswer("gRPC "+reply.String(), a)
	return s.judgeReply(r, reply, out), nil
}

func (s *grpcStep) judgeReply(r *run, reply grpcReply, out *StepResult) *Failure {
	if !slices.Contains(s.codes, reply.code) {
		var wanted []string
		for _, code := range s.codes {
			wanted = append(wanted, grpcCodes[code])
		}
		failure := r.fail(s.name, ClassStatus, withExcerpt("status is "+grpcCodes[reply.code]+", expected "+strings.Join(wanted, " or "), reply.message))
		failure.Unconfirmed = s.permit == markedDryRun
		return failure
	}
	if s.permit == markedDryRun {
		if failure := s.checkProof(r, "OK", out); failure != nil {
			return failure
		}
	}
	if err := reply.answer.unusable; err != nil {
		return r.fail(s.name, ClassBody, err.Error())
	}
	if s.isHealth && reply.code == grpcOK {
		health, _ := reply.answer.json()
		if state := memberOf(health, "status"); state != types.String("SERVING") {
			return r.fail(s.name, ClassStatus, fmt.Sprintf("the server's health is %v, expected SERVING", state))
		}
	}
	return nil
}

// grpcReply is the outcome of a unary call.
type grpcReply struct {
	answer  *answer
	code    int
	message string
	payload []byte
}

func (r grpcReply) String() string { return withExcerpt(grpcCodes[r.code], r.message) }

// call fails unless a gRPC server has answered in full.
func (r *run) call(ctx context.Context, req request, out *StepResult) (grpcReply, error) {
	const longestTimeout = 99_999_999 // eight digits
	req.header.Set("Grpc-Timeout", fmt.Sprint(min(max(time.Until(r.deadline).Milliseconds(), 1), longestTimeout), "m"))
	a, err := r.exchange(ctx, req, out)
	if err != nil {
		return grpcReply{}, err
	}
	if a.status == http.StatusOK {
		out.Status = 0 // it says nothing about the call
	}
	maps.Copy(a.header, a.trailer)
	code, err := strconv.Atoi(a.header.Get("Grpc-Status"))
	if a.status == http.StatusUnauthorized || code == grpcUnauthenticated {
		req.step.rejectToken(r)
	}
	isGRPC := a.status == http.StatusOK && strings.HasPrefix(a.mediaType(), "application/grpc")
	switch {
	case a.cutShort:
		class, message := r.describeCut(a)
		return grpcReply{}, failuref(class, "%s", message)
	case isGRPC && a.unusable != nil:
		return grpcReply{answer: a}, nil //nolint:nilerr // a message too large to reach its end is still a message
	case err != nil:
		return grpcReply{}, failuref(ClassStatus, "%s", withExcerpt(
			fmt.Sprintf("the answer is not gRPC: status %s, content type %s", statusText(a.status), a.mediaType()), a.excerpt(r.secrets())))
	case code < 0 || code >= len(grpcCodes):
		code = grpcUnknown
	}
	reply := grpcReply{answer: a, code: code, message: a.header.Get("Grpc-Message")}
	if decoded, err := url.PathUnescape(reply.message); err == nil {
		reply.message = decoded
	}
	if code == grpcOK {
		before := r.ownTime()
		reply.payload, a.unusable = unframe(a)
		r.excuseSince(before, a, out)
	}
	return reply, nil
}

const frameHead = 5 // a flag for compression, and a length

func frame(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

func unframe(a *answer) ([]byte, error) {
	if len(a.body) < frameHead || int(binary.BigEndian.Uint32(a.body[1:])) != len(a.body)-frameHead {
		return nil, errors.New("the answer is not one gRPC message")
	}
	if a.body[0] == 0 {
		return a.body[frameHead:], nil
	}
	return a.decode(a.body[frameHead:], a.header["Grpc-Encoding"])
}
