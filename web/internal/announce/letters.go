package announce

import (
	"cmp"
	"strings"
	"time"

	"github.com/yuin/goldmark/util"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

const postmortemStage public.Stage = "post-mortem"

func postmortemOf(i item) public.Update {
	return public.Update{ID: postmortemID, At: i.Postmortem.At, Stage: postmortemStage, Body: i.Postmortem.Body}
}

func letterOf(i item, u public.Update, l look) subscribers.Letter {
	letter := withBody(subscribers.Letter{Title: i.Title}, u.Body)
	if names := namesOf(i); names != "" {
		letter.Facts = append(letter.Facts, subscribers.Fact{Name: "Affects", Value: names})
	}
	if i.window != nil {
		describeMaintenance(&letter, i, u, l)
	} else {
		describeIncident(&letter, i, u, l)
	}
	return letter
}

func describeIncident(letter *subscribers.Letter, i item, u public.Update, l look) {
	add := func(name, value string) {
		letter.Facts = append(letter.Facts, subscribers.Fact{Name: name, Value: value})
	}
	letter.Label = render.Capitalise(string(u.Stage))
	letter.Button = "See the incident"
	letter.Page = "incidents/" + i.ID
	switch u.Stage {
	case postmortemStage:
		letter.HTML = render.Article(u.Body)
	case public.Resolved:
		letter.Tone = public.Operational.Tone()
	default:
		if state := cmp.Or(u.State, i.State); state != public.Operational {
			letter.Tone = state.Tone()
			add("Impact", state.Label())
		}
	}
	add("Began", l.clock(i.StartedAt()))
	if u.Stage == public.Resolved {
		add("Ended", l.clock(u.At))
	} else if u.Stage != postmortemStage && l.clock(u.At) != l.clock(i.StartedAt()) {
		add("Updated", l.clock(u.At))
	}
}

func describeMaintenance(letter *subscribers.Letter, i item, u public.Update, l look) {
	letter.Label = "Maintenance " + strings.ReplaceAll(string(u.Stage), "_", " ")
	letter.Tone = public.UnderMaintenance.Tone()
	letter.Button = "See the maintenance"
	letter.Page = "maintenance/" + i.ID
	switch u.Stage {
	case public.Completed:
		letter.Tone = public.Operational.Tone()
	case public.Cancelled:
		letter.Tone = public.NoData.Tone()
	default:
		if description := i.window.Description; description != "" && description != u.Body {
			*letter = withBody(*letter, u.Body+"\n\n"+description)
		}
	}
	letter.Facts = append(letter.Facts,
		subscribers.Fact{Name: "From", Value: l.clock(i.window.Start)}, subscribers.Fact{Name: "Until", Value: l.clock(i.window.End)})
}

// withBody takes Markdown, which reads well enough as plain text once its backslashes are gone.
func withBody(letter subscribers.Letter, body string) subscribers.Letter {
	letter.Text = string(util.UnescapePunctuations([]byte(body)))
	letter.HTML = render.Markdown(body)
	return letter
}

func namesOf(i item) string {
	if i.window != nil && len(i.Affected) == 0 {
		return "All components"
	}
	var names []string
	for _, a := range i.Affected {
		names = append(names, a.Name)
	}
	return list(names)
}

func list(names []string) string {
	const mostNames = 20
	for at, name := range names {
		names[at] = humanize.Isolate(name)
	}
	return humanize.List(names, mostNames)
}

// clock is in the page's zone, since a mail cannot know its reader's.
func (l look) clock(t time.Time) string {
	return t.In(cmp.Or(l.Zone, time.UTC)).Format("2 Jan 2006, 15:04 MST")
}

func returningNote(hold time.Duration) string {
	return "This problem has come and gone. To spare your inbox, we will not write each time that it does. " +
		"We will tell you that it is over once all has been well for " + humanize.Duration(hold) + "."
}

func routineNote(i item, l look) string {
	return "This maintenance repeats: after this one, the next is on " + l.clock(i.window.Next) + ". " +
		"We will write again only if the plan changes. The status page always shows the next one."
}

// retraction has nothing of the operator's reason, which is private.
func retraction(first subscribers.Notice, l look) subscribers.Letter {
	letter := subscribers.Letter{
		Label: "False alarm", Tone: public.NoData.Tone(), Title: first.Letter.Title, Button: "See the current status",
	}
	return withBody(letter, "We reported this on "+l.clock(first.At)+". It was a false alarm, and we have withdrawn it. "+
		"We are sorry for the trouble.")
}

const correctionLabel = "Correction"

// reinstatement takes a retraction back. It quotes none of probe's own updates, which build on earlier ones.
func reinstatement(i item, u public.Update, l look) subscribers.Letter {
	body := "We withdrew this incident as a false alarm. That was a mistake: the problem is real, and is not over yet."
	if u.Stage == public.Resolved {
		body = "We withdrew this incident as a false alarm. That was a mistake: the problem was real. It is over now."
	}
	if !u.Automatic {
		body += "\n\n" + u.Body
	}
	letter := withBody(letterOf(i, u, l), body)
	letter.Label = correctionLabel
	return letter
}

// allWell says only what the page shows.
func allWell(components []string, l look) subscribers.Letter {
	letter := subscribers.Letter{
		Label: public.Operational.Label(), Tone: public.Operational.Tone(), Title: "All systems", Button: "See the current status",
	}
	var names []string
	for _, c := range l.Named(components) {
		names = append(names, cmp.Or(c.FullName, c.Name))
	}
	letter.Title = cmp.Or(list(names), letter.Title)
	return withBody(letter, "The status page no longer shows what we last wrote to you about.")
}
