package subscribers

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"strings"
	"sync"

	"github.com/probe/probe/internal/humanize"
)

// Letter is what a mail says. It is the same for every subscriber.
type Letter struct {
	// Label is a word or two, such as Resolved, and Tone the status page's name for its colour.
	Label string `json:"label,omitempty"`
	Tone  string `json:"tone,omitempty"`
	Title string `json:"title"`
	// Text and HTML are one body in two forms.
	Text  string        `json:"text,omitempty"`
	HTML  template.HTML `json:"html,omitempty"`
	Facts []Fact        `json:"facts,omitempty"`
	// Note says what mail to expect.
	Note string `json:"note,omitempty"`
	// Button is the text of the link to Page, which is relative to the status page.
	Button string `json:"button"`
	Page   string `json:"page,omitempty"`
	// Gathered has the letters that a digest stands for.
	Gathered []Letter `json:"-"`
}

// Fact is a line such as "Affects: Checkout".
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// confirmation holds nothing that the visitor typed or chose, and is the same whether or not the address subscribes.
func confirmation(title, token string) Letter {
	text := "Someone asked for mail about incidents and maintenance from " + title + " to be sent to this address."
	return Letter{
		Title:  "Confirm your subscription",
		Text:   text,
		HTML:   template.HTML("<p>" + template.HTMLEscapeString(text) + "</p>"), //nolint:gosec // the text is escaped
		Note:   "If that was not you, ignore this mail, and nothing will change. The link works for three days.",
		Button: "Review and confirm",
		Page:   ConfirmPage + "?token=" + token,
	}
}

// digest makes one letter of notices. It is headed by the latest.
func digest(notices []placedNotice) Letter {
	latest := notices[len(notices)-1].Letter
	if len(notices) == 1 {
		return latest
	}
	letter := Letter{
		Label: latest.Label, Tone: latest.Tone, Button: "See the current status",
		Title: fmt.Sprintf("%s, and %s", latest.Title, humanize.Count(len(notices)-1, "more update")),
	}
	for _, n := range notices {
		letter.Gathered = append(letter.Gathered, n.Letter)
		letter.Note = cmp.Or(n.Letter.Note, letter.Note)
		if n.Letter.Label != latest.Label {
			letter.Label = ""
			letter.Title = humanize.Count(len(notices), "update")
		}
	}
	return letter
}

// sheet is a letter with its links.
type sheet struct {
	Letter
	Site, Accent                    string
	Home, Link, Manage, Unsubscribe string
}

func (s Settings) sheetOf(e envelope) sheet {
	const defaultAccent = "#2457d6"
	home := strings.TrimSuffix(s.URL, "/") + "/"
	out := sheet{Letter: e.letter, Site: s.Title, Accent: cmp.Or(s.Accent, defaultAccent), Home: home, Link: home + e.letter.Page}
	if e.token != "" {
		out.Manage = home + ManagePage + "?token=" + e.token
		out.Unsubscribe = home + UnsubscribePage + "?token=" + e.token
	}
	return out
}

func (l Letter) headline() string {
	if l.Label == "" {
		return l.Title
	}
	return l.Label + ": " + l.Title
}

func (s sheet) subject() string { return "[" + s.Site + "] " + s.headline() }

func (s sheet) text() string {
	var facts strings.Builder
	for _, fact := range s.Facts {
		fmt.Fprintf(&facts, "%s: %s\n", fact.Name, fact.Value)
	}
	for _, one := range s.Gathered {
		fmt.Fprintf(&facts, "- %s\n  %s\n", one.headline(), s.Home+one.Page)
	}
	var out strings.Builder
	for _, paragraph := range []string{s.headline(), s.Text, facts.String(), s.Button + ":\n" + s.Link, s.Note} {
		if paragraph != "" {
			out.WriteString(strings.TrimSpace(paragraph) + "\n\n")
		}
	}
	if s.Unsubscribe != "" {
		fmt.Fprintf(&out, "-- \nYou subscribed to %s.\nChange what you get: %s\nUnsubscribe: %s\n", s.Site, s.Manage, s.Unsubscribe)
	}
	return out.String()
}

//go:embed letter.html
var letterSource string

var letterTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(letterSource)) })

func (s sheet) html() string {
	var out strings.Builder
	_ = letterTemplate().Execute(&out, s) // a builder cannot fail, and the template reads only fields
	return out.String()
}

// palette is a tone's colours for text and behind it, as on the status page.
type palette struct{ Ink, Wash, DarkInk, DarkWash string }

var palettes = map[string]palette{
	"ok":      {"#146c3f", "#e6f6ed", "#62d296", "#14291f"},
	"warn":    {"#7a5900", "#fdf4d8", "#eec45a", "#2e2712"},
	"partial": {"#9c4405", "#feeddf", "#ffa869", "#332114"},
	"bad":     {"#b3242b", "#fdeaea", "#ff9195", "#36191c"},
	"planned": {"#1f4fc8", "#e8effe", "#8db1ff", "#17233d"},
	"none":    {"#596170", "#eceef2", "#9ba4b3", "#222730"},
}

// Colours are those of the label.
func (s sheet) Colours() palette { return cmp.Or(palettes[s.Tone], palettes["none"]) }
