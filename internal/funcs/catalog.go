package funcs

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// entry is one built-in function.
type entry struct {
	name, doc string
	// result is the type that the metadata gives.
	result cty.Type
	// fn is the function to call. bare, without the guard, has the true parameters.
	fn, bare function.Function
}

func catalog(o Options) []entry {
	str, num, dyn := cty.String, cty.Number, cty.DynamicPseudoType
	tmpl := templates{opts: o, parsed: &parsedTemplates{}, builtins: &hcl.EvalContext{Functions: map[string]function.Function{}}}

	// These two need no guard: their errors are those of the expressions they are given.
	entries := []entry{
		{"can", "Tests whether an expression has a value and no error.", cty.Bool, strictOnLimits(tryfunc.CanFunc), tryfunc.CanFunc},
		{"try", "Returns the value of the first expression that has no error.", dyn, strictOnLimits(tryfunc.TryFunc), tryfunc.TryFunc},
	}
	add := func(name string, result cty.Type, f function.Function, doc string) {
		entries = append(entries, entry{name, doc, result, guardWith(f, forecastFor(name)), f})
	}
	addHash := func(name, what string, d digest) {
		add(name, str, d.stringFunc(), "Hashes a string with "+what+".")
		add("file"+name, str, o.fileHashFunc(d), "Hashes a file with "+what+".")
	}

	// Numbers
	add("abs", num, stdlib.AbsoluteFunc, "Returns a number without its sign.")
	add("ceil", num, stdlib.CeilFunc, "Rounds up to a whole number.")
	add("floor", num, stdlib.FloorFunc, "Rounds down to a whole number.")
	add("log", num, stdlib.LogFunc, "Returns the logarithm of a number in a base.")
	add("max", num, stdlib.MaxFunc, "Returns the largest argument.")
	add("min", num, stdlib.MinFunc, "Returns the smallest argument.")
	add("parseint", dyn, stdlib.ParseIntFunc, "Reads a whole number written in a base from 2 to 62.")
	add("pow", num, stdlib.PowFunc, "Raises a number to a power.")
	add("signum", num, signumFunc(), "Returns -1, 0 or 1 for a negative, zero or positive whole number.")
	add("sum", dyn, sumFunc(), "Adds up a non-empty list or set of numbers.")

	// Strings
	add("chomp", str, stdlib.ChompFunc, "Drops the line breaks that end a string.")
	add("endswith", cty.Bool, stringTest("suffix", strings.HasSuffix), "Tests the end of a string.")
	add("format", str, stdlib.FormatFunc, "Formats values in the manner of printf.")
	add("formatlist", cty.List(str), stdlib.FormatListFunc, "Formats once for each element of the list arguments.")
	add("indent", str, indentFunc(), "Puts spaces before every line but the first.")
	add("join", str, stdlib.JoinFunc, "Joins strings with a separator.")
	add("lower", str, stdlib.LowerFunc, "Changes letters to lower case.")
	add("regex", dyn, stdlib.RegexFunc, "Returns the first match of a regular expression, or its groups.")
	add("regexall", cty.List(dyn), stdlib.RegexAllFunc, "Lists all matches of a regular expression.")
	add("replace", str, replaceFunc(), "Replaces every occurrence of a substring, or of a /regular expression/.")
	add("split", cty.List(str), stdlib.SplitFunc, "Cuts a string at each separator.")
	add("startswith", cty.Bool, startsWithFunc(), "Tests the start of a string.")
	add("strcontains", cty.Bool, strContainsFunc(), "Tests whether one string occurs in another.")
	add("strrev", str, stdlib.ReverseFunc, "Puts the characters of a string in reverse order.")
	add("substr", str, stdlib.SubstrFunc, "Returns the characters at an offset; a length of -1 means all the rest.")
	add("templatestring", dyn, tmpl.stringFunc(), "Renders a string as a template with the given variables.")
	add("title", str, stdlib.TitleFunc, "Starts each word with a capital.")
	add("trim", str, stdlib.TrimFunc, "Drops the given characters from both ends.")
	add("trimprefix", str, stdlib.TrimPrefixFunc, "Drops a prefix, if it is there.")
	add("trimspace", str, stdlib.TrimSpaceFunc, "Drops white space from both ends.")
	add("trimsuffix", str, stdlib.TrimSuffixFunc, "Drops a suffix, if it is there.")
	add("upper", str, stdlib.UpperFunc, "Changes letters to upper case.")

	// Collections
	add("alltrue", cty.Bool, allTrueFunc(), "Tests whether every element is true.")
	add("anytrue", cty.Bool, anyTrueFunc(), "Tests whether some element is true.")
	add("chunklist", cty.List(cty.List(dyn)), stdlib.ChunklistFunc, "Cuts a list into lists of a given size.")
	add("coalesce", dyn, coalesceFunc(), "Returns the first argument that is neither null nor an empty string.")
	add("coalescelist", dyn, stdlib.CoalesceListFunc, "Returns the first list that has elements.")
	add("compact", cty.List(str), stdlib.CompactFunc, "Drops nulls and empty strings from a list.")
	// concatFunc takes any arguments, so the parameters to show are those of the function in cty.
	entries = append(entries, entry{"concat", "Puts lists end to end.", dyn, guardWith(concatFunc(), forecastFor("concat")), stdlib.ConcatFunc})
	add("contains", dyn, containsFunc(), "Tests whether a list or set holds a value.")
	add("distinct", cty.List(dyn), distinctFunc(), "Keeps the first of each group of equal elements.")
	add("element", dyn, stdlib.ElementFunc, "Returns the element at an index, which wraps around at both ends.")
	add("flatten", dyn, stdlib.FlattenFunc, "Replaces nested lists and sets with their elements.")
	add("index", dyn, indexFunc(), "Returns the first position of a value in a list.")
	add("keys", dyn, stdlib.KeysFunc, "Lists the keys of a map in order.")
	add("length", num, lengthFunc(), "Counts the elements of a collection or the characters of a string.")
	add("lookup", dyn, lookupFunc(), "Returns the value for a key, or else the default.")
	add("matchkeys", cty.List(dyn), matchKeysFunc(), "Keeps the values whose key, at the same position, is in the search set.")
	add("merge", dyn, stdlib.MergeFunc, "Combines maps; the last one with a key wins.")
	add("one", dyn, oneFunc(), "Returns the only element, or null if there is none.")
	add("range", cty.List(num), stdlib.RangeFunc, "Lists numbers from a start up to a limit, in steps.")
	add("reverse", dyn, stdlib.ReverseListFunc, "Puts a list in reverse order.")
	add("setintersection", cty.Set(dyn), stdlib.SetIntersectionFunc, "Returns the elements that all the sets share.")
	add("setproduct", dyn, stdlib.SetProductFunc, "Returns every way to pick one element from each set.")
	add("setsubtract", cty.Set(dyn), stdlib.SetSubtractFunc, "Returns the elements of the first set that the second lacks.")
	add("setunion", cty.Set(dyn), stdlib.SetUnionFunc, "Returns the elements that are in any of the sets.")
	add("slice", dyn, stdlib.SliceFunc, "Returns the elements from one index up to another.")
	add("sort", cty.List(str), stdlib.SortFunc, "Orders strings by code point.")
	add("transpose", cty.Map(cty.List(str)), transposeFunc(), "Maps each string in a map of lists to the keys that list it.")
	add("values", dyn, stdlib.ValuesFunc, "Lists the values of a map in the order of its keys.")
	add("zipmap", dyn, stdlib.ZipmapFunc, "Pairs a list of keys with a list of values.")

	// Encodings
	add("base64decode", str, tryText("str", base64Decode), "Decodes Base64 to UTF-8 text.")
	add("base64encode", str, text("str", base64Encode), "Encodes a string in Base64.")
	add("base64gunzip", str, tryText("str", base64Gunzip), "Undoes base64gzip.")
	add("base64gzip", str, tryText("str", base64Gzip), "Compresses a string with gzip, in Base64.")
	add("csvdecode", dyn, csvDecodeFunc(), "Reads CSV with a header row as a list of objects.")
	add("jsondecode", dyn, jsonDecodeFunc(), "Reads JSON.")
	add("jsonencode", str, stdlib.JSONEncodeFunc, "Writes a value as compact JSON.")
	add("textdecodebase64", str, charsetFunc("source", textDecodeBase64), "Decodes Base64 to text in a named character encoding.")
	add("textencodebase64", str, charsetFunc("string", textEncodeBase64), "Encodes text in a named character encoding, then in Base64.")
	add("urldecode", str, tryText("str", url.QueryUnescape), "Undoes urlencode.")
	add("urlencode", str, text("str", url.QueryEscape), "Escapes a string for the query of a URL.")
	add("yamldecode", dyn, yaml.YAMLDecodeFunc, "Reads one YAML document.")
	add("yamlencode", str, yaml.YAMLEncodeFunc, "Writes a value as YAML.")

	// Files
	add("abspath", str, tryText("path", o.absPath), "Makes a path absolute.")
	add("basename", str, text("path", filepath.Base), "Returns the last part of a path.")
	add("dirname", str, text("path", filepath.Dir), "Returns a path without its last part.")
	add("file", str, tryText("path", o.readText), "Reads a file of UTF-8 text.")
	add("filebase64", str, tryText("path", o.readBase64), "Reads any file, in Base64.")
	add("fileexists", cty.Bool, o.fileExistsFunc(), "Tests whether a file exists.")
	add("fileset", cty.Set(str), o.fileSetFunc(), "Lists the files under a directory that match a pattern.")
	add("pathexpand", str, tryText("path", o.expandHome), "Replaces a leading ~ with the home directory.")
	add("templatefile", dyn, tmpl.fileFunc(), "Renders a file as a template with the given variables.")

	// Time
	add("formatdate", str, stdlib.FormatDateFunc, "Writes an RFC 3339 timestamp in another layout.")
	add("plantimestamp", str, o.planTimestampFunc(), "Returns the time of the plan, in UTC.")
	add("timeadd", str, stdlib.TimeAddFunc, "Adds a duration such as 1h30m to a timestamp.")
	add("timecmp", num, timeCmpFunc(), "Returns -1, 0 or 1 as the first time is before, at or after the second.")
	add("timestamp", str, o.impure(nil, nil, timestamp), "Returns the current time, in UTC.")

	// Cryptography
	add("bcrypt", str, o.impure(params{param("str", str)}, new(param("cost", num)), bcryptHash), "Hashes a password with a random salt.")
	add("rsadecrypt", str, rsaDecryptFunc(), "Decrypts Base64 data with an RSA private key.")
	add("uuid", str, o.impure(nil, nil, randomUUID), "Returns a random UUID.")
	add("uuidv5", str, uuidV5Func(), "Derives a UUID from a namespace and a name.")

	// Networks
	add("cidrcontains", cty.Bool, cidrContainsFunc(), "Tests whether a prefix covers an address or another prefix.")
	add("cidrhost", str, cidrHostFunc(), "Returns a numbered address in a prefix; negative numbers count from the end.")
	add("cidrnetmask", str, cidrNetmaskFunc(), "Returns the dotted mask of an IPv4 prefix.")
	add("cidrsubnet", str, cidrSubnetFunc(), "Returns a numbered subnet of a prefix.")
	add("cidrsubnets", cty.List(str), cidrSubnetsFunc(), "Lays out subnets of the given sizes one after another.")

	// Types and marks
	add("assumeequal", dyn, assumeEqualFunc(), "Returns the second value, and fails if the first turns out to differ.")
	add("assumenotnull", dyn, assumeNotNullFunc(), "Promises that a value is not null, and fails if it is.")
	add("assumestringprefix", str, assumePrefixFunc(), "Promises how a string starts, and fails if it starts otherwise.")
	for kind, ty := range map[string]cty.Type{"list": cty.List(dyn), "map": cty.Map(dyn), "set": cty.Set(dyn)} {
		add("assume"+kind+"length", ty, assumeLengthFunc(kind, ty, minLength, maxLength), "Promises the least and the greatest length of a "+kind+".")
		add("assume"+kind+"lengthmin", ty, assumeLengthFunc(kind, ty, minLength), "Promises the least length of a "+kind+".")
		add("assume"+kind+"lengthmax", ty, assumeLengthFunc(kind, ty, maxLength), "Promises the greatest length of a "+kind+".")
	}
	add("convert", dyn, convertFunc(), "Converts a value to a type, written as for a variable.")
	add("ephemeralasnull", dyn, ephemeralAsNullFunc(), "Replaces the ephemeral parts of a value with null.")
	add("issensitive", cty.Bool, markFunc(isSensitive), "Tests whether a value itself is sensitive.")
	add("nonsensitive", dyn, markFunc(nonsensitive), "Lets a sensitive value be shown.")
	add("sensitive", dyn, markFunc(sensitive), "Keeps a value from being shown.")
	add("tobool", cty.Bool, toFunc(cty.Bool), "Converts a value to a bool.")
	add("tolist", cty.List(dyn), toFunc(cty.List(dyn)), "Converts a value to a list.")
	add("tomap", cty.Map(dyn), toFunc(cty.Map(dyn)), "Converts a value to a map.")
	add("tonumber", num, toFunc(num), "Converts a value to a number.")
	add("toset", cty.Set(dyn), toSetFunc(o), "Converts a value to a set.")
	add("tostring", str, toFunc(str), "Converts a value to a string.")

	// Hashes
	addHash("base64sha256", "SHA-256, in Base64", digest{sha256.New, toBase64})
	addHash("base64sha512", "SHA-512, in Base64", digest{sha512.New, toBase64})
	addHash("md5", "MD5, in hexadecimal", digest{md5.New, hex.EncodeToString})
	addHash("sha1", "SHA-1, in hexadecimal", digest{sha1.New, hex.EncodeToString})
	addHash("sha256", "SHA-256, in hexadecimal", digest{sha256.New, hex.EncodeToString})
	addHash("sha512", "SHA-512, in hexadecimal", digest{sha512.New, hex.EncodeToString})

	register(tmpl.builtins.Functions, entries)
	if o.Console {
		add("type", dyn, markFunc(typeOf), "Shows the type of a value.")
	}
	return entries
}

func register(table map[string]function.Function, entries []entry) {
	for _, e := range entries {
		table[e.name] = e.fn
		table[corePrefix+e.name] = e.fn
	}
}
