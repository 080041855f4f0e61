package outline

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"strconv"
	"strings"
)

// The limits of a tree.
const (
	deepest     = 12
	mostItems   = 20 // of a list
	mostMembers = 300
	// Each member of the root may have mostNodes of its own, so that an error is still found after a great deal of data.
	mostNodes    = 2000
	mostNodesAll = 10 * mostNodes
	mostSkipped  = 100_000
	mostXML      = 1 << 20
)

// node is a JSON value or an XML element.
type node struct {
	name     string
	kind     string // one of the types of a field
	text     string
	children []*node
	// partial marks an object or a list whose children were not all read.
	partial bool
}

// jsonTree returns nil unless the body begins as a JSON object or list.
func jsonTree(body []byte) *node {
	if body[0] != '{' && body[0] != '[' {
		return nil
	}
	p := jsonParser{Decoder: json.NewDecoder(bytes.NewReader(body))}
	p.UseNumber()
	root := p.value(0)
	if root == nil || p.broken && len(root.children) == 0 {
		return nil
	}
	isLogLine := root.kind == List && p.InputOffset() < int64(len(body)) && !p.broken // such as "[500] no disk"
	if isLogLine || root.kind == List && p.broken && root.children[0].kind == number {
		return nil
	}
	return root
}

type jsonParser struct {
	*json.Decoder
	inMember, inAll, skipped int
	broken                   bool
}

// value returns nil if the body breaks off before the value.
func (p *jsonParser) value(depth int) *node {
	token, err := p.Token()
	if err != nil {
		p.broken = true
		return nil
	}
	p.inMember++
	p.inAll++
	switch token := token.(type) {
	case json.Delim:
		n := &node{kind: List}
		if token == '{' {
			n.kind = Object
		}
		p.readChildren(n, depth)
		return n
	case string:
		return &node{kind: text, text: token}
	case json.Number:
		return &node{kind: number, text: token.String()}
	case bool:
		return &node{kind: boolean, text: strconv.FormatBool(token)}
	}
	return &node{kind: Null}
}

func (p *jsonParser) readChildren(n *node, depth int) {
	for !p.broken && p.More() {
		name := ""
		if n.kind == Object {
			token, err := p.Token()
			if err != nil {
				p.broken = true
				break
			}
			name, _ = token.(string)
		}
		if depth == 0 && n.kind == Object {
			p.inMember = 0
		}
		if !p.hasRoom(n, depth) {
			n.partial = n.partial || n.kind == Object || len(n.children) == 0
			p.skipped++
			p.broken = p.Decode(&ignored{}) != nil || p.skipped > mostSkipped
		} else if child := p.value(depth + 1); child != nil {
			child.name = name
			n.children = append(n.children, child)
		}
	}
	if !p.broken {
		_, err := p.Token()
		p.broken = err != nil
	}
	n.partial = n.partial || p.broken
}

func (p *jsonParser) hasRoom(n *node, depth int) bool {
	most := mostMembers
	if n.kind == List {
		most = mostItems
	}
	return len(n.children) < most && depth < deepest && p.inMember < mostNodes && p.inAll < mostNodesAll
}

// ignored takes any JSON value, and keeps nothing of it.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// xmlTree gives elements and attributes the shape of JSON, so that one search for errors serves both.
func xmlTree(body []byte) *node {
	decoder := xml.NewDecoder(bytes.NewReader(body[:min(len(body), mostXML)]))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	root := &node{kind: Object}
	open := []*node{root}
	for nodes := 0; nodes < mostNodesAll && len(open) <= 2*deepest; {
		token, err := decoder.RawToken()
		if err != nil {
			break
		}
		parent := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			n := element(token)
			nodes += 1 + len(n.children)
			parent.kind = Object
			parent.children = append(parent.children, n)
			open = append(open, n)
		case xml.EndElement:
			open = open[:max(1, len(open)-1)]
		case xml.CharData:
			if parent.text == "" {
				parent.text = strings.TrimSpace(string(token))
			}
		}
	}
	return root
}

func element(start xml.StartElement) *node {
	n := &node{name: start.Name.Local, kind: text}
	for _, a := range start.Attr[:min(len(start.Attr), mostItems)] {
		if a.Name.Space == "" && a.Name.Local != "xmlns" {
			n.kind = Object
			n.children = append(n.children, &node{name: a.Name.Local, kind: text, text: a.Value})
		}
	}
	return n
}
