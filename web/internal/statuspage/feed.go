package statuspage

import (
	"cmp"
	"encoding/xml"
	"slices"
	"time"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

type atomFeed struct {
	XMLName xml.Name    `xml:"http://www.w3.org/2005/Atom feed"`
	ID      string      `xml:"id"`
	Title   string      `xml:"title"`
	Updated time.Time   `xml:"updated"`
	Author  string      `xml:"author>name"`
	Links   []atomLink  `xml:"link"`
	Entries []atomEntry `xml:"entry"`
}

type atomLink struct {
	Rel  string `xml:"rel,attr"`
	Href string `xml:"href,attr"`
}

type atomEntry struct {
	ID        string      `xml:"id"`
	Title     string      `xml:"title"`
	Published time.Time   `xml:"published"`
	Updated   time.Time   `xml:"updated"`
	Link      atomLink    `xml:"link"`
	Content   atomContent `xml:"content"`
}

type atomContent struct {
	Type string `xml:"type,attr"`
	Body string `xml:",chardata"`
}

// entryContent is what an entry says of an event.
type entryContent struct {
	Event      event
	Affects    string
	Postmortem *public.Postmortem
	Updates    []public.Update
}

// lastChanged lists the events that a feed has room for, starting with the one that changed last.
func (c *catalog) lastChanged() []event {
	events := slices.Clone(c.events())
	slices.SortStableFunc(events, func(a, b event) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	return firstListed(events)
}

// historyFeed has an entry for each incident and maintenance, which is marked as updated whenever anything in it changes.
func (c *catalog) historyFeed() ([]byte, error) {
	feed := c.newFeed("page", "incidents and maintenance", "history.atom")
	for _, e := range c.lastChanged() {
		entry, err := c.entryOf(entryContent{Event: e, Postmortem: e.Postmortem, Updates: e.Updates()})
		if err != nil {
			return nil, err
		}
		entry.ID = "urn:probe:incident:" + e.ID
		entry.Title = e.Title
		if e.IsMaintenance() {
			entry.ID = "urn:probe:maintenance:" + e.ID
			entry.Title = e.Label + ": " + e.Title
		}
		entry.Published = e.announcedAt().UTC()
		entry.Updated = e.UpdatedAt.UTC()
		feed.Entries = append(feed.Entries, entry)
	}
	return c.encode(feed)
}

// message is an update or a post-mortem.
type message struct {
	id, label    string
	at, editedAt time.Time
	content      entryContent
}

func messagesOf(e event) []message {
	var messages []message
	if p := e.Postmortem; p != nil {
		messages = append(messages, message{"postmortem", "Post-mortem", p.At, p.EditedAt, entryContent{Event: e, Postmortem: p}})
	}
	for _, u := range e.Updates() {
		label := cmp.Or(maintenanceLabels[string(u.Stage)], stageLabel(u.Stage))
		messages = append(messages, message{u.ID, label, u.At, u.EditedAt, entryContent{Event: e, Updates: []public.Update{u}}})
	}
	return messages
}

// updatesFeed has an entry for each update. It is for readers, such as chat apps, that announce only new entries.
func (c *catalog) updatesFeed() ([]byte, error) {
	var messages []message
	for _, e := range c.lastChanged() {
		messages = append(messages, messagesOf(e)...)
	}
	slices.SortStableFunc(messages, func(a, b message) int { return b.at.Compare(a.at) })

	feed := c.newFeed("updates", "updates", "updates.atom")
	var previous time.Time
	for _, m := range slices.Backward(firstListed(messages)) {
		entry, err := c.entryOf(m.content)
		if err != nil {
			return nil, err
		}
		entry.ID = "urn:probe:update:" + m.content.Event.ID + ":" + m.id
		entry.Title = m.label + ": " + m.content.Event.Title
		// Slack wants no two entries to have the same second.
		entry.Published = latest(m.at.Truncate(time.Second), previous.Add(time.Second)).UTC()
		entry.Updated = latest(entry.Published, m.editedAt).UTC()
		previous = entry.Published
		feed.Entries = append(feed.Entries, entry)
	}
	slices.Reverse(feed.Entries)
	return c.encode(feed)
}

func (c *catalog) newFeed(kind, subject, path string) atomFeed {
	return atomFeed{
		ID:     "urn:probe:" + kind + ":" + public.ID("page", c.site.Title),
		Title:  c.site.Title + ": " + subject,
		Author: c.site.Title,
		Links:  []atomLink{{Rel: "alternate", Href: c.site.linkTo("")}, {Rel: "self", Href: c.site.linkTo(path)}},
	}
}

func (c *catalog) entryOf(content entryContent) (atomEntry, error) {
	content.Affects = content.Event.affectsInWords()
	body, err := render.Page(templates, "entry", content)
	link := atomLink{Rel: "alternate", Href: c.site.linkTo(content.Event.Path)}
	return atomEntry{Link: link, Content: atomContent{Type: "html", Body: string(body)}}, err
}

// encode dates a feed by its entries, so that its ETag lasts until one of them changes.
func (c *catalog) encode(feed atomFeed) ([]byte, error) {
	for _, entry := range feed.Entries {
		feed.Updated = latest(feed.Updated, entry.Updated)
	}
	if len(feed.Entries) == 0 {
		feed.Updated = c.dayFromToday(0).UTC()
	}
	body, err := xml.MarshalIndent(feed, "", " ")
	return append([]byte(xml.Header), body...), err
}
