package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/textfile"
)

func TestRemoteModules(t *testing.T) {
	opts := testOptions(unpack(t, `module "net" {
  source  = "a/net/aws"
  version = "~> 1.0"
}
resource "terraform_data" "a" {}
-- cache/net/main.tf --
module "sub" { source = "./sub" }
terraform {
  required_providers {
    x = { source = "example.com/a/b", version = "1.0.0" }
  }
}
-- cache/net/sub/main.tf --
resource "aws_vpc" "a" {}
`))
	if got := describeLoad(NewLoader(opts)); got != "error main.tf:1: Module is not installed\n" {
		t.Errorf("got %s", got)
	}
	var log []string
	opts.Resolve = func(req ModuleRequest) (string, string, hcl.Diagnostics) {
		log = append(log, fmt.Sprint(req.Path, " needs ", req.Source, " ", req.Version))
		return "cache/net", "1.2.0", nil
	}
	opts.Visited = func(path addr.Module, _, dir string) { log = append(log, fmt.Sprint(path, " is in ", dir)) }
	l, root := loadValid(t, opts)
	want := "module.net needs a/net/aws ~> 1.0; module.net is in cache/net; module.net.module.sub is in cache/net/sub"
	if got := strings.Join(log, "; "); got != want {
		t.Errorf("got %s", got)
	}
	needs := root.Requirements()
	if x := needs[addr.Provider{Host: "example.com", Namespace: "a", Type: "b"}]; len(needs) != 3 || len(x) != 1 || x[0].Version != "1.0.0" ||
		needs[addr.ImpliedProvider("aws")][0].Module != "module.net.module.sub" || needs[addr.BuiltinProvider("terraform")] == nil {
		t.Errorf("got %v", needs)
	}
	saved, diags := l.Snapshot().Loader(testOptions(t.TempDir())).Load(".")
	if len(diags) > 0 || saved.Find("module.net").Version != "1.2.0" || saved.Find("module.net.module.sub") == nil {
		t.Errorf("from the snapshot: %v", diags)
	}
}

func TestUndeclaredImports(t *testing.T) {
	_, root := loadValid(t, testOptions(unpack(t, "import {\n  to = aws_vpc.a\n  id = 1\n}\n")))
	if got := describeDiags(root.CheckImportTargets()); got != "error main.tf:1: Import target is not declared\n" {
		t.Errorf("got %s", got)
	}
}

// A file that is passed over would have its resources destroyed.
func TestUnreadableFilesAreErrors(t *testing.T) {
	for name, create := range map[string]func(path string) error{
		"broken link":            func(path string) error { return os.Symlink("absent", path) },
		"lines that end with CR": func(path string) error { return os.WriteFile(path, []byte("# note\rlocals {}\r"), 0o600) },
		"too large": func(path string) error {
			write(t, "", path, "")
			return os.Truncate(path, textfile.MaxSize+1)
		},
	} {
		dir := t.TempDir()
		if err := create(filepath.Join(dir, "main.tf")); err != nil {
			t.Fatal(err)
		}
		if got := describeLoad(NewLoader(testOptions(dir))); got != "error: Cannot read file\n" && got != "error: Unreadable line endings\n" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestLimitsOnModules(t *testing.T) {
	for want, shape := range map[string]struct{ depth, calls int }{
		"Modules are nested too deeply": {maxModuleDepth + 1, 1},
		"Too many modules":              {3, 50},
	} {
		dir := t.TempDir()
		for level := range shape.depth + 1 {
			var calls strings.Builder
			for i := 0; i < shape.calls && level < shape.depth; i++ {
				fmt.Fprintf(&calls, "module \"m%d\" { source = \"../%d\" }\n", i, level+1)
			}
			write(t, dir, fmt.Sprint(level, "/main.tf"), calls.String())
		}
		if _, diags := NewLoader(testOptions(dir)).Load("0"); len(diags) != 1 || diags[0].Summary != want {
			t.Errorf("want %s, got %v", want, diags)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, shape := range []struct{ files, blocks int }{{1, 500}, {1, 5000}, {50, 5000}} {
		dir := b.TempDir()
		for file := range shape.files {
			var src strings.Builder
			for i := range shape.blocks / shape.files {
				fmt.Fprintf(&src, `resource "aws_subnet" "s%d_%d" {
  count      = var.on ? 2 : 0
  vpc_id     = aws_vpc.main.id
  cidr_block = cidrsubnet(var.cidr, 8, count.index)
  tags       = { Name = "subnet-${count.index}" }
}
`, file, i)
			}
			write(b, dir, fmt.Sprint(file, ".tf"), src.String())
		}
		b.Run(fmt.Sprintf("files=%d/blocks=%d", shape.files, shape.blocks), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				loadValid(b, testOptions(dir))
			}
		})
	}
}
