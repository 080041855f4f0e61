package announce

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/web/internal/public"
)

// inbox is a queue with one subscriber, whose mail goes out only when deliver is called.
type inbox struct {
	topics        map[string]subscribers.Topic
	last, through int64
	told          map[string]int64
	got           []subscribers.Notice
}

func (q *inbox) Topics() []subscribers.Topic { return slices.Collect(maps.Values(q.topics)) }
func (q *inbox) Forget(id string)            { delete(q.topics, id) }
func (q *inbox) IsSender() bool              { return true }

func (q *inbox) Announce(topics ...subscribers.Topic) []subscribers.Topic {
	for _, t := range topics {
		for at := range t.Notices {
			if t.Notices[at].Number == 0 {
				q.last++
				t.Notices[at].Number = q.last
			}
		}
		t.Notices = slices.Clone(t.Notices)
		q.topics[t.ID] = t
	}
	return topics
}

func (q *inbox) deliver() {
	var unsent []subscribers.Notice
	for _, t := range q.topics {
		unsent = append(unsent, t.Notices...)
	}
	unsent = slices.DeleteFunc(unsent, func(n subscribers.Notice) bool { return n.Number <= q.through })
	slices.SortFunc(unsent, func(a, b subscribers.Notice) int { return int(a.Number - b.Number) })
	for _, n := range unsent {
		isFor := n.ToFollowers || slices.ContainsFunc(n.ToTold, func(id string) bool { return q.told[id] != 0 })
		if isFor && !n.Withdrawn && (n.Repeats == 0 || q.told[n.About] < n.Repeats) {
			q.told[n.About] = n.Number
			q.got = append(q.got, n)
		}
	}
	q.through = q.last
}

// world is one component whose outage keeps returning, and what operators do about it.
type world struct {
	now       time.Time
	incidents []public.Incident // oldest first
	absent    map[string]string // hidden or retracted, by id
	updates   int
	history   strings.Builder
}

func (w *world) add(i *public.Incident, stage public.Stage, automatic bool) {
	w.updates++
	u := public.Update{ID: fmt.Sprint("u", w.updates), At: w.now, Stage: stage, Automatic: automatic}
	i.Updates = slices.Insert(slices.Clone(i.Updates), 0, u)
}

func (w *world) view() (view public.View, isDown bool) {
	for _, i := range slices.Backward(w.incidents) {
		switch w.absent[i.ID] {
		case "":
			view.Incidents = append(view.Incidents, i)
			isDown = isDown || !i.Resolved()
		case "retracted":
			view.Retracted = append(view.Retracted, i.ID)
		}
	}
	view.Components = []public.Component{{ID: "cart", State: public.Operational}}
	if isDown {
		view.Components[0].State = public.MajorOutage
	}
	return view, isDown
}

func (w *world) change(random *rand.Rand) {
	actions := []string{"begin", "begin", "end", "end", "update", "resolve", "delete", "hidden", "retracted", "show", "show"}
	action := actions[random.IntN(len(actions))]
	if len(w.incidents) == 0 || action == "begin" && w.incidents[len(w.incidents)-1].Resolved() {
		i := public.Incident{ID: fmt.Sprint("i", len(w.incidents)), State: public.MajorOutage, Components: []string{"cart"}}
		w.add(&i, public.Investigating, true)
		w.incidents = append(w.incidents, i)
		fmt.Fprintln(&w.history, w.now.Format(time.TimeOnly), "begin", i.ID)
		return
	}
	i := &w.incidents[max(0, len(w.incidents)-1-random.IntN(5)/3)]
	switch {
	case action == "end" && !i.Resolved(), action == "resolve":
		w.add(i, public.Resolved, action == "end")
	case action == "update":
		w.add(i, public.Identified, false)
	case action == "delete" && !i.Latest().Automatic:
		i.Updates = i.Updates[1:]
		i.EditedAt = w.now
	case action == "hidden", action == "retracted":
		w.absent[i.ID] = action
	case action == "show":
		delete(w.absent, i.ID)
	default:
		return
	}
	fmt.Fprintln(&w.history, w.now.Format(time.TimeOnly), action, i.ID)
}

// Whatever operators do, and however late mail goes out, a subscriber ends up believing what the page shows.
func TestTheLastMailIsNeverLeftUntrue(t *testing.T) {
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := &world{now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), absent: map[string]string{}}
		q := &inbox{topics: map[string]subscribers.Topic{}, told: map[string]int64{}}
		a := newAnnouncer(q, w.now)
		look := func(after time.Duration) {
			view, _ := w.view()
			a.follow(view, w.now)
			w.now = w.now.Add(after)
		}
		for range 2 + random.IntN(12) {
			w.change(random)
			look(time.Second)
			look(time.Duration(random.IntN(20)) * time.Minute)
			if random.IntN(3) > 0 {
				q.deliver()
				w.history.WriteString("  delivered\n")
			}
			if random.IntN(5) == 0 {
				a = newAnnouncer(q, w.now)
			}
		}
		for range 3 {
			look(longestHold)
		}
		settled := q.last
		look(0)
		q.deliver()

		// A retraction takes back what was said of one incident, and leaves the rest standing.
		var believed []subscribers.Notice
		var mails strings.Builder
		for _, n := range q.got {
			fmt.Fprintln(&mails, n.At.Format(time.TimeOnly), n.About, n.Letter.Label)
			if n.Claim == "" {
				believed = slices.DeleteFunc(believed, func(earlier subscribers.Notice) bool { return earlier.About == n.About })
			} else {
				believed = append(believed, n)
			}
		}
		lastOf := map[string]string{} // claims, by story
		for _, n := range believed {
			for _, s := range a.stories {
				if s.lastAbout(n.About) != nil {
					lastOf[s.id] = n.Claim
				}
			}
		}
		believesDown := slices.ContainsFunc(slices.Collect(maps.Values(lastOf)), isOngoing)
		if _, isDown := w.view(); believesDown != isDown || q.last != settled {
			t.Fatalf("seed %d: down is %t after\n%sand the mails were\n%s", seed, isDown, &w.history, &mails)
		}
	}
}

func TestUndoingARetractionSaysThatTheRetractionWasWrong(t *testing.T) {
	w := &world{now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), absent: map[string]string{}}
	q := &inbox{topics: map[string]subscribers.Topic{}, told: map[string]int64{}}
	a := newAnnouncer(q, w.now)
	w.incidents = []public.Incident{{ID: "i", State: public.MajorOutage, Components: []string{"cart"}}}
	w.add(&w.incidents[0], public.Investigating, true)
	w.incidents[0].Updates[0].Body = "The problem is worse than we last reported."
	for _, absence := range []string{"", "retracted", ""} {
		w.absent["i"] = absence
		view, _ := w.view()
		a.follow(view, w.now)
		q.deliver()
	}
	last := q.got[len(q.got)-1].Letter
	if len(q.got) != 3 || last.Label != "Correction" || !strings.Contains(last.Text, "a mistake") || strings.Contains(last.Text, "worse") {
		t.Errorf("mails: %+v", q.got)
	}
}
