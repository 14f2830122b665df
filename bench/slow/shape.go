package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	keys = 30
	// stragglers is how many calls of each command take straggle.
	stragglers = 3
	straggle   = 10 * time.Second
)

// layer is a resource with an instance for each key.
type layer struct {
	name string
	// reads is the layer that it refers to: by its own key, or with whole, to all of it.
	reads string
	whole bool
}

// layers has chains of several lengths, so that the order of the ready steps matters. Each comes after the one that it reads.
func layers() []layer {
	return []layer{
		{name: "alarm"}, {name: "bucket"}, {name: "network"},
		{name: "policy", reads: "bucket"}, {name: "subnet", reads: "network"},
		{name: "machine", reads: "subnet"}, {name: "record", reads: "machine"},
		{name: "route", reads: "subnet", whole: true},
	}
}

func configuration() string {
	var text strings.Builder
	fmt.Fprintf(&text, "locals {\n  keys = toset(formatlist(\"%%02d\", range(%d)))\n}\n", keys)
	for _, l := range layers() {
		fmt.Fprintf(&text, "resource \"cloud6_object\" %q {\n  for_each = local.keys\n  name     = \"%[1]s${each.key}\"\n", l.name)
		switch {
		case l.whole:
			fmt.Fprintf(&text, "  refs     = values(cloud6_object.%s)[*].id\n", l.reads)
		case l.reads != "":
			fmt.Fprintf(&text, "  parent   = cloud6_object.%s[each.key].id\n", l.reads)
		}
		text.WriteString("}\n")
	}
	return text.String()
}

// call is one slow request. It waits only for calls before it in its list.
type call struct {
	name  string
	takes time.Duration
	after []int
}

// drawCalls returns the calls of a command. A refresh needs no other object's value, so its calls are not ordered.
func drawCalls(random *rand.Rand, ordered bool) (calls []call) {
	first := map[string]int{}
	for _, l := range layers() {
		first[l.name] = len(calls)
		for key := range keys {
			c := call{name: fmt.Sprintf("%s%02d", l.name, key), takes: time.Duration(50+random.IntN(451)) * time.Millisecond}
			for other := range keys {
				if ordered && l.reads != "" && (l.whole || other == key) {
					c.after = append(c.after, first[l.reads]+other)
				}
			}
			calls = append(calls, c)
		}
	}
	for _, i := range random.Perm(len(calls))[:stragglers] {
		calls[i].takes = straggle
	}
	return calls
}
