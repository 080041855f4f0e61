package forms

import (
	"slices"

	"golang.org/x/net/html"
)

func text(data string) *html.Node { return &html.Node{Type: html.TextNode, Data: data} }

func lookUp(element *html.Node, name string) (value string, found bool) {
	for _, a := range element.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func attribute(element *html.Node, name string) string {
	value, _ := lookUp(element, name)
	return value
}

// valueOf is what a browser sends for an option or a box. implied stands in for a missing value.
func valueOf(element *html.Node, implied string) string {
	if value, found := lookUp(element, "value"); found {
		return value
	}
	return implied
}

func set(element *html.Node, name, value string) {
	unset(element, name)
	element.Attr = append(element.Attr, html.Attribute{Key: name, Val: value})
}

func unset(element *html.Node, name string) {
	element.Attr = slices.DeleteFunc(element.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func setFlag(element *html.Node, name string, on bool) {
	unset(element, name)
	if on {
		set(element, name, "")
	}
}
