package mail

import (
	netmail "net/mail"
	"time"

	gomail "github.com/wneessen/go-mail"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/version"
)

// Message is a mail to one person.
type Message struct {
	To netmail.Address
	// ID is the Message-ID without its domain. Keep it for a repeat, so that a mailbox can drop the copy.
	ID string
	// Thread, if set, is shared by the mails that belong together. It is an ID too.
	Thread  string
	At      time.Time
	Subject string
	// HTML may be empty.
	Text, HTML string
}

// Compose makes the mail. The caller can add headers before it is sent.
func (s Server) Compose(m Message) *gomail.Msg {
	const longestSubject = 200
	message := gomail.NewMsg()
	message.FromMailAddress(&s.From)
	message.ToMailAddress(&m.To)
	message.Subject(humanize.Line(m.Subject, longestSubject))
	message.SetDateWithValue(m.At)
	message.SetMessageIDWithValue(m.ID + "@" + s.Domain())
	if m.Thread != "" && m.Thread != m.ID {
		first := "<" + m.Thread + "@" + s.Domain() + ">"
		message.SetGenHeader(gomail.HeaderInReplyTo, first)
		message.SetGenHeader(gomail.HeaderReferences, first)
	}
	message.SetUserAgent(version.UserAgent)
	// These keep out-of-office replies away.
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetGenHeader(gomail.HeaderXAutoResponseSuppress, "All")

	message.SetBodyString(gomail.TypeTextPlain, m.Text)
	if m.HTML != "" {
		message.AddAlternativeString(gomail.TypeTextHTML, m.HTML)
	}
	return message
}
