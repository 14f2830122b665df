// Package shape generates the configurations that the benchmark runs. The same
// options always give the same files.
package shape

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Options are what a shape may vary by.
type Options struct {
	// Size is the number of resource instances wanted, or of runs.
	Size int
	// Endpoint is the URL to which the AWS shapes would send any API call.
	Endpoint string
}

// Configuration is a generated root module.
type Configuration struct {
	// Files holds each file's text by its slash-separated path.
	Files map[string]string
	// Instances is how many resource instances it declares: the size, rounded down to fit the shape.
	Instances int
	// Blocks is the number of resource blocks, if that grows with the size.
	Blocks int
	// Runs is the number of run blocks in its test files. If there are any, it is tested, and not planned or applied.
	Runs int
	// PlanOnly says that there is no API to apply it to, or that its state would be too large.
	PlanOnly bool
	// LoamOnly says that Terraform and OpenTofu refuse it.
	LoamOnly bool
}

// Shape is one kind of configuration.
type Shape struct {
	Name, About string
	Generate    func(Options) Configuration
}

// All lists the shapes.
func All() []Shape {
	return []Shape{
		{"flat", "one resource with a large count", flat},
		{"blocks", "many blocks, each reading a random earlier one", blocks},
		{"pairs", "two resources under for_each, where b[k] reads a[k]", pairs},
		{"modules", "one module under for_each, with a chain of ten resources inside", modules},
		{"library", "modules that render a folder of JSON templates into huge locals", library},
		{"aws", "queues and parameters under three provider aliases with an endpoints block", awsEndpoints},
		{"awslite", "the same without that block, which costs the provider seconds to validate", awsLite},
		{"awstests", "a module of ten AWS resources, with as many runs on a mocked provider as the size says", awsTests},
		{"chains", "two chains under for_each that sleep 1 s + 6 s and 6 s + 1 s, at any size", chains},
		{"ring", "one resource under count, where each instance reads the next and the last the first", ring},
		{"hub", "a cycle between one resource and many, whose for_each is a local that reads the one", hub},
		{"roster", "a ring under for_each, where each instance takes the id of the next from a local that holds them all", roster},
		{"splat", "pairs under count, where each instance takes the id of the other from a splat of them all", splat},
		{"mutual", "pairs of two resources, where the for_each of one is the other, which reads it in turn", mutual},
		{"provisioner", "element(a[*].id, count.index) in a provisioner of a", provisioner},
		{"mixed", "conditionals and conversions of large values whose elements differ in type", mixed},
		{"element", "element(a[*].id, count.index) in every instance of b", element},
		{"length", "length(a) in every instance of b", length},
		{"lookup", "lookup(local.big, each.key) in every instance", lookup},
		{"passed", "one large map given to every instance of a module", passed},
		{"depends", "depends_on between two modules of five blocks with a large count", depends},
		{"walls", "depends_on between two modules of many blocks", walls},
		{"chain", "many blocks, each reading the one before", chain},
	}
}

func block(head string, lines ...string) string {
	return head + " {\n  " + strings.Join(lines, "\n  ") + "\n}\n\n"
}

// keys is an expression for a set of n strings. It nests two ranges, as one stops at 1024.
func keys(n int) string {
	return fmt.Sprintf(`toset(flatten([for i in range(%d) : [for j in range(min(1000, %d - i * 1000)) : "k${i * 1000 + j}"]]))`, (n+999)/1000, n)
}

// spread puts n blocks into files of a hundred each.
func spread(n int, one func(i int) string) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("r%04d.tf", i/100)] += one(i)
	}
	return files
}

func single(instances int, blocks ...string) Configuration {
	return Configuration{Instances: instances, Files: map[string]string{"main.tf": strings.Join(blocks, "")}}
}

func flat(o Options) Configuration {
	return single(o.Size, block(`resource "null_resource" "r"`,
		fmt.Sprint("count = ", o.Size),
		`triggers = { index = count.index, name = "item-${count.index}" }`))
}

// OneChange is the shape flat with a variable, edit, that replaces its first instance.
func OneChange(instances int) Configuration {
	return single(instances, block(`variable "edit"`, `default = "old"`), block(`resource "null_resource" "r"`,
		fmt.Sprint("count = ", instances),
		`triggers = { index = count.index, name = count.index == 0 ? var.edit : "item-${count.index}" }`))
}

func blocks(o Options) Configuration {
	random := rand.New(rand.NewPCG(1, 1))
	return Configuration{Instances: o.Size, Blocks: o.Size, Files: spread(o.Size, func(i int) string {
		parent := `"root"`
		if i > 0 {
			parent = fmt.Sprintf("terraform_data.r%d.id", random.IntN(i))
		}
		return block(fmt.Sprintf(`resource "terraform_data" "r%d"`, i), fmt.Sprintf(`input = { name = "r%d", parent = %s }`, i, parent))
	})}
}

func pairs(o Options) Configuration {
	return single(o.Size/2*2,
		block("locals", "keys = "+keys(o.Size/2)),
		block(`resource "null_resource" "a"`, "for_each = local.keys", "triggers = { key = each.key }"),
		block(`resource "null_resource" "b"`, "for_each = local.keys", "triggers = { a = null_resource.a[each.key].id }"))
}

func modules(o Options) Configuration {
	const length = 10
	unit := block(`variable "name"`, "type = string") + block(`variable "tags"`, "type = map(string)") +
		block("locals", `prefix = "svc-${lower(var.name)}"`, "tags = merge(var.tags, { prefix = local.prefix })")
	previous := "local.prefix"
	for i := range length {
		unit += block(fmt.Sprintf(`resource "null_resource" "r%d"`, i), "triggers = merge(local.tags, { prev = "+previous+" })")
		previous = fmt.Sprintf("null_resource.r%d.id", i)
	}
	c := single(o.Size/length*length,
		block(`module "m"`, `source = "./unit"`, "for_each = "+keys(o.Size/length), "name = each.key", `tags = { env = "bench" }`),
		block(`output "last"`, "value = { for k, m in module.m : k => m.last }"))
	c.Files["unit/main.tf"] = unit + block(`output "first"`, "value = null_resource.r0.id") + block(`output "last"`, "value = "+previous)
	return c
}

func chains(Options) Configuration {
	return single(4,
		block("locals", `chains = { early = ["1s", "6s"], late = ["6s", "1s"] }`),
		block(`resource "time_sleep" "first"`, "for_each = local.chains", "create_duration = each.value[0]"),
		block(`resource "time_sleep" "second"`, "for_each = local.chains", "create_duration = each.value[1]",
			"triggers = { after = time_sleep.first[each.key].id }"))
}

func ring(o Options) Configuration {
	c := single(o.Size, block(`resource "terraform_data" "r"`,
		fmt.Sprint("count = ", o.Size),
		fmt.Sprintf(`input = { index = count.index, next = terraform_data.r[(count.index + 1) %% %d].id }`, o.Size)))
	c.LoamOnly = true
	return c
}

func awsEndpoints(o Options) Configuration {
	lines := []string{"endpoints {"}
	for _, service := range []string{"iam", "sqs", "ssm", "sts"} {
		lines = append(lines, fmt.Sprintf("  %s = %q", service, o.Endpoint))
	}
	return aws(o, append(lines, "}"))
}

// awsSharedConfig has a provider read the file that awsConfigFile returns.
const awsSharedConfig = `shared_config_files = ["${path.module}/aws.config"]`

func awsConfigFile(endpoint string) string { return "[default]\nendpoint_url = " + endpoint + "\n" }

func awsLite(o Options) Configuration {
	c := aws(o, []string{awsSharedConfig})
	c.Files["aws.config"] = awsConfigFile(o.Endpoint)
	return c
}

func aws(o Options, endpoint []string) Configuration {
	regions := []string{"us-east-1", "us-west-2", "eu-west-1"}
	files := spread(o.Size, func(i int) string {
		return awsResource(i, fmt.Sprint("provider = aws.p", i%len(regions)), fmt.Sprintf(`name = "bench-%d"`, i), fmt.Sprintf(`tags = { index = "%d" }`, i))
	})
	for i, region := range regions {
		files["main.tf"] += awsProvider(region, o.Endpoint, append([]string{fmt.Sprintf(`alias = "p%d"`, i)}, endpoint...)...)
	}
	return Configuration{Instances: o.Size, Files: files, PlanOnly: true}
}

// awsResource returns a queue for an even i, and a parameter for an odd one.
func awsResource(i int, lines ...string) string {
	if i%2 == 0 {
		return block(fmt.Sprintf(`resource "aws_sqs_queue" "r%d"`, i), lines...)
	}
	return block(fmt.Sprintf(`resource "aws_ssm_parameter" "r%d"`, i), append(lines, `type = "String"`, fmt.Sprintf(`value = "v%d"`, i))...)
}

func awsProvider(region, endpoint string, more ...string) string {
	return block(`provider "aws"`, append([]string{
		fmt.Sprintf("region = %q", region),
		`access_key = "dummy"`, `secret_key = "dummy"`, "max_retries = 1", fmt.Sprintf("https_proxy = %q", endpoint),
		"skip_credentials_validation = true", "skip_requesting_account_id = true", "skip_metadata_api_check = true",
	}, more...)...)
}
