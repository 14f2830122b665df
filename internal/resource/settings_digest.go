package resource

import (
	"crypto/sha256"
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/mark"
)

var (
	// credentialNames matches the arguments of provider blocks that hold credentials. Many schemas do not call them sensitive.
	credentialNames = regexp.MustCompile(`(^|_)(secret|token|password|passphrase|credentials|(access|account|api|app|client|private|secret)_key)$`)
	// suspectNames matches the arguments and the keys of maps, such as headers, that may hold a credential or a setting.
	suspectNames = regexp.MustCompile(`(?i)((^|[^a-z])(key|pass|pat|jwt|auth)|authorization|cookie|apikey|secret(.?id)?|token|passw(or)?d|pwd|passphrase|credentials?)$`)
	// suspectTexts matches a credential inside a URL, a connection string, a header or a command line.
	suspectTexts = regexp.MustCompile(`(?i)://[^/\s]+@|^[^/\s:]+:\S+@|^(bearer|basic) |(key|secret|token|passw(or)?d|pwd|sig)\s*=|(^|\s)--[\w-]*(key|secret|token|password)(\s|$)`)
)

// providerDigest stands for a provider's version and settings. It leaves out credentials, which may differ in every run.
// It returns nil if another setting is unknown or may be secret: a digest would let a reader of the state test guesses of the secret.
func providerDigest(p addr.Provider, version string, config *eval.ProviderConfig) []byte {
	if !config.Value.IsWhollyKnown() {
		return nil
	}
	sensitive := config.Schema.Block.SensitivePaths(config.Value)
	if slices.ContainsFunc(sensitive, func(path cty.Path) bool { return !holdsOnlyCredentials(config.Value, path) }) {
		return nil
	}
	settings, _ := cty.Transform(config.Marked, func(path cty.Path, v cty.Value) (cty.Value, error) { // It fails only if this does.
		if len(path) == 0 {
			return v, nil
		}
		step, _ := path[len(path)-1].(cty.GetAttrStep)
		if v.Type() == cty.String && credentialNames.MatchString(step.Name) || slices.ContainsFunc(sensitive, path.Equals) {
			return cty.NullVal(v.Type()), nil
		}
		return v, nil
	})
	if mark.Any(settings) || mayHoldCredential(settings) {
		return nil
	}
	encoded, err := msgpack.Marshal(settings, config.Schema.Type)
	if err != nil {
		return nil
	}
	sum := sha256.Sum256(hashed{}.with([]byte(p.String()), []byte(version), encoded))
	return sum[:]
}

// holdsOnlyCredentials reports whether each value in a sensitive argument is named like a credential, as an Authorization header is.
// Any other, such as a connection string, may choose the account. A digest can then neither cover it nor leave it out.
func holdsOnlyCredentials(settings cty.Value, argument cty.Path) bool {
	value, err := argument.Apply(settings)
	if err != nil {
		return false
	}
	for within, v := range cty.DeepValues(value) {
		if v.IsNull() || !v.Type().IsPrimitiveType() {
			continue
		}
		if name := nameAtEnd(slices.Concat(argument, within)); !credentialNames.MatchString(name) && !suspectNames.MatchString(name) {
			return false
		}
	}
	return true
}

// mayHoldCredential takes a provider's settings, which are known and have no marks.
func mayHoldCredential(settings cty.Value) bool {
	for path, v := range cty.DeepValues(settings) {
		if v.Type() != cty.String || v.IsNull() {
			continue
		}
		if suspectTexts.MatchString(v.AsString()) || suspectNames.MatchString(nameAtEnd(path)) {
			return true
		}
	}
	return false
}

// nameAtEnd returns the attribute or the key that a path ends with, or "".
func nameAtEnd(path cty.Path) string {
	switch step := path[len(path)-1].(type) {
	case cty.GetAttrStep:
		return step.Name
	case cty.IndexStep:
		if step.Key.Type() == cty.String && !step.Key.IsNull() {
			return step.Key.AsString()
		}
	}
	return ""
}
