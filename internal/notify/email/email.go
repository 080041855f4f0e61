// Package email tells one address of incidents, with a thread for each.
package email

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	netmail "net/mail"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/mail"
	"github.com/probe/probe/internal/notify"
)

// Notifier writes to one address. Each address has a queue of its own, so that one which is refused holds up no other.
type Notifier struct {
	Server   mail.Server
	To       netmail.Address
	AdminURL string
}

const (
	pace = time.Second
	// Relays may pause on purpose before they greet, and scan a message before they accept it.
	timeout = 30 * time.Second
	// Each trial signs in, and a relay locks out a client that does so too often with a wrong password.
	longestBackoff = time.Minute
)

// Destination returns the notifier with the events that it takes and the limits on calls to it.
func (n Notifier) Destination(name string) alerting.Destination {
	// The relay is left out: by whichever way it goes, the mail reaches the same reader.
	d := notify.ForPeople(name, n, notify.Fingerprint("email", "", nil, strings.ToLower(n.To.Address)), pace)
	d.Recipient = n.To.Address
	d.Timeout = timeout
	d.LongestBackoff = longestBackoff
	return d
}

// Notify implements [alerting.Notifier]. An incident's reference is the id of the first mail about it.
func (n Notifier) Notify(ctx context.Context, batch []alerting.Notification) ([]string, error) {
	first := batch[0]
	letter := mail.Message{To: n.To, ID: messageID(batch), At: first.At}
	if len(batch) == 1 {
		letter.Thread = first.Ref
	}
	described := notify.Describe(batch, n.AdminURL)
	letter.Subject = subject(batch, described)
	err := notify.SendOrShorten(described, "check that the relay takes mail from "+n.Server.From.Address, func(m notify.Message) error {
		letter.Text = text(m)
		letter.HTML = html(m)
		return n.sorted(n.Server.Send(ctx, n.Server.Compose(letter)))
	})
	if err != nil {
		return nil, err
	}
	refs := make([]string, len(batch))
	for i, notification := range batch {
		refs[i] = cmp.Or(notification.Ref, letter.ID)
	}
	return refs, nil
}

// messageID is the same for a repeat, which a mailbox can then drop. A repeat with more in it must not be dropped.
func messageID(batch []alerting.Notification) string {
	var ids []string
	for _, n := range batch {
		ids = append(ids, n.Incident.ID, n.ID)
	}
	return "probe." + notify.Fingerprint("mail", "", nil, ids...)
}

// subject changes as little as is true, since some mail programs start a new thread for a new subject.
func subject(batch []alerting.Notification, m notify.Message) string {
	title := strings.TrimPrefix(m.Title, "Resolved: ") // the tag says so
	if n := batch[0]; len(batch) == 1 && len(n.Members) == 0 && !n.Incident.Superseded {
		title = n.Incident.Title
	}
	return "[" + strings.ToUpper(string(m.State)) + "] " + title
}

// sorted tells the outbox what to do about a failure.
func (n Notifier) sorted(err error) error {
	failure, ok := errors.AsType[*mail.Error](err)
	if !ok {
		return err
	}
	if failure.Fault == mail.Recipient {
		err = fmt.Errorf("the relay does not take mail for %s: %w", n.To.Address, err)
	}
	isAboutContent := failure.Fault == mail.Content
	return &alerting.DeliveryError{Err: err, Permanent: failure.Permanent && !isAboutContent, Rejected: failure.Permanent && isAboutContent}
}

func text(m notify.Message) string {
	paragraphs := []string{m.Title, strings.Join(m.Lines, "\n")}
	for _, link := range m.Links {
		paragraphs = append(paragraphs, link.Label+": "+link.URL)
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}

//go:embed mail.html
var page string

var pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("mail").Parse(page)) })

// html is empty if it cannot be made, and the mail then goes as text alone.
func html(m notify.Message) string {
	var b strings.Builder
	if err := pageTemplate().Execute(&b, m); err != nil {
		return ""
	}
	return b.String()
}
