//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/probe/probe/internal/testkit/probetest"
)

// tab is a page in real Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// openTab starts a browser of its own, so that its page is always in the foreground. Its clock is in Tokyo.
func openTab(t *testing.T, flags ...chromedp.ExecAllocatorOption) tab {
	t.Helper()
	flags = append(flags, chromedp.DefaultExecAllocatorOptions[:]...)
	flags = append(flags,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Env("TZ=Asia/Tokyo"))
	if os.Geteuid() == 0 {
		flags = append(flags, chromedp.NoSandbox)
	}
	ctx, cancelTime := context.WithTimeout(context.Background(), 15*time.Minute)
	ctx, cancelBrowser := chromedp.NewExecAllocator(ctx, flags...)
	ctx, cancelTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { cancelTab(); cancelBrowser(); cancelTime() })
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	probetest.Must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) visit(url string) { b.t.Helper(); b.do(chromedp.Navigate(url)) }

// text evaluates a script that gives a string.
func (b tab) text(script string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	probetest.Must(b.t, err)
	return text
}

// await waits for text in the page. An evaluation can fail while the page is navigating.
func (b tab) await(text string) {
	b.t.Helper()
	probetest.Eventually(b.t, "the page to show "+text, func() bool {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState == "complete" ? document.body.innerText : ""`))
		return strings.Contains(shown, text)
	})
}

// press clicks the first button or link whose text starts with the label, and waits for the page that it leads to.
// A label that ends in an ellipsis opens a fold.
func (b tab) press(label string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, probetest.Patience)
	defer cancel()
	b.ctx = ctx
	if strings.HasSuffix(label, "…") {
		b.do(chromedp.Click(fmt.Sprintf(`((//button|//a|//summary)[starts-with(normalize-space(), %q)])[1]`, label)))
		return
	}
	selector := fmt.Sprintf(`(//button|//a)[starts-with(normalize-space(), %q)]`, label)
	if b.isSentInPlace(selector) {
		b.do(chromedp.Click("(" + selector + ")[1]"))
		b.until(`!document.querySelector("[aria-busy]")`)
		return
	}
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click("("+selector+")[1]"))
	probetest.Must(b.t, err)
}

// isSentInPlace reports whether an XPath finds the button of a form that the dashboard sends without leaving the page.
func (b tab) isSentInPlace(path string) bool {
	b.t.Helper()
	element := fmt.Sprintf(`document.evaluate(%q, document, null, XPathResult.FIRST_ORDERED_NODE_TYPE).singleNodeValue`, path)
	b.until(element)
	return b.text(`String(typeof managed == "string" && `+element+`.form?.matches(managed))`) == "true"
}

// until waits for a script to give something true. An evaluation can fail while the page is navigating.
func (b tab) until(condition string) {
	b.t.Helper()
	probetest.Eventually(b.t, condition, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && Boolean(`+condition+`)`))
		return holds
	})
}

func (b tab) fill(selector, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// inspect checks the page on a desktop and a phone, in light and dark. With $SCREENSHOTS set, it saves pictures there.
func (b tab) inspect(name string) {
	b.t.Helper()
	axe, err := os.ReadFile(filepath.Join(os.Getenv("NODE_PATH"), "axe-core", "axe.min.js"))
	probetest.Must(b.t, err)
	b.text(string(axe) + `;""`)
	for _, look := range []struct {
		device, scheme string
		width          int64
	}{{"phone", "dark", 375}, {"phone", "light", 375}, {"desktop", "dark", 1280}, {"desktop", "light", 1280}} {
		b.do(chromedp.EmulateViewport(look.width, 700))
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		probetest.Must(b.t, err)
		if problems := b.text(`axe.run({resultTypes: ["violations"]}).then(result => [
			...result.violations.filter(v => ["serious", "critical"].includes(v.impact))` +
			`.map(v => v.id + " at " + v.nodes[0].html.slice(0, 150)),
			document.documentElement.scrollWidth > innerWidth && "the page scrolls sideways",
			document.querySelector("main script") && "outside text has become a script",
			[...document.styleSheets].some(sheet => !sheet.cssRules.length) && "a style sheet is missing",
			performance.getEntriesByType("resource").some(r => !r.name.startsWith(location.origin + "/prefix/")) && ` +
			`"a request left the prefix",
		].filter(Boolean).join("; "))`); problems != "" {
			b.t.Errorf("%s on a %s, %s: %s", name, look.device, look.scheme, problems)
		}
		if folder := os.Getenv("SCREENSHOTS"); folder != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			probetest.Must(b.t, err)
			file := filepath.Join(folder, fmt.Sprintf("%s-%s-%s.png", name, look.device, look.scheme))
			probetest.Must(b.t, os.WriteFile(file, picture, 0o600))
		}
	}
}
