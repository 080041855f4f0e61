package host

import (
	"errors"
	"net"
	"strings"
	"syscall"
	"time"
)

// Resource is something that probe can run short of. Its value is the reason that a dropped run is counted under.
type Resource string

// The resources.
const (
	Descriptors Resource = "descriptors"
	Ports       Resource = "ports"
	Buffers     Resource = "buffers"
	Memory      Resource = "memory"
	CPU         Resource = "cpu"
)

var resources = []Resource{Descriptors, Ports, Buffers, Memory, CPU}

func (r Resource) inWords() string {
	switch r {
	case Descriptors:
		return "file descriptors"
	case Ports:
		return "local ports"
	case Buffers:
		return "socket buffers"
	case CPU:
		return "CPU time"
	default:
		return string(r)
	}
}

// Lack is the error of work that says nothing about a service, because probe itself was short of something.
type Lack struct {
	Of Resource
	// Since is when the series of shortages that this one belongs to began.
	Since time.Time
	cause error
}

func (l *Lack) Error() string { return "probe is short of " + l.Of.inWords() + ": " + l.cause.Error() }
func (l *Lack) Unwrap() error { return l.cause }

// Lack returns a [Lack], and counts it towards the host's [Trouble]. cause is shown to operators.
func (h *Host) Lack(of Resource, cause error) error {
	lack := &Lack{Of: of, Since: time.Now(), cause: cause}
	if h != nil {
		lack.Since = h.record.add(lack, time.Now())
	}
	return lack
}

// Blame returns a [Lack] if err shows that the machine has run out of something, and otherwise err.
func (h *Host) Blame(err error) error {
	if _, known := errors.AsType[*Lack](err); known {
		return err
	}
	if errno, short := shortageIn(err); short {
		return h.Lack(shortages[errno], errno)
	}
	return err
}

// IsLack reports whether err is a [Lack], or would be made one by [Host.Blame].
func IsLack(err error) bool {
	_, known := errors.AsType[*Lack](err)
	_, short := shortageIn(err)
	return known || short
}

var shortages = map[syscall.Errno]Resource{
	syscall.EMFILE:  Descriptors,
	syscall.ENFILE:  Descriptors,
	syscall.ENOBUFS: Buffers,
	syscall.ENOMEM:  Memory,
}

func shortageIn(err error) (syscall.Errno, bool) {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno, shortages[errno] != ""
	}
	// The resolver keeps only the text of what went wrong.
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		for errno := range shortages {
			if strings.HasSuffix(lookup.Err, errno.Error()) {
				return errno, true
			}
		}
	}
	return 0, false
}
