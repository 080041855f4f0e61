package statuspage

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/public"
)

func statusBadge(component public.Component) []byte {
	return badge(humanize.Cut(component.FullName, longestBadgeName), component.State.Label(), component.State)
}

func uptimeBadge(component public.Component) []byte {
	label := humanize.Cut(component.FullName, longestBadgeName) + " uptime " + uptimePeriod(component)
	return badge(label, cmp.Or(component.Uptime, "no data"), public.NoData)
}

const longestBadgeName = 60

// badgeColours all have enough contrast with white text.
var badgeColours = map[public.State]string{
	public.Operational:      "#1a7f4b",
	public.UnderMaintenance: "#2457d6",
	public.NoData:           "#646b78",
	public.Degraded:         "#8a6500",
	public.PartialOutage:    "#b4500a",
	public.MajorOutage:      "#c62f35",
}

// textWidth estimates the pixels that a text takes in 11px Verdana, the widest of a badge's fonts.
// The text is centred and never stretched to fit, since that would cramp it, and part the letters of Arabic.
func textWidth(text string) int {
	pixels := 0.0
	for _, r := range text {
		kind := width.LookupRune(r).Kind()
		switch {
		case unicode.In(r, unicode.Mn, unicode.Cf):
		case strings.ContainsRune("ijl'", r):
			pixels += 3.1
		case strings.ContainsRune(" ftrIJ.,:;!()/-", r):
			pixels += 4.2
		case strings.ContainsRune("mwMW%@…", r), kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			pixels += 11
		case unicode.IsUpper(r):
			pixels += 8
		default:
			pixels += 6.8
		}
	}
	return int(math.Ceil(pixels))
}

// badge draws a label on grey, and a value on the colour of a state.
func badge(label, value string, colourOf public.State) []byte {
	const padding = 8
	left := textWidth(label) + 2*padding
	right := textWidth(value) + 2*padding
	label = html.EscapeString(label)
	value = html.EscapeString(value)

	const text = `<text x="%d" y="14">%s</text>`
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="20"`, left+right)
	svg = fmt.Appendf(svg, ` role="img" aria-label="%[1]s: %[2]s"><title>%[1]s: %[2]s</title>`, label, value)
	svg = fmt.Appendf(svg, `<clipPath id="r"><rect width="%d" height="20" rx="3"/></clipPath>`, left+right)
	svg = fmt.Appendf(svg, `<g clip-path="url(#r)"><rect width="%d" height="20" fill="#3b414b"/>`, left)
	svg = fmt.Appendf(svg, `<rect x="%d" width="%d" height="20" fill="%s"/></g>`, left, right, badgeColours[colourOf])
	svg = append(svg, `<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">`...)
	svg = fmt.Appendf(svg, text, left/2, label)
	svg = fmt.Appendf(svg, text, left+right/2, value)
	return append(svg, `</g></svg>`...)
}
