package statuspage

import (
	"encoding/xml"
	"fmt"
	"strings"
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

func (s Site) feed(view public.View, now time.Time) ([]byte, error) {
	feed := atomFeed{
		ID:      "urn:probe:page:" + public.ID("page", s.Title),
		Title:   s.Title + ": incidents",
		Updated: now.UTC().Truncate(time.Second),
		Author:  s.Title,
		Links:   []atomLink{{Rel: "alternate", Href: s.linkTo("")}, {Rel: "self", Href: s.linkTo("history.atom")}},
	}
	for _, i := range firstListed(view.Incidents) {
		feed.Entries = append(feed.Entries, s.feedEntry(i))
	}
	body, err := xml.MarshalIndent(feed, "", " ")
	return append([]byte(xml.Header), body...), err
}

func (s Site) feedEntry(i public.Incident) atomEntry {
	var content strings.Builder
	for _, u := range i.Updates {
		stage := render.Capitalise(string(u.Stage))
		fmt.Fprintf(&content, "<p><strong>%s</strong>, %s</p>%s", stage, u.At.Format("2 Jan 2006, 15:04 UTC"), render.Markdown(u.Body))
	}
	return atomEntry{
		ID:        "urn:probe:incident:" + i.ID,
		Title:     i.Title,
		Published: i.StartedAt(),
		Updated:   i.Latest().At,
		Link:      atomLink{Rel: "alternate", Href: s.linkTo("history#" + i.ID)},
		Content:   atomContent{Type: "html", Body: content.String()},
	}
}
