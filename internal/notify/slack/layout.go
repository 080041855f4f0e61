package slack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	api "github.com/slack-go/slack"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

const (
	longestSection = 3000
	longestText    = 3900   // an update fails above 4,000
	longestBlocks  = 12_000 // as JSON; a message fails above about 13,200
	longestTitle   = 400
	longestLinks   = 2000
	longestMembers = 1000 // for each list of them

	acknowledgeAction = "probe_acknowledge"
	silenceAction     = "probe_silence"
	publishAction     = "probe_publish"
)

// message has blocks, and the same in text for notifications, screen readers, and for when Slack rejects the blocks.
type message struct {
	text   string
	blocks []api.Block
}

func (m message) fits() bool { return len(notify.Encode(m.blocks)) <= longestBlocks }

// layout turns notifications into messages.
type layout struct {
	adminURL string
	buttons  bool
}

func markdown(text string) *api.TextBlockObject {
	return api.NewTextBlockObject(api.MarkdownType, text, false, true)
}

func section(text string) api.Block { return api.NewSectionBlock(markdown(text), nil, nil) }

var icons = map[notify.State]string{
	notify.Critical: ":red_circle:", notify.Warning: ":warning:", notify.Watching: ":eyes:", notify.Resolved: ":white_check_mark:",
}

func icon(i alerting.Incident) string {
	if i.Kind == alerting.Safety && !i.Resolved() {
		return ":no_entry:"
	}
	return icons[notify.StateOf(i)]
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

// full describes the whole incident. Its longest parts are cut until it fits.
func (l layout) full(n alerting.Notification) message {
	const leastRoom = 200
	title := escape(notify.Lead(n), longestTitle)
	head := title + mentions(n)
	links := strings.Join(l.links(n.Incident), " · ")
	// The links are in the text too, since Mattermost shows nothing else.
	story := escape(notify.PageStory(n, longestMembers), longestText-len(head)-len(links))
	lines := slices.DeleteFunc([]string{head, story, links}, func(line string) bool { return line == "" })
	m := message{text: strings.Join(lines, "\n")}
	for room := longestSection; room >= leastRoom; room = room * 3 / 4 {
		m.blocks = []api.Block{section(icon(n.Incident) + " *" + title + "*" + mentions(n))}
		m.blocks = slices.Concat(m.blocks, members(n, room), body(n.Incident, room), l.footer(n))
		if m.fits() {
			break
		}
	}
	return m
}

// members lists the services that share a page.
func members(n alerting.Notification, room int) []api.Block {
	if len(n.Members) == 0 {
		return nil
	}
	// The lines share one section, and each is cut by itself so that a long list hides no other.
	lines := notify.Members(n, min(room, longestMembers))
	for i, line := range lines {
		lines[i] = escape(line, longestSection/len(lines)-1)
	}
	return []api.Block{section(strings.Join(lines, "\n"))}
}

// body gives each part of the story at most room bytes.
func body(i alerting.Incident, room int) []api.Block {
	i = notify.WithoutRepeats(i)
	var blocks []api.Block
	if i.Resolved() {
		blocks = append(blocks, section("It was: "+escape(i.Title, longestTitle)))
	}
	if i.Detail != "" {
		blocks = append(blocks, section(escape(i.Detail, room)))
	}
	for _, t := range i.Journeys[:min(len(i.Journeys), notify.MostJourneys)] {
		blocks = append(blocks, section(trouble(t, i.Resolved(), room)))
	}
	if more := len(i.Journeys) - notify.MostJourneys; more > 0 {
		blocks = append(blocks, section("And "+humanize.Count(more, "more journey")+"."))
	}
	if relations := notify.Relations(i); len(relations) > 0 {
		blocks = append(blocks, section(escape(strings.Join(relations, "\n"), room)))
	}
	if why := notify.Why(i.Evidence); len(why) > 0 {
		cause := "*" + escape(why[0], longestSection/4) + "*\n"
		blocks = append(blocks, section(cause+escape(strings.Join(why[1:], "\n"), min(room, longestSection-len(cause)))))
	}
	return blocks
}

// links returns the incident's links as markup. A link that is too long is left out, since it cannot be cut.
func (l layout) links(i alerting.Incident) []string {
	var links []string
	room := longestLinks
	for _, to := range notify.Links(l.adminURL, i) {
		if markup := link(to.URL, to.Label); len(markup) <= room {
			links = append(links, markup)
			room -= len(markup)
		}
	}
	return links
}

func trouble(t alerting.Trouble, over bool, room int) string {
	if t.Outcome == checks.Pass && !over {
		return code(t.Journey) + " " + escape(notify.PassesAgain(t), room)
	}
	where := code(t.Journey)
	if t.Failure != nil && t.Failure.Step != "" {
		where += ", step " + code(strings.TrimPrefix(t.Failure.Step, "step "))
	}
	symptom := codeBlock(notify.Symptom(t), room/2)
	return fmt.Sprintf("%s\n%s\n%s since %s", where, symptom, escape(notify.Tally(t), room), localTime(t.Since))
}

func (l layout) footer(n alerting.Notification) []api.Block {
	i := n.Incident
	facts := []string{code(cmp.Or(string(i.Verdict), string(i.Kind))), "opened " + localTime(i.OpenedAt)}
	if i.Kind == alerting.Availability && !i.OnlyCheckIns() {
		facts = slices.Insert(facts, 1, i.Readiness.String())
	}
	for _, f := range []struct {
		applies bool
		text    string
	}{
		{i.Resolved(), notify.Ended(i) + " " + localTime(i.ResolvedAt)},
		{i.AcknowledgedBy != "", "acknowledged by " + escape(i.AcknowledgedBy, 100)},
		{i.SuppressedBy != "", "held back by " + holdInWords(i.SuppressedBy)},
		{i.Location != "", "seen from " + escape(i.Location, 100)},
		{true, "incident " + i.ID},
	} {
		if f.applies {
			facts = append(facts, f.text)
		}
	}
	elements := []api.MixedElement{markdown(strings.Join(facts, " · "))}
	for _, markup := range l.links(i) {
		elements = append(elements, markdown(markup))
	}
	blocks := []api.Block{api.NewContextBlock("", elements...)}
	if buttons := l.buttonsFor(n); len(buttons) > 0 {
		blocks = append(blocks, api.NewActionBlock("probe_actions", buttons...))
	}
	return blocks
}

// holdInWords leaves out a silence's id, which means nothing to a reader.
func holdInWords(suppressedBy string) string {
	switch kind, name, _ := strings.Cut(suppressedBy, ":"); kind {
	case "silence":
		return "a silence"
	case "pause":
		return "the pause of " + code(name)
	default:
		return "the " + kind + " " + code(name)
	}
}

func (l layout) buttonsFor(n alerting.Notification) []api.BlockElement {
	const longestName = 50 // a label has 75 characters
	i := n.Incident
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
		label := "Silence 1h"
		if len(n.Members) > 0 {
			label = "Silence only " + humanize.Cut(i.Service, longestName) + " 1h"
		}
		add(silenceAction, label)
	}
	if i.Withheld != "" {
		label := "Publish"
		if len(n.Members) > 0 {
			label = "Publish only " + humanize.Cut(i.Service, longestName)
		}
		add(publishAction, label)
	}
	return buttons
}

// brief is a short message, for an incident that an earlier message describes in full.
func (l layout) brief(n alerting.Notification) message {
	line := notify.WithUnconfirmed(escape(notify.Lead(n), longestTitle), n.Incident) + mentions(n)
	// With any of these events the cause counts as told, so no Explained will follow.
	tellsCause := n.Event == alerting.Explained || n.Event == alerting.Escalated || n.Event == alerting.Reminder
	if cause, found := n.Incident.Evidence.LikelyCause(); found && tellsCause {
		line += "\nLikely cause: " + escape(cause.Text, longestSection/4)
	}
	context := []api.MixedElement{markdown(localTime(n.At))}
	if address := notify.IncidentURL(l.adminURL, n.Incident); address != "" {
		context = append(context, markdown(link(address, "Open in probe")))
	}
	blocks := append([]api.Block{section(icon(n.Incident) + " " + line)}, members(n, longestMembers)...)
	if len(n.Members) > 0 {
		line += "\n" + escape(strings.Join(notify.Members(n, longestMembers), "\n"), longestText-len(line)-1)
	}
	return message{text: line, blocks: append(blocks, api.NewContextBlock("", context...))}
}

// standalone is the message for a batch that has no thread.
func (l layout) standalone(batch []alerting.Notification) message {
	if len(batch) > 1 {
		return l.digest(batch)
	}
	return l.full(batch[0])
}
