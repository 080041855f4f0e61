package teams

import "github.com/probe/probe/internal/notify"

type request struct {
	Type        string       `json:"type"`
	Attachments []attachment `json:"attachments"`
}

type attachment struct {
	ContentType string `json:"contentType"`
	Content     card   `json:"content"`
}

type card struct {
	Schema  string `json:"$schema"`
	Type    string `json:"type"`
	Version string `json:"version"`
	// Speak is read aloud by screen readers.
	Speak   string      `json:"speak"`
	Body    []paragraph `json:"body"`
	Actions []button    `json:"actions,omitempty"`
	Teams   display     `json:"msteams"`
}

type display struct {
	Width string `json:"width"`
}

// paragraph is a RichTextBlock, because a TextBlock would read a server's text as Markdown.
type paragraph struct {
	Type    string    `json:"type"`
	Spacing string    `json:"spacing"`
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Weight string `json:"weight,omitempty"`
	Size   string `json:"size,omitempty"`
	Color  string `json:"color,omitempty"`
}

type button struct {
	Type  string `json:"type"`
	Title string `json:"title"`
	URL   string `json:"url"`
}

var colors = map[notify.State]string{notify.Critical: "Attention", notify.Warning: "Warning", notify.Resolved: "Good"}

func newRequest(m notify.Message) request {
	title := notify.Cut(notify.Inert(m.Title), longestTitle)
	c := card{
		Schema:  "http://adaptivecards.io/schemas/adaptive-card.json",
		Type:    "AdaptiveCard",
		Version: "1.2",
		Speak:   title,
		Body:    []paragraph{newParagraph(textRun{Text: title, Weight: "Bolder", Size: "Medium", Color: colors[m.State]})},
		Teams:   display{Width: "Full"},
	}
	for _, line := range m.Lines {
		c.Body = append(c.Body, newParagraph(textRun{Text: line}))
	}
	for _, link := range m.Links {
		if len(link.URL) <= longestLink {
			c.Actions = append(c.Actions, button{Type: "Action.OpenUrl", Title: link.Label, URL: link.URL})
		}
	}
	return request{Type: "message", Attachments: []attachment{{ContentType: "application/vnd.microsoft.card.adaptive", Content: c}}}
}

func newParagraph(run textRun) paragraph {
	run.Type = "TextRun"
	return paragraph{Type: "RichTextBlock", Spacing: "Small", Inlines: []textRun{run}}
}
