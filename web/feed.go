package web

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"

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

// latestIncidents is as many as Statuspage lists.
const latestIncidents = 50

func (s Site) feed(view publicView, now time.Time) ([]byte, error) {
	feed := atomFeed{
		ID: "urn:probe:page:" + publicID("page", s.Title), Title: s.Title + ": incidents", Updated: now.UTC().Truncate(time.Second), Author: s.Title,
		Links: []atomLink{{"alternate", s.linkTo("")}, {"self", s.linkTo("history.atom")}},
	}
	for _, i := range view.Incidents[:min(len(view.Incidents), latestIncidents)] {
		var content strings.Builder
		for _, u := range i.Updates {
			fmt.Fprintf(&content, "<p><strong>%s</strong>, %s</p>%s", render.Capitalise(string(u.Stage)), u.At.Format("2 Jan 2006, 15:04 UTC"), render.Markdown(u.Body))
		}
		feed.Entries = append(feed.Entries, atomEntry{
			ID: "urn:probe:incident:" + i.ID, Title: i.Title, Published: i.StartedAt(), Updated: i.Latest().At,
			Link: atomLink{"alternate", s.linkTo("history#" + i.ID)}, Content: atomContent{"html", content.String()},
		})
	}
	body, err := xml.MarshalIndent(feed, "", " ")
	return append([]byte(xml.Header), body...), err
}
