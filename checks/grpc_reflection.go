package checks

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

const (
	// A description is trusted this long, or until a call fails. A deployment may change what a method does.
	lifeOfReflection = time.Minute
	mostReflections  = 50
)

// describe finds the step's method, asking the server if the journey has no description of it.
func (s *grpcStep) describe(ctx context.Context, r *run, call request, out *StepResult) (*grpcMethod, error) {
	if s.known != nil {
		return s.known, nil
	}
	// A pod may run another version than the service's address leads to.
	if m := s.reflected.Load(); m != nil && r.pod == nil && time.Since(m.reflectedAt) < lifeOfReflection {
		return m, nil
	}
	asker := reflector{run: r, call: call, out: out, versions: []string{"v1", "v1alpha"}}
	service, _, _ := strings.Cut(s.fullMethod, "/")
	set, err := asker.filesFor(ctx, service)
	if err != nil {
		return nil, err
	}
	files, err := newProtoFiles(set)
	var m *grpcMethod
	if err == nil {
		m, err = files.method(s.fullMethod)
	}
	if err != nil {
		return nil, failuref(ClassBody, "by the server's reflection, %v", err)
	}
	if m.reflectedAt = time.Now(); r.pod == nil {
		s.reflected.Store(m)
	}
	return m, nil
}

// reflector asks a server about itself, with the credentials of the call that is to follow.
type reflector struct {
	run      *run
	call     request
	out      *StepResult
	versions []string // of the reflection service; they differ only in name
}

func (f *reflector) filesFor(ctx context.Context, service string) (*descriptorpb.FileDescriptorSet, error) {
	set := &descriptorpb.FileDescriptorSet{}
	have := map[string]bool{}
	pending := []*reflection.ServerReflectionRequest{{MessageRequest: &reflection.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: service}}}
	for asked := 0; len(pending) > 0 && asked < mostReflections; asked++ {
		answer, err := f.ask(ctx, pending[0])
		if err != nil {
			return nil, err
		}
		// An import that the server cannot name often holds only options, and the method works without it.
		if refusal := answer.GetErrorResponse(); refusal != nil && asked == 0 {
			return nil, failuref(ClassStatus, "the server's reflection does not know %s: %s", service, refusal.GetErrorMessage())
		}
		have[pending[0].GetFileByFilename()] = true
		for _, encoded := range answer.GetFileDescriptorResponse().GetFileDescriptorProto() {
			file := &descriptorpb.FileDescriptorProto{}
			if err := proto.Unmarshal(encoded, file); err != nil {
				return nil, failuref(ClassBody, "the server's reflection cannot be read: %v", err)
			}
			if slices.ContainsFunc(set.File, func(known *descriptorpb.FileDescriptorProto) bool { return known.GetName() == file.GetName() }) {
				continue
			}
			set.File, have[file.GetName()] = append(set.File, file), true
			for _, name := range file.GetDependency() {
				pending = append(pending, &reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_FileByFilename{FileByFilename: name}})
			}
		}
		pending = slices.DeleteFunc(pending, func(p *reflection.ServerReflectionRequest) bool { return have[p.GetFileByFilename()] })
	}
	return set, nil
}

func (f *reflector) ask(ctx context.Context, question *reflection.ServerReflectionRequest) (*reflection.ServerReflectionResponse, error) {
	encoded, err := proto.Marshal(question)
	if err != nil {
		return nil, err
	}
	own := f.call.step
	asking := &httpStep{step: &step{name: own.name, index: own.index, permit: provenSafe, needsBody: true}, target: own.target, auth: own.auth, isGRPC: true}
	for ; len(f.versions) > 0; f.versions = f.versions[1:] {
		u := *f.call.url
		u.Path = fmt.Sprintf("/grpc.reflection.%s.ServerReflection/ServerReflectionInfo", f.versions[0])
		reply, err := f.run.call(ctx, request{
			step: asking, method: http.MethodPost, url: &u, header: f.call.header.Clone(),
			encode: func([]byte) ([]byte, error) { return frame(encoded), nil },
		}, f.out)
		if err != nil {
			return nil, err
		}
		f.run.remark("Reflection answered " + reply.String())
		answer := &reflection.ServerReflectionResponse{}
		switch {
		case reply.code == grpcUnimplemented:
			continue
		case reply.code != grpcOK:
			return nil, failuref(ClassStatus, "the server's reflection answered %s", reply)
		case reply.answer.unusable != nil || proto.Unmarshal(reply.payload, answer) != nil:
			return nil, failuref(ClassBody, "the server's reflection cannot be read")
		}
		return answer, nil
	}
	return nil, failuref(ClassStatus, "the server has no reflection; give descriptors, made with protoc --include_imports --descriptor_set_out")
}
