package planfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"
)

func TestUnknownFieldIsRefused(t *testing.T) {
	out := bytes.NewBufferString("loam plan 1\n")
	zipped := gzip.NewWriter(out)
	_, err := zipped.Write(bytes.Replace(sampleText(t), []byte(`"Action":`), []byte(`"Novel":true,"Action":`), 1))
	check(t, errors.Join(err, zipped.Close()))
	if _, err := Decode(out.Bytes()); err == nil || !strings.Contains(err.Error(), "Novel") {
		t.Errorf("got %v", err)
	}
}
