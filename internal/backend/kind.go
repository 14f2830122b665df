package backend

import (
	"cmp"
	"context"
	"os"
	"reflect"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// Host is what a backend may know of the run that opens it.
type Host struct {
	// Getenv returns a variable of the environment, or "".
	Getenv func(name string) string
	// UserAgent names Loam and its version to a server.
	UserAgent string
	// JournalDir is the folder for the journals that a backend cannot store itself.
	JournalDir string
	// Idle, if set, is told of a setting that does not do what it says, because the peers pass over it too.
	Idle func(text string)
}

// NoteIdle calls Idle.
func (h Host) NoteIdle(text string) {
	if h.Idle != nil {
		h.Idle(text)
	}
}

// Path expands a leading ~ and the variables in the name of a file.
func (h Host) Path(name string) string {
	name = os.Expand(name, h.Getenv)
	if rest, ok := strings.CutPrefix(name, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		return cmp.Or(h.Getenv("HOME"), h.Getenv("USERPROFILE"), "~") + rest
	}
	return name
}

// Kind is one type of backend block.
type Kind struct {
	Name     string
	settings reflect.Type
	open     func(context.Context, Settings, Host) (Backend, error)
}

// NewKind describes a backend whose settings are the fields of the struct S, tagged as in
//
//	Bucket string `setting:"bucket,required" env:"FIRST,SECOND" default:"text"`
//
// A field is a string, a bool or an int, a pointer to one if "not set" must differ from zero, a []string, a
// map[string]string, or a pointer to such a struct. With the option "set" the peers store a []string sorted.
// A setting that is not given takes the first variable that is not empty, or else the default.
func NewKind[S any](name string, open func(context.Context, S, Host) (Backend, error)) Kind {
	return Kind{name, reflect.TypeFor[S](), func(ctx context.Context, given Settings, host Host) (Backend, error) {
		var settings S
		if err := fill(reflect.ValueOf(&settings).Elem(), given, host.Getenv, ""); err != nil {
			return nil, err
		}
		return open(ctx, settings, host)
	}}
}

// Check gives each value the type of its setting, and drops those that are not set. Its errors never quote a value.
// A required setting may be missing, as the environment can still supply it.
func (k Kind) Check(values map[string]cty.Value) (Settings, error) {
	return checkStruct(k.settings, values, "")
}

// Open returns the backend for settings that have passed Check.
func (k Kind) Open(ctx context.Context, settings Settings, host Host) (Backend, error) {
	return k.open(ctx, settings, host)
}
