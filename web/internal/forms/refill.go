package forms

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// errorID is the id of the element that has the error. forms.js looks for it.
const errorID = "form-error"

var (
	postingForms = cascadia.MustCompile(`form[method="post"]`)
	hiddenFields = cascadia.MustCompile(`input[type="hidden"][name]`)
	typedFields  = cascadia.MustCompile(`input[name]:not([type="hidden"], [type="password"]), select[name], textarea[name]`)
	options      = cascadia.MustCompile(`option`)
	buttons      = cascadia.MustCompile(`button`)
)

// Refused is a form that was sent, and not carried out.
type Refused struct {
	// Action is as in the form's element, such as "silence".
	Action string
	Values url.Values
	// Field is the name of the field that Message may be about.
	Field, Message string
}

// Refill returns a page in which the refused form is filled in and unfolded, and has its error.
// found is false if the page has no such form, or if the form no longer offers something that was chosen.
func Refill(page []byte, refused Refused) (refilled []byte, found bool) {
	document, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return nil, false
	}
	forms := postingForms.MatchAll(document)
	at := slices.IndexFunc(forms, refused.cameFrom)
	if at < 0 {
		return nil, false
	}
	form := forms[at]
	for _, field := range hiddenFields.MatchAll(form) {
		// With its old key, the form is still a copy of one that may have been carried out after all.
		if name := attribute(field, "name"); name == KeyField || name == SeenField {
			set(field, "value", refused.Values.Get(name))
		}
	}
	for _, field := range typedFields.MatchAll(form) {
		if !fill(field, refused.Values[attribute(field, "name")]) {
			return nil, false
		}
	}
	showError(form, refused)
	for outer := range form.Ancestors() {
		if outer.Data == "details" {
			set(outer, "open", "")
		}
	}
	var out bytes.Buffer
	err = html.Render(&out, document)
	return out.Bytes(), err == nil
}

func (r Refused) cameFrom(form *html.Node) bool {
	differs := func(field *html.Node) bool {
		name := attribute(field, "name")
		return name != KeyField && name != BackField && name != SeenField &&
			!slices.Contains(r.Values[name], attribute(field, "value"))
	}
	return attribute(form, "action") == r.Action && !slices.ContainsFunc(hiddenFields.MatchAll(form), differs)
}

// fill gives a field what was sent under its name. It reports whether the field could take it.
func fill(field *html.Node, sent []string) bool {
	kind := attribute(field, "type")
	switch {
	case kind == "checkbox" || kind == "radio":
		setFlag(field, "checked", slices.Contains(sent, valueOf(field, "on")))
	case len(sent) == 0:
	case field.Data == "select":
		return choose(field, sent)
	case field.Data == "textarea":
		for field.FirstChild != nil {
			field.RemoveChild(field.FirstChild)
		}
		field.AppendChild(text(strings.ReplaceAll(sent[0], "\r\n", "\n")))
	default:
		set(field, "value", sent[0])
	}
	return true
}

func choose(list *html.Node, sent []string) (offered bool) {
	for _, option := range options.MatchAll(list) {
		label := ""
		if option.FirstChild != nil {
			label = option.FirstChild.Data
		}
		chosen := slices.Contains(sent, valueOf(option, label))
		setFlag(option, "selected", chosen)
		offered = offered || chosen
	}
	return offered
}

// showError puts the message after the label or the group of its field, or else before the form's button.
// The focus goes there too, so that the browser scrolls to it.
func showError(form *html.Node, refused Refused) {
	message := &html.Node{Type: html.ElementNode, Data: "p"}
	set(message, "id", errorID)
	set(message, "class", "error")
	set(message, "role", "alert")
	message.AppendChild(text(refused.Message))
	set(form, "data-refilled", "")

	fields := typedFields.MatchAll(form)
	at := slices.IndexFunc(fields, func(field *html.Node) bool { return attribute(field, "name") == refused.Field })
	if at < 0 {
		set(message, "tabindex", "-1")
		set(message, "autofocus", "")
		if button := buttons.MatchFirst(form); button != nil {
			button.Parent.InsertBefore(message, button)
		} else {
			form.AppendChild(message)
		}
		return
	}
	field := fields[at]
	set(message, "data-field", refused.Field)
	set(field, "aria-invalid", "true")
	set(field, "aria-describedby", errorID)
	set(field, "autofocus", "")
	row := field
	if row.Parent.Data == "label" {
		row = row.Parent
	}
	if row.Parent.Data == "fieldset" {
		row = row.Parent
	}
	row.Parent.InsertBefore(message, row.NextSibling)
}
