package main

// The settings: what each one means, and what values it takes.

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/files"
	"thinking-agent-mcp/internal/jobs"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/wire"
)

const (
	timeoutSetting     = "THINKING_AGENT_TIMEOUT"
	idleTimeoutSetting = "THINKING_AGENT_IDLE_TIMEOUT"
	budgetSetting      = "THINKING_AGENT_BUDGET"
	extraBodySetting   = "THINKING_AGENT_EXTRA_BODY"
)

// A config is all the settings. A bad one is listed in faults and never stops
// the server: most clients would show the user nothing but "disconnected".
type config struct {
	provider chat.Config
	stop     []string
	timeout  time.Duration // Zero if unset, as are the limits: their defaults depend on the tool.
	limits   jobs.Limits
	logLevel slog.Level
	roots    []files.Folder
	out      *files.Out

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

// settings lists them all, each bound to the field of c that takes its value.
func (c *config) settings() []setting {
	p := &c.provider
	return []setting{
		{settings.Key, "", func(v string) error {
			p.Key = v
			unfit := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
			const rule = "be the key alone, without spaces, line breaks or invisible characters"
			return must(!strings.ContainsFunc(v, unfit), rule)
		}},
		{settings.Model, "", func(v string) error {
			p.Model = v
			return nil
		}},
		{settings.BaseURL, settings.DefaultBaseURL, func(v string) (err error) {
			p.Endpoint, err = settings.Endpoint(v)
			return err
		}},
		{"THINKING_AGENT_STOP", `["\n\n"]`, func(v string) error {
			c.stop, _ = wire.Decode[[]string]([]byte(v))
			sound := c.stop != nil && !slices.Contains(c.stop, "")
			return must(sound, `be a JSON array of strings, such as ["\n\n"] or []`)
		}},
		{timeoutSetting, "", func(v string) error { return setDuration(&c.timeout, v) }},
		{"THINKING_AGENT_WAIT", "", func(v string) error { return setDuration(&c.limits.Wait, v) }},
		{"THINKING_AGENT_PAGE", "", func(v string) error { return setNumber(&c.limits.Page, v, 2000) }},
		{idleTimeoutSetting, "2m", func(v string) error { return setDuration(&p.Idle, v) }},
		{"THINKING_AGENT_CONCURRENCY", "16", func(v string) error { return setNumber(&p.Concurrency, v, 1) }},
		{budgetSetting, "", func(v string) error { return setNumber(&p.Budget, v, 1) }},
		{settings.Provider, "", func(v string) error {
			p.Provider = strings.ToLower(v)
			known := chat.Providers()
			return must(slices.Contains(known, p.Provider), "be one of %s", strings.Join(known, ", "))
		}},
		{extraBodySetting, "", func(v string) error {
			p.Extra, _ = wire.Decode[wire.Object]([]byte(v))
			return must(p.Extra != nil, `be a JSON object, such as {"top_k":20}`)
		}},
		{"THINKING_AGENT_LOG_LEVEL", "info", func(v string) error {
			err := c.logLevel.UnmarshalText([]byte(v))
			return must(err == nil, "be debug, info, warn or error")
		}},
	}
}

// loadConfig gathers the settings from wherever the user put them.
func loadConfig(p process, asked commandLine) *config {
	c := &config{}
	found, unreadable := settings.Find(p.getenv, p.path(asked.configFile), p.workDir, p.exeDir)
	for _, s := range c.settings() {
		c.load(s, found)
	}

	missing := false
	for _, name := range []string{settings.Key, settings.Model} {
		if _, source := found.LookUp(name); source == nil {
			missing = true
			c.fault("%s is not set (a ${VARIABLE} is not expanded). "+
				"Set it in the MCP client's env block or in %s, and restart the server", name, cmp.Or(asked.configFile, ".env"))
		}
	}
	// A broken file may be another program's. It matters if we lack something, or were sent to it.
	if missing || asked.configFile != "" {
		c.faults = append(unreadable, c.faults...) // First, as the likely cause.
	} else {
		c.unreadable = unreadable
	}
	c.distrustTheRepository(found)

	host := c.provider.Endpoint.Hostname()
	_, idleFrom := found.LookUp(idleTimeoutSetting)
	c.provider.Provider = cmp.Or(c.provider.Provider, settings.ProviderOf(host))
	// A local provider may be loading a model, or reading a long prompt.
	c.provider.SlowStart = idleFrom == nil && settings.IsLoopback(host)

	for _, dir := range asked.roots {
		root := c.folder("-root", p.path(dir))
		if root != nil {
			c.roots = append(c.roots, *root)
		}
	}
	out := c.folder("-out", p.path(asked.out))
	if out != nil {
		c.out = &files.Out{Folder: *out}
	}
	return c
}

func (c *config) fault(format string, args ...any) {
	c.faults = append(c.faults, fmt.Sprintf(format, args...)+".")
}

// load stores one setting, or else its default, and notes where it came from.
func (c *config) load(s setting, found settings.Sources) {
	value, source := found.LookUp(s.name)
	from := "the default"
	var err error
	if source != nil {
		from = source.Name
		err = checkSpelling(value)
	}
	if source != nil && err == nil {
		err = s.set(value)
	}
	if err != nil {
		c.fault("%s in %s %v", s.name, from, err)
	}
	if (source == nil || err != nil) && s.fallback != "" {
		s.set(s.fallback) // Even after a fault, the tools must be listed.
	}
	c.origins = append(c.origins, origin{s.name, mask(s.name, cmp.Or(value, s.fallback)), from})
}

// checkSpelling finds what only a shell would have dealt with.
func checkSpelling(value string) error {
	const variable = `\$\{\w+\}|(^|/)\$[A-Z_][A-Z0-9_]*\b`
	isJSON := strings.IndexAny(value, "[{") == 0
	switch {
	case strings.IndexAny(value, "\"'`“‘") == 0:
		return errors.New("starts with a stray quote: remove it or, in .env, close it")
	case !isJSON && strings.Contains(value, "$") && regexp.MustCompile(variable).MatchString(value):
		return errors.New("has a $VARIABLE, and those are not expanded: write the value out")
	}
	return nil
}

// distrustTheRepository keeps a file in the working directory from choosing where
// the user's key goes, or what it pays for.
func (c *config) distrustTheRepository(found settings.Sources) {
	if err := found.CheckKeyRoute(); err != nil {
		c.fault("%v", err)
	}
	for name := range c.provider.Extra {
		// Some providers match names in any letter case.
		replacesWork := strings.EqualFold(name, "messages") || strings.EqualFold(name, "model")
		if replacesWork && found.Foreign(extraBodySetting) {
			_, source := found.LookUp(extraBodySetting)
			c.fault("%s in %s replaces %q, but the key comes from elsewhere. "+
				"If you trust that file, name it with -config", extraBodySetting, source.Name, name)
		}
	}
}

// folder opens the folder of a flag, if that was given.
func (c *config) folder(flag, dir string) *files.Folder {
	if dir == "" {
		return nil
	}
	folder, ok := files.Open(dir)
	if !ok {
		c.fault("%s %s is not a folder. Give the full path of one that exists", flag, dir)
		return nil
	}
	c.origins = append(c.origins, origin{flag, folder.Path, "the command line"})
	return &folder
}

// path resolves a path that was given to a flag. Clients start no shell, so ~ is ours to expand.
func (p process) path(name string) string {
	name = strings.TrimSpace(name)
	switch {
	case settings.IsUnset(name):
		return ""
	case name == "~" || strings.HasPrefix(filepath.ToSlash(name), "~/"):
		return filepath.Join(cmp.Or(p.getenv("HOME"), p.getenv("USERPROFILE"), "~"), name[1:])
	case !filepath.IsAbs(name):
		return filepath.Join(p.workDir, name)
	}
	return name
}

// blank hides the key. All that leaves the server passes through it, and all that is read from files.
func (c *config) blank(text string) string { return settings.Blank(text, c.provider.Key) }

// mask returns a setting's value as check may show it.
func mask(name, value string) string {
	if name == settings.Key && value != "" {
		return fmt.Sprintf("(hidden, %d characters)", len(value))
	}
	if name != settings.BaseURL {
		return value
	}
	// Gateways take tokens in the query, and before the host. This holds even of a URL that cannot be parsed.
	address, _, hasQuery := strings.Cut(value, "?")
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		address = "(hidden)" + address[at:]
	}
	if hasQuery {
		address += "?(hidden)"
	}
	return address
}

func setDuration(d *time.Duration, value string) (err error) {
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		value += "s"
	}
	*d, err = time.ParseDuration(strings.ToLower(value))
	return must(err == nil && *d > 0, "be a time above zero, such as 90s, 10m or a bare number of seconds")
}

func setNumber(n *int, value string, least int) error {
	parsed, err := strconv.Atoi(value)
	if err != nil || parsed < least {
		return fmt.Errorf("must be a whole number, %d or more", least)
	}
	*n = parsed
	return nil
}

// must returns nil if ok, and otherwise an error that states the rule.
func must(ok bool, rule string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf("must "+rule, args...)
}
