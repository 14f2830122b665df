package schema

import (
	"cmp"
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// faults collects the errors of one check. None of them quotes a value.
type faults struct {
	root *Block
	errs []error
}

func (f *faults) add(path cty.Path, problem string) {
	f.errs = append(f.errs, f.root.publicPart(path).NewError(errors.New(problem)))
}

// sorted returns the errors by path, without repeats.
func (f *faults) sorted() []error {
	text := func(err error) string {
		var at cty.PathError
		errors.As(err, &at)
		return PathString(at.Path) + " " + err.Error()
	}
	slices.SortFunc(f.errs, func(a, b error) int { return cmp.Compare(text(a), text(b)) })
	return slices.CompactFunc(f.errs, func(a, b error) bool { return text(a) == text(b) })
}

// CheckConfig finds the faults of a decoded configuration that its type does not rule out.
// Like the other checks it returns cty.PathErrors, whose text reads on from the path.
func (b *Block) CheckConfig(config cty.Value) []error {
	f := faults{root: b}
	if present(config) {
		f.config(b, nil, config, false)
	}
	return f.sorted()
}

// config leaves a null in a block's own required argument to the provider, which may have a default for it.
func (f *faults) config(b *Block, path cty.Path, config cty.Value, inAttribute bool) {
	for name, m := range b.members() {
		v := attrOf(config, name)
		switch {
		case v.IsNull():
			if inAttribute && m.attr.Required {
				f.add(path.GetAttr(name), "is required, and cannot be null")
			}
		case m.computedOnly():
			f.add(path.GetAttr(name), "is decided by the provider, and cannot be set")
		case m.body != nil:
			for at, object := range m.objects(path.GetAttr(name), v) {
				f.config(m.body, at, object, m.attr != nil)
			}
		}
	}
}

// CheckPlan finds where a provider's plan contradicts the configuration. A configured attribute must
// be planned as configured, or keep its prior value, which says that the two mean the same.
func (b *Block) CheckPlan(prior, config, planned cty.Value) []error {
	f := faults{root: b}
	f.planObject(b, nil, prior, config, planned)
	for _, path := range b.WriteOnlyPaths(planned) {
		f.add(path, "is write-only, but the plan holds a value for it")
	}
	return f.sorted()
}

// comparable reports whether both values can be looked into, and adds a fault if just one can.
func (f *faults) comparable(path cty.Path, config, planned cty.Value) bool {
	switch {
	case !config.IsKnown() && planned.IsKnown():
		f.add(path, "is not yet known in the configuration, but is known in the plan")
	case config.IsNull() && !planned.IsNull():
		f.add(path, "is in the plan, but not in the configuration")
	case config.IsKnown() && !planned.IsKnown():
		f.add(path, "is known in the configuration, but unknown in the plan")
	case !config.IsNull() && planned.IsNull():
		f.add(path, "is in the configuration, but not in the plan")
	}
	return present(config) && present(planned)
}

func (f *faults) planObject(b *Block, path cty.Path, prior, config, planned cty.Value) {
	if !f.comparable(path, config, planned) {
		return
	}
	for name, m := range b.members() {
		if m.writeOnly() || m.computedOnly() {
			continue
		}
		before, want, got := attrOf(prior, name), attrOf(config, name), attrOf(planned, name)
		switch {
		case want.IsNull() && (got.IsNull() || m.computed()):
		case want.RawEquals(got):
		case m.attr != nil && !want.IsNull() && !before.IsNull() && same(before, got):
		case m.body != nil:
			f.planNested(m, path.GetAttr(name), before, want, got)
		case same(want, got):
		case f.comparable(path.GetAttr(name), want, got):
			f.add(path.GetAttr(name), "is planned with neither its configured nor its prior value")
		}
	}
}

func (f *faults) planNested(m member, path cty.Path, prior, config, planned cty.Value) {
	if m.attr == nil && planned.IsNull() {
		planned = m.body.none(m.nesting)
	}
	if m.nesting.single() {
		f.planObject(m.body, path, prior, config, planned)
		return
	}
	if !f.comparable(path, config, planned) {
		return
	}
	const miscount = "has another number of elements in the plan than in the configuration"
	switch {
	case !planned.CanIterateElements():
		f.add(path, "is not a collection in the plan")
	case m.nesting == Set:
		// Elements cannot be told apart once the provider has filled them in, and defaults may merge some.
		lost := planned.LengthInt() == 0 && config.LengthInt() > 0
		grown := m.attr != nil && planned.LengthInt() > config.LengthInt() && planned.IsWhollyKnown()
		if lost || grown {
			f.add(path, miscount)
		}
	case planned.LengthInt() != config.LengthInt():
		f.add(path, miscount)
	default:
		for key, want := range config.Elements() {
			before, _ := elementOf(prior, key)
			got, _ := elementOf(planned, key)
			f.planObject(m.body, append(path, stepTo(config.Type(), key)), before, want, got)
		}
	}
}

// CheckResult finds where actual departs from what planned knew: its known values and the
// refinements of its unknown ones. Actual may be a later plan, and be unknown where planned is.
func (b *Block) CheckResult(planned, actual cty.Value) []error {
	if fits(planned, actual) {
		return nil
	}
	f := faults{root: b}
	for _, found := range breaches(b.Normalize(planned), b.Normalize(actual)) {
		f.add(found.path, found.problem)
	}
	return f.sorted()
}
