package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/probe/probe/internal/fleet/bus"
)

// Version is that of the messages which this probe writes, and the newest that it reads.
const Version = 1

// VersionError says that a message comes from a newer probe.
type VersionError struct{ Got, Known int }

func (e *VersionError) Error() string {
	return fmt.Sprintf("the message has version %d, and this probe reads up to version %d; upgrade this probe", e.Got, e.Known)
}

// EncodeReport returns one message, or several if one would be larger than [bus.LargestMessage]. Publish them in order.
// A run that is too large by itself loses detail. Anything else that cannot be sent is left out, and named by the error,
// so the messages are worth publishing even then.
func EncodeReport(r Report) ([][]byte, error) {
	var e encoder
	if r.Outline != nil {
		e.addOutline(r)
	}
	if rest := r.withoutOutline(); r.Outline == nil || rest.size() > 0 {
		e.add(rest)
	}
	return e.messages, e.err
}

// DecodeReport reads one message. The error is a [*VersionError] if a newer probe wrote it.
func DecodeReport(data []byte) (Report, error) {
	var form reportForm
	err := json.Unmarshal(data, &form)
	if err = checkVersion(form.Version, err); err != nil {
		return Report{}, err
	}
	return form.report()
}

// EncodeOrder returns one message, or several if one would be larger than [bus.LargestMessage].
func EncodeOrder(o Order) [][]byte {
	data, _ := marshal(orderForm{Version, o.Heard, o.SendOutline, o.Look, o.Run, o.Resend}) // text and numbers cannot fail
	if len(data) <= bus.LargestMessage {
		return [][]byte{data}
	}
	size := len(o.Heard) + len(o.SendOutline) + len(o.Look) + len(o.Run) + len(o.Resend)
	if size == 1 {
		return nil
	}
	room := size / 2
	var first, second Order
	first.Heard, second.Heard = cutList(o.Heard, &room)
	first.SendOutline, second.SendOutline = cutList(o.SendOutline, &room)
	first.Look, second.Look = cutList(o.Look, &room)
	first.Run, second.Run = cutList(o.Run, &room)
	first.Resend, second.Resend = cutList(o.Resend, &room)
	return slices.Concat(EncodeOrder(first), EncodeOrder(second))
}

// DecodeOrder reads one message. The error is a [*VersionError] if a newer probe wrote it.
func DecodeOrder(data []byte) (Order, error) {
	var form orderForm
	err := json.Unmarshal(data, &form)
	if err = cmp.Or(checkVersion(form.Version, err), checkRanges(form.Resend)); err != nil {
		return Order{}, err
	}
	return Order{Heard: form.Heard, SendOutline: form.SendOutline, Look: form.Look, Run: form.Run, Resend: form.Resend}, nil
}

// checkVersion puts the version before the error of parsing, since a newer version may give a field another type.
func checkVersion(version int, parsing error) error {
	switch {
	case version > Version:
		return &VersionError{Got: version, Known: Version}
	case parsing != nil:
		return fmt.Errorf("the message is malformed: %w", parsing)
	case version < 1:
		return errors.New("the message has no version")
	}
	return nil
}

func checkRanges(ranges []Range) error {
	if slices.ContainsFunc(ranges, func(r Range) bool { return r.First < 0 || r.Last < r.First }) {
		return errors.New("the message has a range of runs that ends before it begins")
	}
	return nil
}

// marshal leaves HTML as it is, since escapes would double the size of a page.
func marshal[Form any](form Form) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(form)
	return out.Bytes(), err
}
