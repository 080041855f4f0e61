// Package grpctest is a shop on a real gRPC server, for tests.
package grpctest

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const shopProto = `
	name: "shop.proto" package: "shop.v1" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
	message_type {
		name: "Request"
		field {name: "sku" number: 1 type: TYPE_STRING}
		field {name: "validate_only" number: 2 type: TYPE_BOOL}
	}
	message_type {
		name: "Reply"
		field {name: "price_cents" number: 1 type: TYPE_INT64}
		field {name: "dry_run" number: 2 type: TYPE_BOOL}
		field {name: "ids" number: 3 type: TYPE_UINT64 label: LABEL_REPEATED}
		field {name: "at" number: 4 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp"}
		field {name: "parts" number: 5 type: TYPE_MESSAGE type_name: ".shop.v1.Reply" label: LABEL_REPEATED}
	}
	service {
		name: "Shop"
		method {
			name: "GetPrice" input_type: ".shop.v1.Request" output_type: ".shop.v1.Reply"
			options {idempotency_level: NO_SIDE_EFFECTS}
		}
		method {name: "Search" input_type: ".shop.v1.Request" output_type: ".shop.v1.Reply"}
		method {name: "Checkout" input_type: ".shop.v1.Request" output_type: ".shop.v1.Reply" options {idempotency_level: IDEMPOTENT}}
		method {name: "Watch" input_type: ".shop.v1.Request" output_type: ".shop.v1.Reply" server_streaming: true}
	}`

// Call is a call that reached a method of the shop.
type Call struct {
	Method   string
	Metadata metadata.MD
}

// Shop serves shop.v1.Shop and health. The SKU "gone" is not found, and "stuck" is never answered.
type Shop struct {
	Address string
	// Descriptors is its FileDescriptorSet.
	Descriptors   []byte
	Health        *health.Server
	Orders        atomic.Int32
	IgnoresMarker atomic.Bool
	// BeforeAnswer, if set, is called once a call has arrived.
	BeforeAnswer atomic.Pointer[func()]

	mu    sync.Mutex
	calls []Call
}

// Start serves until the test ends. reflectionVersion is v1, v1alpha, or empty for none.
func Start(t *testing.T, reflectionVersion string, options ...grpc.ServerOption) *Shop {
	t.Helper()
	file := &descriptorpb.FileDescriptorProto{}
	must(t, prototext.Unmarshal([]byte(shopProto), file))
	timestamp := protodesc.ToFileDescriptorProto(timestamppb.File_google_protobuf_timestamp_proto)
	set := &descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{timestamp, file}}
	descriptors, err := proto.Marshal(set)
	must(t, err)
	files, err := protodesc.NewFiles(set)
	must(t, err)
	described, err := files.FindFileByPath("shop.proto")
	must(t, err)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	shop := &Shop{Address: listener.Addr().String(), Descriptors: descriptors, Health: health.NewServer()}
	server := grpc.NewServer(options...)
	server.RegisterService(shop.service(described.Messages()), nil)
	grpc_health_v1.RegisterHealthServer(server, shop.Health)
	reflected := reflection.ServerOptions{Services: server, DescriptorResolver: files}
	switch reflectionVersion {
	case "v1":
		grpc_reflection_v1.RegisterServerReflectionServer(server, reflection.NewServerV1(reflected))
	case "v1alpha":
		grpc_reflection_v1alpha.RegisterServerReflectionServer(server, reflection.NewServer(reflected))
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		server.Stop()
		serving.Wait()
	})
	return shop
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// service routes the unary methods to answer.
func (s *Shop) service(messages protoreflect.MessageDescriptors) *grpc.ServiceDesc {
	service := &grpc.ServiceDesc{ServiceName: "shop.v1.Shop"}
	for _, name := range []string{"GetPrice", "Search", "Checkout"} {
		service.Methods = append(service.Methods, grpc.MethodDesc{
			MethodName: name,
			Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
				request := dynamicpb.NewMessage(messages.ByName("Request"))
				if err := decode(request); err != nil {
					return nil, err
				}
				reply := dynamicpb.NewMessage(messages.ByName("Reply"))
				return reply, s.answer(ctx, name, request, reply)
			},
		})
	}
	return service
}

func (s *Shop) answer(ctx context.Context, method string, request, reply *dynamicpb.Message) error {
	md, _ := metadata.FromIncomingContext(ctx)
	s.mu.Lock()
	s.calls = append(s.calls, Call{method, md})
	s.mu.Unlock()
	if wait := s.BeforeAnswer.Load(); wait != nil {
		(*wait)()
	}
	field := func(name protoreflect.Name) protoreflect.Value {
		return request.Get(request.Descriptor().Fields().ByName(name))
	}
	switch field("sku").String() {
	case "gone":
		return status.Error(codes.NotFound, "no such SKU: größe 100%")
	case "stuck":
		<-ctx.Done()
		return ctx.Err()
	}
	document := `{"price_cents": 1999, "ids": ["18446744073709551615"], "at": "2027-01-31T03:00:00Z", ` +
		`"parts": [{"price_cents": "9007199254740993"}]}`
	if method == "Checkout" {
		marked := field("validate_only").Bool() || len(md["x-dry-run"]) > 0
		if marked && !s.IgnoresMarker.Load() {
			document = `{"price_cents": 1999, "dry_run": true}`
		} else {
			s.Orders.Add(1)
		}
	}
	if err := grpc.SetTrailer(ctx, metadata.Pairs("x-served-by", "pod-1")); err != nil {
		return err
	}
	return protojson.Unmarshal([]byte(document), reply)
}

// Calls lists what has reached the shop's methods.
func (s *Shop) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}
