// Package textfile reads text as editors and shells save it: UTF-8, or with a byte order mark UTF-8 or UTF-16.
// Line endings stay as they are.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// MaxSize is the most bytes that Read and ReadAll take.
const MaxSize = 64 << 20

// ErrTooLarge says that there are more than MaxSize bytes.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB; split it", MaxSize>>20)

// Decode returns raw as UTF-8 with no byte order mark. It copies only UTF-16.
func Decode(raw []byte) ([]byte, error) {
	enc := utf16Of(raw)
	if enc == nil {
		if len(raw) > 1 && (raw[0] == 0) != (raw[1] == 0) {
			return nil, errors.New("it is not text, or is UTF-16 with no byte order mark; save it as UTF-8")
		}
		return bytes.TrimPrefix(raw, []byte("\ufeff")), nil
	}
	// The decoder replaces what it cannot read, and reports no error. UTF-32 starts as UTF-16 does.
	text, err := enc.NewDecoder().Bytes(raw)
	if err != nil || bytes.IndexByte(text, 0) >= 0 || !bytes.Equal(EncodeLike(raw, text), raw) {
		return nil, errors.New("it starts as UTF-16, but is cut short or goes on in another encoding; save it as UTF-8")
	}
	return text, nil
}

// EncodeLike returns text as UTF-16 if the original is, and otherwise as it stands.
func EncodeLike(original, text []byte) []byte {
	if enc := utf16Of(original); enc != nil {
		text, _ = enc.NewEncoder().Bytes(text) // UTF-16 has every character.
		if len(text) == 0 {
			return original[:2]
		}
	}
	return text
}

func utf16Of(raw []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(raw, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(raw, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	}
	return nil
}

// Read returns the decoded text of a file. Its errors are of the type *fs.PathError.
func Read(path string) ([]byte, error) {
	raw, err := ReadRaw(path)
	if err != nil {
		return nil, err
	}
	text, err := Decode(raw)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return text, nil
}

// ReadRaw is Read without the decoding.
func ReadRaw(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // Nothing was written.
	tooLarge := &fs.PathError{Op: "read", Path: path, Err: ErrTooLarge}
	if info, err := f.Stat(); err == nil && info.Size() > MaxSize {
		return nil, tooLarge
	}
	raw, err := ReadAll(f) // A pipe or a device has no size.
	if errors.Is(err, ErrTooLarge) {
		return nil, tooLarge
	}
	return raw, err
}

// ReadAll is io.ReadAll for up to MaxSize bytes.
func ReadAll(r io.Reader) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if len(raw) > MaxSize {
		return nil, ErrTooLarge
	}
	return raw, err
}
