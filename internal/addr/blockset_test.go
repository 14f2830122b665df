package addr

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func randomBlock(r *rand.Rand) Block {
	modules := []Module{"", "module.a", "module.a-b", "module.a.module.b", "module.ab"}
	return Block{modules[r.IntN(len(modules))], Resource{Mode(r.IntN(2)), "x", fmt.Sprint("r", r.IntN(12))}}
}

func randomBlocks(r *rand.Rand) []Block {
	blocks := make([]Block, r.IntN(1<<r.IntN(8)))
	for i := range blocks {
		blocks[i] = randomBlock(r)
	}
	return blocks
}

func TestBlockSetAgreesWithAList(t *testing.T) {
	var parser BlockSetParser
	renamed := func(b Block) []Block { return []Block{b.In("root.r"), {"module.z", b.Resource}}[:len(b.Module)%3] }
	rename := MapBlockSets(renamed)
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		check := func(what string, got BlockSet, blocks []Block) {
			t.Helper()
			byText := map[string]Block{}
			for _, b := range blocks {
				byText[b.String()] = b
			}
			want := slices.Sorted(maps.Keys(byText))
			if !slices.Equal(got.Texts(), want) || got.Len() != len(want) || got.TextLen() != len(strings.Join(want, "")) || got != NewBlockSet(blocks...) ||
				!slices.EqualFunc(slices.Collect(got.All()), want, func(b Block, text string) bool { return b == byText[text] }) {
				t.Fatalf("seed %d: %s is %v, want %v", seed, what, got, want)
			}
		}
		list, more, one := randomBlocks(r), randomBlocks(r), randomBlock(r)
		s := NewBlockSet(list...)
		check("the set", s, list)
		check("the union", s.Union(NewBlockSet(more...)), slices.Concat(list, more))
		check("the rest", s.Without(one), slices.DeleteFunc(slices.Clone(list), func(b Block) bool { return b == one }))
		var all []Block
		for _, b := range list {
			all = append(all, renamed(b)...)
		}
		check("the renamed set", rename(s), all)

		parsed, err := parser.Parse(s.Texts())
		if err != nil {
			t.Fatal(err)
		}
		check("the parsed set", parsed, list)
		var decoded BlockSet
		if text, err := json.Marshal(s); err != nil || json.Unmarshal(text, &decoded) != nil {
			t.Fatalf("seed %d: %s is no JSON for a set: %v", seed, text, err)
		}
		check("the decoded set", decoded, list)

		if want := slices.Contains(list, one); s.Contains(one) != want || s.ContainsFunc(func(b Block) bool { return b == one }) != want {
			t.Fatalf("seed %d: whether %v contains %s is not %t", seed, s, one, want)
		}
		if want := slices.ContainsFunc(list, func(b Block) bool { return one.Module.Contains(b.Module) }); s.ContainsWithin(one.Module) != want {
			t.Fatalf("seed %d: whether %v has a block within %q is not %t", seed, s, one.Module, want)
		}
	}
}
