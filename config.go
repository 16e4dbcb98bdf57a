package main

// The settings: what each one means, and what values it takes.

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/wire"
)

const (
	timeoutSetting     = "THINKING_AGENT_TIMEOUT"
	idleTimeoutSetting = "THINKING_AGENT_IDLE_TIMEOUT"
)

// A config holds all the settings. A bad one is listed in problems and never stops
// the server: most clients would show the user nothing but "disconnected".
type config struct {
	family      settings.Family // Which variables name the key, the model and the URL.
	provider    chat.Config
	secrets     settings.Secrets // All text that leaves the server passes through their Redact.
	stop        []string
	timeout     time.Duration // Zero if unset.
	logLevel    slog.Level
	projectFile string // See tool.Host.

	origins  []origin // For the command check.
	problems []string // While there is one, every call fails.
	skipped  []string // Sources that were left out, wholly or in part.
}

// An origin is a setting's value, safe to show, and where it came from.
type origin struct{ name, value, source string }

// settings declares them all, each bound to the field of c that receives its value.
func (c *config) settings() []settings.Setting {
	p := &c.provider
	return []settings.Setting{
		{Name: c.family.Key(), Set: func(v string) error {
			p.Key = v
			invalid := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
			const rule = "be the key alone, without spaces, line breaks or invisible characters"
			return require(!strings.ContainsFunc(v, invalid), rule)
		}},
		{Name: c.family.Model(), Set: func(v string) error {
			p.Model = v
			return nil
		}},
		{Name: c.family.BaseURL(), Default: c.family.DefaultURL, Set: func(v string) (err error) {
			p.Endpoint, err = settings.Endpoint(v)
			return err
		}},
		{Name: "THINKING_AGENT_STOP", Default: "[]", Set: func(v string) error {
			c.stop, _ = wire.Decode[[]string]([]byte(v))
			valid := c.stop != nil && !slices.Contains(c.stop, "")
			return require(valid, `be a JSON array of strings, such as ["\n\n"] or []`)
		}},
		{Name: timeoutSetting, Set: settings.Duration(&c.timeout)},
		{Name: idleTimeoutSetting, Default: "2m", Set: settings.Duration(&p.IdleTimeout)},
		{Name: "THINKING_AGENT_CONCURRENCY", Default: "16", Set: settings.Int(&p.Concurrency, 1, 4096)},
		{Name: settings.Budget, Default: "2000000", Set: settings.Int(&p.Budget, 0, math.MaxInt)},
		{Name: settings.Provider, Set: func(v string) error {
			p.Provider = strings.ToLower(v)
			known := chat.Providers()
			return require(slices.Contains(known, p.Provider), "be one of "+strings.Join(known, ", "))
		}},
		{Name: settings.ExtraBody, Set: func(v string) error {
			p.Extra, _ = wire.Decode[wire.Object]([]byte(v))
			return require(p.Extra != nil, `be a JSON object, such as {"top_k":20}`)
		}},
		{Name: settings.Headers, Set: func(v string) (err error) {
			p.Headers, err = settings.ParseHeaders(v)
			return err
		}},
		{Name: "THINKING_AGENT_LOG_LEVEL", Default: "info", Set: func(v string) error {
			err := c.logLevel.UnmarshalText([]byte(v))
			return require(err == nil, "be debug, info, warn or error")
		}},
	}
}

// require returns nil if ok, and otherwise an error that states the rule.
func require(ok bool, rule string) error {
	if ok {
		return nil
	}
	return errors.New("must " + rule)
}

// loadConfig loads the server's settings, and more, from wherever the user put them.
func loadConfig(p process, configFile string, more []settings.Setting) *config {
	configFile = p.dirs.Abs(configFile)
	sources, unreadable := settings.Find(p.getenv, configFile, p.dirs)
	c := &config{family: sources.Family(), projectFile: sources.ProjectFile()}
	for _, s := range append(c.settings(), more...) {
		c.load(s, sources)
	}

	c.secrets = settings.NewSecrets(c.provider.Key, c.provider.Headers)
	host := c.provider.Endpoint.Hostname()
	_, idleSource := sources.Lookup(idleTimeoutSetting)
	c.provider.Provider = cmp.Or(c.provider.Provider, settings.ProviderOf(host))
	// A local provider may be loading a model, or reading a long prompt.
	c.provider.SlowStart = idleSource == nil && settings.IsLoopback(host)

	ignored, forOthers := sources.Ignored()
	c.skipped = ignored
	const fix = "Set it in the MCP client's env block or in %s, and start the server again; a ${VARIABLE} is not expanded"
	where := cmp.Or(configFile, ".env")
	if c.provider.Key == "" {
		c.addProblem("%s is not set. It is the key that goes to %s. "+fix, c.family.Key(), host, where)
		c.problems = append(c.problems, forOthers...)
	}
	if c.provider.Model == "" {
		c.addProblem("%s is not set, nor is DEEPSEEK_MODEL or OPENAI_MODEL. "+fix, c.family.Model(), where)
	}
	if err := sources.CheckDestination(); err != nil {
		c.addProblem("%v", err)
	}
	// A broken source may be another program's. It matters if we lack something, or were sent to it.
	if c.provider.Key == "" || c.provider.Model == "" || configFile != "" {
		c.problems = append(unreadable, c.problems...) // First, as the likely cause.
	} else {
		c.skipped = append(c.skipped, unreadable...)
	}
	return c
}

func (c *config) addProblem(format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf(format, args...)+".")
}

// load stores one setting, or else its default, and records where it came from.
func (c *config) load(s settings.Setting, sources settings.Sources) {
	value, source := sources.Lookup(s.Name)
	sourceName := "the default"
	var err error
	if source != nil {
		sourceName = source.Name
		err = checkShellSyntax(value)
	}
	if source != nil && err == nil {
		err = s.Set(value)
	}
	if err != nil {
		c.addProblem("%s in %s %v", s.Name, sourceName, err)
	}
	if (source == nil || err != nil) && s.Default != "" {
		s.Set(s.Default) // Even with a bad setting, the tools must be listed.
	}
	c.origins = append(c.origins, origin{s.Name, c.mask(s.Name, cmp.Or(value, s.Default)), sourceName})
}

// checkShellSyntax refuses quotes and variables that only a shell would have resolved.
func checkShellSyntax(value string) error {
	const variable = `\$\{[^}]+\}|(^|/)\$[A-Z_][A-Z0-9_]*\b`
	isJSON := strings.IndexAny(value, "[{") == 0
	switch {
	case strings.IndexAny(value, "\"'`“‘") == 0:
		return errors.New("starts with a quote: remove it or, in .env, close it")
	case !isJSON && strings.Contains(value, "$") && regexp.MustCompile(variable).MatchString(value):
		return errors.New("has a $VARIABLE, and those are not expanded: write the value out")
	}
	return nil
}

// describe says what each setting is, and where it came from.
func (c *config) describe() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, o := range c.origins {
		fmt.Fprintf(table, "%s\t%s\tfrom %s\n", o.name, cmp.Or(o.value, "(not set)"), o.source)
	}
	table.Flush()
	fmt.Fprintf(&text, "\nThe %s* variables are in use. Prompts go to %s.\n", c.family.Prefix, c.provider.URL())
	return text.String()
}

// mask returns a setting's value as the command check may show it.
func (c *config) mask(name, value string) string {
	if (name == c.family.Key() || name == settings.Headers) && value != "" {
		return fmt.Sprintf("(hidden, %d characters)", len(value))
	}
	if name != c.family.BaseURL() {
		return value
	}
	// Gateways take tokens in the query, and before the host. This works even on a URL that cannot be parsed.
	address, _, hasQuery := strings.Cut(value, "?")
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		address = "(hidden)" + address[at:]
	}
	if hasQuery {
		address += "?(hidden)"
	}
	return address
}
