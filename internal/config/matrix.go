package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/internal/humanize"
)

const mostCombinations = 100_000

// dimension is one key of a matrix.
type dimension struct {
	name   string
	values []value
}

// declareMatrix makes the key known. expandMatrix has read it by then.
func (o *object) declareMatrix() {
	o.get("matrix", dictionary, "Lists of values. Each combination becomes a journey, which reads them as ${matrix.NAME}.")
}

func readMatrix(v value) (dimensions []dimension, combinations int) {
	combinations = 1
	for _, e := range v.entries() {
		d := dimension{e.key, e.list()}
		if e.isNull() || len(d.values) == 0 {
			e.name.problemf("%s has no values, so there would be no journey; list some, such as [eu, us]", e.key)
			return nil, 0
		}
		dimensions = append(dimensions, d)
		combinations *= len(d.values)
		if combinations > mostCombinations {
			v.problemf("this matrix has more than %d combinations; split it, or use pick() for what need not be a journey each",
				mostCombinations)
			return nil, 0
		}
	}
	return dimensions, combinations
}

// expandMatrix calls read for each combination, with the words that tell it from the others, or once without a matrix.
func expandMatrix(journey value, read func(journey value, combination string)) {
	matrix := journey.member("matrix")
	if !matrix.present() {
		read(journey, "")
		return
	}
	dimensions, combinations := readMatrix(matrix)
	for n := range combinations {
		journey.bound = &bindings{matrix: map[string]value{}}
		labels := make([]string, len(dimensions))
		rest := n
		for i, d := range slices.Backward(dimensions) {
			index := rest % len(d.values)
			rest /= len(d.values)
			journey.bound.matrix[d.name] = d.values[index]
			labels[i] = d.values[index].label(index)
		}
		problems := len(journey.problems)
		expanded := journey.expanded
		read(journey, strings.Join(labels, ", "))
		// Stop at the first combination with problems, since the others would mostly repeat them.
		if len(journey.problems) > problems {
			for i := problems; i < len(journey.problems); i++ {
				journey.problems[i].Message += " (matrix: " + strings.Join(labels, ", ") + ")"
			}
			return
		}
		// The size of the first combination predicts that of the whole matrix.
		predicted := expanded + combinations*(journey.expanded-expanded)
		if n == 0 && predicted > mostNodes || journey.expanded > mostNodes {
			matrix.refuseExpansion()
			return
		}
	}
}

// label names a matrix value as it was typed, since a variable in it could be a secret. A mapping goes by its name.
func (v value) label(index int) string {
	if name := v.member("name"); name.present() {
		v = name
	}
	if !v.isText() {
		return fmt.Sprint(index + 1)
	}
	return humanize.Line(v.node.Value, 60)
}
