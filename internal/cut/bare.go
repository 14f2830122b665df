package cut

import (
	"encoding/json"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam/loam/internal/ctyconv"
	"github.com/loam/loam/internal/schema"
	"github.com/loam/loam/internal/state"
)

// Cleared returns the value that clears an argument in an unlink. Null would not clear one that the provider may compute,
// so that gets the value that the object had before its first link, or else an empty collection.
func Cleared(block *schema.Block, notes state.Notes, argument string) cty.Value {
	a, empty := block.Attributes[argument], block.Empty().GetAttr(argument)
	if bare := bareValue(block, notes, argument); !bare.IsNull() {
		return bare
	}
	if a != nil && a.Computed && empty.Type().IsCollectionType() {
		return ctyconv.EmptyOrNull(empty.Type())
	}
	return empty
}

// bareValue returns null if none is stored, or if it no longer fits the schema.
func bareValue(block *schema.Block, notes state.Notes, argument string) cty.Value {
	ty := block.ImpliedType().AttributeType(argument)
	if v, err := ctyjson.Unmarshal(notes.Bare[argument], ty); err == nil {
		return v
	}
	return cty.NullVal(ty)
}

// BareValues returns what Notes.Bare holds for an object that was just created from a configuration without the given arguments' final values.
func BareValues(block *schema.Block, config, object cty.Value, arguments []string) map[string]json.RawMessage {
	var bare map[string]json.RawMessage
	config, _ = config.UnmarkDeep()
	object, _ = object.UnmarkDeep()
	for _, name := range arguments {
		v := config.GetAttr(name)
		if a := block.Attributes[name]; v.IsNull() && a != nil && a.Computed {
			v = object.GetAttr(name)
		}
		v = block.NullWriteOnly(With(block.Empty(), map[string]cty.Value{name: v})).GetAttr(name)
		if text, err := ctyjson.Marshal(v, block.ImpliedType().AttributeType(name)); err == nil && !v.IsNull() {
			if bare == nil {
				bare = map[string]json.RawMessage{}
			}
			bare[name] = text
		}
	}
	return bare
}

// WhyNotOmittable says why the schema does not let an argument have what is left of it, or returns "".
func WhyNotOmittable(block *schema.Block, argument string, left cty.Value) string {
	left, _ = left.Unmark()
	if a := block.Attributes[argument]; a != nil {
		switch {
		case a.WriteOnly:
			return "is write-only, so a later update would not be seen to change it"
		case a.Required && left.IsNull():
			return "is required"
		}
		return ""
	}
	if least := block.Blocks[argument].MinItems; least > 0 && (left.IsNull() || left.IsKnown() && left.Type().IsCollectionType() && left.LengthInt() < least) {
		return "is required"
	}
	return ""
}
