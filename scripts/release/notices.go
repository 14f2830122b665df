package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preface = `Loam's programs contain the Go standard library and the Go modules below, unmodified and under these terms.
"go mod download MODULE@VERSION" fetches the source of each module.
`

type module struct{ Path, Version, Dir string }

// component is a module, and the folders of those of its packages that the programs contain.
type component struct {
	module
	packages []string
}

// notices returns the licences and notices of all that the programs contain on this platform.
func (p platform) notices() ([]byte, error) {
	toolchain, err := p.goTool("env", "GOVERSION", "GOROOT")
	if err != nil {
		return nil, err
	}
	version, root, _ := strings.Cut(strings.TrimSpace(string(toolchain)), "\n")
	listed, err := p.goTool(append([]string{"list", "-deps", "-json=Dir,Module"}, programs()...)...)
	if err != nil {
		return nil, err
	}
	packages := map[module][]string{}
	for decoder := json.NewDecoder(bytes.NewReader(listed)); decoder.More(); {
		var pkg struct {
			Dir    string
			Module *module
		}
		if err := decoder.Decode(&pkg); err != nil {
			return nil, err
		}
		if pkg.Module == nil {
			pkg.Module = &module{"Go", version, root}
		}
		if pkg.Module.Version != "" { // Loam's own module has none.
			packages[*pkg.Module] = append(packages[*pkg.Module], pkg.Dir)
		}
	}
	text, errs := []byte(preface), []error(nil)
	for _, m := range slices.SortedFunc(maps.Keys(packages), func(a, b module) int { return strings.Compare(a.Path, b.Path) }) {
		terms, err := component{m, packages[m]}.terms()
		text, errs = append(text, terms...), append(errs, err)
	}
	return text, errors.Join(errs...)
}

var (
	licenceName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying)([-_.].*)?$`)
	noticeName  = regexp.MustCompile(`(?i)^(notice|patents|copyright)s?([-_.].*)?$`)
)

// terms also takes files from the folders on the way to each package, as code that a module borrows keeps its own licence.
func (c component) terms() (text []byte, err error) {
	folders := []string{c.Dir}
	for _, dir := range c.packages {
		for ; len(dir) > len(c.Dir); dir = filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	licensed := false
	for _, dir := range slices.Compact(folders) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			licence := licenceName.MatchString(entry.Name())
			if !licence && !noticeName.MatchString(entry.Name()) || entry.IsDir() || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			licensed = licensed || licence && dir == c.Dir
			text = fmt.Appendf(text, "\n==== %s@%s%s\n\n%s\n", c.Path, c.Version, filepath.ToSlash(path[len(c.Dir):]), bytes.TrimRight(data, "\r\n"))
		}
	}
	if !licensed {
		return nil, fmt.Errorf("%s@%s has no licence file in %s, so it cannot be shipped", c.Path, c.Version, c.Dir)
	}
	return text, nil
}
