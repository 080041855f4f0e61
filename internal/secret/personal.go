package secret

import "github.com/probe/probe/internal/lazyregexp"

var (
	emailAddress = lazyregexp.New(`[\pL\pN._+-]+(?:@|%40)(?:[\pL\pN-]+\.)+\pL{2,}`)
	// Cards have 13 to 19 digits, written in one piece or in groups.
	cardNumber = lazyregexp.New(`\d{13,}|\b\d{4}(?:[ -]\d{3,6}){2}(?:[ -]\d{1,5}){1,2}\b|\b\d{4}[ -]\d{6}[ -]\d{4,5}\b`)
	// A Unix time in milliseconds or less has a length that no card which begins with 1 has.
	unixTime    = lazyregexp.New(`^1\d{12}(?:\d{3}){0,2}$`)
	phoneNumber = lazyregexp.New(`\B\+[1-9](?:[ -]?\d){9,14}\b`)
	// Errors of database drivers quote their URL, whose password probe cannot know.
	urlPassword = lazyregexp.New(`(://[^\s/:@]*:)[^\s/]+@`)
)

// HidePersonal masks e-mail addresses, numbers that could be a card's or a phone's, and the passwords in URLs.
// It is for a server's words that go to more people than the answer itself does.
func HidePersonal(text string) string {
	text = urlPassword.ReplaceAllString(text, "${1}"+Hidden+"@")
	text = emailAddress.ReplaceAllString(text, "[e-mail]")
	text = phoneNumber.ReplaceAllString(text, "[number]")
	var spans []span
	for _, at := range cardNumber.FindAllStringIndex(text, -1) {
		start, end := at[0], at[1]
		isFraction := start >= 2 && text[start-1] == '.' && isDigit(text[start-2])
		if !isFraction && !unixTime.MatchString(text[start:end]) {
			spans = append(spans, span{start, end, "[number]"})
		}
	}
	return cover(text, spans)
}
