package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

func expectPage(t *testing.T, answer *httptest.ResponseRecorder, status int, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if answer.Code != status || !strings.Contains(answer.Body.String(), text) {
			t.Errorf("want %d and %q, got %d:\n%s", status, text, answer.Code, answer.Body)
		}
	}
}

func TestOnlyAPostChangesASubscription(t *testing.T) {
	const multipart = "--b\r\nContent-Disposition: form-data; name=\"List-Unsubscribe\"\r\n\r\nOne-Click\r\n--b--\r\n"
	withMail(t, subscriptions+twoComponents, func(t *testing.T, m *mailing) {
		m.visit(http.MethodPost, "/subscribe", "email=scanned@example.com")
		scanned := m.visit(http.MethodGet, links.FindString(m.latestMail().Text), "")
		expectPage(t, scanned, http.StatusOK, "<button", "s•••@example.com")
		encodings := map[string][2]string{
			ann:              {"application/x-www-form-urlencoded", "List-Unsubscribe=One-Click"},
			"bo@example.com": {"multipart/form-data; boundary=b", multipart},
		}
		for address := range encodings {
			m.subscribe(address)
		}
		m.breakFor(aWhile, "cart.test")
		m.restart(subscriptions + twoComponents)

		for address, encoding := range encodings {
			header := m.expect(address, cartIsDown)[0].Header
			link := strings.Trim(header.Get("List-Unsubscribe"), "<>")
			if header.Get("List-Unsubscribe-Post") != "List-Unsubscribe=One-Click" {
				t.Errorf("the headers are %v", header)
			}
			expectPage(t, m.visit(http.MethodGet, link, ""), http.StatusOK, "Stop all mail")

			manage := strings.Replace(link, "unsubscribe", "subscription", 1)
			expectPage(t, m.visit(http.MethodPost, manage, "follow=chosen"), http.StatusBadRequest, "Tick at least one")
			m.visit(http.MethodPost, manage, "follow=chosen&component="+m.componentID("secret-search"))
			expectPage(t, m.visit(http.MethodGet, manage, ""), http.StatusOK, "maintenance of <bdi>Search</bdi>.")

			expectPage(t, m.visit(http.MethodPost, link[:len(link)-1], encoding[1]), http.StatusNotFound, "cut short")
			for range 2 {
				oneClick := m.visit(http.MethodPost, link, encoding[1], "Content-Type", encoding[0])
				expectPage(t, oneClick, http.StatusOK, "You are unsubscribed")
			}
		}
		m.breakFor(aWhile, "search.test")
		m.expect(ann)
		m.expect("scanned@example.com", "Confirm your subscription")
	})
}

func TestTheFormAnswersAlikeForEveryAddress(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(t *testing.T, m *mailing) {
		answerFor := func(address string) string {
			began := time.Now()
			answer := m.visit(http.MethodPost, "/subscribe", "email="+address)
			return fmt.Sprint(answer.Code, answer.Header(), time.Since(began), strings.ReplaceAll(answer.Body.String(), address, ""))
		}
		m.subscribe(ann)
		stranger := answerFor("bob@example.com")
		if subscriber, limited := answerFor(ann), answerFor("bob@example.com"); subscriber != stranger || limited != stranger {
			t.Errorf("a stranger gets\n%s\na subscriber\n%s\nand a repeat\n%s", stranger, subscriber, limited)
		}
	})
}

func TestARefusedFormKeepsWhatWasTypedAndSendsNothing(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(t *testing.T, m *mailing) {
		cart := m.componentID("secret-cart")
		post := func(form string, headers ...string) *httptest.ResponseRecorder {
			return m.visit(http.MethodPost, "/subscribe", form, headers...)
		}
		expectPage(t, post("email=%22><b>&follow=chosen&component="+cart), http.StatusBadRequest,
			"Enter an address", `value="&#34;&gt;&lt;b&gt;"`, cart+`" checked`)
		expectPage(t, post("email="+ann+"&component=unknown"), http.StatusBadRequest, "Tick at least one", ann)
		expectPage(t, post("email="+ann+"&more="+strings.Repeat("x", 1<<17)), http.StatusBadRequest, "could not be read")
		expectPage(t, post("email="+ann, "Sec-Fetch-Site", "cross-site"), http.StatusForbidden, "from this page")
		m.expect(ann)
		for n := range 10 {
			post(fmt.Sprintf("email=user%d@example.com", n))
		}
		expectPage(t, post("email="+ann), http.StatusTooManyRequests, "try again later", ann)
		m.expect(ann)
	})
}

func TestOperatorsCountExportAndRemoveSubscribers(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(t *testing.T, m *mailing) {
		const formula = "=1+1@example.com"
		m.subscribe(ann, "secret-cart")
		m.subscribe(formula)
		expectPage(t, m.admin(http.MethodGet, "/api/v1/subscriptions", ""), http.StatusOK, `"active":2`)
		expectPage(t, m.admin(http.MethodGet, "/api/v1/subscribers?q=ANN", ""), http.StatusOK, `"components":["Cart"]`)
		expectPage(t, m.admin(http.MethodGet, "/api/v1/subscribers.csv", ""), http.StatusOK, "\n'"+formula+",,", "\n"+ann+",Cart,")
		remove := "/api/v1/subscribers/" + url.PathEscape("Ann@example.com")
		expectPage(t, m.admin(http.MethodDelete, remove, ""), http.StatusOK, "ok")
		m.restart(subscriptions + twoComponents)
		expectPage(t, m.admin(http.MethodDelete, remove, ""), http.StatusNotFound, "no subscriber has")
		expectPage(t, m.admin(http.MethodGet, "/activity", ""), http.StatusOK, "Exported", "2 subscribers", "Removed subscriber")
		if strings.Contains(m.admin(http.MethodGet, "/api/v1/actions", "").Body.String(), "@") {
			t.Error("the record of actions has an address")
		}
	})
}
