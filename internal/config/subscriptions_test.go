package config

import (
	"strings"
	"testing"
)

func TestMistakesInSubscriptionsSayWhatToDo(t *testing.T) {
	const url, relay = "url: 'https://status.test', ", "host: smtp.test, from: status@shop.test"
	for page, want := range map[string]string{
		"subscriptions: {email: {" + relay + "}}":                                              "subscriptions needs status_page.url",
		url + "subscriptions: {}":                                                              "email",
		url + "subscriptions: {email: {host: smtp.test}}":                                      "from",
		url + "subscriptions: {email: {" + relay + "}, client_header: 'a b'}":                  "the name of a header",
		url + "subscriptions: {email: {" + relay + ", dkim: {selector: a, key: hush-hush}}}":   "private key as PEM",
		url + "subscriptions: {email: {" + relay + ", dkim: {selector: 'a; b', key: s3cret}}}": "a name as in DNS",
	} {
		_, err := parse(oneJourney + "status_page: {" + page + "}")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v", page, err)
		}
	}
	c := mustParse(t, oneJourney+"listen: {public: off}\nstatus_page: {"+url+"subscriptions: {email: {"+relay+"}}}")
	if c.Subscriptions != nil || !strings.Contains(c.Warnings.Error(), "nobody can subscribe") {
		t.Errorf("without a public listener: %v, %v", c.Subscriptions, c.Warnings)
	}
}
