package subscribers

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

const ann, bo, cy = "ann@example.com", "bo@example.com", "cy@example.com"

func TestOnlyPlainAddressesAreTaken(t *testing.T) {
	for text, want := range map[string]string{
		" Ann.O'Neil+status@Example.COM ": "Ann.O'Neil+status@example.com",
		"ann@bücher.example":              "ann@xn--bcher-kva.example",
		"ann@ｅxample。com":                 ann,

		"": "", "ann": "", "ann@localhost": "", "ann@127.0.0.1": "", "ann@[127.0.0.1]": "", "ann@example.com.": "", ".ann@example.com": "",
		"Ann <ann@example.com>": "", `"ann"@example.com`: "", "ann(x)@example.com": "", "ann%example.org@example.com": "",
		ann + "," + bo: "", ann + "\r\nBcc: " + bo: "", "ann\n@example.com": "", strings.Repeat("a", 65) + "@example.com": "",
	} {
		if got, err := parseAddress(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestNoSpellingClientOrRestartFloodsAMailbox(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		spellings := []string{"annlee@gmail.com", "AnnLee@GMAIL.com", "ann.lee+%d@gmail.com", "a.n.n.lee@googlemail.com"}
		for n := range 100 {
			address := strings.Replace(spellings[n%len(spellings)], "%d", fmt.Sprint(n), 1)
			probetest.Must(t, r.SignUp(address, nil, r.newClient()))
			time.Sleep(time.Minute)
			if n == 9 && len(r.mails()) != 1 {
				t.Errorf("%d mails in ten minutes", len(r.mails()))
			}
			if n%7 == 0 {
				r.crash()
			}
		}
		if got := len(r.mails()); got != mostUnanswered {
			t.Errorf("the mailbox got %d mails", got)
		}
	})
}

func TestTheFormHasALimitForEachClientAndOneForAll(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		next := 0
		admitted := func(tries int, client func(n int) netip.Addr) (count int) {
			for n := range tries {
				next++
				if r.SignUp(numbered(next), nil, client(n)) == nil {
					count++
				}
			}
			return count
		}
		oneNetwork := func(n int) netip.Addr { return netip.MustParseAddr(fmt.Sprintf("2001:db8:0:%x::%x", n, n)) }
		anybody := func(int) netip.Addr { return r.newClient() }
		if got := admitted(50, oneNetwork); got != mostPerHourPerClient {
			t.Errorf("one client signed up %d addresses", got)
		}
		if got := admitted(1000, anybody); got != mostPerHour-mostPerHourPerClient {
			t.Errorf("the others signed up %d", got)
		}
		r.crash()
		if got := admitted(10, anybody); got != 0 {
			t.Errorf("a restart let %d more in", got)
		}
		time.Sleep(time.Hour)
		if got := admitted(1, oneNetwork); got != 1 {
			t.Error("the limit lasts beyond its hour")
		}
	})
}

func TestASubscriberIsAskedLikeAnyoneElseAndNothingChangesUnconfirmed(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.subscribe(ann, "cart")
		again := r.ask("ANN@example.com", "search")
		r.ask(bo)
		mails := r.mails()
		if known, unknown := mails[1].letter, mails[2].letter; known.Title != unknown.Title || known.Text != unknown.Text {
			t.Errorf("a subscriber gets %v, and a stranger %v", known, unknown)
		}
		r.tell("one", "search is down", "search")
		time.Sleep(time.Second)
		r.expect(ann, "")
		r.expect(bo, "")

		_, err := r.Confirm(t.Context(), again)
		probetest.Must(t, err)
		if all := r.Find(""); len(all) != 1 || all[0].Components[0] != "search" {
			t.Errorf("the list is %v", all)
		}
	})
}

func TestLinksOutliveRestartsAndAreNotStored(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		confirming := r.ask(ann)
		r.crash()
		s, err := r.Confirm(t.Context(), confirming)
		probetest.Must(t, err)
		if r.disk.has(confirming[sumLength:]) || r.disk.has(s.Token[sumLength:]) {
			t.Error("a token is stored")
		}
		for _, wrong := range []string{"", confirming, s.Token[:sumLength], s.Token + "0", s.Token[:sumLength] + confirming[sumLength:]} {
			if err := r.Unsubscribe(t.Context(), wrong); !errors.Is(err, ErrBadLink) {
				t.Errorf("%q: %v", wrong, err)
			}
		}

		unused := r.ask(ann)
		r.crash()
		probetest.Must(t, r.Unsubscribe(t.Context(), s.Token))
		probetest.Must(t, r.Unsubscribe(t.Context(), s.Token))
		for _, old := range []string{confirming, unused} {
			if _, err := r.Confirm(t.Context(), old); !errors.Is(err, ErrBadLink) {
				t.Errorf("an old link subscribes again: %v", err)
			}
		}
		if r.disk.has(ann) {
			t.Error("the address is still stored")
		}

		time.Sleep(mailboxRest)
		r.subscribe(ann)
		probetest.Must(t, r.Unsubscribe(t.Context(), s.Token))
		if len(r.Find("")) != 0 {
			t.Error("the link of an earlier subscription does not end the new one")
		}
	})
}

func TestAConfirmationExpires(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		token := r.ask(ann)
		r.stop()
		time.Sleep(signUpLife)
		r.start()
		if _, err := r.Confirm(t.Context(), token); !errors.Is(err, ErrBadLink) || r.Status().Unconfirmed != 0 {
			t.Errorf("got %v", err)
		}
	})
}

func TestAStuckDiskConfirmsNothingAndSendsNoLinkThatWouldBeDead(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		token := r.subscribe(ann)
		r.disk.setStuck(true)
		probetest.Must(t, r.SignUp(bo, nil, r.newClient()))
		if err := r.Unsubscribe(t.Context(), token); !errors.Is(err, ErrUnsaved) || len(r.mails()) != 1 {
			t.Errorf("got %v, and %d mails", err, len(r.mails()))
		}
	})
}
