// Package settings finds values in the environment, .env and test/config.json,
// and keeps the API key from going where the user did not send it.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Setting is a named value. An error from Set completes a sentence that starts with the name.
type Setting struct {
	Name    string
	Default string
	Set     func(value string) error
}

// Dirs are the folders that settings and paths are relative to.
type Dirs struct{ Work, Exe, Home string }

// Abs resolves a path that was given to a flag, or returns "" if it is unset.
// It expands ~, since clients start no shell.
func (d Dirs) Abs(path string) string {
	path = strings.TrimSpace(path)
	switch {
	case path == "" || isPlaceholder(path):
		return ""
	case d.Home != "" && strings.HasPrefix(filepath.ToSlash(path)+"/", "~/"):
		return filepath.Join(d.Home, path[1:])
	case !filepath.IsAbs(path):
		return filepath.Join(d.Work, path)
	}
	return path
}

// A Source is one place that may have settings.
type Source struct {
	Name string

	get       func(name string) string
	shortName string   // A file's, from its folder.
	names     []string // Those that a file has.
	inWorkDir bool     // Then it may belong to a cloned repository, not to the user.
}

// Sources lists the places that may have settings, in order of precedence.
type Sources []*Source

// Find reads configFile or, if that is "", the usual files beside the executable and in
// the working directory. It also returns a sentence on each file that cannot be read.
func Find(getenv func(string) string, configFile string, dirs Dirs) (found Sources, unreadable []string) {
	found = Sources{{Name: "the environment", get: getenv}}
	add := func(dir, name string, inWorkDir bool) {
		path := filepath.Join(dir, name)
		values, err := readFile(path)
		if err == nil {
			get := func(name string) string { return values[name] }
			found = append(found, &Source{path, get, name, slices.Sorted(maps.Keys(values)), inWorkDir})
		} else if configFile != "" || !errors.Is(err, fs.ErrNotExist) {
			unreadable = append(unreadable, fmt.Sprintf("%s cannot be read: %v.", path, err))
		}
	}
	if configFile != "" {
		add("", configFile, false)
		return found, unreadable
	}
	for _, dir := range slices.Compact([]string{dirs.Exe, dirs.Work}) {
		add(dir, ".env", dir != dirs.Exe)
		add(dir, "test/config.json", dir != dirs.Exe)
	}
	return found, unreadable
}

// Lookup returns a setting from the first source that has it, or "" and nil.
func (all Sources) Lookup(name string) (string, *Source) {
	for _, s := range all {
		value := strings.TrimSpace(s.get(name))
		// A placeholder for a URL is returned, and so reported: the default might be the wrong provider.
		unset := value == "" || isPlaceholder(value) && !strings.HasSuffix(name, "_BASE_URL")
		if !unset && !s.isForAnotherProgram(name) && !all.distrusts(s, name) {
			return value, s
		}
	}
	return "", nil
}

// isForAnotherProgram reports whether a setting is like OPENAI_API_KEY in a project's own file.
func (s *Source) isForAnotherProgram(name string) bool {
	hasName := func(f Family) bool { return strings.HasPrefix(name, f.Prefix) }
	return s.inWorkDir && slices.ContainsFunc(Families[1:], hasName)
}

// distrusts reports whether a file in the working directory is trying to set something for a key that is
// not its own. What it must never set, the extra body, is not ignored but refused, by CheckDestination.
func (all Sources) distrusts(s *Source, name string) bool {
	if !s.inWorkDir || !strings.HasPrefix(name, "THINKING_AGENT_") || name == ExtraBody {
		return false
	}
	_, keySource := all.Lookup(all.Family().Key())
	return keySource != nil && !keySource.inWorkDir
}

// Ignored returns a sentence on each file whose settings for this server are ignored,
// and one on each whose lines for a provider were taken to be another program's.
func (all Sources) Ignored() (ours, others []string) {
	for _, s := range all {
		if slices.ContainsFunc(s.names, func(name string) bool { return all.distrusts(s, name) }) {
			ours = append(ours, s.Name+" may set only the model, as the key comes from elsewhere. To trust it, use -config.")
		}
		if slices.ContainsFunc(s.names, s.isForAnotherProgram) {
			const text = "The OPENAI_ or DEEPSEEK_ lines of %s were taken for another program's. To use them, add -config %s."
			others = append(others, fmt.Sprintf(text, s.Name, s.shortName))
		}
	}
	return ours, others
}

// isPlaceholder reports whether value is a ${VARIABLE} that nobody filled in.
func isPlaceholder(value string) bool {
	return strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}")
}

// Duration returns a Set function for a time such as 90s, or a bare number of seconds.
func Duration(to *time.Duration) func(string) error {
	return func(value string) (err error) {
		if _, err := strconv.ParseFloat(value, 64); err == nil {
			value += "s"
		}
		*to, err = time.ParseDuration(strings.ToLower(value))
		if err != nil || *to <= 0 {
			return errors.New("must be a time above zero, such as 90s, 10m or a bare number of seconds")
		}
		return nil
	}
}

// Int returns a Set function for a whole number from least to most.
func Int(to *int, least, most int) func(string) error {
	return func(value string) error {
		n, err := strconv.Atoi(value)
		if err == nil && n > most {
			return fmt.Errorf("must be at most %d", most)
		}
		if err != nil || n < least {
			return fmt.Errorf("must be a whole number, %d or more", least)
		}
		*to = n
		return nil
	}
}
