package secret

import (
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

var (
	// nameCell is a cell with one or two words, up to the start of the cell beside it.
	nameCell  = lazyregexp.New(`(?i)>\s*['"]?([\w.-]+(?: [\w.-]+)?)['"]?:?\s*(?:</\w+>\s*){0,2}</(?:td|th|dt)>\s*<(?:td|dd)\b[^>]*>`)
	endOfCell = lazyregexp.New(`(?i)</(?:td|dd|tr|table|dl)>`)
	tagOrText = lazyregexp.New(`<[^>]*>?|[^<]+`)
)

// HideInTables hides the text of a cell that stands beside the name of a secret, as in the settings on a debug page.
func HideInTables(markup string) string {
	if !strings.Contains(markup, "</t") && !strings.Contains(markup, "</T") && !strings.Contains(markup, "</dt") {
		return markup
	}
	var spans []span
	end := 0
	for _, match := range nameCell.FindAllStringSubmatchIndex(markup, -1) {
		start := match[1]
		if start < end || !Suggests(markup[match[2]:match[3]]) {
			continue
		}
		end = len(markup)
		if closing := endOfCell.FindStringIndex(markup[start:]); closing != nil {
			end = start + closing[0]
		}
		for _, part := range tagOrText.FindAllStringIndex(markup[start:end], -1) {
			text := strings.TrimSpace(markup[start+part[0] : start+part[1]])
			if text != "" && !strings.HasPrefix(text, "<") && !strings.HasPrefix(text, "${") {
				spans = append(spans, span{start + part[0], start + part[1], Hidden})
			}
		}
	}
	return cover(markup, spans)
}
