//go:build e2e

package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	billingName = "الدفع والفواتير (v2)"
	searchName  = "Search across all catalogues, marketplaces and partner warehouses in the European Economic Area"
)

// writeDKIMKey returns the public key as DNS would give it.
func writeDKIMKey(t *testing.T, path string) string {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	probetest.Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	probetest.Must(t, err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	probetest.Must(t, err)
	writeFile(t, path, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return "v=DKIM1; k=rsa; p=" + base64.StdEncoding.EncodeToString(public)
}

// expectSigned has dkimpy check a mail as it arrived, and again with each header for unsubscribing changed.
func expectSigned(t *testing.T, raw, record string) {
	t.Helper()
	got := mustRun(t, "/usr/bin/python3", "-c", `
import dkim, sys
raw = open(sys.argv[1], "rb").read()
for mail in raw, raw.replace(b"Unsubscribe: <http", b"Unsubscribe: <xttp"), raw.replace(b"=One-Click", b"=Two-Click"):
    print(dkim.verify(mail, dnsfunc=lambda name, timeout: name == b"status._domainkey.example.com." and sys.argv[2].encode()))
`, writeFile(t, filepath.Join(t.TempDir(), "mail.eml"), raw), record)
	if got != "True\nFalse\nFalse\n" {
		t.Errorf("dkimpy says %s of\n%.1500s", got, raw)
	}
}

// read shows a mail's HTML, without the scripts and policies that Mailpit's own view would add.
func (b tab) read(mail receivedMail) {
	b.t.Helper()
	viewer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "img-src 'none'") // or the browser would ask for an icon
		_, _ = io.WriteString(w, mail.HTML)
	}))
	b.t.Cleanup(viewer.Close)
	b.visit(viewer.URL)
}

func TestACustomerSubscribesHearsOfAnOutageAndUnsubscribes(t *testing.T) {
	t.Parallel()
	const ann = "ann@example.com"
	target, relay := probetest.NewTarget(t), startMailpit(t)
	listen := fmt.Sprint("127.0.0.1:", freePort())
	public := behindProxy(t, "http://"+listen)
	p := probetest.New(t, fmt.Sprintf(`
listen: {admin: "127.0.0.1:0", public: %q}
status_page:
  title: Example Shop
  url: %q
  accent: "#0b7285"
  timezone: Europe/Berlin
  subscriptions:
    email: {host: 127.0.0.1, port: %d, from: "Example Shop <status@example.com>", dkim: {selector: status, key: "${file:dkim.pem}"}}
defaults: {base_url: %q, every: 300ms}
services:
  - {name: checkout, public: {name: Checkout, group: Shop}}
  - {name: search, public: {name: %q, group: Shop}}
  - {name: billing, public: {name: %q}}
journeys:
  - {name: checkout, steps: [{url: /checkout}]}
  - {name: search, steps: [{url: /search}]}
  - {name: billing, steps: [{url: /billing}]}
`, listen, public, relay.smtpPort, target.URL, searchName, billingName))
	record := writeDKIMKey(t, filepath.Join(p.Folder, "dkim.pem"))
	p.Start().AwaitVerdict("checkout", alerting.Healthy)

	b := openTab(t)
	b.visit(public + "subscribe")
	b.inspect("subscribe-form")
	b.fill("[name=email]", ann)
	b.do(chromedp.Click("[value=chosen]"))
	b.press("Send me a confirmation")
	b.await("Tick at least one component")
	b.do(chromedp.Click(`//label[contains(., "Checkout")]`), chromedp.Click(`//label[contains(., "v2")]`))
	b.press("Send me a confirmation")
	b.await("Check your mail")
	b.read(relay.await(ann, "Confirm your subscription"))
	b.press("Review and confirm")
	b.press("Confirm")
	b.await("a•••@example.com gets mail about incidents and maintenance of Checkout")
	b.inspect("subscribe-confirmed")

	target.Set(probetest.Broken, "/checkout")
	outage := relay.await(ann, "[Example Shop] Investigating: Checkout is")
	expectSigned(t, relay.get("/api/v1/message/"+outage.ID+"/raw"), record)
	target.Set(probetest.Up, "/checkout")
	b.read(relay.await(ann, "Resolved: Checkout is"))
	b.press("See the incident")
	b.await("no longer shows a problem")

	p.Call(http.MethodPost, "/api/v1/bulletins", fmt.Sprintf(
		`{"title": "تأخر الفواتير", "impact": "slow", "services": ["billing", "search"], "status": "identified", "body": %q}`,
		"نعمل على **إصلاح** المشكلة.\n\nInvoices are late. See https://example.com/help "+script), http.StatusCreated)
	b.read(relay.await(ann, "Identified: تأخر الفواتير"))
	b.await(script)
	b.inspect("mail-update")
	b.visit(behindProxy(t, p.Admin) + "subscribers")
	b.await(ann)
	b.inspect("subscribers")
	p.Expect("subscribers export --addr "+p.Admin, 0, ann+`,"Checkout, `+billingName)

	p.Kill()
	p.Start()
	b.read(outage)
	b.press("Unsubscribe")
	p.Expect("subscribers --addr "+p.Admin, 0, "1 subscriber,")
	b.inspect("unsubscribe")
	b.press("Stop all mail")
	b.await("You are unsubscribed")
	p.Expect("subscribers --addr "+p.Admin, 0, "0 subscribers,")
	p.Expect("subscribers remove "+ann+" --addr "+p.Admin, 2, "no subscriber has that address")
	if strings.Contains(p.Log.String(), "ann@") {
		t.Error("the log has the address")
	}
}
