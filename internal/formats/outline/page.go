package outline

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

const (
	// The first blocks of a page are all kept. After them, only some that stand out are.
	firstBlocks = 60
	mostBlocks  = 80
	mostOpen    = 200
	mostTokens  = 300_000
)

var (
	unread = set(`script style noscript template svg nav footer aside select button textarea iframe`)
	inline = set(`a abbr b bdi cite code em font i kbd mark q s samp small span strong sub sup time tt u var`)
	void   = set(`area base br col embed hr img input link meta source track wbr`)
	// These are the classes by which style sheets hide an element.
	hidingClasses = set(`hidden d-none tw-hidden is-hidden`)
	// These are words in an element's id, class or role.
	unreadMarks = set(`cookie cookies cookiebanner consent gdpr onetrust navbar navigation breadcrumb breadcrumbs contentinfo`)
	alertMarks  = set(`alert error errors exception danger negative maintenance outage`)

	errorHeading = lazyregexp.New(`(?i)error|exception|\b[45]\d\d\b|unavailable|maintenance|denied|forbidden|blocked|suspended|` +
		`expired|not found|went wrong|be back|offline|\bdown\b|\bfail|disabled|problem`)
)

// block is a paragraph, heading or the like.
type block struct {
	text               string
	isHeading, isAlert bool
}

type openElement struct {
	name                        string
	isUnread, isAlert, isQuoted bool
}

// pageReader needs no tree, whose size a hostile page could choose.
type pageReader struct {
	reader
	open   []openElement
	text   []byte
	title  string
	blocks []block
	// length counts the bytes of all that a reader sees.
	length int
}

func (r reader) page(body []byte) Outline {
	p := pageReader{reader: r, open: []openElement{{}}}
	tokens := html.NewTokenizer(bytes.NewReader(body))
	for range mostTokens {
		if !p.take(tokens) {
			break
		}
	}
	p.endBlock()
	var lines []string
	for _, b := range p.blocks[:min(len(p.blocks), firstBlocks)] {
		lines = append(lines, humanize.Line(b.text, longestText))
	}
	return Outline{Title: p.title, Text: humanize.Cut(strings.Join(lines, "\n"), longestText), Error: p.errorWords()}
}

func (p *pageReader) inside() openElement { return p.open[len(p.open)-1] }

// take reads one token, and reports whether there was one.
func (p *pageReader) take(tokens *html.Tokenizer) bool {
	switch kind := tokens.Next(); kind {
	case html.ErrorToken:
		return false
	case html.TextToken:
		if !p.inside().isUnread {
			p.text = append(p.text, tokens.Text()...)
		}
	case html.StartTagToken, html.SelfClosingTagToken:
		e := p.element(tokens)
		p.breakAt(e.name, e.isAlert != p.inside().isAlert)
		if kind == html.StartTagToken && !void[e.name] && len(p.open) < mostOpen {
			p.open = append(p.open, e)
		}
	case html.EndTagToken:
		name, _ := tokens.TagName()
		for i := len(p.open) - 1; i > 0; i-- {
			if p.open[i].name == string(name) {
				p.breakAt(p.open[i].name, p.open[i].isAlert != p.open[i-1].isAlert)
				p.open = p.open[:i]
				break
			}
		}
	default:
	}
	return true
}

func (p *pageReader) breakAt(name string, isEdgeOfAlert bool) {
	switch {
	case name == "br" && p.inside().name == "pre":
		p.text = append(p.text, '\n')
	case !inline[name] || isEdgeOfAlert:
		p.endBlock()
	}
}

func (p *pageReader) element(tokens *html.Tokenizer) openElement {
	name, more := tokens.TagName()
	e := p.inside()
	e.name = string(name)
	e.isUnread = e.isUnread || unread[e.name]
	e.isQuoted = e.isQuoted || e.name == "article" || e.name == "blockquote"
	// The classes of the whole page often say whether its banner is open.
	for more = more && e.name != "html" && e.name != "body" && !e.isUnread; more; {
		var key, value []byte
		key, value, more = tokens.TagAttr()
		switch string(key) {
		case "hidden":
			e.isUnread = true
		case "style":
			e.isUnread = e.isUnread || bytes.Contains(value, []byte("display:none")) || bytes.Contains(value, []byte("display: none"))
		case "id", "class", "role":
			classes := strings.Fields(string(value[:min(len(value), 200)]))
			e.isUnread = e.isUnread || slices.ContainsFunc(classes, func(class string) bool { return hidingClasses[class] })
			for _, word := range words(strings.Join(classes, " ")) {
				e.isUnread = e.isUnread || unreadMarks[word]
				e.isAlert = e.isAlert || alertMarks[word]
			}
		}
	}
	return e
}

func (p *pageReader) endBlock() {
	seen := bytes.TrimSpace(p.text)
	p.text = p.text[:0]
	if len(seen) == 0 {
		return
	}
	in := p.inside()
	if in.name == "title" {
		if p.title == "" {
			p.title = humanize.Line(p.hide(string(seen)), longestTitle)
		}
		return
	}
	p.length += len(seen)
	if len(p.blocks) == mostBlocks {
		return
	}
	start := seen[:min(len(seen), longestError)]
	isCrash := !in.isQuoted && bytes.IndexByte(start, ':') >= 0 && crash.Match(start)
	if len(p.blocks) >= firstBlocks && !in.isAlert && !isCrash {
		return
	}
	b := block{text: ends(p.hide(string(seen))), isHeading: in.name == "h1" || in.name == "h2", isAlert: in.isAlert || isCrash}
	if in.name != "pre" {
		b.text = humanize.Line(b.text, longestText)
	}
	p.blocks = append(p.blocks, b)
}

// errorWords reads all of an error page, but only the alerts of an ordinary one.
func (p *pageReader) errorWords() string {
	isErrorPage := p.failed || p.isErrorPage()
	var crashes, alerts, all []string
	for _, b := range p.blocks {
		said := gist(b.text)
		all = append(all, said)
		if crash.MatchString(b.text) && (b.isAlert || isErrorPage) {
			crashes = append(crashes, said)
		}
		if b.isAlert && (isErrorPage || isAboutFailure(said)) {
			alerts = append(alerts, said)
		}
	}
	if i := slices.IndexFunc(crashes, func(said string) bool { return Weigh(said) > Vague }); i >= 0 {
		return crashes[i]
	}
	if !isErrorPage {
		return tellingSentences(alerts)
	}
	all = slices.Concat(alerts, all, []string{p.title})
	first := tellingSentences(all)
	// A heading names the kind of error, and the line below it often has the particulars.
	if at := slices.Index(all[len(alerts):], first); at >= 0 && at+1 < len(p.blocks) && p.blocks[at].isHeading {
		if next := all[len(alerts)+at+1]; Weigh(next) == Telling {
			return withCause(first, next)
		}
	}
	return first
}

// isErrorPage goes by the title and the first heading. A long page must name an exception there, since it may be about errors.
func (p *pageReader) isErrorPage() bool {
	const short = 2000
	headings := p.title
	if i := slices.IndexFunc(p.blocks, func(b block) bool { return b.isHeading }); i >= 0 {
		headings += "\n" + p.blocks[i].text
	}
	return p.length < short && errorHeading.MatchString(headings) || debugPage.MatchString(headings)
}

// debugPage matches the headings of the pages that web frameworks show for an uncaught exception.
var debugPage = lazyregexp.New(`(?m)^(?:[\w:.]+(?:Error|Exception) (?:at /|in \w+#)|HTTP Status 5|Server Error in '|` +
	`Action Controller: Exception)|Werkzeug Debugger$`)
