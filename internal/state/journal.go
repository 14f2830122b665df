package state

// The journal is text. Each line is one group of records that was written and synced together:
//
//	VERSION CHECKSUM [RECORD,RECORD,...]
//
// CHECKSUM is the CRC-32C of the arrays of this line and all before it, so a lost line shows too.
// Only the last line can have been cut short by a crash, and nobody was told that it was durable.

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"

	"github.com/loam/loam/internal/addr"
)

// journalVersion rises with extrasVersion, as records hold the same notes on objects and calls.
const journalVersion = 2

// record is one atomic change, or a checkpoint. Its parts take effect in the order of the fields.
type record struct {
	Checkpoint *checkpoint `json:"checkpoint,omitempty"`
	// End closes calls, and Begin opens them.
	End   []fileAddr   `json:"end,omitempty"`
	Begin []fileCall   `json:"begin,omitempty"`
	Edits []recordEdit `json:"edits,omitempty"`
	// Outputs has null for those that are removed.
	Outputs map[string]*fileOutput `json:"outputs,omitempty"`
	Checks  *[]fileCheck           `json:"checks,omitempty"`
}

// checkpoint ties the journal to a state file. It is durable before that file is written,
// so a file that no checkpoint names was written by someone else.
type checkpoint struct {
	Digest  string `json:"sha256"`
	Lineage string `json:"lineage"`
	// Covers is the number of records, from the start of the journal, whose effect is in the file.
	Covers int `json:"covers"`
	// Run is random, and only in the first. Without it, two runs of one plan would begin their journals alike.
	Run string `json:"run,omitempty"`
}

type recordEdit struct {
	fileAddr
	Object *fileObject `json:"object"`
}

func digest(parts ...[]byte) string {
	h := sha256.New()
	for _, p := range parts {
		h.Write(p)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func checksum(previous uint32, payload []byte) uint32 {
	return crc32.Update(previous, crc32.MakeTable(crc32.Castagnoli), payload)
}

// frame returns the line for a group of encoded records, and its checksum.
func frame(previous uint32, records [][]byte) ([]byte, uint32) {
	payload := [][]byte{[]byte("[")}
	for i, rec := range records {
		if i > 0 {
			payload = append(payload, []byte(","))
		}
		payload = append(payload, rec)
	}
	payload = append(payload, []byte("]"))
	sum := previous
	for _, part := range payload {
		sum = checksum(sum, part)
	}
	payload = slices.Insert(payload, 0, fmt.Appendf(nil, "%d %08x ", journalVersion, sum))
	return slices.Concat(append(payload, []byte("\n"))...), sum
}

func parseJournal(data []byte) ([]record, error) {
	var (
		records []record
		sum     uint32
	)
	for number := 1; len(data) > 0; number++ {
		line, rest, complete := bytes.Cut(data, []byte("\n"))
		version, line, _ := bytes.Cut(line, []byte(" "))
		if v, err := strconv.Atoi(string(version)); err == nil && v > journalVersion {
			return nil, fmt.Errorf("it has version %d, and this Loam reads version %d; use a newer Loam", v, journalVersion)
		}
		stated, payload, _ := bytes.Cut(line, []byte(" "))
		sum = checksum(sum, payload)
		if !complete || string(stated) != fmt.Sprintf("%08x", sum) {
			if len(rest) == 0 {
				break
			}
			return nil, fmt.Errorf("line %d is damaged", number)
		}
		var group []record
		if err := json.Unmarshal(payload, &group); err != nil {
			return nil, fmt.Errorf("line %d is malformed: %w", number, err)
		}
		records, data = append(records, group...), rest
	}
	return records, nil
}

// replayer applies records to a state.
type replayer struct {
	*decoder
	state *State
	open  map[addr.Object]Call
	// touched holds the addresses that were edited.
	touched map[addr.Object]bool
}

// replay changes s by the records, and returns the addresses that they edited.
func replay(s *State, records []record) (map[addr.Object]bool, error) {
	r := replayer{newDecoder(s.Hosts), s, callsByAddr(s.InDoubt), map[addr.Object]bool{}}
	for _, rec := range records {
		if err := r.apply(rec); err != nil {
			return nil, fmt.Errorf("a record is malformed: %w", err)
		}
	}
	s.InDoubt = sortedCalls(slices.Collect(maps.Values(r.open)))
	return r.touched, nil
}

func (r *replayer) apply(rec record) error {
	for _, f := range rec.End {
		a, err := decodeAddr(f)
		if err != nil {
			return err
		}
		delete(r.open, a)
	}
	for _, f := range rec.Begin {
		c, err := decodeCall(f)
		if err != nil {
			return err
		}
		r.open[c.Addr] = c
	}
	for _, f := range rec.Edits {
		a, err := decodeAddr(f.fileAddr)
		var o *Object
		if err == nil && f.Object != nil {
			o, err = r.object(*f.Object)
		}
		if err != nil {
			return err
		}
		r.state.Apply(Edit{a, o})
		r.touched[a] = true
	}
	for name, f := range rec.Outputs {
		if f == nil {
			delete(r.state.Outputs, name)
			continue
		}
		o, err := decodeOutput(*f)
		if err != nil {
			return err
		}
		r.state.Outputs[name] = o
	}
	if rec.Checks != nil {
		r.state.Checks = decodeChecks(*rec.Checks)
	}
	return nil
}

func callsByAddr(calls []Call) map[addr.Object]Call {
	byAddr := make(map[addr.Object]Call, len(calls))
	for _, c := range calls {
		byAddr[c.Addr] = c
	}
	return byAddr
}
