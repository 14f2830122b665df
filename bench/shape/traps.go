package shape

import (
	"fmt"
	"strings"
)

// The shapes in this file take quadratic time in an engine that evaluates or orders them in the plain way.

// readers has a resource of many instances, each of which is read by one of another.
func readers(o Options, input string) Configuration {
	count := fmt.Sprint("count = ", o.Size/2)
	return single(o.Size/2*2,
		block(`resource "terraform_data" "a"`, count, "input = count.index"),
		block(`resource "terraform_data" "b"`, count, "input = "+input))
}

func element(o Options) Configuration {
	return readers(o, "element(terraform_data.a[*].id, count.index)")
}

func length(o Options) Configuration {
	return readers(o, `"${count.index} of ${length(terraform_data.a)}"`)
}

func lookup(o Options) Configuration {
	return single(o.Size,
		block("locals", "big = { for k in "+keys(o.Size)+` : k => "value of ${k}" }`),
		block(`resource "terraform_data" "r"`, "for_each = local.big", "input = lookup(local.big, each.key)"))
}

// passed gives a large map to each instance of a module, whose variable has a type to convert it to, as does the conditional.
func passed(o Options) Configuration {
	c := single(o.Size,
		block("locals", "big = { for k in "+keys(o.Size)+` : k => { name = "value of ${k}" } }`),
		block(`module "m"`, `source = "./unit"`, "for_each = true ? local.big : {}", "key = each.key", "all = local.big"))
	c.Files["unit/main.tf"] = block(`variable "key"`) +
		block(`variable "all"`, "type = map(object({ name = string, size = optional(number, 1) }))") +
		block(`resource "terraform_data" "r"`, "input = var.all[var.key]")
	return c
}

func depends(o Options) Configuration {
	const blocks = 5
	count := o.Size / 2 / blocks
	c := single(count*2*blocks,
		block(`module "first"`, `source = "./unit"`),
		block(`module "second"`, `source = "./unit"`, "depends_on = [module.first]"))
	var unit strings.Builder
	for i := range blocks {
		unit.WriteString(block(fmt.Sprintf(`resource "terraform_data" "r%d"`, i), fmt.Sprint("count = ", count), "input = count.index"))
	}
	c.Files["unit/main.tf"] = unit.String()
	return c
}

// walls is depends with a block for each instance. Its stored dependencies would be quadratic, as those of chain.
func walls(o Options) Configuration {
	c := single(o.Size/2*2,
		block(`module "first"`, `source = "./unit"`),
		block(`module "second"`, `source = "./unit"`, "depends_on = [module.first]"))
	for name, text := range spread(o.Size/2, func(i int) string {
		return block(fmt.Sprintf(`resource "terraform_data" "r%d"`, i), fmt.Sprint("input = ", i))
	}) {
		c.Files["unit/"+name] = text
	}
	c.PlanOnly = true
	return c
}

func chain(o Options) Configuration {
	return Configuration{Instances: o.Size, PlanOnly: true, Files: spread(o.Size, func(i int) string {
		previous := `"root"`
		if i > 0 {
			previous = fmt.Sprintf("terraform_data.r%d.id", i-1)
		}
		return block(fmt.Sprintf(`resource "terraform_data" "r%d"`, i), "input = "+previous)
	})}
}

// hub is a cycle in which all members read one large local, and each a list from outside it.
func hub(o Options) Configuration {
	n := (o.Size - 1) / 2
	c := single(2*n+1,
		block("locals", "servers = { for k in "+keys(n)+" : k => { name = k, hub = terraform_data.hub.id } }"),
		block(`resource "terraform_data" "disk"`, fmt.Sprint("count = ", n)),
		block(`resource "terraform_data" "server"`, "for_each = local.servers",
			`input = merge(each.value, { disk = element(terraform_data.disk[*].id, tonumber(trimprefix(each.key, "k"))) })`),
		block(`resource "terraform_data" "hub"`, "input = { servers = [for s in terraform_data.server : s.id] }"))
	c.LoamOnly = true
	return c
}

func roster(o Options) Configuration {
	c := single(o.Size,
		block("locals", "ids = { for k, v in terraform_data.r : k => v.id }"),
		block(`resource "terraform_data" "r"`, "for_each = "+keys(o.Size),
			`input = { next = local.ids["k${(trimprefix(each.key, "k") + 1) % length(local.ids)}"] }`))
	c.LoamOnly = true
	return c
}

func splat(o Options) Configuration {
	c := single(o.Size/2*2, block(`resource "terraform_data" "r"`, fmt.Sprint("count = ", o.Size/2*2),
		"input = { other = element(terraform_data.r[*].id, count.index + 1 - count.index % 2 * 2) }"))
	c.LoamOnly = true
	return c
}

func mutual(o Options) Configuration {
	c := single(o.Size/2*2,
		block(`resource "terraform_data" "a"`, "for_each = "+keys(o.Size/2), "input = { b = terraform_data.b[each.key].id }"),
		block(`resource "terraform_data" "b"`, "for_each = terraform_data.a", "input = { a = each.value.id }"))
	c.LoamOnly = true
	return c
}

// provisioner is not applied, as that would measure the start of a shell for each instance.
func provisioner(o Options) Configuration {
	c := single(o.Size, block(`resource "terraform_data" "r"`, fmt.Sprint("count = ", o.Size),
		block(`provisioner "local-exec"`, `command = "echo ${element(terraform_data.r[*].id, count.index)} of ${length(terraform_data.r)}"`)))
	c.PlanOnly, c.LoamOnly = true, true
	return c
}

// mixed has elements with attributes of their own, untyped nulls, and numbers beside strings.
func mixed(o Options) Configuration {
	c := single(o.Size,
		block("locals",
			"big = { for k in "+keys(o.Size)+` : k => { (k) = 1, name = k, none = null } }`,
			`flat = flatten([for k in keys(local.big) : [k, 1, null]])`,
			`chosen = true ? { all = local.big, flat = local.flat } : { all = {}, flat = [] }`,
			`converted = [tomap(local.big), tolist(local.flat), toset(local.flat), coalesce(local.flat, []), concat([for v in local.flat : tolist([v])]...)]`),
		block(`module "m"`, `source = "./unit"`, "all = local.chosen.all", "list = local.flat", "more = length(local.converted)"))
	c.Files["unit/main.tf"] = block(`variable "all"`, "type = map(any)") + block(`variable "list"`, "type = list(any)") + block(`variable "more"`) +
		block(`resource "terraform_data" "r"`, "for_each = var.all", "input = [each.value.name, length(var.list), var.more]")
	return c
}
