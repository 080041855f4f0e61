//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

// mailpit is a real SMTP server on 127.0.0.1, which keeps what it is sent.
type mailpit struct {
	t        *testing.T
	smtpPort int
	url      string
}

// receivedMail is a mail as Mailpit has decoded it.
type receivedMail struct {
	ID, MessageID, Subject, Text, HTML string
	To                                 []struct{ Address string }
}

// startMailpit takes further flags, such as those for TLS and passwords.
func startMailpit(t *testing.T, flags ...string) mailpit {
	t.Helper()
	address := fmt.Sprint("127.0.0.1:", freePort())
	m := mailpit{t: t, smtpPort: freePort(), url: "http://" + address}
	start(t, nil, os.Getenv("MAILPIT"), append(flags,
		"--disable-version-check", "--smtp-disable-rdns", "--database", filepath.Join(t.TempDir(), "mail.db"),
		"--listen", address, "--smtp", fmt.Sprint("127.0.0.1:", m.smtpPort))...)
	awaitOK(t, http.DefaultClient, m.url+"/readyz")
	return m
}

func (m mailpit) get(path string) string {
	m.t.Helper()
	_, body := probetest.Fetch(m.t, http.MethodGet, m.url+path, "")
	return body
}

// mails lists what has come, oldest first, without the bodies.
func (m mailpit) mails() []receivedMail {
	m.t.Helper()
	mails := decode[struct{ Messages []receivedMail }](m.t, m.get("/api/v1/messages?limit=500")).Messages
	slices.Reverse(mails)
	return mails
}

// await returns the whole of the first mail to an address whose subject has the text.
func (m mailpit) await(to, subject string) receivedMail {
	m.t.Helper()
	var id string
	probetest.Eventually(m.t, fmt.Sprintf("a mail to %s about %q", to, subject), func() bool {
		for _, mail := range m.mails() {
			if slices.Contains(mail.To, struct{ Address string }{to}) && strings.Contains(mail.Subject, subject) {
				id = mail.ID
				return true
			}
		}
		return false
	})
	return decode[receivedMail](m.t, m.get("/api/v1/message/"+id))
}

func (m mailpit) headers(mail receivedMail) http.Header {
	m.t.Helper()
	return decode[http.Header](m.t, m.get("/api/v1/message/"+mail.ID+"/headers"))
}
