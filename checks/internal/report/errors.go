package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
)

// Error is an error whose class and wording are settled. Its message may still hold secrets.
type Error struct {
	Class   Class
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [Error].
func Errorf(class Class, format string, args ...any) error {
	return &Error{Class: class, Message: fmt.Sprintf(format, args...)}
}

// IsSettled reports whether err is an [Error].
func IsSettled(err error) bool {
	_, settled := errors.AsType[*Error](err)
	return settled
}

// IsTimeout reports whether a deadline has passed.
func IsTimeout(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

// RootCause drops the wrapping that names system calls and ephemeral ports.
func RootCause(err error) string {
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	isEOF := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if isEOF || strings.HasSuffix(err.Error(), "server closed idle connection") {
		return "the server closed the connection"
	}
	return err.Error()
}

// StatusText writes an HTTP status as "404 Not Found".
func StatusText(status int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
}

// WithExcerpt adds a quotation to a message, if there is one.
func WithExcerpt(message, excerpt string) string {
	if excerpt == "" {
		return message
	}
	return message + ": " + excerpt
}
