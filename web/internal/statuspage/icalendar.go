package statuspage

import (
	"bytes"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/probe/probe/web/internal/public"
)

// iCalendar lists maintenance as RFC 5545 says. What was cancelled stays in it, so that calendars learn of that.
func (c *catalog) iCalendar() ([]byte, error) {
	var out calendarWriter
	out.line("BEGIN:VCALENDAR")
	out.line("VERSION:2.0")
	out.line("PRODID:-//probe//status page//EN")
	out.text("NAME", c.site.Title+": maintenance")
	out.text("X-WR-CALNAME", c.site.Title+": maintenance")
	out.line("REFRESH-INTERVAL;VALUE=DURATION:PT1H")
	out.line("X-PUBLISHED-TTL:PT1H")
	// A calendar must hold something, even while there is no maintenance.
	out.line("BEGIN:VTIMEZONE", "TZID:UTC", "BEGIN:STANDARD", "DTSTART:19700101T000000")
	out.line("TZOFFSETFROM:+0000", "TZOFFSETTO:+0000", "END:STANDARD", "END:VTIMEZONE")
	for _, m := range c.view.Maintenance {
		out.event(c.site, c.maintenanceEvent(m), m.Revision)
	}
	out.line("END:VCALENDAR")
	return out.buffer.Bytes(), nil
}

type calendarWriter struct{ buffer bytes.Buffer }

func (w *calendarWriter) event(site Site, e event, revision int) {
	title := site.Title + ": " + e.Title
	status := "CONFIRMED"
	if e.Status == public.Cancelled {
		title = "Cancelled: " + title // not every calendar shows the status
		status = "CANCELLED"
	}
	w.line("BEGIN:VEVENT")
	w.text("UID", e.ID+"@probe")
	w.line("SEQUENCE:" + strconv.Itoa(revision))
	w.time("DTSTAMP", e.UpdatedAt)
	w.time("LAST-MODIFIED", e.UpdatedAt)
	w.time("DTSTART", e.Start)
	if e.End.Unix() > e.Start.Unix() {
		w.time("DTEND", e.End)
	}
	w.text("SUMMARY", title)
	w.text("DESCRIPTION", strings.TrimSpace(e.Description+"\n\n"+e.affectsInWords()))
	if site.URL != "" {
		w.line("URL:" + site.linkTo(e.Path))
	}
	w.line("STATUS:" + status)
	w.line("TRANSP:TRANSPARENT") // it does not make the reader busy
	w.line("END:VEVENT")
}

func (w *calendarWriter) time(name string, t time.Time) {
	w.line(name + ":" + t.UTC().Format("20060102T150405Z"))
}

var calendarEscapes = strings.NewReplacer(`\`, `\\`, ";", `\;`, ",", `\,`, "\n", `\n`, "\t", " ")

func (w *calendarWriter) text(name, value string) {
	w.line(name + ":" + calendarEscapes.Replace(value))
}

// line writes lines without control characters, and folds them between characters to at most 75 bytes.
func (w *calendarWriter) line(lines ...string) {
	const longest = 75
	for _, line := range lines {
		length := 0
		for _, r := range line {
			if unicode.IsControl(r) {
				continue
			}
			if length+utf8.RuneLen(r) > longest {
				w.buffer.WriteString("\r\n ")
				length = 1
			}
			w.buffer.WriteRune(r)
			length += utf8.RuneLen(r)
		}
		w.buffer.WriteString("\r\n")
	}
}
