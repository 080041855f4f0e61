//go:build e2e

package e2e

import (
	"fmt"
	"slices"

	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// The icons by which Slack's messages are told apart.
const (
	paged       = ":red_circle:"
	quarantined = ":no_entry:"
	warned      = ":warning:"
	resolved    = ":white_check_mark:"
)

// says reports whether a message had all the words when it was posted.
func says(m slacktest.Message, words ...string) bool {
	return hasAll(m.FirstText+m.FirstBlocks, words...)
}

func messagesWith(slack *slacktest.Server, words ...string) []slacktest.Message {
	return slices.DeleteFunc(slack.Messages(), func(m slacktest.Message) bool { return !says(m, words...) })
}

func (f *fleet) awaitMessage(words ...string) slacktest.Message {
	f.t.Helper()
	probetest.Eventually(f.t, fmt.Sprint("Slack to say ", words), func() bool { return len(messagesWith(f.slack, words...)) > 0 })
	return messagesWith(f.slack, words...)[0]
}

// awaitResolution waits for the resolution in a message's thread, and checks that the thread has no other, and no page.
func (f *fleet) awaitResolution(first slacktest.Message) slacktest.Message {
	f.t.Helper()
	replies := func(icon string) []slacktest.Message {
		return slices.DeleteFunc(messagesWith(f.slack, icon), func(m slacktest.Message) bool { return m.ThreadTS != first.TS })
	}
	probetest.Eventually(f.t, "the resolution of "+first.FirstText, func() bool { return len(replies(resolved)) > 0 })
	if ends := replies(resolved); len(ends) > 1 {
		f.t.Errorf("%d resolutions of %s", len(ends), first.FirstText)
	}
	for _, m := range replies(paged) {
		if m.Broadcast {
			f.t.Errorf("this has paged again: %s", m.FirstText)
		}
	}
	return replies(resolved)[0]
}

// awaitEnd waits for an incident's resolution, and checks that all about its service is in that one thread.
func (f *fleet) awaitEnd(service string, first slacktest.Message) slacktest.Message {
	f.t.Helper()
	end := f.awaitResolution(first)
	for _, m := range messagesWith(f.slack, service) {
		if m.TS != first.TS && m.ThreadTS != first.TS {
			f.t.Errorf("this is not in the thread of %s: %s", service, m.FirstText)
		}
	}
	return end
}
