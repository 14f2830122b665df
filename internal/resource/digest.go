package resource

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/ctyconv"
	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/schema"
	"github.com/loam/loam/internal/state"
)

// digestBytes is how much of a SHA-256 is stored.
const digestBytes = 16

// hashed is the input of a digest. Each part follows its length, so no two lists of parts give the same bytes.
type hashed []byte

func (h hashed) with(parts ...[]byte) hashed {
	for _, part := range parts {
		h = append(binary.AppendUvarint(h, uint64(len(part))), part...)
	}
	return h
}

func (h hashed) withPaths(paths []cty.Path) hashed {
	texts := make([]string, len(paths))
	for i, p := range paths {
		texts[i] = schema.PathString(p)
	}
	slices.Sort(texts)
	h = binary.AppendUvarint(h, uint64(len(texts)))
	for _, text := range texts {
		h = h.with([]byte(text))
	}
	return h
}

// Digest stands for all that a provider would be sent to plan a stored object, whose value is given, under a configuration.
// It returns "" if the object must always be planned, or if the digest would be made from a secret that the state does not hold.
func (r *Instance) Digest(stored *state.Object, value, config cty.Value) string {
	if r.providerDigest == nil || r.Node.Cycle != nil || followsClock(r.Provider.Provider) || !config.IsWhollyKnown() {
		return ""
	}
	var marked []cty.PathValueMarks
	if mark.Any(config) {
		config, marked = config.UnmarkDeepWithPaths()
	}
	value = Plain(value)
	config = r.ignoreChanges(value, config)
	sensitive := mark.Sensitive.Paths(marked)
	secrets := slices.Concat(r.Schema.Block.Secrets(config, sensitive), r.Schema.Block.WriteOnlyPaths(config))
	if len(mark.Ephemeral.Paths(marked)) > 0 || slices.ContainsFunc(secrets, func(p cty.Path) bool { return !holds(value, config, p) }) {
		return ""
	}
	encoded, err := msgpack.Marshal(config, r.Schema.Type)
	var meta []byte
	if err == nil && !absent(r.meta) {
		meta, err = msgpack.Marshal(r.meta, r.meta.Type())
	}
	if err != nil {
		return ""
	}
	ignored := r.Node.Resource.IgnoreChanges
	if r.Node.Resource.Config.IgnoreAll {
		ignored = []cty.Path{{}}
	}
	input := make(hashed, 0, len(encoded)+len(stored.Attributes)+len(stored.Private)+sha256.BlockSize*2)
	input = input.with(r.providerDigest, []byte(r.Addr.Type), meta, encoded, stored.Attributes, stored.Private, stored.Identity)
	sum := sha256.Sum256(input.withPaths(ignored).withPaths(sensitive).withPaths(stored.Sensitive))
	return base64.RawURLEncoding.EncodeToString(sum[:digestBytes])
}

// DigestOfResult is Digest for an object that its provider has just returned from a create or an update. It returns "" if only
// a read can show that the object is as configured.
func (r *Instance) DigestOfResult(stored *state.Object, planned, result, config cty.Value) string {
	// A REST or Kubernetes object holds what was sent until a read compares that with what the API has made of it.
	if r.Reviews() || !r.isAsPlanned(Plain(planned), Plain(result)) {
		return ""
	}
	return r.Digest(stored, result, config)
}

// isAsPlanned reports whether a result has the values that were planned. A legacy provider may return others,
// as for tags that the API has not taken. It also mixes up null and empty values, which does not count.
func (r *Instance) isAsPlanned(planned, result cty.Value) bool {
	block := r.Schema.Block
	return len(block.CheckResult(planned, result)) == 0 || len(block.CheckResult(emptyAsNull(planned), emptyAsNull(result))) == 0
}

func emptyAsNull(v cty.Value) cty.Value {
	v, _ = cty.Transform(v, func(_ cty.Path, part cty.Value) (cty.Value, error) { // It fails only if this does.
		isEmpty := part.IsKnown() && !part.IsNull() && part.Type().IsCollectionType() && part.LengthInt() == 0
		if isEmpty || slices.ContainsFunc([]cty.Value{cty.StringVal(""), cty.Zero, cty.False}, part.RawEquals) {
			return cty.NullVal(part.Type()), nil
		}
		return part, nil
	})
	return v
}

// followsClock reports whether a provider changes its objects as time passes, to renew or rotate them. These call no API.
func followsClock(p addr.Provider) bool {
	return p.Namespace == "hashicorp" && (p.Type == "time" || p.Type == "tls")
}

// holds reports whether an object has, at a path, what its configuration has there, if that is anything.
func holds(object, config cty.Value, path cty.Path) bool {
	configured, err := path.Apply(config)
	if err != nil {
		return false
	}
	kept, err := path.Apply(object)
	return configured.IsNull() || err == nil && Equal(kept, configured)
}

// AsStored is Upgrade without the provider. It reports false unless the object was stored with the present schemas.
func (r *Instance) AsStored(stored *state.Object) (Object, bool) {
	if stored.SchemaVersion != r.Schema.Version || stored.Attributes == nil || r.checkMocked(stored).HasErrors() {
		return Object{}, false
	}
	value, err := ctyconv.FromJSON(stored.Attributes, r.Schema.Type)
	o := Object{Value: value, Private: stored.Private}
	if err == nil && r.Identity != nil && stored.Identity != nil {
		if stored.IdentityVersion != r.Identity.Version {
			return Object{}, false
		}
		o.Identity, err = ctyconv.FromJSON(stored.Identity, r.Identity.Type)
	}
	if err != nil {
		return Object{}, false
	}
	o, diags := r.restored(o, stored, nil)
	return o, !diags.HasErrors()
}
