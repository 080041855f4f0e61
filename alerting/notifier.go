package alerting

import (
	"context"
	"slices"
	"time"
)

// Notifier sends notifications to one place. An [Outbox] calls it from one goroutine.
type Notifier interface {
	// Notify sends a batch: one notification, or several of different incidents if the destination takes batches.
	// It may return a reference for each, which comes back as Ref with that incident's later notifications.
	// Any error is retried; a [*DeliveryError] says more.
	Notify(ctx context.Context, batch []Notification) (refs []string, err error)
}

// Destination is a notifier with its name, the events that it takes, and the limits on calls to it.
type Destination struct {
	Name     string
	Notifier Notifier
	// Fingerprint is a digest of where the notifier leads, by which it is recognised under a new name. It is stored,
	// so it must give no secret away. Without one, a destination is known by its name alone.
	Fingerprint string
	// Recipient says whom it reaches, for people to read, if its name does not.
	Recipient string
	// Events lists what it takes beyond Opened and Resolved. With Joined, services that begin to fail together in the same
	// way give it one page, which lists them in [Notification.Members]. Without, it hears of each incident by itself.
	Events []Event
	// Refresh is how often it is sent Updated for an open incident that has no news. Zero means never.
	Refresh time.Duration
	// Expires says that its alerts end by themselves unless they are refreshed. It is then sent [Notification.OnlyRenews] too.
	Expires bool
	// EditsFirstCause spares it Explained for a first cause that soon follows the page, since Updated puts that in the page.
	EditsFirstCause bool

	// Pace is the least time between two calls. Updates keep a pace of their own.
	Pace time.Duration
	// Batch is the most notifications in one call; they then share their event. Zero means one.
	Batch int
	// Digest suits a place that people read: notifications go singly until many come at once, and then in a few batches.
	Digest bool
	// Timeout limits a call, and defaults to 10 s. LongestBackoff defaults to 15 s.
	Timeout, LongestBackoff time.Duration
}

func (d Destination) takes(event Event) bool {
	return event == Opened || event == Resolved || slices.Contains(d.Events, event)
}

// DeliveryError tells the outbox how to treat a failed call.
type DeliveryError struct {
	Err error
	// RetryAfter is how long the destination asked to be left alone.
	RetryAfter time.Duration
	// Permanent means that someone must act, say on a revoked token. The notification waits for that.
	Permanent bool
	// Rejected means that this notification will never be accepted. It is given up, so that others can pass.
	Rejected bool
}

func (e *DeliveryError) Error() string { return e.Err.Error() }
func (e *DeliveryError) Unwrap() error { return e.Err }

// Receipt records how a notification's delivery ended.
//
// When a destination with a Fingerprint changes its name or address, or comes back to the config, its receipts are
// issued again with the new name and fingerprint. The receipt of a notification that still waits then has a zero At.
type Receipt struct {
	NotificationID string
	Destination    string
	IncidentID     string
	Event          Event
	At             time.Time
	Attempts       int
	Ref            string
	// Error says why it was given up, and is empty if it was delivered.
	Error string
	// Fingerprint is the destination's [Destination.Fingerprint].
	Fingerprint string
	// Kept says that it was given up because its destination left the config, and is still sent if that comes back.
	Kept bool
}

// DestinationStatus is the health of a destination's queue.
type DestinationStatus struct {
	Name   string
	Queued int
	// Delivered and GivenUp count notifications; Errors counts failed calls.
	Delivered, GivenUp, Errors int64
	// BreakerOpen means that calls keep failing, and only a trial call is made now and then.
	BreakerOpen bool
	// LastError, FailingSince and Permanent are cleared by a call that succeeds.
	LastError    string
	FailingSince time.Time
	Permanent    bool
	// Removed marks a destination that has left the config, and is listed because it missed notifications.
	Removed bool
	// Recipient is the destination's [Destination.Recipient].
	Recipient string
}
