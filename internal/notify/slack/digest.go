package slack

import (
	"fmt"
	"strings"

	api "github.com/slack-go/slack"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify"
)

// digest lists many incidents with the same event. As many as fit get a line, and the rest are counted and named.
func (l layout) digest(batch []alerting.Notification) message {
	title := escape(notify.DigestTitle(batch), longestTitle)
	m := message{text: title + ": " + subjects(batch) + mentions(batch...)}
	var footer []api.Block
	if l.adminURL != "" {
		m.text += "\n" + link(l.adminURL, "Open in probe")
		footer = append(footer, api.NewContextBlock("", markdown(link(l.adminURL, "Open in probe"))))
	}
	lines := make([]string, len(batch))
	for i, n := range batch {
		lines[i] = digestLine(n)
	}
	for shown := len(batch); shown >= 0; shown-- {
		m.blocks = append([]api.Block{section("*" + title + "*" + mentions(batch...))}, sections(lines[:shown])...)
		if rest := batch[shown:]; len(rest) > 0 {
			m.blocks = append(m.blocks, section(fmt.Sprintf("And %d more: %s", len(rest), subjects(rest))))
		}
		m.blocks = append(m.blocks, footer...)
		if m.fits() {
			break
		}
	}
	return m
}

func digestLine(n alerting.Notification) string {
	const longestLine = 280
	i := n.Incident
	text := notify.WithUnconfirmed(escape(notify.Headline(i)+notify.DigestReason(i), longestLine), i)
	if i.Withheld != "" && !i.Resolved() {
		text += " · customers have not been told: " + code("probe incident publish "+i.ID)
	}
	return fmt.Sprintf("%s %s (%s)\n", icon(i), text, localTime(n.At))
}

// subjects names every incident, and fits in a section.
func subjects(batch []alerting.Notification) string {
	const separator, forLead = ", ", 100
	names := make([]string, len(batch))
	for i, n := range batch {
		names[i] = escape(n.Incident.Subject, (longestSection-forLead)/len(batch)-len(separator))
	}
	return strings.Join(names, separator)
}

// sections packs lines into as few blocks as will hold them.
func sections(lines []string) []api.Block {
	var blocks []api.Block
	var text string
	for _, line := range lines {
		if len(text)+len(line) > longestSection {
			blocks = append(blocks, section(text))
			text = ""
		}
		text += line
	}
	if text != "" {
		blocks = append(blocks, section(text))
	}
	return blocks
}
