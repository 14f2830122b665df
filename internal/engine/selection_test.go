package engine_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/builtin/terraform"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/engine"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/plan"
	"github.com/loam/loam/internal/planfile"
	"github.com/loam/loam/internal/provider"
	"github.com/loam/loam/internal/testsupport/memory"
	"github.com/loam/loam/internal/testsupport/testengine"
	"github.com/loam/loam/internal/view"
	"github.com/loam/loam/internal/workspace"
)

// In each case, «X» is a value that holds all instances of r. Written as [X][0], it must be built as a whole.
// That must give the same plans, errors and order as taking one element does.
func TestTakingOneElementChangesNoResult(t *testing.T) {
	const counted, keyed = "count = 4\n", "for_each = { a = \"c\", b = \"a\", c = \"d\", d = \"a\" }\n"
	other := func(forEach, value string) string {
		return fmt.Sprintf("\n}\nresource \"terraform_data\" \"other\" {\nfor_each = «%s»\ninput = { r = %s }", forEach, value)
	}
	// In this ring, the instances are made in the order 0, 3, 2, 1. The provisioner of one reads an instance that its arguments do not.
	provisionedRing := func(reader, read int) string {
		return counted + fmt.Sprintf(`input = { next = «local.all»[(count.index + 1) %% 4] }
provisioner "local-exec" { command = "test -n ${terraform_data.r[count.index == %d ? %d : count.index].id}" }`, reader, read)
	}
	for name, c := range map[string]struct{ local, body, wantError string }{
		"ring":           {"[for v in terraform_data.r : v.id]", counted + `input = { edit = local.edit, next = «local.all»[(count.index + 1) % length(«local.all»)] }`, ""},
		"pairs":          {"1", counted + `input = { edit = local.edit, other = element(«terraform_data.r[*].id», count.index + 5 - count.index % 2 * 2) }`, ""},
		"by key":         {`{ for k, v in terraform_data.r : k => { id = v.id, name = k, fixed = ["x"] } }`, keyed + `input = { edit = local.edit, next = «local.all»[each.value].id, name = «local.all»[each.value].name }`, ""},
		"constant key":   {"terraform_data.r", keyed + `input = { edit = each.key == "b" ? local.edit : "", peer = each.key == "c" ? "" : «local.all».c.id }`, ""},
		"values":         {"values(terraform_data.r)[*].id", keyed + `input = { edit = local.edit, peer = each.key == "a" ? «local.all»[3] : «local.all»[0] }`, ""},
		"for_each":       {"1", keyed + `input = { edit = local.edit, other = terraform_data.other[each.value].id }` + other("terraform_data.r", "each.value.id"), ""},
		"for_each loop":  {`{ for k, v in terraform_data.r : k => [k, v.id] }`, keyed + `input = { other = terraform_data.other[each.key].id }` + other("local.all", "[local.edit, each.value]"), ""},
		"marked key":     {"terraform_data.r[*].id", counted + `input = { next = «local.all»[sensitive((count.index + 1) % 4)] }`, ""},
		"only a length":  {"terraform_data.r[*].id", counted + `input = "${local.edit} ${length(«local.all»)}"`, ""},
		"other branch":   {"terraform_data.r[*].id", counted + `input = { n = length(«local.all»), v = try(count.index == 0 || uuid() == "" ? "" : [][0], «local.all»[0]) }` + "\nlifecycle { ignore_changes = [triggers_replace] }", ""},
		"no cut":         {"terraform_data.r[*].id", counted + `triggers_replace = «local.all»[(count.index + 1) % 4]`, "Cycle"},
		"past the end":   {"terraform_data.r[*].id", counted + `input = { next = «local.all»[count.index + 1] }`, "Invalid index"},
		"no attribute":   {"1", counted + `input = length(«terraform_data.r[*].nothing»)`, "Unsupported attribute"},
		"provisioner":    {"1", counted + "triggers_replace = local.edit\n" + `provisioner "local-exec" { command = "test ${element(«terraform_data.r[*].id», count.index)} = ${self.id} -a -n ${«terraform_data.r.*.id»[2]}" }`, ""},
		"made before":    {"terraform_data.r[*].id", provisionedRing(1, 3), ""},
		"made after":     {"terraform_data.r[*].id", provisionedRing(3, 2), "does not exist yet"},
		"mutual readers": {"1", counted + `provisioner "local-exec" { command = element(«terraform_data.r[*].id», count.index + 1) }`, "does not exist yet"},
	} {
		t.Run(name, func(t *testing.T) {
			text := fmt.Sprintf("locals {\nall = %s\nedit = \"EDIT\"\n}\nresource \"terraform_data\" \"r\" {\n%s\n}\n", c.local, c.body)
			got := lifeOf(t, strings.NewReplacer("«", "", "»", "").Replace(text))
			want := lifeOf(t, strings.NewReplacer("«", "[", "»", "][0]").Replace(text))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
			if all := strings.Join(got, "\n"); strings.Contains(all, "Error:") != (c.wantError != "") || !strings.Contains(all, c.wantError) {
				t.Errorf("want the error %q, got:\n%s", c.wantError, all)
			}
		})
	}
}

// lifeOf creates, keeps, edits and destroys a configuration. It returns the errors, the plans and the order of their steps.
func lifeOf(t *testing.T, text string) (lines []string) {
	var storage memory.Storage
	run := func(edit string, mode plan.Mode) bool {
		var shown, rest strings.Builder
		progress, plans := view.NewHuman(&rest, &rest, view.Options{}), view.NewHuman(&shown, &shown, view.Options{})
		files := map[string]map[string][]byte{"root": {"main.tf": []byte(strings.ReplaceAll(text, "EDIT", edit))}}
		root := testengine.Run{
			Files: files, Storage: &storage, Sink: progress,
			Providers: map[addr.Provider]provider.NewBuiltin{addr.BuiltinProvider("terraform"): func() provider.Builtin { return terraform.New(nil) }},
		}.Open(t)
		must := func(err error) {
			if err != nil {
				t.Fatal(err, rest.String())
			}
		}
		op, err := root.Begin(t.Context(), workspace.ForApply, false)
		must(err)
		p := op.Plan(t.Context(), plan.Options{Mode: mode, Parallelism: 1})
		if !p.Errored {
			must(plans.Plan(p, func(r addr.Root, name addr.Provider) (view.ProviderSchema, error) {
				return op.Schemas(t.Context())[r](name)
			}))
			saved, err := planfile.Encode(&planfile.File{Plan: p, Config: &config.Snapshot{Root: "root", Dirs: files}})
			must(err)
			loaded, err := planfile.Decode(saved)
			must(err)
			lines = append(lines, orderOf(loaded.Plan.Steps)...)
			_, err = op.ApplyPlan(t.Context(), loaded.Plan, engine.ApplyOptions{Parallelism: 1})
			must(err)
		}
		must(root.Close(t.Context()))
		must(progress.Close())
		must(plans.Close())
		lines = append(lines, regexp.MustCompile(`Error: .*`).FindAllString(rest.String(), -1)...)
		lines = append(lines, strings.Split(regexp.MustCompile(`[0-9a-f-]{36}`).ReplaceAllString(shown.String(), "ID"), "\n")...)
		return !p.Errored
	}
	for _, edit := range []string{"old", "old", "new"} {
		if !run(edit, plan.Normal) {
			return lines
		}
	}
	run("new", plan.Destroy)
	return lines
}

// orderOf lists the pairs of steps of which one waits for the other, at any distance.
func orderOf(steps []plan.Step) (pairs []string) {
	for _, step := range steps {
		for i := range graph.Reach(step.After, func(i int) []int { return steps[i].After }) {
			if earlier := steps[i]; step.Kind != plan.StepJoin && earlier.Kind != plan.StepJoin {
				pairs = append(pairs, fmt.Sprintf("%s %s follows %s %s", step.Kind, step.Addr, earlier.Kind, earlier.Addr))
			}
		}
	}
	slices.Sort(pairs)
	return pairs
}
