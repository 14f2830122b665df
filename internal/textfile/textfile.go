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

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most bytes that Read and ReadAll take.
const MaxSize = 64 << 20

// ErrTooLarge says that there are more than MaxSize bytes.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB; split it", MaxSize>>20)

// Decode returns raw as UTF-8 with no byte order mark. What is not valid UTF-8 stays as it is, for the parser to refuse.
func Decode(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

// EncodeLike returns text as UTF-16 if the original file was UTF-16, and otherwise unchanged.
func EncodeLike(original, text []byte) []byte {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encoder := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder()
		mark, _ := encoder.Bytes([]byte("\ufeff")) // UTF-16 can encode every character.
		if bytes.HasPrefix(original, mark) {
			encoded, _ := encoder.Bytes(text)
			return append(mark, encoded...)
		}
	}
	return text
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
