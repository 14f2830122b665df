package cli

import (
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// groupHelp lists the commands of a group, or all of them.
func groupHelp(group string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Usage: %s COMMAND [options] [arguments]\n\n", strings.TrimSpace("loam [-chdir=DIR] "+group))
	listCommands(&b, group)
	if group == "" {
		b.WriteString("\nFor completion in your shell, run \"loam -install-autocomplete\".\n")
	}
	listExamples(&b, group)
	return b.String() + "\nFor the options of a command, add -help to it.\n"
}

func listCommands(b *strings.Builder, group string) {
	for _, name := range subcommandNames(group) {
		cmd, _ := commandNamed(strings.TrimSpace(group + " " + name))
		fmt.Fprintf(b, "  %-17s %s\n", name, cmd.summary)
	}
}

func listExamples(b *strings.Builder, name string) {
	b.WriteString("\nExamples:")
	for _, e := range examples()[name] {
		fmt.Fprintf(b, "\n  # %s\n  %s\n", e.effect, e.line)
	}
}

func commandHelp(cmd command, f *flags) string {
	var b, subcommands strings.Builder
	fmt.Fprintf(&b, "Usage: %s\n\n%s.\n\n", cmd.usage(), cmd.summary)
	if listCommands(&subcommands, cmd.name); subcommands.Len() > 0 {
		fmt.Fprintf(&b, "Subcommands:\n%s\n", &subcommands)
	}
	b.WriteString("Options:\n")
	f.VisitAll(func(option *flag.Flag) {
		value, usage := flag.UnquoteUsage(option)
		switch {
		case usage == "":
			return
		case value != "":
			value = "=" + strings.ToUpper(value)
		case option.DefValue == "true":
			value = "=false"
		}
		fmt.Fprintf(&b, "  %-28s %s\n", "-"+option.Name+value, usage)
	})
	listExamples(&b, cmd.name)
	return b.String()
}

// suggest returns a sentence, with a space before it, that names the candidate nearest to a word, or "" if none is near.
func suggest(word string, candidates []string) string {
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		if distance := levenshtein.Distance(word, candidate, nil); distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return didYouMean(best)
}

// suggestName is suggest for the name of a command or an option, which people also cut short.
func suggestName(word string, names []string) string {
	const shortest = 3
	longer := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, word) })
	if len(longer) == 1 && len(word) >= shortest {
		return didYouMean(longer...)
	}
	return suggest(word, names)
}

// suggestCommand is suggest for a word that is no command of a group. It may be one of another group.
func suggestCommand(group, word string) string {
	var elsewhere []string
	for _, cmd := range commands() {
		if strings.HasSuffix(" "+cmd.name, " "+word) {
			elsewhere = append(elsewhere, cmd.name)
		}
	}
	if len(elsewhere) > 0 {
		return didYouMean(elsewhere...)
	}
	prefix := strings.TrimLeft(group+" ", " ")
	return strings.Replace(suggestName(word, subcommandNames(group)), didYouMeanStart, didYouMeanStart+prefix, 1)
}

const didYouMeanStart = " Did you mean "

func didYouMean(names ...string) string { return didYouMeanStart + strings.Join(names, " or ") + "?" }
