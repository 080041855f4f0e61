package secret

import (
	"strings"
	"testing"
)

func TestReworkedSecretsAreHiddenOnlyOnRequest(t *testing.T) {
	s := NewSet(func(value string) []string { return []string{value} })
	for value, label := range map[string]string{
		"4242424242424242": "${CARD}", "737": "${CVC}", "vouchsecret91": "${VOUCHER}", "pass&wörd": "${PASSWÖRD}",
		"https://shop.example.com/hook/k3x9q2m7ab55": "${HOOK}",
	} {
		s.Add(value, label)
	}
	for text, want := range map[string]string{
		"Card 4242 4242 4242 4242.":         "Card ${CARD}.",
		"4242&nbsp;4242%204242-4242":        "${CARD}",
		"Security code 737, of 17370":       "Security code ${CVC}, of 17370",
		"Code VOUCHSECRET91":                "Code ${VOUCHER}",
		"Short vouchsecret…, …secret91":     "Short ${VOUCHER}…, …${VOUCHER}",
		`"vouchsecre"... is not valid JSON`: `"${VOUCHER}"... is not valid JSON`,
		"cut vouchsecret9 ouchsecret91":     "cut ${VOUCHER} ${VOUCHER}",
		"<p>vouchs<b>ecret91</b></p>":       "<p>${VOUCHER}</b></p>",
		`<a title="VOUCHSECRET91">`:         `<a title="${VOUCHER}">`,
		"1 < 2 PASS&amp;WÖRD":               "1 < 2 ${PASSWÖRD}",
		"https://shop.example.com/cart 737": "https://shop.example.com/cart ${CVC}",
		"vouchsafe 4242 secret 737":         "vouchsafe 4242 secret ${CVC}",
	} {
		if got := Hide(text, s, Reworked); got != want || Hide(got, s, Reworked) != want {
			t.Errorf("%q became %q, want %q, also if it is hidden twice", text, got, want)
		}
		if got := NewHider(100, s, Reworked).Hide(text); got != want {
			t.Errorf("a hider made %q of %q", got, text)
		}
		if got := Hide(text, s); got != text && !strings.Contains(text, "secret 737") {
			t.Errorf("%q became %q unasked", text, got)
		}
	}
}
