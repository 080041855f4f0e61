package web

import (
	"fmt"
	"html"

	"golang.org/x/text/width"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/render"
)

// badgeColours all have enough contrast with white text.
var badgeColours = map[state]string{
	operational: "#1a7f4b", underMaintenance: "#2457d6", noData: "#646b78", degraded: "#8a6500", partialOutage: "#b4500a", majorOutage: "#c62f35",
}

// textWidth is a guess; textLength then makes the text fit it in any font.
func textWidth(text string) int {
	pixels := 0.0
	for _, r := range text {
		if pixels += 6.3; width.LookupRune(r).Kind() == width.EastAsianWide {
			pixels += 5
		}
	}
	return int(pixels)
}

func badge(label, value string, s state) *render.Resource {
	const padding = 7
	label = humanize.Cut(label, 60)
	left, right := textWidth(label)+2*padding, textWidth(value)+2*padding
	return render.NewResource("image/svg+xml", fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img" aria-label="%[4]s: %[5]s">`+
		`<title>%[4]s: %[5]s</title><clipPath id="r"><rect width="%[1]d" height="20" rx="3"/></clipPath>`+
		`<g clip-path="url(#r)"><rect width="%[2]d" height="20" fill="#3b414b"/><rect x="%[2]d" width="%[3]d" height="20" fill="%[6]s"/></g>`+
		`<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">`+
		`<text x="%[7]d" y="14" textLength="%[8]d">%[4]s</text><text x="%[9]d" y="14" textLength="%[10]d">%[5]s</text></g></svg>`,
		left+right, left, right, html.EscapeString(label), html.EscapeString(value), badgeColours[s], padding, left-2*padding, left+padding, right-2*padding))
}
