// Package mark defines the marks that Loam puts on values.
package mark

import (
	"maps"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/ctyconv"
)

// Mark says that a value is a secret of some kind.
type Mark string

const (
	// Sensitive values are stored, but never shown.
	Sensitive Mark = "sensitive"
	// Ephemeral values are neither stored nor shown.
	Ephemeral Mark = "ephemeral"
)

// In reports whether v, or any value inside it, carries the mark.
func (m Mark) In(v cty.Value) bool {
	return Any(v) && v.HasMarkDeep(m)
}

// Any is ContainsMarked without the paths and the sorting of attributes, which cost several times the search.
func Any(v cty.Value) bool {
	switch ty := v.Type(); {
	case v.IsMarked():
		return true
	case v.IsNull() || ty.IsPrimitiveType():
	case !v.IsKnown():
		return v.ContainsMarked() // It may stand for a value with marks inside.
	case v.CanIterateElements() && !ty.IsSetType(): // A set wears the marks of its elements.
		return !ctyconv.EachPart(v, func(_ string, part cty.Value) bool { return !Any(part) })
	}
	return false
}

// Paths returns those of the marked paths that carry m.
func (m Mark) Paths(marked []cty.PathValueMarks) []cty.Path {
	var paths []cty.Path
	for _, pm := range marked {
		if _, ok := pm.Marks[m]; ok {
			paths = append(paths, pm.Path)
		}
	}
	return paths
}

// Apply marks the given paths of v. Paths that v lacks are passed over.
func (m Mark) Apply(v cty.Value, paths []cty.Path) cty.Value {
	if len(paths) == 0 {
		return v
	}
	marked := make([]cty.PathValueMarks, len(paths))
	for i, p := range paths {
		marked[i] = cty.PathValueMarks{Path: p, Marks: cty.NewValueMarks(m)}
	}
	return withPaths(v, marked)
}

// withPaths is MarkWithPaths, but leaves alone the attributes to which no path leads.
// cty would build them all anew, which for a set of unknown values takes quadratic time.
func withPaths(v cty.Value, marked []cty.PathValueMarks) cty.Value {
	if len(marked) == 0 || !v.Type().IsObjectType() || !v.IsKnown() || v.IsNull() {
		return v.MarkWithPaths(marked)
	}
	var own []cty.ValueMarks
	inside := map[string][]cty.PathValueMarks{}
	for _, pm := range marked {
		if len(pm.Path) == 0 {
			own = append(own, pm.Marks)
			continue
		}
		step, isAttribute := pm.Path[0].(cty.GetAttrStep)
		if !isAttribute {
			return v.MarkWithPaths(marked)
		}
		inside[step.Name] = append(inside[step.Name], cty.PathValueMarks{Path: pm.Path[1:], Marks: pm.Marks})
	}
	object, earlier := v.Unmark()
	attributes := object.AsValueMap()
	for name, attribute := range attributes {
		attributes[name] = withPaths(attribute, inside[name])
	}
	return cty.ObjectVal(attributes).WithMarks(append(own, earlier)...)
}

// Remove takes the mark off v and all that is in it. Other marks stay.
func (m Mark) Remove(v cty.Value) cty.Value {
	if !m.In(v) {
		return v
	}
	plain, marked := v.UnmarkDeepWithPaths()
	var others []cty.PathValueMarks
	for _, pm := range marked {
		marks := maps.Clone(pm.Marks)
		delete(marks, m)
		if len(marks) > 0 {
			others = append(others, cty.PathValueMarks{Path: pm.Path, Marks: marks})
		}
	}
	return withPaths(plain, others)
}

// Partner marks an unknown that stands for something of another member of a cycle.
// It says nothing about a value that is known.
type Partner struct {
	Addr addr.Instance
	// Argument is "" if the member does not exist yet. Otherwise it names the argument that the member gets later.
	Argument string
}

// Partners returns the Partner marks anywhere in v.
func Partners(v cty.Value) cty.ValueMarks {
	var found cty.ValueMarks
	for p := range cty.ValueMarksOfTypeDeep[Partner](v) {
		if found == nil {
			found = cty.ValueMarks{}
		}
		found[p] = struct{}{}
	}
	return found
}

// WithoutPartners takes the Partner marks off v itself, and returns them. Those inside it stay.
func WithoutPartners(v cty.Value) (cty.Value, []Partner) {
	v, marks := v.Unmark()
	var partners []Partner
	for m := range marks {
		if p, ok := m.(Partner); ok {
			partners = append(partners, p)
		} else {
			v = v.Mark(m)
		}
	}
	return v, partners
}
