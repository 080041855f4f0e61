package mail_test

import (
	"context"
	"encoding/base64"
	"errors"
	netmail "net/mail"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/mail"
	"github.com/probe/probe/internal/testkit/smtptest"
)

func hello(to string) mail.Message {
	return mail.Message{To: netmail.Address{Address: to}, ID: "one", At: time.Now(), Subject: "Hello", Text: "Hello."}
}

func TestMailArrivesWholeWithEachKindOfEncryption(t *testing.T) {
	for _, encryption := range []mail.Encryption{mail.NoTLS, mail.StartTLS, mail.ImplicitTLS} {
		relay := smtptest.Start(t, smtptest.Options{Encryption: encryption, User: "probe", Password: "right-password"})
		m := hello("ann@example.com")
		m.Thread = "first"
		m.Subject = "متجر is down\r\nBcc: eve@example.com"
		m.Text = "One\n.\nTwo " + strings.Repeat("é", 2000)
		m.HTML = "<p>One</p>"
		if err := relay.Server.Send(t.Context(), relay.Server.Compose(m)); err != nil {
			t.Fatalf("%s: %v", encryption, err)
		}
		got := relay.Mails()[0]
		if got.To != "ann@example.com" || got.Subject != "متجر is down Bcc: eve@example.com" || got.Header.Get("Bcc") != "" {
			t.Errorf("%s: the headers are %v", encryption, got.Header)
		}
		if got.Text != m.Text || got.HTML != m.HTML || got.Header.Get("References") != "<first@example.com>" {
			t.Errorf("%s: got %s", encryption, got.Raw)
		}
	}
}

func TestARefusalSaysWhoseFaultItIsAndNamesNobody(t *testing.T) {
	for _, c := range []struct {
		command, reply string
		fault          mail.Fault
		permanent      bool
	}{
		{"MAIL", "550 5.7.1 sender not allowed", mail.Relay, true},
		{"RCPT", "550 5.1.1 <ann@example.com>: no such user", mail.Recipient, true},
		{"RCPT", "450 4.2.0 ann@example.com is greylisted", mail.Recipient, false},
		{"RCPT", "421 4.3.2 shutting down", mail.Relay, false},
		{"DATA", "552 5.3.4 too large", mail.Content, true},
	} {
		relay := smtptest.Start(t, smtptest.Options{Refuse: func(command, _ string) string {
			return map[string]string{c.command: c.reply}[command]
		}})
		err := relay.Server.Send(t.Context(), relay.Server.Compose(hello("ann@example.com")))
		failure, ok := errors.AsType[*mail.Error](err)
		if !ok || failure.Fault != c.fault || failure.Permanent != c.permanent {
			t.Fatalf("%s: got %#v", c.reply, err)
		}
		if text := err.Error(); strings.Contains(text, "ann@") || !strings.Contains(text, c.reply[:3]) {
			t.Errorf("%s: the error is %q", c.reply, text)
		}
	}
}

func TestAConnectionGoesOnAfterARefusedAddress(t *testing.T) {
	relay := smtptest.Start(t, smtptest.Options{Refuse: func(_, address string) string {
		return map[string]string{"gone@example.com": "550 5.1.1 no such user"}[address]
	}})
	connection, err := relay.Server.Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	for _, to := range []string{"ann@example.com", "gone@example.com", "bo@example.com"} {
		if err := connection.Send(t.Context(), relay.Server.Compose(hello(to))); (err != nil) != (to == "gone@example.com") {
			t.Errorf("%s: %v", to, err)
		}
	}
	if got := relay.Mails(); len(got) != 2 || got[1].To != "bo@example.com" {
		t.Errorf("got %v", got)
	}
}

func TestAWrongSettingIsNamedAndNothingIsSentInTheClear(t *testing.T) {
	for _, c := range []struct {
		relay  mail.Encryption
		change func(*mail.Server)
		want   string
	}{
		{mail.StartTLS, func(s *mail.Server) { s.Password = "wrong-password" }, "check user and password"},
		{mail.StartTLS, func(s *mail.Server) { s.CA = "" }, "give it as ca"},
		{mail.NoTLS, func(s *mail.Server) { s.Encryption = mail.StartTLS }, "does not offer STARTTLS"},
		{mail.StartTLS, func(s *mail.Server) { s.Encryption = mail.ImplicitTLS }, "set tls: starttls"},
	} {
		relay := smtptest.Start(t, smtptest.Options{Encryption: c.relay, User: "probe", Password: "right-password"})
		server := relay.Server
		c.change(&server)
		err := server.Send(t.Context(), server.Compose(hello("ann@example.com")))
		failure, ok := errors.AsType[*mail.Error](err)
		if !ok || !failure.Permanent || !strings.Contains(err.Error(), c.want) || len(relay.Mails()) > 0 {
			t.Fatalf("want %q, got %#v", c.want, err)
		}
		if sent := base64.StdEncoding.EncodeToString([]byte("\x00probe\x00" + server.Password)); strings.Contains(err.Error(), sent) {
			t.Errorf("the error has the password: %v", err)
		}
	}
}

func TestARelayThatHangsIsLeftWhenTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	relay := smtptest.Start(t, smtptest.Options{Refuse: func(string, string) string {
		cancel()
		<-t.Context().Done()
		return ""
	}})
	err := relay.Server.Send(ctx, relay.Server.Compose(hello("ann@example.com")))
	if failure, ok := errors.AsType[*mail.Error](err); !ok || failure.Permanent || !strings.Contains(err.Error(), "no answer in time") {
		t.Errorf("got %v", err)
	}
}
