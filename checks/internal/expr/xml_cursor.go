package expr

import (
	"cmp"
	"encoding/xml"
	"errors"
	"strings"

	"github.com/antchfx/xpath"

	"github.com/probe/probe/checks/internal/answer"
)

// xmlWalk is one search of a document. A path can take quadratic time or worse, so its work is counted.
type xmlWalk struct {
	document
	work, nextLook, hops int
}

var errTooMuchWork = errors.New("the path takes too long on this document; use a more direct one")

// spend panics to end the search. The limit grows with the body, so that the work stays in proportion to it.
func (w *xmlWalk) spend(work int) {
	const leastLimit, perByte, perLook = 1 << 20, 16, 1 << 12
	w.work += work
	if w.work < w.nextLook {
		return
	}
	w.nextLook = w.work + perLook
	if err := w.of.CheckTime(); err != nil {
		panic(err)
	}
	if w.work > leastLimit+perByte*len(w.of.Body) {
		panic(errTooMuchWork)
	}
}

// hop is a move to a sibling. The library finds a node's position by counting its siblings, which is quadratic for paths
// as ordinary as //item[last()]. Hops are quick, so they count for little: about a second's worth is allowed.
func (w *xmlWalk) hop() {
	const hopsPerWork = 256
	w.hops++
	if w.hops%hopsPerWork == 0 {
		w.spend(1)
	}
}

// xmlCursor is the place in a document that the XPath library moves about.
type xmlCursor struct {
	walk *xmlWalk
	node *answer.XMLNode
	// attribute counts from 1, and is 0 at the node itself.
	attribute int
}

func (c *xmlCursor) NodeType() xpath.NodeType {
	switch {
	case c.attribute > 0:
		return xpath.AttributeNode
	case c.node.Parent == nil:
		return xpath.RootNode
	case c.node.Text != nil:
		return xpath.TextNode
	}
	return xpath.ElementNode
}

func (c *xmlCursor) name() xml.Name {
	if c.attribute > 0 {
		return c.node.Attributes[c.attribute-1].Name
	}
	return c.node.Name
}

func (c *xmlCursor) LocalName() string { return c.name().Local }

func (c *xmlCursor) Prefix() string { return c.name().Space }

// NamespaceURL is what namespace-uri() gives.
func (c *xmlCursor) NamespaceURL() string {
	declaration := xml.Name{Space: "xmlns", Local: c.Prefix()}
	if c.Prefix() == "" {
		if c.NodeType() != xpath.ElementNode {
			return ""
		}
		declaration = xml.Name{Local: "xmlns"}
	}
	for n := c.node; n != nil; n = n.Parent {
		c.walk.spend(1 + len(n.Attributes))
		for _, attribute := range n.Attributes {
			if attribute.Name == declaration {
				return attribute.Value
			}
		}
	}
	return ""
}

// Identity spares the library from telling nodes apart by counting their siblings.
func (c *xmlCursor) Identity() uint64 { return uint64(c.node.Order)<<32 | uint64(c.attribute) }

// Value is an attribute's value, or all the text in a node.
func (c *xmlCursor) Value() string {
	const bytesPerWork = 8
	if c.attribute > 0 {
		value := c.node.Attributes[c.attribute-1].Value
		c.walk.spend(1 + len(value)/bytesPerWork)
		return value
	}
	var text strings.Builder
	for n := c.node; n != nil; n = nextWithin(c.node, n) {
		c.walk.spend(1 + len(n.Text)/bytesPerWork)
		text.Write(n.Text)
	}
	return text.String()
}

// nextWithin returns the node after n in the document, or nil if that is outside top.
func nextWithin(top, n *answer.XMLNode) *answer.XMLNode {
	if n.FirstChild != nil {
		return n.FirstChild
	}
	for ; n != top; n = n.Parent {
		if n.Next != nil {
			return n.Next
		}
	}
	return nil
}

func (c *xmlCursor) Copy() xpath.NodeNavigator { return new(*c) }

func (c *xmlCursor) MoveTo(other xpath.NodeNavigator) bool {
	to, ok := other.(*xmlCursor)
	if ok {
		*c = *to
	}
	return ok
}

func (c *xmlCursor) MoveToRoot() { *c = xmlCursor{walk: c.walk, node: c.walk.root} }

func (c *xmlCursor) MoveToParent() bool {
	if c.attribute > 0 {
		c.attribute = 0
		return true
	}
	c.walk.spend(1)
	return c.move(c.node.Parent)
}

// MoveToNextAttribute passes over the declarations of namespaces, which XPath does not count as attributes.
func (c *xmlCursor) MoveToNextAttribute() bool {
	for i := c.attribute; i < len(c.node.Attributes); i++ {
		c.walk.spend(1)
		if name := c.node.Attributes[i].Name; cmp.Or(name.Space, name.Local) != "xmlns" {
			c.attribute = i + 1
			return true
		}
	}
	return false
}

func (c *xmlCursor) MoveToChild() bool {
	c.walk.spend(1)
	return c.move(c.node.FirstChild)
}

func (c *xmlCursor) MoveToFirst() bool {
	return c.node.Previous != nil && c.move(c.node.Parent.FirstChild)
}

func (c *xmlCursor) MoveToNext() bool { return c.move(c.node.Next) }

func (c *xmlCursor) MoveToPrevious() bool { return c.move(c.node.Previous) }

func (c *xmlCursor) move(to *answer.XMLNode) bool {
	c.walk.hop()
	if to == nil || c.attribute > 0 {
		return false
	}
	c.node = to
	return true
}
