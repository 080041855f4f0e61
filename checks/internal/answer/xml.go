package answer

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"

	"github.com/probe/probe/internal/lazyregexp"
)

// XMLNode is a document, an element or a run of text. Names have the prefix that the document gave them as their Space.
type XMLNode struct {
	// Name is empty except for an element, and Text except for text.
	Name       xml.Name
	Attributes []xml.Attr
	Text       []byte
	// Order counts the nodes before this one in the document.
	Order int

	Parent, FirstChild, Previous, Next *XMLNode
	lastChild                          *XMLNode
}

// XML returns the body as a parsed document.
func (a *Answer) XML() (*XMLNode, error) {
	if a.Unusable != nil {
		return nil, a.Unusable
	}
	if a.xml == nil && a.xmlErr == nil {
		a.xml, a.xmlErr = a.parseXML()
	}
	return a.xml, a.xmlErr
}

// The body is UTF-8 by now, whatever its declaration says, and the library would refuse version 1.1.
var wholeDeclaration = lazyregexp.New(`^\s*<\?xml\s[^>]*>`)

func (a *Answer) parseXML() (*XMLNode, error) {
	if err := a.MakeRoom(sizeOfXML(a.Body)); err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(bytes.NewReader(a.Body[len(wholeDeclaration.Compiled().Find(a.Body)):]))
	decoder.Entity = unexpandedEntities(a.Body)
	root := &XMLNode{}
	tree := xmlBuilder{open: root}
	for {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			err = tree.finish()
			if err == nil {
				return root, nil
			}
		}
		if err == nil {
			err = tree.add(token)
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			err = errors.New(syntax.Msg)
		}
		if err != nil {
			return nil, fmt.Errorf("the body is not XML (content type %s): %w", a.MediaType(), err)
		}
	}
}

// unexpandedEntities lets each entity that a DTD could define stay as it is written.
func unexpandedEntities(document []byte) map[string]string {
	const mostEntities, longestName = 5000, 100
	entities := map[string]string{}
	_, references, _ := bytes.Cut(document, []byte("&"))
	for rest := range bytes.SplitSeq(references, []byte("&")) {
		name, _, isClosed := bytes.Cut(rest[:min(len(rest), longestName)], []byte(";"))
		if isClosed && len(entities) < mostEntities && entities[string(name)] == "" {
			entities[string(name)] = "&" + string(name) + ";"
		}
	}
	return entities
}

// sizeOfXML estimates the memory of a parsed document. Each tag can bring an element and a run of text.
func sizeOfXML(document []byte) int {
	return 2*len(document) + 288*bytes.Count(document, []byte{'<'}) + 96*bytes.Count(document, []byte{'='})
}

type xmlBuilder struct {
	open         *XMLNode
	nodes        int
	hasStrayText bool
}

func (b *xmlBuilder) add(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		if b.open.Parent == nil && b.nodes > 0 {
			return fmt.Errorf("<%.40s> is a second root element", token.Name.Local)
		}
		b.open = b.append(&XMLNode{Name: token.Name, Attributes: token.Attr})
	case xml.EndElement:
		if token.Name != b.open.Name {
			return fmt.Errorf("</%.40s> does not close %.40s", token.Name.Local, cmp.Or(b.open.Name.Local, "anything"))
		}
		b.open = b.open.Parent
	case xml.CharData:
		if b.open.Parent == nil || len(token) == 0 {
			b.hasStrayText = b.hasStrayText || len(bytes.TrimSpace(token)) > 0
			return nil
		}
		text := b.open.lastChild
		if text == nil || text.Text == nil {
			text = b.append(&XMLNode{})
		}
		text.Text = append(text.Text, token...)
	}
	return nil
}

func (b *xmlBuilder) append(child *XMLNode) *XMLNode {
	b.nodes++
	child.Order = b.nodes
	child.Parent = b.open
	child.Previous = b.open.lastChild
	if child.Previous == nil {
		b.open.FirstChild = child
	} else {
		child.Previous.Next = child
	}
	b.open.lastChild = child
	return child
}

func (b *xmlBuilder) finish() error {
	switch {
	case b.nodes == 0:
		return errors.New("it has no element")
	case b.open.Parent != nil:
		return fmt.Errorf("<%.40s> is never closed", b.open.Name.Local)
	case b.hasStrayText:
		return errors.New("it has text outside its root element")
	}
	return nil
}
