package grpcstep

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

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
)

const (
	// A description is trusted this long, or until a call fails. A deployment may change what a method does.
	lifeOfReflection = time.Minute
	mostReflections  = 50
)

// describe finds the step's method, asking the server if the journey has no description of it.
func (s *sender) describe(ctx context.Context, r *step.Run, req guard.Request, out *report.Step) (*method, error) {
	if s.known != nil {
		return s.known, nil
	}
	mayRemember := r.Pod == nil // a pod may run another version than the service's address leads to
	if m := s.reflected.Load(); m != nil && mayRemember && time.Since(m.reflectedAt) < lifeOfReflection {
		return m, nil
	}
	asker := reflector{run: r, template: s.Helper(guard.ProvenRead), call: req, out: out, versions: []string{"v1", "v1alpha"}}
	service, _, _ := strings.Cut(s.fullMethod, "/")
	set, err := asker.filesFor(ctx, service)
	if err != nil {
		return nil, err
	}
	files, err := newProtoFiles(set)
	var m *method
	if err == nil {
		m, err = files.method(s.fullMethod)
	}
	if err != nil {
		return nil, report.Errorf(report.Body, "by the server's reflection, %v", err)
	}
	m.reflectedAt = time.Now()
	if mayRemember {
		s.reflected.Store(m)
	}
	return m, nil
}

// reflector asks a server about itself, with the credentials of the call that is to follow.
type reflector struct {
	run      *step.Run
	template *httpstep.Template
	call     guard.Request
	out      *report.Step
	versions []string // of the reflection service; they differ only in name
}

type question = reflection.ServerReflectionRequest

func askForSymbol(name string) *question {
	return &question{MessageRequest: &reflection.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: name}}
}

func askForFile(name string) *question {
	return &question{MessageRequest: &reflection.ServerReflectionRequest_FileByFilename{FileByFilename: name}}
}

// filesFor fetches the file that describes a service, and the files that it imports.
func (f *reflector) filesFor(ctx context.Context, service string) (*descriptorpb.FileDescriptorSet, error) {
	set := &descriptorpb.FileDescriptorSet{}
	done := map[string]bool{} // the files that have been asked for or have come
	pending := []*question{askForSymbol(service)}
	for asked := 0; len(pending) > 0 && asked < mostReflections; asked++ {
		reply, err := f.ask(ctx, pending[0])
		if err != nil {
			return nil, err
		}
		// An import that the server cannot name often holds only options, and the method works without it.
		if refusal := reply.GetErrorResponse(); refusal != nil && asked == 0 {
			return nil, report.Errorf(report.Status, "the server's reflection does not know %s: %s", service, refusal.GetErrorMessage())
		}
		done[pending[0].GetFileByFilename()] = true
		for _, encoded := range reply.GetFileDescriptorResponse().GetFileDescriptorProto() {
			file := &descriptorpb.FileDescriptorProto{}
			if err := proto.Unmarshal(encoded, file); err != nil {
				return nil, report.Errorf(report.Body, "the server's reflection cannot be read: %v", err)
			}
			isSame := func(known *descriptorpb.FileDescriptorProto) bool { return known.GetName() == file.GetName() }
			if slices.ContainsFunc(set.File, isSame) {
				continue
			}
			set.File = append(set.File, file)
			done[file.GetName()] = true
			for _, name := range file.GetDependency() {
				pending = append(pending, askForFile(name))
			}
		}
		pending = slices.DeleteFunc(pending, func(q *question) bool { return done[q.GetFileByFilename()] })
	}
	return set, nil
}

func (f *reflector) ask(ctx context.Context, q *question) (*reflection.ServerReflectionResponse, error) {
	encoded, err := proto.Marshal(q)
	if err != nil {
		return nil, err
	}
	for ; len(f.versions) > 0; f.versions = f.versions[1:] {
		u := *f.call.URL
		u.Path = fmt.Sprintf("/grpc.reflection.%s.ServerReflection/ServerReflectionInfo", f.versions[0])
		req := guard.Request{
			Method: http.MethodPost,
			URL:    &u,
			Header: f.call.Header.Clone(),
			Encode: func([]byte) ([]byte, error) { return frame(encoded), nil },
		}
		f.out.Status = 0
		res, err := call(ctx, f.run, f.template, req, f.out)
		if err != nil && f.out.Status == http.StatusNotFound {
			f.run.Transcript.Remark("Reflection answered HTTP 404") // from a gateway, or a server that routes by path
			continue
		}
		if err != nil {
			return nil, err
		}
		f.run.Transcript.Remark("Reflection answered " + res.String())
		reply := &reflection.ServerReflectionResponse{}
		switch {
		case res.code == codeUnimplemented:
			continue
		case res.code != codeOK:
			return nil, report.Errorf(report.Status, "the server's reflection answered %s", res)
		case res.answer.Unusable != nil || proto.Unmarshal(res.payload, reply) != nil:
			return nil, report.Errorf(report.Body, "the server's reflection cannot be read")
		}
		return reply, nil
	}
	if f.out.Status == http.StatusNotFound {
		return nil, report.Errorf(report.Status,
			"the server answered HTTP 404 to reflection; is this the gRPC address? If so, give descriptors")
	}
	return nil, report.Errorf(report.Status,
		"the server has no reflection; give descriptors, made with protoc --include_imports --descriptor_set_out")
}
