package grpcstep

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"

	_ "google.golang.org/genproto/googleapis/rpc/errdetails" // makes the standard details readable
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// inFull is the server's message, and the details that came with it.
func (r response) inFull() string {
	const mostDetails = 4
	words := []string{r.message}
	var full status.Status
	encoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(r.answer.Header.Get("Grpc-Status-Details-Bin"), "="))
	if err == nil && proto.Unmarshal(encoded, &full) == nil {
		for _, detail := range full.GetDetails()[:min(len(full.GetDetails()), mostDetails)] {
			words = append(words, describeDetail(detail))
		}
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// describeDetail gives only the name of a type that is not a standard one.
func describeDetail(detail *anypb.Any) string {
	name := string(detail.MessageName().Name())
	message, err := detail.UnmarshalNew()
	if err != nil {
		return "(" + name + ")"
	}
	encoded, _ := protojson.Marshal(message) // it has just been read
	var compact bytes.Buffer
	_ = json.Compact(&compact, encoded) // protojson varies its spaces on purpose
	return "(" + name + " " + compact.String() + ")"
}
