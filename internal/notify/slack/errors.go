package slack

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	api "github.com/slack-go/slack"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify"
)

// remedies says what to do about each error that only an operator can fix.
var remedies = map[string]string{
	"invalid_auth":      "check the bot token",
	"not_authed":        "check the bot token",
	"token_revoked":     "install the app again and use its new token",
	"token_expired":     "use a token that does not expire",
	"account_inactive":  "install the app again and use its new token",
	"missing_scope":     "give the app the chat:write scope",
	"channel_not_found": "check the channel's name, and invite the app if it is private",
	"not_in_channel":    "invite the app to the channel",
	"is_archived":       "choose a channel that is not archived",
	"restricted_action": "a workspace setting forbids posting there",
}

func errorCode(err error) string {
	if answer, ok := errors.AsType[api.SlackErrorResponse](err); ok {
		return answer.Err
	}
	return ""
}

func hasCode(err error, codes ...string) bool { return slices.Contains(codes, errorCode(err)) }

func isBadPayload(err error) bool {
	return hasCode(err, "invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text")
}

func isBadMetadata(err error) bool { return strings.Contains(errorCode(err), "metadata") }

// isGone reports that an earlier message can no longer be edited or answered. Errors about the channel count too,
// since the message may be in a channel that was configured earlier.
func isGone(err error) bool {
	return hasCode(err, "message_not_found", "thread_not_found", "cant_update_message", "edit_window_closed",
		"cannot_reply_to_message", "is_inactive", "channel_not_found", "not_in_channel", "is_archived",
		"restricted_action", "restricted_action_read_only_channel")
}

// isThreadClosed reports a refused reply that may succeed as a new message in the channel. Unknown errors count too.
func isThreadClosed(err error) bool {
	temporary := hasCode(err, "ratelimited", "rate_limited", "service_unavailable", "request_timeout",
		"internal_error", "fatal_error")
	badToken := hasCode(err, "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope")
	return errorCode(err) != "" && !temporary && !badToken
}

// classify tells the outbox how to treat an error of the Web API.
func classify(err error) error {
	if limited, ok := errors.AsType[*api.RateLimitedError](err); ok {
		return &alerting.DeliveryError{Err: err, RetryAfter: min(limited.RetryAfter, notify.LongestRetryAfter)}
	}
	if status, ok := errors.AsType[api.StatusCodeError](err); ok {
		failure := notify.ForStatus(status.Code, 0, err)
		// Slack reports a bad message with a 200, so a rejection by status came from a proxy. The message is kept.
		if failure.Rejected {
			failure.Rejected, failure.Permanent = false, true
		}
		return failure
	}
	if isBadPayload(err) {
		return &alerting.DeliveryError{Err: err, Rejected: true}
	}
	for code, remedy := range remedies {
		if strings.HasPrefix(errorCode(err), code) {
			return &alerting.DeliveryError{Err: fmt.Errorf("%w: %s", err, remedy), Permanent: true}
		}
	}
	return err
}
