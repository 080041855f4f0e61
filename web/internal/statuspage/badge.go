package statuspage

import (
	"fmt"
	"html"

	"golang.org/x/text/width"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/public"
)

// badgeColours all have enough contrast with white text.
var badgeColours = map[public.State]string{
	public.Operational:      "#1a7f4b",
	public.UnderMaintenance: "#2457d6",
	public.NoData:           "#646b78",
	public.Degraded:         "#8a6500",
	public.PartialOutage:    "#b4500a",
	public.MajorOutage:      "#c62f35",
}

// textWidth estimates a text's width in pixels. SVG's textLength then makes the text fit that width in any font.
func textWidth(text string) int {
	pixels := 0.0
	for _, r := range text {
		pixels += 6.3
		if width.LookupRune(r).Kind() == width.EastAsianWide {
			pixels += 5
		}
	}
	return int(pixels)
}

// badge draws a label on grey, and a value on the colour of a state.
func badge(label, value string, colourOf public.State) []byte {
	const padding = 7
	label = humanize.Cut(label, 60)
	left := textWidth(label) + 2*padding
	right := textWidth(value) + 2*padding
	label = html.EscapeString(label)
	value = html.EscapeString(value)

	const text = `<text x="%d" y="14" textLength="%d">%s</text>`
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="20"`, left+right)
	svg = fmt.Appendf(svg, ` role="img" aria-label="%[1]s: %[2]s"><title>%[1]s: %[2]s</title>`, label, value)
	svg = fmt.Appendf(svg, `<clipPath id="r"><rect width="%d" height="20" rx="3"/></clipPath>`, left+right)
	svg = fmt.Appendf(svg, `<g clip-path="url(#r)"><rect width="%d" height="20" fill="#3b414b"/>`, left)
	svg = fmt.Appendf(svg, `<rect x="%d" width="%d" height="20" fill="%s"/></g>`, left, right, badgeColours[colourOf])
	svg = append(svg, `<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">`...)
	svg = fmt.Appendf(svg, text, padding, left-2*padding, label)
	svg = fmt.Appendf(svg, text, left+padding, right-2*padding, value)
	return append(svg, `</g></svg>`...)
}
