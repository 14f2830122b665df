package state

// A rescued state is a state file that its storage did not take. It has one more key, which says what it may replace.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/loam/loam/internal/addr"
)

const rescueVersion = 1

type rescueFile struct {
	Note *rescueNote `json:"loam_rescue"`
}

type rescueNote struct {
	Version int `json:"version"`
	// State names the storage.
	State string `json:"state"`
	// Follows has the digest of each file that the run may have left there, and Journal that of its journal's first line.
	Follows []string `json:"follows"`
	Journal string   `json:"journal"`
}

// UnsavedError says that the final state is not safely in the storage.
type UnsavedError struct {
	Err error
	// Journalled says that the journal has all that the state does.
	Journalled bool

	state *State
	note  rescueNote
}

func (e *UnsavedError) Error() string { return e.Err.Error() }
func (e *UnsavedError) Unwrap() error { return e.Err }

// Encode returns the state as a file that Open takes as Rescued, and that any of the engines can push.
func (e *UnsavedError) Encode() ([]byte, error) {
	data, err := Encode(e.state)
	if err != nil {
		return nil, err
	}
	note, err := json.Marshal(rescueFile{&e.note})
	data = bytes.TrimSpace(data)
	return slices.Concat(bytes.TrimSpace(data[:len(data)-1]), []byte(",\n  "), note[1:len(note)-1], []byte("\n}\n")), err
}

// Rescued is a file that UnsavedError.Encode may have given, for this storage or another.
type Rescued struct {
	Name string
	Data []byte
	// Remove is called once the storage has all that the file holds.
	Remove func() error
}

// rescue is a Rescued that is meant for the storage at hand.
type rescue struct {
	Rescued
	rescueNote
	state *State
}

func rescuesFor(storage string, files []Rescued) (found []rescue, err error) {
	for _, file := range files {
		var f rescueFile
		if json.Unmarshal(file.Data, &f) != nil || f.Note == nil || f.Note.State != storage {
			continue
		}
		s, err := Decode(file.Data)
		if f.Note.Version > rescueVersion {
			err = fmt.Errorf("it has version %d, and this Loam reads version %d; use a newer Loam", f.Note.Version, rescueVersion)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, a state that could not be saved, cannot be read: %w", file.Name, err)
		}
		found = append(found, rescue{file, *f.Note, s})
	}
	return found, nil
}

// follows reports whether the storage is as the run that failed has left it.
func (r rescue) follows(fileDigest string, journal []byte) bool {
	first, _, whole := bytes.Cut(journal, []byte("\n"))
	return slices.Contains(r.Follows, fileDigest) && (!whole || digest(first, []byte("\n")) == r.Journal)
}

// checkSuperseded fails unless a state that has moved on has all that r would add.
func (r rescue) checkSuperseded(stored *State) error {
	var lines []string
	for _, a := range r.state.Addrs() {
		switch o := stored.Objects[a]; {
		case a.Mode != addr.Managed:
		case o == nil:
			lines = append(lines, a.String()+" is in that file only")
		case !sameJSON(o.Attributes, r.state.Objects[a].Attributes):
			lines = append(lines, a.String()+" has other attributes in that file")
		}
	}
	known := callsByAddr(stored.InDoubt)
	for _, c := range r.state.InDoubt {
		if _, ok := known[c.Addr]; !ok {
			lines = append(lines, fmt.Sprintf("%s is in doubt: its %s has no result", c.Addr, c.Action))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%s was written by something else after an apply that could not save it, and that apply's %s disagrees with it:\n\n  %s\n\n"+
		"Nothing was merged. Move that file out of the folder, then check these objects, and import those that exist and are not in the state",
		r.State, r.Name, strings.Join(lines, "\n  "))
}
