package query

import "strconv"

// LargestPage is the most items that a page can have.
const LargestPage = 1000

// Page is a part of a list. Next is the cursor of the following page, or "" if this is the last.
type Page[T any] struct {
	Items []T
	Next  string
}

// PageOf cuts a page from a list that is in memory. It reads the parameters cursor, which is an offset, and limit.
func PageOf[T any](p *Params, all []T) (Page[T], error) {
	offset := p.cursor()
	size := p.limit(LargestPage)
	return cutPage(all, offset, size), p.err
}

// PageOfSize is like [PageOf], but ignores the parameter limit.
func PageOfSize[T any](p *Params, all []T, size int) (Page[T], error) {
	offset := p.cursor()
	return cutPage(all, offset, size), p.err
}

func cutPage[T any](all []T, offset int64, size int) Page[T] {
	start := int(min(offset, int64(len(all))))
	end := min(start+size, len(all))
	page := Page[T]{Items: all[start:end]}
	if end < len(all) {
		page.Next = strconv.Itoa(end)
	}
	return page
}

// storedPage makes a page from a query that asked storage for limit+1 items. The extra item shows that there is more.
func storedPage[T any](items []T, limit int, cursorAfter func(T) string) Page[T] {
	if len(items) <= limit {
		return Page[T]{Items: items}
	}
	return Page[T]{Items: items[:limit], Next: cursorAfter(items[limit-1])}
}
