// Package formtest reads the dashboard's pages and fills in their forms, as a browser without JavaScript would.
package formtest

import (
	"net/url"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// Find returns the elements that a CSS selector matches.
func Find(root *html.Node, selector string) []*html.Node {
	return cascadia.MustCompile(selector).MatchAll(root)
}

// Attribute returns "" if the element lacks it.
func Attribute(element *html.Node, name string) string {
	for _, a := range element.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// Text returns all the text in an element.
func Text(element *html.Node) string {
	var text strings.Builder
	for node := range element.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return text.String()
}

// Parse reads a page. Any text is HTML, and a string can always be read.
func Parse(page string) *html.Node {
	document, _ := html.Parse(strings.NewReader(page))
	return document
}

// SentBy is what a browser would send for a form as it stands.
func SentBy(form *html.Node) url.Values {
	values := url.Values{}
	for _, field := range Find(form, `input[name]:not([type=checkbox], [type=radio]), input[checked]`) {
		values.Add(Attribute(field, "name"), Attribute(field, "value"))
	}
	for _, field := range Find(form, "textarea") {
		values.Add(Attribute(field, "name"), Text(field))
	}
	for _, list := range Find(form, "select") {
		chosen := append(Find(list, "option[selected]"), Find(list, "option")...)[0]
		values.Add(Attribute(list, "name"), Attribute(chosen, "value"))
	}
	return values
}

const typedText = `Ünï <b>"cöde"</b> & more`

// FilledIn is what is sent for a form after someone types into its empty fields, picks the last option and ticks the last box.
func FilledIn(form *html.Node) url.Values {
	values := SentBy(form)
	for _, field := range Find(form, `input[name]:not([type]), input[type=text], textarea`) {
		if Attribute(field, "value") == "" { // a value that is given, such as a zone, may be the only kind that will do
			values.Set(Attribute(field, "name"), typedText)
		}
	}
	for _, option := range Find(form, "select option:last-of-type") {
		for list := range option.Ancestors() {
			if list.Data == "select" {
				values.Set(Attribute(list, "name"), Attribute(option, "value"))
			}
		}
	}
	for _, box := range Find(form, `input[type=checkbox], input[type=radio]`) {
		values.Set(Attribute(box, "name"), Attribute(box, "value"))
	}
	return values
}

// Walk follows the links from the overview, and returns a few pages of each kind by their relative addresses.
func Walk(get func(address string) string) map[string]*html.Node {
	const mostOfAKind = 6
	pages := map[string]*html.Node{}
	seen := map[string]bool{"": true}
	ofKind := map[string]int{}
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		page := Parse(get(queue[0]))
		pages[queue[0]] = page
		for _, link := range Find(page, "a[href]") {
			address, _, _ := strings.Cut(strings.TrimPrefix(Attribute(link, "href"), "./"), "#")
			kind, query, _ := strings.Cut(address, "?")
			if !seen[address] && !strings.ContainsAny(kind, "/.") && !strings.Contains(query, "&") && ofKind[kind] < mostOfAKind {
				seen[address] = true
				ofKind[kind]++
				queue = append(queue, address)
			}
		}
	}
	return pages
}
