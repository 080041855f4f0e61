package grpcstep

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
)

// codeNames has the name of each gRPC status, by its code.
var codeNames = []string{
	"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED",
	"RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE",
	"DATA_LOSS", "UNAUTHENTICATED",
}

const (
	codeOK                = 0
	codeUnknown           = 2
	codeDeadlineExceeded  = 4
	codeResourceExhausted = 8
	codeUnimplemented     = 12
	codeUnavailable       = 14
	codeUnauthenticated   = 16
)

// refusals are the statuses with which a server turns a call away before it does anything.
var refusals = []string{
	"INVALID_ARGUMENT", "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
	"UNIMPLEMENTED", "UNAVAILABLE", "UNAUTHENTICATED",
}

// response is the outcome of a unary call.
type response struct {
	answer  *answer.Answer
	code    int
	message string
	payload []byte
}

func (r response) String() string { return report.WithExcerpt(codeNames[r.code], r.message) }

// call fails unless a gRPC server has answered in full.
func call(ctx context.Context, r *step.Run, t *httpstep.Template, req guard.Request, out *report.Step) (response, error) {
	const longestTimeout = 99_999_999 // eight digits
	left := min(max(time.Until(r.Budget.Deadline).Milliseconds(), 1), longestTimeout)
	req.Header.Set("Grpc-Timeout", fmt.Sprint(left, "m"))
	a, err := t.Exchange(ctx, r, &req, out)
	if err != nil {
		return response{}, err
	}
	if a.Status == http.StatusOK {
		out.Status = 0 // it says nothing about the call
		r.Latest.Status = 0
	}
	maps.Copy(a.Header, a.Trailer)
	code, codeErr := strconv.Atoi(a.Header.Get("Grpc-Status"))
	if a.Status == http.StatusUnauthorized || code == codeUnauthenticated {
		t.RejectToken(r)
	}
	looksLikeGRPC := a.Status == http.StatusOK && strings.HasPrefix(a.MediaType(), "application/grpc")
	switch {
	case a.CutShort:
		return response{}, r.CutShort(a)
	case looksLikeGRPC && a.Unusable != nil:
		return response{answer: a}, nil //nolint:nilerr // a message too large to reach its end is still a message
	case codeErr != nil:
		message := fmt.Sprintf("the answer is not gRPC: status %s, content type %s", report.StatusText(a.Status), a.MediaType())
		return response{}, report.Errorf(report.Status, "%s", r.WithExcerpt(message, a))
	case code < 0 || code >= len(codeNames):
		code = codeUnknown
	}
	res := response{answer: a, code: code, message: statusMessage(a)}
	if code == codeOK {
		res.payload, a.Unusable = unframe(a)
	} else {
		r.Latest.Error = res.inFull()
	}
	return res, nil
}

// statusMessage is what the server says beside its status.
func statusMessage(a *answer.Answer) string {
	message := a.Header.Get("Grpc-Message")
	if decoded, err := url.PathUnescape(message); err == nil {
		return decoded
	}
	return message
}

const frameHead = 5 // a flag for compression, and a length

func frame(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

func unframe(a *answer.Answer) ([]byte, error) {
	if len(a.Body) < frameHead || int(binary.BigEndian.Uint32(a.Body[1:])) != len(a.Body)-frameHead {
		return nil, errors.New("the answer is not one gRPC message")
	}
	if a.Body[0] == 0 {
		return a.Body[frameHead:], nil
	}
	return a.Decode(a.Body[frameHead:], a.Header["Grpc-Encoding"])
}
