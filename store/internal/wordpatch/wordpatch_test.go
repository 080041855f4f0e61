package wordpatch

import "testing"

func TestAPatchHasOnlyTheWordsThatDiffer(t *testing.T) {
	base := `{"date":"Mon, 1 Jan 2027 10:00:00 GMT","body":"<p>Ray 8a1f-FRA</p>"}`
	text := `{"date":"Mon, 1 Jan 2027 10:00:07 GMT","body":"<p>Ray 東京/9c==</p>"}`
	patch, ok := Between(base, text)
	if !ok || len(patch) != 2 || patch.Apply(base) != text || Shape(base) != Shape(text) {
		t.Errorf("got %v, %v", patch, ok)
	}
}

func FuzzTextsOfOneShapeAlwaysHaveAnExactPatch(f *testing.F) {
	f.Add("a b", "c d")
	f.Add("a b", "a")
	f.Add("", " ")
	f.Add(`x\"`, `\"y`)
	f.Fuzz(func(t *testing.T, base, text string) {
		patch, ok := Between(base, text)
		if ok && patch.Apply(base) != text || !ok && Shape(base) == Shape(text) {
			t.Errorf("got %v, %v", patch, ok)
		}
	})
}
