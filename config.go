package main

// The settings: what each one means, and what values it takes.

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	timeoutSetting     = "THINKING_AGENT_TIMEOUT"
	idleTimeoutSetting = "THINKING_AGENT_IDLE_TIMEOUT"
)

// A config is all the settings. A bad one is listed in faults and never stops
// the server: most clients would show the user nothing but "disconnected".
type config struct {
	key         string
	model       string
	endpoint    *url.URL
	stop        []string
	timeout     time.Duration
	idleTimeout time.Duration
	concurrency int
	provider    string // A key of thinkingSwitches, or "" to go by the host.
	extraBody   object
	logLevel    slog.Level
	roots       []root

	origins    []origin
	faults     []string // While there is one, no call is made.
	unreadable []string // Files that were passed over.
}

// An origin is a setting's value, fit to show, and where it came from.
type origin struct{ setting, value, from string }

// A setting is declared once: its name, its default, and how it is stored.
// The error of set finishes a sentence that starts with the name.
type setting struct {
	name     string
	fallback string
	set      func(value string) error
}

func (c *config) settings() []setting {
	return []setting{
		{keySetting, "", func(v string) error {
			c.key = v
			return must(!strings.ContainsFunc(v, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }),
				"be the key alone, without spaces, line breaks or invisible characters")
		}},
		{modelSetting, "", func(v string) error {
			c.model = v
			return nil
		}},
		{baseURLSetting, defaultBaseURL, func(v string) (err error) {
			c.endpoint, err = chatEndpoint(v)
			return err
		}},
		{"THINKING_AGENT_STOP", `["\n\n"]`, func(v string) error {
			c.stop, _ = decode[[]string]([]byte(v))
			return must(c.stop != nil && !slices.Contains(c.stop, ""), `be a JSON array of strings, such as ["\n\n"] or []`)
		}},
		{timeoutSetting, "10m", func(v string) error { return setDuration(&c.timeout, v) }},
		{idleTimeoutSetting, "2m", func(v string) error { return setDuration(&c.idleTimeout, v) }},
		{"THINKING_AGENT_CONCURRENCY", "16", func(v string) (err error) {
			c.concurrency, err = strconv.Atoi(v)
			return must(err == nil && c.concurrency > 0, "be a whole number, 1 or more")
		}},
		{providerSetting, "", func(v string) error {
			c.provider = strings.ToLower(v)
			return must(thinkingSwitches[c.provider] != nil, "be one of %s", listKeys(thinkingSwitches))
		}},
		{"THINKING_AGENT_EXTRA_BODY", "", func(v string) error {
			c.extraBody, _ = decode[object]([]byte(v))
			return must(c.extraBody != nil, `be a JSON object on one line, such as {"top_k":20}`)
		}},
		{"THINKING_AGENT_LOG_LEVEL", "info", func(v string) error {
			return must(c.logLevel.UnmarshalText([]byte(v)) == nil, "be debug, info, warn or error")
		}},
	}
}

func loadConfig(getenv func(string) string, configFile, workDir, exeDir string) *config {
	found, unreadable := findSources(getenv, configFile, workDir, exeDir)
	c := &config{}
	for _, s := range c.settings() {
		value, source := found.lookUp(s.name)
		from := "the default"
		if source != nil {
			from = source.name
			if err := s.take(value); err != nil {
				c.faults = append(c.faults, fmt.Sprintf("%s in %s %v.", s.name, from, err))
				s.set(s.fallback) // The tools must still be listed.
			}
		} else if s.fallback != "" {
			s.set(s.fallback)
		}
		c.origins = append(c.origins, origin{s.name, c.mask(s.name, cmp.Or(value, s.fallback)), from})
	}

	missing := false
	for _, name := range []string{keySetting, modelSetting} {
		if _, source := found.lookUp(name); source == nil {
			missing = true
			c.faults = append(c.faults, fmt.Sprintf("%s is not set. Set it in the MCP client's env block or in %s, and restart the server.", name, cmp.Or(configFile, ".env")))
		}
	}
	// A broken file may be another program's. It matters if we lack something, or were sent to it.
	if missing || configFile != "" {
		c.faults = append(unreadable, c.faults...) // First, as the likely cause.
	} else {
		c.unreadable = unreadable
	}
	if err := found.checkKeyRoute(); err != nil {
		c.faults = append(c.faults, err.Error()+".")
	}
	return c
}

func (s setting) take(value string) error {
	if strings.IndexAny(value, "\"'`“‘") == 0 {
		return errors.New("starts with a stray quote: remove it or, in .env, close it on the same line")
	}
	return s.set(value)
}

// mask makes a setting's value fit to show.
func (c *config) mask(name, value string) string {
	switch {
	case name == keySetting && value != "":
		return fmt.Sprintf("(hidden, %d characters)", len(value))
	case name == baseURLSetting:
		if u, err := url.Parse(value); err == nil {
			value = u.Redacted()
		}
	}
	return blankKey(value, c.key)
}

func setDuration(d *time.Duration, value string) (err error) {
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		value += "s"
	}
	*d, err = time.ParseDuration(strings.ToLower(value))
	return must(err == nil && *d > 0, "be a time above zero, such as 90s, 10m or a bare number of seconds")
}

// must returns nil if ok, and otherwise an error that states the rule.
func must(ok bool, rule string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf("must "+rule, args...)
}

func listKeys[V any](m map[string]V) string {
	return strings.Join(slices.Sorted(maps.Keys(m)), ", ")
}
