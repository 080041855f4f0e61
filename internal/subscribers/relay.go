package subscribers

import (
	"context"
	netmail "net/mail"
	"time"

	gomail "github.com/wneessen/go-mail"

	"github.com/probe/probe/internal/mail"
)

// The pages that mails link to, below the status page's address.
const (
	ConfirmPage     = "confirm"
	ManagePage      = "subscription"
	UnsubscribePage = "unsubscribe"
)

// LongestDKIMValue is what fits on a line of the signature. go-mail folds a longer value after signing it, which spoils the signature.
const LongestDKIMValue = 71

// DKIM signs mail, if it has a key.
type DKIM struct {
	Domain, Selector string
	// Key is PEM.
	Key string
}

// Check says what is wrong with the key.
func (d DKIM) Check() error {
	_, err := gomail.PrivKeyFromPEM([]byte(d.Key))
	return err
}

// envelope is a letter, and who gets it.
type envelope struct {
	to, id, thread string
	at             time.Time
	letter         Letter
	// token manages the subscription. A confirmation has none.
	token string
}

type relaySession struct {
	settings   Settings
	connection *mail.Connection
	signer     *gomail.DKIMSigner // nil without DKIM
}

func connect(ctx context.Context, settings Settings) (session, error) {
	connection, err := settings.Server.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &relaySession{settings: settings, connection: connection}
	if d := settings.DKIM; d.Key != "" {
		key, _ := gomail.PrivKeyFromPEM([]byte(d.Key)) // the config's reader has checked it
		s.signer = gomail.NewDKIMSigner(d.Domain, d.Selector, key)
		// Mailboxes offer their own button to unsubscribe only if the last two are signed, and go-mail leaves them out.
		// No more fit: the list must stay within LongestDKIMValue.
		s.signer.SignHeaders("From", "To", "Subject", "Date", "Message-ID", "List-Unsubscribe", "List-Unsubscribe-Post")
	}
	return s, nil
}

func (s *relaySession) send(ctx context.Context, e envelope) error {
	sheet := s.settings.sheetOf(e)
	message := s.settings.Server.Compose(mail.Message{
		To: netmail.Address{Address: e.to}, ID: e.id, Thread: e.thread, At: e.at,
		Subject: sheet.subject(), Text: sheet.text(), HTML: sheet.html(),
	})
	if sheet.Unsubscribe != "" {
		// Preformatted, since a link must not be folded or encoded.
		message.SetGenHeaderPreformatted(gomail.HeaderListUnsubscribe, "<"+sheet.Unsubscribe+">")
		message.SetGenHeaderPreformatted(gomail.HeaderListUnsubscribePost, "List-Unsubscribe=One-Click")
	}
	if s.signer != nil {
		message.SetDKIM(s.signer)
	}
	return s.connection.Send(ctx, message)
}

func (s *relaySession) close() { s.connection.Close() }
