package funcs

import (
	"fmt"
	"strings"
	"testing"
)

func TestResultsPastALimit(t *testing.T) {
	const wide = `format("%2000s", "")`
	huge := fmt.Sprintf(`replace(%s, " ", %[1]s)`, wide) // 4 million spaces.
	laughs := "a0: &a0 [x, x, x]\n"
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	decode := func(function, text string) string { return fmt.Sprintf("%s(%q)", function, text) }
	expect(t, Options{}, map[string]string{
		`setproduct(range(999), range(999), range(999))`:                        "error: 5,000,000 elements",
		`setproduct(range(999), range(999), [1], [1], [1], [1])`:                "error: 5,000,000 elements",
		`length(setproduct(range(999), range(999), range(999), []))`:            "0",
		`split("", format("%9999999s", ""))`:                                    "error: 5,000,000 elements",
		`[for s in [` + huge + `] : jsonencode([for i in range(20) : s])]`:      "error: 64 MiB",
		`[for s in [` + huge + `] : join("", [for i in range(20) : s])]`:        "error: 64 MiB",
		`jsonencode(yamldecode("a: 1e23456789"))`:                               "error: exponent",
		`keys(yamldecode("a: 1e23456789"))[0]`:                                  `"a"`,
		`replace(` + huge + `, "/^ /", replace(` + wide + `, " ", "$$")) == ""`: "false",
		`format("%999999999999999999999s", "")`:                                 "error: 64 MiB",
		`format("%.99999999f", 1)`:                                              "error: 64 MiB",
		`format("%%99999999d %d", 1)`:                                           `"%99999999d 1"`,
		`formatlist("%9999999s", range(999))`:                                   "error: 512 MiB",
		`indent(999999, join("\n", range(999)))`:                                "error: 64 MiB",
		`join(` + huge + `, range(999))`:                                        "error: 64 MiB",
		`replace(` + wide + `, " ", ` + huge + `)`:                              "error: 64 MiB",
		`replace(` + wide + `, "/ /", ` + huge + `)`:                            "error: 64 MiB",
		`length(replace(` + wide + `, "/x/", ` + huge + `))`:                    "2000",
		`floor("1e99999999")`:                                                   "error: exponent",
		`can(tonumber("12e45678"))`:                                             "true",
		decode("jsondecode", strings.Repeat("[", 100_000)):                      "error: 1,000 levels",
		decode("yamldecode", strings.Repeat("[", 100_000)):                      "error: 1,000 levels",
		decode("yamldecode", strings.Repeat("- ", 2000)+"a"):                    "error: 1,000 levels",
		decode("yamldecode", laughs):                                            "error: 5,000,000 elements",

		"length(" + decode("jsondecode", `["\"`+strings.Repeat("[", 2000)+`"]`) + ")": "1",
		"length(" + decode("yamldecode", `"`+strings.Repeat("[", 2000)+`"`) + ")":     "2000",
		decode("yamldecode", "a: &a 1\nb: *a\n") + ".b":                               "1",

		// The reason is no secret, and no fallback hides it.
		`format(sensitive("%99999999s"), "")`:                                                "error: 64 MiB",
		"try(try(" + decode("yamldecode", laughs) + ", 1), 2)":                               "error: 5,000,000 elements",
		`can(templatestring("$${format(f, 1)}", { f = "%99999999d" }))`:                      "error: 64 MiB",
		`can(templatestring("%%{for i in range(99)}$${s}%%{endfor}", { s = ` + huge + ` }))`: "error: <template>:1 a string would grow past 64 MiB",
		strings.Repeat("try(", 60) + "1" + strings.Repeat(", 2)", 60):                        "1",
	})
}
