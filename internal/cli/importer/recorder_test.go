package importer

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// recorded is an export that opens the shop, and then has these steps.
func recorded(steps ...string) string {
	const opening = `{"type": "setViewport", "width": 1100, "height": 700, "deviceScaleFactor": 1, "isMobile": false},
		{"type": "navigate", "url": "https://shop.test/", "assertedEvents": [{"type": "navigation", "url": "https://shop.test/"}]}`
	return `{"title": "Buy a mug", "steps": [` + strings.Join(append([]string{opening}, steps...), ",\n") + `]}`
}

// on is a step on an element. A selector with " >> " in it is a chain.
func on(kind, more string, selectors ...string) string {
	var chains []string
	for _, selector := range selectors {
		chains = append(chains, "["+strings.ReplaceAll(fmt.Sprintf("%q", selector), " >> ", `", "`)+"]")
	}
	return fmt.Sprintf(`{"type": %q, "target": "main", "selectors": [%s]%s}`, kind, strings.Join(chains, ", "), more)
}

func click(selectors ...string) string {
	return on("click", `, "offsetX": 3.5, "offsetY": 4`, selectors...)
}

func change(value string, selectors ...string) string {
	return on("change", fmt.Sprintf(`, "value": %q`, value), selectors...)
}

func key(name string) string { return chord(name, "") }

// chord has more steps while the key is down.
func chord(name, meanwhile string) string {
	if meanwhile != "" {
		meanwhile += ","
	}
	return fmt.Sprintf(`{"type": "keyDown", "key": %q}, %s {"type": "keyUp", "key": %[1]q}`, name, meanwhile)
}

func leadsTo(address string) string {
	return fmt.Sprintf(`, "assertedEvents": [{"type": "navigation", "url": %q, "title": ""}]`, address)
}

var recorderExamples = []example{
	makes(recorded(), "name: Buy a mug\ntimeout: 30s\nbase_url: https://shop.test\n", "url: /\nviewport: 1100x700", "Run probe check",
		"!requests:", "!LOST", "!Note"),

	// Locators.
	makes(recorded(click("aria/Pay", "[data-testid='pay']", "text/Pay")), "- click: {test_id: pay}"),
	makes(recorded(click("aria/Pay", "[data-cy='pay']")), `- click: {css: '[data-cy=''pay'']'}`),
	makes(recorded(click(`aria/Pay[role="button"]`, "#pay")), "- click: {role: button, name: Pay}"),
	makes(recorded(click("aria/\uf07a Add to the basket", "#add", "text/Add to the")), "- click: {text: Add to the basket}"),
	makes(recorded(click("aria/Cart", "a.icon", "xpath///html/body/a")), "- click: {role: link, name: Cart}"),
	makes(recorded(click("aria/Go", "form > input[type='submit']")), "- click: {role: button, name: Go}"),
	makes(recorded(click("aria/Close", "#close", `xpath///*[@id="close"]`)), `- click: {css: '#close'}`, "!Note"),
	makes(recorded(click("li:nth-of-type(2) > span", "text/Blue mug")), "- click: {text: Blue mug}"),
	makes(recorded(click(`aria/Cart >> aria/[role="image"]`, "li:nth-of-type(2) svg")), "li:nth-of-type(2) svg", "by its place"),
	makes(recorded(click(`xpath///*[@id="cart"]/div[2]/a`)), `[id="cart"] > div:nth-of-type(2) > a`),
	makes(recorded(click("xpath//html/body/p")), "- click: {css: html > body > p}"),
	makes(recorded(click("shop-cart >> #buy", "pierce/#buy")), `- click: {css: '#buy'}`, "!Note"),
	makes(recorded(click("shop-cart >> button", "pierce/shop-cart >> pierce/button")), "- click: {css: button}", "every shadow root"),
	makes(recorded(`{"type": "hover", "frame": [0, 1], "selectors": ["#menu"]}`), `- hover: {css: '#menu'}`),
	makes(recorded(click(`xpath///a[contains(., "x")]`)), "LOST", "none of its selectors", "!do:"),
	makes(recorded(click(`aria/{{ a }} ${B}[role="link"]`)), `{{ "{{" }} a }} $${B}`),

	// Typing.
	makes(recorded(click("aria/Search", "#q"), change("m", "aria/Search", "#q"), key("u"), chord("Shift", key("G")), key("Backspace"),
		change("mug", "aria/Search", "#q", "text/m"), key("ArrowDown"), key("Enter")),
		"do:\n- fill: {label: Search, value: mug}\n- press: ArrowDown\n- press: Enter\n", "!LOST"),
	makes(recorded(change("a", "#q"), key("Enter"), change("b", "#q")), "value: a}\n- press: Enter\n- fill"),
	makes(recorded(change("a", "#note"), key("Enter"), change("a\nb", "#note")), "do:\n- fill: {css: '#note', value: \"a\\nb\"}\n"),
	makes(recorded(on("doubleClick", "", "#qty"), chord("Meta", key("a")), change("", "#qty")),
		"do:\n- fill: {css: '#qty', value: \"\"}\n"),
	makes(recorded(change("Ada", "#name"), key("Tab"), key("L"), change("Lyon", "#city")), "Ada}\n- press: Tab\n- fill", "!LOST"),
	makes(recorded(click("aria/Wrap", "select"), change("red", "aria/Wrap", "select")), "do:\n- select: {label: Wrap, value: red}"),
	makes(recorded(click("form > label", "text/I agree to"), click("aria/I agree to it", "#agree")), "do:\n- click: {css: '#agree'}\n"),
	makes(recorded(click("form > label", "text/Express"), click("aria/Express checkout", "form > button")),
		"do:\n- click: {text: Express}\n"),
	makes(recorded(change("Ada", "first-name >> #name"), change("Byron", "last-name >> #name")), "value: Ada", "value: Byron"),
	makes(recorded(on("change", `, "value": "Ada", "frame": [0]`, "#name"), on("change", `, "value": "Byron", "frame": [1]`, "#name")),
		"value: Ada", "value: Byron"),
	makes(recorded(chord("Control", click("#a")+","+click("#b"))), "LOST", "step 4 (click)", "step 5 (click)", "no key held"),
	makes(recorded(`{"type": "keyDown", "key": "Alt"}`, click("#a"), key("Alt")), "- click: {css: '#a'}", "!LOST"),
	makes(recorded(change("on", "aria/Gift", "input[type='checkbox']")), "- check: {label: Gift}"),
	makes(recorded(key("/"), change("mug", "#q")), "LOST", "step 3 (keyDown)"),
	makes(recorded(chord("Control", key("Enter"))), "LOST", "!press: Enter"),

	// Secrets.
	makes(recorded(change("hunt", "aria/Password", "#p"), click("#other"), change("hunter2!", "aria/Password", "#p", "text/hunt"),
		click("aria/Password", "#p", "text/hunter2!"), click("#show", "text/hunter2!"), click("p", "text/Is hunter2! right?")),
		"{label: Password, value: '${SHOP_PASSWORD}'}", "SHOP_PASSWORD: what was typed into Password", "!hunt"),
	makes(recorded(change("geheim", "aria/Kennwort", "#user_kennwort"), change("sesame", "aria/密码", "div > input")),
		"${SHOP_KENNWORT}", "${SHOP_INPUT}", "!geheim", "!sesame"),
	makes(recorded(change("4242 4242 4242 4242", "#note"), change("737", "aria/CVC", "#c"), change("Byron", "aria/Mother's maiden name"),
		change("918273", "aria/Email code"), change("69001", "aria/Postal code"), change("a@b.test", "#user_email")),
		"${SHOP_CARD_NUMBER}", "!4242", "!737", "!Byron", "!918273", `"69001"`, "a@b.test"),
	makes(recorded(click("div > input", "text/autofilled"), click("#\\:r1\\:", "text/autofilled")), "!autofilled"),
	makes(recorded(change("sehr geheim", "aria/Kennwort", "#k"), click("form > label", "text/Kennwort sehr")), "form > label", "!sehr"),
	makes(recorded(change("geheim", "aria/E-Mail-Kennwort", "#a"), change("sesamo", "aria/Clave de email", "#b"),
		change("kaimen", "aria/Email 密码", "#c"), change("ouvre", "input.state"), change("mima", "input[name='密码']")),
		"!geheim", "!sesamo", "!kaimen", "!ouvre", "!mima"),
	makes(recorded(change("mug", "aria/Search all products", "#a"), change("a@b.test", "aria/Your e-mail address *", "#b"),
		change("Lyon", "input[name='city']"), change("ada", "aria/Username or Email Address")),
		"value: mug", "a@b.test", "Lyon", "value: ada"),
	makes(recorded(click("#pin"), key("§"), key("¶")), "LOST", "!§", "!¶"),
	makes(recorded(`{"type": "navigate", "url": "https://me:hunter2@shop.test/in?token=abcdef123#/cart?access_token=xyz98765"}`),
		"/in?token=${SHOP_TOKEN}#/cart?access_token=${SHOP_ACCESS_TOKEN}", "user: me", "!hunter2", "!abcdef123", "!xyz98765"),

	// Pages.
	makes(recorded(on("click", leadsTo("https://pay.test/orders/81?key=hunter2"), "#buy"), click("#pay")),
		"allow_origins:\n- https://pay.test", "- click: {css: '#buy'}\n- see: {css: '#pay'}\nexpect:", "/orders/[0-9]+",
		"- name: /orders/81\nbrowser:\ndo:\n- click: {css: '#pay'}", "!hunter2", "!Note"),
	makes(recorded(`{"type": "keyDown", "key": "Enter"}, {"type": "keyUp", "key": "Enter"`+leadsTo("https://shop.test/found")+`}`),
		"- press: Enter\nexpect:", "/found", "end with see"),
	makes(recorded(on("click", leadsTo("https://shop.test/done"), "#buy"), on("waitForElement", "", "text/Thank you")),
		"- see: {text: Thank you}\nexpect:", "!name: /done"),
	makes(recorded(`{"type": "setViewport", "width": 375, "height": 667, "isMobile": true}`, click("#menu")), "viewport: phone", "375x667"),
	makes(recorded(`{"type": "click", "target": "https://pay.test/frame?s=hunter2", "selectors": [["#ok"]]}`),
		"- https://pay.test", "cannot act in a popup", "!hunter2", "!LOST"),
	makes(`{"title": "", "timeout": 5000, "steps": [{"type": "navigate", "url": "chrome://new-tab-page/"}, `+click("#a")+`,
		{"type": "navigate", "url": "http://shop.test"}]}`, "name: shop.test", "browser's own pages", "before the first page", "timeouts"),

	// What is left out.
	makes(recorded(`{"type": "scroll", "y": 90}, {"type": "emulateNetworkConditions", "latency": 9}, {"type": "close"}`),
		"scrolling is left out", "not throttled", "closing the tab", "!LOST"),
	makes(recorded(on("waitForElement", `, "visible": false`, ".spinner")), "LOST", "!see:"),
	makes(recorded(on("waitForElement", `, "count": 3, "operator": "=="`, "li")), "- see: {css: li}", "LOST"),
	makes(recorded(on("waitForElement", `, "properties": {"value": "hunter2"}`, "#a")), "LOST", "!hunter2"),
	makes(recorded(`{"type": "waitForExpression", "expression": "pw == 'hunter2'"}, {"type": "customStep", "name": "a"}, {"type": "new"}`),
		"step 3 (waitForExpression)", "step 4 (customStep)", "step 5 (new)", "LOST", "!hunter2"),
	makes(recorded(click("#a"), on("doubleClick", "", "#a")), "do:\n- click: {css: '#a'}\nexpect", "clicks once"),
	makes(recorded(on("click", `, "button": "secondary"`, "#a")), "LOST", "!do:"),
	makes(recorded(on("click", leadsTo("https://shop.test/a"), "#a"), `{"type": "click", "target": "https://pay.test/"}`), "LOST"),
	makes(recorded(`{"type": "close", "target": "https://pay.test/"}`), "LOST", "popup"),
}

func TestRecorder(t *testing.T) { wantExamples(t, Options{}, recorderExamples) }

func TestRecordingInAnyOrderLoadsAndHidesItsPassword(t *testing.T) {
	steps := []string{
		click("#a"), click("aria/PIN", "#p", "text/hunter2"), click("p > b", "text/PIN hunter2"), click(), on("doubleClick", "", "#p"),
		change("hunter2", "aria/PIN", "#p"), change("", "#q"), change("hunter2", "text/hunt"), change("x", "aria/ ", "pierce/", "xpath/"),
		key("Enter"), key("h"), chord("Shift", key("Tab")), on("waitForElement", "", "#a"), on("hover", leadsTo(""), "#a"),
		on("click", leadsTo("https://pay.test/{{a}}/hunter2?p=hunter2"), "#a"), `{"type": "scroll"` + leadsTo("https://shop.test/b") + `}`,
		`{"type": "navigate", "url": "https://other.test//a b#{{c}}"}`, `{"type": "navigate", "url": "file:///a"}`, `{"type": "setViewport"}`,
		`{"type": "keyDown", "key": "Tab", "target": "https://pay.test/"}`, `{"type": "click", "target": "popup"}`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		chosen := []string{steps[5]}
		for range random.IntN(8) {
			chosen = append(chosen, steps[random.IntN(len(steps))])
		}
		random.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
		wantParts(t, imported(t, recorded(chosen...), Options{}), "!hunter2")
	}
}

func FuzzRecorder(f *testing.F) { fuzz(f, recorderExamples, Options{Format: "recorder"}) }
