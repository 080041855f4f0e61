package checks

import (
	"slices"
	"strings"
	"testing"
)

// These tests are about sites that take a quote and an order at one path.

func adviceIn(result Result, s *server) (lines []string) {
	for _, b := range result.Steps[len(result.Steps)-1].Page.Blocked {
		lines = append(lines, strings.ReplaceAll(b.Allow, s.URL, ""))
	}
	return lines
}

func TestItemSendsOnlyTheActionThatItNames(t *testing.T) {
	for _, c := range []struct {
		path, query, contentType, body string // %s is the action
		advice                         string
	}{
		{"/", "?wc-ajax=%s&_wpnonce=abcdef", formType, "", `url: "/?wc-ajax=order"`},
		{"/index.php", "?route=cart/%s&user_token=abc&_=1767", formType, "", `url: "/index.php?route=cart/order"`},
		{"/index.php", "?fn=%s&s=xKqPzRw&h=9f3a7c", formType, "", `url: "/index.php?fn=order"`},
		{"/cart", "?/%s", formType, "", `url: "/cart?/order"`},
		{"/ajax", "", formType, "action=%s&password=hunter", `url: /ajax, form: {action: order}`},
		{"/ajax", "", multipartType, multipartField("action", "%s"), `url: /ajax, form: {action: order}`},
		{"/ajax", "", "application/json", `{"action": "%s"}`, `url: /ajax, form: {action: order}`},
	} {
		as := func(text, action string) string { return strings.ReplaceAll(text, "%s", action) }
		script := func(p *scriptedPage) {
			for _, action := range []string{"order", "quote", "order"} {
				p.send("POST", c.path+as(c.query, action), as(c.body, action), "Content-Type", c.contentType)
			}
		}
		s := serve(t, reply(200, "{}"))
		wide := PageRequest{URL: Text(c.path), ReadOnly: "calculates"}

		advice := adviceIn(runPage(t, s, visit(wide, wide), script), s)

		wantSeen(t, s)
		order := "{method: POST, " + c.advice + ", stop: true}"
		if !slices.Equal(advice, []string{order, strings.Replace(order, "order", "quote", 1)}) {
			t.Errorf("the advice is %q, want %s and its like", advice, order)
		}

		s = serve(t, reply(200, "{}"))
		chooser, _, _ := strings.Cut(as(c.query, "quote"), "&")
		quote := PageRequest{URL: Text(c.path + chooser), ReadOnly: "calculates"}
		if c.body != "" {
			quote.Form = []Field{{"action", "quote"}}
		}

		wantPass(t, runPage(t, s, visit(quote, quote), script))

		wantSeen(t, s, "POST "+c.path+as(c.query, "quote"))
		if got := s.requests()[1].body; got != as(c.body, "quote") {
			t.Errorf("the server got %q", got)
		}
	}
}

func TestItemListedTwiceSendsOneAction(t *testing.T) {
	s := serve(t, reply(200, "{}"))
	item := PageRequest{URL: "/cart", ReadOnly: "calculates"}

	result := runPage(t, s, visit(item, item), func(p *scriptedPage) {
		post := func(at, body, want string) { p.want(p.send("POST", at, body, "Content-Type", formType), want) }
		post("/cart?x=quote&t=1", "n=1", "200")
		post("/cart?x=order&t=2", "n=1", "403")
		post("/cart?x=quote&t=3", "n=1&buy=Buy", "403")
		post("/cart?x=quote&t=4", "n=2", "200")
		post("/cart?x=quote&t=5", "n=3", "403")
		post("/cart?x=quote&t=4", "n=2", "403")
	})

	want := []string{
		`{method: POST, url: "/cart?x=order", stop: true}`, `{method: POST, url: "/cart?x=quote", form: {buy: "*"}, stop: true}`, "", "",
	}
	if got := adviceIn(result, s); !slices.Equal(got, want) {
		t.Fatalf("the advice is %q", got)
	}
	for i, b := range result.Steps[2].Page.Blocked {
		if strings.Contains(b.Reason, "twice") != (i == 3) {
			t.Errorf("request %d was blocked because %s", i, b.Reason)
		}
	}
}

func TestStopFindsItsFieldInTheQueryAndTheBody(t *testing.T) {
	for at, body := range map[string]string{"/ajax": "action=order", "/ajax?action=order": "action=quote"} {
		s := serve(t, reply(200, "{}"))
		quote := PageRequest{URL: "/ajax", Form: []Field{{"action", "*"}}, ReadOnly: "calculates"}
		order := PageRequest{URL: "/ajax", Form: []Field{{"action", "order"}}, Stop: true}

		wantPass(t, runPage(t, s, visit(quote, order), func(p *scriptedPage) {
			p.want(p.send("POST", at, body, "Content-Type", formType, "Upgrade-Insecure-Requests", "1"), "204")
			p.want(p.send("POST", "/ajax", "action=quote", "Content-Type", formType), "200")
		}))

		wantSeen(t, s, "POST /ajax")
	}
}
