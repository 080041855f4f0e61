package seal

import (
	"bytes"
	"errors"
	"testing"
)

func TestAShortSecretNeverSealsADocument(t *testing.T) {
	const short, long = "hunter2", "a-token-of-at-least-24-characters"
	if _, err := NewKey("", short); !errors.Is(err, ErrNoSecret) {
		t.Errorf("a short secret gave %v", err)
	}
	ours, ourErr := NewKey(short, long)
	theirs, theirErr := NewKey(long)
	if err := errors.Join(ourErr, theirErr); err != nil {
		t.Fatal(err)
	}
	document := []byte("ann@example.com")
	box := ours.Seal(document)
	if opened, err := theirs.Open(box); err != nil || !bytes.Equal(opened, document) || bytes.Contains(box, document) {
		t.Errorf("the box %q opened as %q, with %v", box, opened, err)
	}
	box[len(box)-1]++
	if _, err := theirs.Open(box); err == nil {
		t.Error("a box that was changed has opened")
	}
}
