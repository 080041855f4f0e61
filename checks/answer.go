package checks

import "time"

// Answer is what came back for a step. It is bounded in size and holds no secrets, but it can hold personal data.
// Its maps and slices are shared between copies: do not modify them.
type Answer struct {
	// Status is the HTTP status, also of a WebSocket's upgrade. It is zero when no answer came, and for other protocols.
	Status int `json:"status"`
	// URL is where the redirects ended. If a token server refused the step its token, the answer is that server's.
	URL string `json:"url"`
	// Address is the IP address and port that answered, or that did not. It is empty if a proxy chose it.
	Address string `json:"address,omitempty"`
	// OneOfSeveral says that no connection was made, and that the name has other addresses like this one. It is not stored.
	OneOfSeveral bool `json:"-"`
	// Certificate names the server's own certificate, also one that was refused.
	Certificate string `json:"certificate,omitempty"`
	// Headers has the names in lower case. The values of a repeated header are joined with commas.
	Headers map[string]string `json:"headers"`
	// Body is the start of the body, as text. Size counts the bytes of all that came, and Cut says that Body lacks some.
	Body string `json:"body"`
	Size int    `json:"size"`
	Cut  bool   `json:"cut,omitempty"`

	// The rest is read from the whole body, and not only from its start.

	// Title is that of an HTML page, and Text the start of what a reader of the page sees.
	Title string `json:"title,omitempty"`
	Text  string `json:"text,omitempty"`
	// Error is the server's own words for what went wrong.
	Error string `json:"error,omitempty"`
	// Fields has the type of each field of a JSON body, by its path, such as "items[].price": "number". It is empty if
	// only a part of the body was read.
	Fields map[string]string `json:"fields,omitempty"`
}

// PassingAnswer is a step's answer in the last run that passed.
type PassingAnswer struct {
	Answer
	// At is when that run started.
	At time.Time `json:"at"`
	// BodyAt is zero unless the body, and what is read from it, is that of an earlier passing run, which started then.
	// A large body that keeps changing is read only now and then.
	BodyAt time.Time `json:"body_at,omitzero"`
	// Passes counts the passing runs in a row, up to the last. Steady says, for each header, in how many of the last of
	// those the header had this same value, and SteadyAddress says so of the address. They are not stored.
	Passes        int            `json:"-"`
	Steady        map[string]int `json:"-"`
	SteadyAddress int            `json:"-"`
}
