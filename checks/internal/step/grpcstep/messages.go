package grpcstep

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/probe/probe/checks/internal/weakcache"
	"github.com/probe/probe/internal/lazyregexp"
)

// protoFiles are the descriptions of some services and their messages.
type protoFiles struct {
	files *protoregistry.Files
	types *dynamicpb.Types
}

func newProtoFiles(set *descriptorpb.FileDescriptorSet) (*protoFiles, error) {
	files, err := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(set)
	if err != nil {
		return nil, fmt.Errorf("the descriptors are not usable: %w", err)
	}
	return &protoFiles{files, dynamicpb.NewTypes(files)}, nil
}

var descriptorSets weakcache.Cache[[sha256.Size]byte, protoFiles]

func methodInSet(encoded []byte, fullMethod string) (*method, error) {
	files, err := descriptorSets.Get(sha256.Sum256(encoded), func() (*protoFiles, error) {
		set := &descriptorpb.FileDescriptorSet{}
		if proto.Unmarshal(encoded, set) != nil || len(set.GetFile()) == 0 {
			return nil, errors.New("this is not a descriptor set; " +
				"make one with protoc --include_imports --descriptor_set_out, or buf build -o")
		}
		return newProtoFiles(set)
	})
	if err != nil {
		return nil, err
	}
	return files.method(fullMethod)
}

// method is a unary method, and translates its messages from and to JSON.
type method struct {
	descriptor    protoreflect.MethodDescriptor
	from          *protoFiles // nil for a method that is built in
	noSideEffects bool
	reflectedAt   time.Time
}

func (f *protoFiles) method(fullMethod string) (*method, error) {
	serviceName, name, _ := strings.Cut(fullMethod, "/")
	found, _ := f.files.FindDescriptorByName(protoreflect.FullName(serviceName))
	service, ok := found.(protoreflect.ServiceDescriptor)
	if !ok {
		return nil, fmt.Errorf("there is no service %s; give its full name, with the package", serviceName)
	}
	m := service.Methods().ByName(protoreflect.Name(name))
	switch {
	case m == nil:
		var names []string
		for i := range service.Methods().Len() {
			names = append(names, string(service.Methods().Get(i).Name()))
		}
		return nil, fmt.Errorf("%s has no method %s; it has %s", serviceName, name, strings.Join(names, ", "))
	case m.IsStreamingClient() || m.IsStreamingServer():
		return nil, fmt.Errorf("%s streams, and probe makes only unary calls", name)
	case m.Input().IsPlaceholder() || m.Output().IsPlaceholder():
		return nil, fmt.Errorf("the messages of %s are not described; include the imports", name)
	}
	options, _ := m.Options().(*descriptorpb.MethodOptions)
	noSideEffects := options.GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
	return &method{descriptor: m, from: f, noSideEffects: noSideEffects}, nil
}

// The library varies its spaces on purpose, and its positions are in text that the author never saw.
var protoErrorPrefix = lazyregexp.New(`^proto:[\s\x{a0}]*(\(line \d+:\d+\): )?`)

func plainCause(err error) string { return protoErrorPrefix.ReplaceAllString(err.Error(), "") }

// encode gives the framed request.
func (m *method) encode(document []byte) ([]byte, error) {
	message := dynamicpb.NewMessage(m.descriptor.Input())
	options := protojson.UnmarshalOptions{}
	if m.from != nil {
		options.Resolver = m.from.types
	}
	if err := options.Unmarshal(document, message); err != nil {
		return nil, fmt.Errorf("the request does not fit %s: %s", m.descriptor.Input().FullName(), plainCause(err))
	}
	encoded, err := proto.Marshal(message)
	return frame(encoded), err
}

// decode gives the answer as JSON, with fields named as in the .proto file and present even when they are zero.
func (m *method) decode(payload []byte) ([]byte, error) {
	message := dynamicpb.NewMessage(m.descriptor.Output())
	options := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}
	if m.from != nil {
		options.Resolver = m.from.types
	}
	var document []byte
	// The limit is that of C++ and Java. Each level is read again below, so depth multiplies the work.
	const deepest = 100
	err := proto.UnmarshalOptions{RecursionLimit: deepest}.Unmarshal(payload, message)
	if err == nil {
		document, err = options.Marshal(message)
	}
	if err != nil {
		return nil, fmt.Errorf("the answer is not a %s: %s", m.descriptor.Output().FullName(), plainCause(err))
	}
	return unquoteIntegers(document, m.descriptor.Output()), nil
}

// unquoteIntegers undoes protobuf's habit of writing 64-bit integers as strings, so that json.cents > 0 works.
func unquoteIntegers(document json.RawMessage, message protoreflect.MessageDescriptor) json.RawMessage {
	name := message.FullName()
	if name == "google.protobuf.Int64Value" || name == "google.protobuf.UInt64Value" {
		return unquoted(document)
	}
	if name.Parent() == "google.protobuf" {
		return document // it has a form of its own
	}
	return mapMembers(document, func(name string, value json.RawMessage) json.RawMessage {
		field := message.Fields().ByName(protoreflect.Name(name))
		switch {
		case field == nil:
			return value
		case field.IsMap():
			return mapMembers(value, func(_ string, v json.RawMessage) json.RawMessage { return unquoteField(v, field.MapValue()) })
		case !field.IsList():
			return unquoteField(value, field)
		}
		var items []json.RawMessage
		_ = json.Unmarshal(value, &items) // the library wrote a list
		for i, item := range items {
			items[i] = unquoteField(item, field)
		}
		encoded, _ := json.Marshal(items)
		return encoded
	})
}

func unquoteField(value json.RawMessage, field protoreflect.FieldDescriptor) json.RawMessage {
	switch field.Kind() {
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return unquoted(value)
	case protoreflect.MessageKind:
		return unquoteIntegers(value, field.Message())
	default:
		return value
	}
}

func unquoted(value json.RawMessage) json.RawMessage {
	return json.RawMessage(strings.Trim(string(value), `"`))
}

func mapMembers(object json.RawMessage, change func(string, json.RawMessage) json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil {
		return object
	}
	for name, value := range members {
		members[name] = change(name, value)
	}
	encoded, _ := json.Marshal(members) // its parts are valid
	return encoded
}
