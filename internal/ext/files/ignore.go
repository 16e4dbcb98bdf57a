package files

// Ignore rules: those of git, and the entries of files that start with "!".

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A rule is one line of a .gitignore, or an entry of files after its "!".
type rule struct {
	pattern
	negated     bool
	foldersOnly bool
	exclusion   bool // It is from files, and so stronger than any .gitignore.
}

// takesBackVisible reports whether the rule is like !*.go, and not like !.gitkeep.
func (r rule) takesBackVisible() bool {
	return r.negated && !strings.HasPrefix(r.parts[len(r.parts)-1].text, ".")
}

// rules are the rules that apply in one folder. Of two that match, the later wins.
type rules []rule

// parseExclusion returns the rules that an entry of files stands for, after its "!".
// One that would leave out less than it seems to is an error.
func parseExclusion(text string) ([]string, error) {
	if regexp.MustCompile(`\\[^\[\]#! ]`).MatchString(text) {
		return nil, errors.New("has a backslash, so it would leave nothing out; write / between names")
	}
	alternatives, err := expandBraces(text)
	for _, alternative := range alternatives {
		parsed := parseRules(alternative, true)
		malformed := func(p part) bool { return p.names == nil }
		if len(parsed) != 1 || parsed[0].negated || slices.ContainsFunc(parsed[0].parts, malformed) {
			return nil, errors.New("is no pattern of files to leave out; write one such as !*.csv or !vendor/")
		}
	}
	return alternatives, err
}

// exclusionRules makes rules of the exclusions in files, which may start as paths from a root do.
func exclusionRules(exclusions []string, root string) (all rules) {
	for _, text := range exclusions {
		for _, start := range []string{root + "/", "./"} {
			if rest, anchored := strings.CutPrefix(text, start); anchored {
				text = "/" + rest
			}
		}
		for _, r := range parseRules(text, true) {
			r.exclusion = true
			all = append(all, r)
		}
	}
	return all
}

// with adds the rules of a deeper .gitignore.
func (all rules) with(deeper rules) rules {
	at := slices.IndexFunc(all, func(r rule) bool { return r.exclusion })
	if at < 0 {
		at = len(all)
	}
	return slices.Concat(all[:at], deeper, all[at:])
}

func parseRules(text string, folded bool) (all rules) {
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if bare := strings.TrimRight(line, " "); strings.HasSuffix(bare, `\`) && bare != line {
			line = bare + " "
		} else {
			line = bare
		}
		if strings.HasPrefix(line, "#") {
			continue
		}
		var r rule
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.foldersOnly = strings.CutSuffix(line, "/")
		if line == "" {
			continue
		}
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		r.pattern = newPattern(splitRule(strings.TrimPrefix(line, "/")), folded)
		all = append(all, r)
	}
	return all
}

// splitRule splits a rule at its slashes, except those in a class such as [^/].
func splitRule(rule string) (parts []string) {
	from := 0
	inClass := false
	for i := 0; i < len(rule); i++ {
		switch b := rule[i]; {
		case b == '\\':
			i++
		case b == '[' || b == ']':
			inClass = b == '['
		case b == '/' && !inClass:
			parts = append(parts, rule[from:i])
			from = i + 1
		}
	}
	return append(parts, rule[from:])
}

// enter says why a name is left out, if it is, and returns the rules for what is inside it.
func (all rules) enter(name string, isFolder bool) (inside rules, ignored string) {
	for _, r := range all {
		r.pattern = r.after(name, false)
		switch {
		case !r.matched() || r.foldersOnly && !isFolder:
		case r.negated:
			ignored = ""
		case r.exclusion:
			ignored = skipExcluded
		default:
			ignored = skipIgnored
		}
		if isFolder && r.goesDeeper() {
			inside = append(inside, r)
		}
	}
	return inside, ignored
}
