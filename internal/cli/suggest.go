package cli

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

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
