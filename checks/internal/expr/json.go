package expr

import (
	"slices"

	"github.com/probe/probe/checks/internal/jsondoc"
)

// JSON is a document whose strings may hold templates.
type JSON struct {
	// Outline is the document with a slot in the place of each template.
	Outline   jsondoc.Value
	templates []*Template
}

// NewSlot returns the value that stands for t in the outline.
func (j *JSON) NewSlot(t *Template) jsondoc.Value {
	j.templates = append(j.templates, t)
	return jsondoc.Value{Slot: len(j.templates)}
}

// HasTemplate reports whether the document can differ from run to run.
func (j *JSON) HasTemplate() bool { return len(j.templates) > 0 }

// Expressions lists those of all its templates.
func (j *JSON) Expressions() (all []*Expression) {
	for _, t := range j.templates {
		for _, p := range t.Parts {
			if p.Expr != nil {
				all = append(all, p.Expr)
			}
		}
	}
	return all
}

// Fill returns the document with every template replaced by its result.
func (j *JSON) Fill(s *Scope) (jsondoc.Value, error) { return j.fill(j.Outline, s) }

func (j *JSON) fill(v jsondoc.Value, s *Scope) (jsondoc.Value, error) {
	if v.Slot > 0 {
		encoded, err := j.templates[v.Slot-1].fillJSON(s)
		return jsondoc.Value{Encoded: encoded}, err
	}
	v.Members = slices.Clone(v.Members)
	for i, m := range v.Members {
		filled, err := j.fill(m.Value, s)
		if err != nil {
			return v, err
		}
		v.Members[i].Value = filled
	}
	return v, nil
}
