package state

import (
	"bytes"
	"testing"
)

// FuzzJournal gives each line a right checksum too, or no change to a record would get past it.
func FuzzJournal(f *testing.F) {
	f.Add(fixture("journal-v1"))
	for line := range bytes.Lines(fixture("journal-v1-full")) {
		f.Add(line)
	}
	f.Add([]byte(`[{"edits":[{"address":"x.a","object":{"provider":"provider.x","loam":{"ties":[{}]}}}]}]` + "\n"))
	f.Add([]byte(`[{"outputs":{"o":{"value":{},"type":["object",{},["a"]]}}}]` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, journal := range [][]byte{data, withChecksums(data)} {
			records, err := parseJournal(journal)
			if err != nil {
				continue
			}
			if torn, err := parseJournal(journal[:len(journal)/2]); err == nil && len(torn) > len(records) {
				t.Fatalf("half of the journal has %d records, and all of it %d", len(torn), len(records))
			}
			s := New()
			if _, err := replay(s, records); err != nil {
				continue
			}
			s = withoutCycles(s)
			if encoded, err := Encode(s); err == nil {
				wantSummary(t, must(Decode(encoded)), summary(s))
			}
		}
	})
}

func withChecksums(journal []byte) (sound []byte) {
	var sum uint32
	for line := range bytes.Lines(journal) {
		_, records, _ := bytes.Cut(line, []byte("["))
		line, sum = frame(sum, [][]byte{bytes.TrimSuffix(records, []byte("]\n"))})
		sound = append(sound, line...)
	}
	return sound
}
