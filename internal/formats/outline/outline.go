// Package outline reads what matters for a diagnosis out of the whole of a body.
package outline

// Outline is a bounded summary of a body.
type Outline struct {
	// Title is that of an HTML page, and Text the start of what a reader of the page sees.
	Title, Text string
	// Error is the server's own words for what went wrong.
	Error string
	// Fields has the type of each field of a JSON body, by its path.
	Fields map[string]string
}

// Of reads a body that has been decoded to UTF-8. hide removes the secrets from a text, and is applied before a text is cut.
func Of(contentType string, body []byte, hide func(string) string) Outline {
	return Outline{}
}
