//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/probe/probe/internal/testkit/probetest"
)

const recordedPassword = "s3same {{ & open"

// newRecordedShop has a sign-in, and a checkout whose fields are hard to tell apart from a recording.
func newRecordedShop(t *testing.T) *site {
	t.Helper()
	s := newSite(t, false)
	s.page("/door", `<meta charset=utf-8><form method=post action=/session>
		<label>Email <input name=email id=who></label>
		<label>Kennwort <input type=password name=word id=what></label><button>Sign in</button>`)
	s.HandleFunc("POST /session", func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("email") != "ada@example.com" || r.PostFormValue("word") != recordedPassword {
			http.Error(w, "Refused", http.StatusForbidden)
			return
		}
		http.Redirect(w, r, "/basket/17", http.StatusSeeOther)
	})
	s.page("/basket/17", `<form method=post action=/orders>
		<label for=country>Country</label><select id=country name=country><option value=de>Germany<option value=fr>France</select>
		<label for=terms>I accept the terms</label><input type=checkbox id=terms name=terms>
		<label>Card number <input name=card id=number></label>
		<input type=hidden name=wrap><gift-wrap><template shadowrootmode=open>
			<button type=button onclick="document.forms[0].wrap.value = 'yes'">Wrap it</button></template></gift-wrap>
		<input type=hidden name=fast>
		<iframe srcdoc="<button onclick='parent.document.forms[0].fast.value = 1'>Send it fast</button>"></iframe>
		<button id=pay>Pay now</button></form>`)
	s.HandleFunc("POST /orders", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Thank you") })
	return s
}

// clickAt uses the mouse, as a person does. The script gives an element, which may be in a frame.
func (b tab) clickAt(script string) {
	b.t.Helper()
	var x, y float64
	_, err := fmt.Sscan(b.text(`(() => { const element = `+script+`, box = element.getBoundingClientRect()
		const frame = element.ownerDocument.defaultView.frameElement?.getBoundingClientRect() ?? {x: 0, y: 0}
		return (frame.x + box.x + box.width / 2) + " " + (frame.y + box.y + box.height / 2) })()`), &x, &y)
	probetest.Must(b.t, err)
	kinds := []input.DispatchMouseEventType{input.DispatchMouseEventTypeMousePressed, input.DispatchMouseEventTypeMouseReleased}
	for _, kind := range kinds {
		event := input.DispatchMouseEventParams{Type: kind, X: x, Y: y, Button: input.MouseButtonLeft, ClickCount: 1}
		_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, event)
		probetest.Must(b.t, err)
	}
}

// recordCheckout goes through the shop while Chromium's own Recorder listens, and returns its export.
func recordCheckout(t *testing.T, s *site) string {
	t.Helper()
	page, tools := startRecording(t, s.URL+"/blank")
	page.visit(s.URL + "/door")
	tools.text(`Promise.all([import("./panels/recorder/models/models.js"), import("./core/sdk/sdk.js")]).then(async ([Models, SDK]) => {
		const target = SDK.TargetManager.TargetManager.instance().primaryPageTarget()
		const selectorTypesToRecord = ["aria", "css", "xpath", "pierce", "text"]
		window.session = new Models.RecordingSession.RecordingSession(target, {title: "checkout", selectorTypesToRecord})
		await session.start()
		return "" })`)
	export := func() string { return tools.text(`JSON.stringify(session.cloneUserFlow(), null, 2)`) }
	awaitRecorded := func(text string) {
		probetest.Eventually(t, "the Recorder to note "+text, func() bool { return strings.Contains(export(), text) })
	}
	page.clickAt("who")
	page.fill("#who", "ada@example.comm"+kb.Backspace+kb.Tab)
	page.fill("#what", recordedPassword+kb.Enter)
	page.await("I accept")
	awaitRecorded("/basket/17")
	page.fill("#country", "F")
	page.clickAt("terms.labels[0]")
	page.clickAt("number")
	page.fill("#number", "4242 4242 4242 4242")
	page.clickAt(`document.querySelector("gift-wrap").shadowRoot.querySelector("button")`)
	page.clickAt(`frames[0].document.querySelector("button")`)
	page.clickAt("pay")
	awaitRecorded("/orders")
	return export()
}

func TestImportedRecordingWalksTheCheckoutAndOrdersNothing(t *testing.T) {
	s := newRecordedShop(t)
	recording := recordCheckout(t, s)
	t.Log(recording)
	s.wantWrites(t, "POST /session", "POST /orders")

	p := probetest.New(t, "")
	path := filepath.Join(p.Folder, "probe.yaml")
	probetest.Must(t, os.Remove(path))
	writeFile(t, filepath.Join(p.Folder, "checkout.json"), recording)
	said := p.Expect("import checkout.json -o probe.yaml", 0, "Run probe check")
	written, err := os.ReadFile(path)
	probetest.Must(t, err)
	config := string(written)
	t.Log(said, config)
	for _, absent := range []string{"s3same", "4242 ", "LOST"} {
		if strings.Contains(said+config, absent) {
			t.Errorf("%q appears", absent)
		}
	}

	p.Env = []string{"SITE_KENNWORT=" + recordedPassword, "SITE_CARD_NUMBER=4000 0000 0000 0002"}
	p.Expect("validate", 0, "")
	p.Expect("check", 1, "/session")
	s.wantWrites(t, "POST /session", "POST /orders")

	// The person declares the sign-in and stops the order, as the import has said.
	const order = `{url: /orders, stop: true, expect: 'body.matches("^country=fr&terms=on&card=4000.*&wrap=yes&fast=1$")'}`
	config = strings.Replace(config, "url: /door\n", "url: /door\n          requests: [{url: /session, read_only: signs in}]\n", 1)
	p.Configure(config[:strings.LastIndex(config, "        expect:")] + "          requests: [" + order + "]\n")
	p.Expect("check", 0, "PASS")
	s.wantWrites(t, "POST /session", "POST /orders", "POST /session")
}
