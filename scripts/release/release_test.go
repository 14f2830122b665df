package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func moduleWith(t *testing.T, names ...string) component {
	dir, files := t.TempDir(), fstest.MapFS{"a/used/code.go": {}}
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte("text of " + name + "\n")}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return component{module{"example.com/m", "v1.0.0", dir}, []string{filepath.Join(dir, "a", "used")}}
}

func TestTermsAreThoseOfWhatIsLinked(t *testing.T) {
	got, err := moduleWith(t, "LICENSE.md", "NOTICE", "README", "license.go", "a/COPYING", "a/unused/LICENSE").terms()
	want := `
==== example.com/m@v1.0.0/LICENSE.md

text of LICENSE.md

==== example.com/m@v1.0.0/NOTICE

text of NOTICE

==== example.com/m@v1.0.0/a/COPYING

text of a/COPYING
`
	if err != nil || string(got) != want {
		t.Errorf("got %v and:\n%s", err, got)
	}
}

func TestAModuleNeedsALicence(t *testing.T) {
	_, err := moduleWith(t, "NOTICE", "license.go", "a/LICENSE").terms()
	if err == nil || !strings.Contains(err.Error(), "example.com/m@v1.0.0 has no licence") {
		t.Errorf("got %v", err)
	}
}

func TestVersions(t *testing.T) {
	for given, want := range map[string]string{"v1.2.3": "1.2.3", "1.2.3-rc.1+b": "1.2.3-rc.1+b", "1.2": "", "../x": "", "1.2.3 -X": ""} {
		if got, err := chooseVersion(given); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", given, got, err)
		}
	}
}

// The acceptance tests unpack the other kind of archive.
func TestZip(t *testing.T) {
	data, err := zipped("loam", []file{{"loam.exe", 0o755, []byte("program")}})
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := fs.ReadFile(archive, "loam/loam.exe"); string(got) != "program" {
		t.Errorf("got %q, %v", got, err)
	}
}
