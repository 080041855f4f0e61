package screenshot

import (
	"slices"
	"strings"

	"github.com/probe/probe/internal/secret"
)

// besideSecretNames marks each node in a cell that stands beside the name of a secret, as in the settings on a debug page.
// It is [secret.HideInTables] for a layout, in which a node comes after its parent and after the siblings before it.
func (d document) besideSecretNames() []bool {
	const longestName, mostWords = 100, 2
	parents := d.Nodes.ParentIndex
	isMarked, cellOf := make([]bool, len(parents)), make([]*string, len(parents))
	// A cell is known by its text so far. lastCell has the latest of each row or list.
	lastCell := map[int64]*string{}
	for node, parent := range parents {
		if parent < 0 {
			continue
		}
		isMarked[node], cellOf[node] = isMarked[parent], cellOf[parent]
		tag := d.name(int64(node))
		if cell := cellOf[node]; tag == "#TEXT" && cell != nil && len(*cell) < longestName {
			*cell += strings.TrimSpace(d.text(d.Nodes.NodeValue[node]))
		}
		if name := lastCell[parent]; name != nil && (tag == "TD" || tag == "DD") {
			isMarked[node] = isMarked[node] || len(strings.Fields(*name)) <= mostWords && secret.Suggests(strings.Trim(*name, `'":`))
		}
		if slices.Contains([]string{"TD", "TH", "DT", "DD"}, tag) {
			cellOf[node] = new(string)
			lastCell[parent] = cellOf[node]
		}
	}
	return isMarked
}
