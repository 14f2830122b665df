package addr

import "testing"

func FuzzParseTarget(f *testing.F) {
	for _, seed := range []string{`a.b`, `data.a.b[0]`, `module.m["k"].module.n[1]`, `module.m["a\"$${b}\u00e9"].ephemeral.a.b["]"]`, `resource.a.b[1e3]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := ParseTarget(text)
		if err != nil {
			return
		}
		if again, err := ParseTarget(target.String()); err != nil || again != target {
			t.Fatalf("%q is written as %s, which reads as %s, %v", text, target, again, err)
		}
		var rebuilt ModuleInstance
		for _, step := range target.Module.Steps() {
			rebuilt = rebuilt.Child(step.Name, step.Key)
		}
		if rebuilt != target.Module {
			t.Fatalf("the steps of %s make %s", target.Module, rebuilt)
		}
	})
}

func FuzzParseProviderConfig(f *testing.F) {
	for _, seed := range []string{`provider.aws.east`, `module.m.provider["example.com:8443/a/b"].east["k"]`, `provider["registry.terraform.io/-/aws"]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, _, err := ParseProviderConfig(text)
		if err != nil {
			return
		}
		if again, _, err := ParseProviderConfig(c.Spelled(Hosts{})); err != nil || again != c {
			t.Fatalf("%q is written as %s, which reads as %s, %v", text, c.Spelled(Hosts{}), again, err)
		}
	})
}
