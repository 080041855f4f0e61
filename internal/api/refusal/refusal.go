// Package refusal has the errors with which probe turns down what an operator asked for.
//
// A refusal's message is written for the operator, and is shown as it is: on the dashboard, in the API and in Slack.
package refusal

// Kind says why a request was refused.
type Kind int

const (
	// KindNotFound means that the request names something that does not exist.
	KindNotFound Kind = iota + 1
	// KindConflict means that the thing exists, but its state does not allow the request.
	KindConflict
	// KindInvalid means that the request is malformed, or has a value that is out of range.
	KindInvalid
	// KindUnavailable means that the request is sound, and should be sent again later.
	KindUnavailable
)

// Error is a refusal. Find one in a chain of errors with errors.AsType.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// NotFound returns a refusal of [KindNotFound].
func NotFound(message string) error { return &Error{Kind: KindNotFound, Message: message} }

// Conflict returns a refusal of [KindConflict].
func Conflict(message string) error { return &Error{Kind: KindConflict, Message: message} }

// Invalid returns a refusal of [KindInvalid].
func Invalid(message string) error { return &Error{Kind: KindInvalid, Message: message} }

// Unavailable returns a refusal of [KindUnavailable].
func Unavailable(message string) error { return &Error{Kind: KindUnavailable, Message: message} }
