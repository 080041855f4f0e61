package answer

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/net/html"

	"github.com/probe/probe/internal/host"
)

// HTML returns the body as a parsed page.
func (a *Answer) HTML() (*html.Node, error) {
	if a.Unusable != nil {
		return nil, a.Unusable
	}
	if a.page == nil && a.pageErr == nil {
		a.page, a.pageErr = a.parseHTML()
	}
	return a.page, a.pageErr
}

func (a *Answer) parseHTML() (*html.Node, error) {
	if err := a.MakeRoom(sizeOfHTML(a.Body)); err != nil {
		return nil, err
	}
	return html.Parse(&pageFeed{of: a, rest: a.Body})
}

// sizeOfHTML estimates the memory of a parsed page, on the high side for ordinary ones.
func sizeOfHTML(document []byte) int {
	return 2*len(document) + 160*bytes.Count(document, []byte{'<'}) + 48*bytes.Count(document, []byte{'='})
}

// pageFeed hands a page to the parser in pieces, so that it can be stopped. The parser copies every formatting element
// that was left open into each new paragraph, so a page's size does not bound its tree.
type pageFeed struct {
	of      *Answer
	rest    []byte
	runaway func() bool
}

func (f *pageFeed) Read(p []byte) (int, error) {
	const piece = 2 << 10
	if len(f.rest) == 0 {
		return 0, io.EOF
	}
	if b := f.of.Budget; b != nil && len(f.rest) < len(f.of.Body) {
		if f.runaway == nil {
			f.runaway = b.Host.Runaway()
		}
		if f.runaway() {
			return 0, b.GiveUp(host.Memory, errors.New("a page grew past the whole budget as it was parsed"))
		}
		if err := f.of.CheckTime(); err != nil {
			return 0, err
		}
	}
	n := copy(p[:min(len(p), piece)], f.rest)
	f.rest = f.rest[n:]
	return n, nil
}
