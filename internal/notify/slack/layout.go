package slack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	api "github.com/slack-go/slack"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/words"
)

const (
	longestSection = 3000
	longestText    = 3500 // an update fails above 4,000
	longestTitle   = 400

	acknowledgeAction = "probe_acknowledge"
	silenceAction     = "probe_silence"
)

// message has blocks, and the same in text for notifications, screen readers, and for when Slack rejects the blocks.
type message struct {
	text   string
	blocks []api.Block
}

// layout turns notifications into messages.
type layout struct {
	adminURL string
	buttons  bool
}

func markdown(text string) *api.TextBlockObject {
	return api.NewTextBlockObject(api.MarkdownType, text, false, true)
}

func section(text string) api.Block { return api.NewSectionBlock(markdown(text), nil, nil) }

func icon(i alerting.Incident) string {
	switch {
	case i.Resolved():
		return ":white_check_mark:"
	case i.Kind == alerting.Safety:
		return ":no_entry:"
	case cmp.Or(i.Verdict.Severity(), i.Severity) == alerting.Critical:
		return ":red_circle:"
	}
	return ":warning:"
}

func mentions(batch ...alerting.Notification) string {
	const most = 20
	var all []string
	for _, n := range batch {
		for _, who := range n.Mentions {
			if markup, ok := Mention(who); ok && !slices.Contains(all, " "+markup) && len(all) < most {
				all = append(all, " "+markup)
			}
		}
	}
	return strings.Join(all, "")
}

// lead says what the event means, in one line.
func lead(n alerting.Notification) string {
	i := n.Incident
	switch n.Event {
	case alerting.Escalated:
		return "Worse: " + i.Title
	case alerting.Changed:
		return "Now: " + i.Title
	case alerting.Explained:
		return "Why: " + i.Title
	case alerting.Reminder:
		return fmt.Sprintf("Still open after %s: %s", words.Duration(n.At.Sub(i.Since)), i.Title)
	case alerting.Acknowledged:
		return fmt.Sprintf("Acknowledged by %s: %s", i.AcknowledgedBy, i.Title)
	default:
		return notify.Headline(i)
	}
}

// full tells the whole incident.
func (l layout) full(n alerting.Notification) message {
	i := n.Incident
	title := escape(lead(n), longestTitle)
	m := message{
		text:   strings.TrimSpace(title + mentions(n) + "\n" + escape(notify.Story(i), longestText-longestTitle-length(mentions(n)))),
		blocks: []api.Block{section(icon(i) + " *" + title + "*" + mentions(n))},
	}
	if i.Resolved() {
		m.blocks = append(m.blocks, section("It was: "+escape(i.Title, longestTitle)))
	}
	if i.Detail != "" {
		m.blocks = append(m.blocks, section(escape(i.Detail, longestSection)))
	}
	for _, t := range i.Journeys[:min(len(i.Journeys), notify.MostJourneys)] {
		m.blocks = append(m.blocks, section(trouble(t, i.Resolved())))
	}
	if more := len(i.Journeys) - notify.MostJourneys; more > 0 {
		m.blocks = append(m.blocks, section("And "+words.Count(more, "more journey")+"."))
	}
	if relations := notify.Relations(i); len(relations) > 0 {
		m.blocks = append(m.blocks, section(escape(strings.Join(relations, "\n"), longestSection)))
	}
	if why := notify.Why(i.Evidence); len(why) > 0 {
		lead := "*" + escape(why[0], longestSection/4) + "*\n"
		m.blocks = append(m.blocks, section(lead+escape(strings.Join(why[1:], "\n"), longestSection-length(lead))))
	}
	m.blocks = append(m.blocks, l.footer(i)...)
	return m
}

func trouble(t alerting.Trouble, over bool) string {
	if t.Outcome == checks.Pass && !over {
		return code(t.Journey) + " passes again."
	}
	where := code(t.Journey)
	if t.Failure != nil {
		where += ", step " + code(strings.TrimPrefix(t.Failure.Step, "step "))
	}
	return fmt.Sprintf("%s\n%s\n%s since %s", where, codeBlock(notify.Symptom(t)), notify.Tally(t), localTime(t.Since))
}

func (l layout) footer(i alerting.Incident) []api.Block {
	facts := []string{code(cmp.Or(string(i.Verdict), string(i.Kind))), "opened " + localTime(i.OpenedAt)}
	if i.Kind == alerting.Availability {
		facts = slices.Insert(facts, 1, i.Readiness.String())
	}
	for _, f := range []struct {
		applies bool
		text    string
	}{
		{i.Resolved(), "resolved " + localTime(i.ResolvedAt)},
		{i.AcknowledgedBy != "", "acknowledged by " + escape(i.AcknowledgedBy, 100)},
		{i.SuppressedBy != "", "held back by " + code(i.SuppressedBy)},
		{i.Location != "", "seen from " + escape(i.Location, 100)},
		{true, "incident " + i.ID},
	} {
		if f.applies {
			facts = append(facts, f.text)
		}
	}
	elements := []api.MixedElement{markdown(strings.Join(facts, " · "))}
	traceURL := cmp.Or(i.Evidence, &alerting.Evidence{}).TraceURL
	for _, to := range [][2]string{{traceURL, "Trace"}, {i.Runbook, "Runbook"}, {i.Dashboard, "Dashboard"}, {notify.IncidentURL(l.adminURL, i), "Open in probe"}} {
		if markup := link(to[0], to[1]); to[0] != "" && length(markup) <= longestSection {
			elements = append(elements, markdown(markup))
		}
	}
	blocks := []api.Block{api.NewContextBlock("", elements...)}
	if buttons := l.buttonsFor(i); len(buttons) > 0 {
		blocks = append(blocks, api.NewActionBlock("probe_actions", buttons...))
	}
	return blocks
}

func (l layout) buttonsFor(i alerting.Incident) []api.BlockElement {
	if !l.buttons || i.Resolved() {
		return nil
	}
	var buttons []api.BlockElement
	add := func(action, label string) {
		buttons = append(buttons, api.NewButtonBlockElement(action, i.ID, api.NewTextBlockObject(api.PlainTextType, label, false, false)))
	}
	if i.AcknowledgedAt.IsZero() {
		add(acknowledgeAction, "Acknowledge")
	}
	if i.Kind != alerting.Safety && i.SuppressedBy == "" {
		add(silenceAction, "Silence 1h")
	}
	return buttons
}

// brief is a line for the thread of a message that tells the rest.
func (layout) brief(n alerting.Notification) message {
	line := escape(lead(n), longestTitle) + mentions(n)
	return message{text: line, blocks: []api.Block{section(icon(n.Incident) + " " + line), api.NewContextBlock("", markdown(localTime(n.At)))}}
}

// digest lists many incidents with the same event.
func (l layout) digest(batch []alerting.Notification) message {
	const longestLine = 280
	verb := map[alerting.Event]string{
		alerting.Opened: "opened", alerting.Escalated: "got worse", alerting.Changed: "changed", alerting.Reminder: "are still open",
		alerting.Acknowledged: "were acknowledged", alerting.Explained: "have a likely cause", alerting.Resolved: "resolved",
	}[batch[0].Event]
	title := fmt.Sprintf("%d incidents %s", len(batch), verb)
	if location := batch[0].Incident.Location; location != "" {
		title += ", seen from " + location
	}
	m := message{blocks: []api.Block{section("*" + escape(title, longestTitle) + "*" + mentions(batch...))}}
	var subjects []string
	var lines string
	for _, n := range batch {
		i := n.Incident
		text := notify.Headline(i)
		if cause, found := i.Evidence.LikelyCause(); found && !i.Resolved() {
			text += " — " + cause.Text
		} else if len(i.Journeys) > 0 && !i.Resolved() {
			text += " — " + notify.Symptom(i.Journeys[0])
		}
		line := fmt.Sprintf("%s %s (%s)\n", icon(i), escape(text, longestLine), localTime(n.At))
		if length(lines+line) > longestSection {
			m.blocks, lines = append(m.blocks, section(lines)), ""
		}
		lines, subjects = lines+line, append(subjects, i.Subject)
	}
	m.blocks = append(m.blocks, section(lines))
	if l.adminURL != "" {
		m.blocks = append(m.blocks, api.NewContextBlock("", markdown(link(l.adminURL, "Open in probe"))))
	}
	m.text = escape(title+": "+strings.Join(subjects, ", "), longestSection) + mentions(batch...)
	return m
}

// standalone tells a batch without a thread to lean on.
func (l layout) standalone(batch []alerting.Notification) message {
	if len(batch) > 1 {
		return l.digest(batch)
	}
	return l.full(batch[0])
}
