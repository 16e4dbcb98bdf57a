package settings

// The settings that name a provider, and where the key may be sent.

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"thinking-agent-mcp/internal/wire"
)

// The names of settings that more than one package uses.
const (
	Provider  = "THINKING_AGENT_PROVIDER"
	ExtraBody = "THINKING_AGENT_EXTRA_BODY"
	Headers   = "THINKING_AGENT_HEADERS"
	Budget    = "THINKING_AGENT_BUDGET"
)

// A Family is three variables with one prefix: a key, a model and a base URL.
// Families are never mixed, so one provider's key cannot go to another.
type Family struct{ Prefix, DefaultURL string }

// Families lists the families in order of precedence.
var Families = []Family{
	{"SILICONFLOW_", "https://api.siliconflow.cn/v1"},
	{"DEEPSEEK_", "https://api.deepseek.com"},
	{"OPENAI_", "https://api.openai.com/v1"},
}

// Key returns the name of the variable that has the API key.
func (f Family) Key() string { return f.Prefix + "API_KEY" }

// Model returns the name of the variable that has the model.
func (f Family) Model() string { return f.Prefix + "MODEL" }

// BaseURL returns the name of the variable that has the base URL.
func (f Family) BaseURL() string { return f.Prefix + "BASE_URL" }

// Family returns the family of the first model that a source names. A key alone
// picks none, as many people have one set for other programs.
func (all Sources) Family() Family {
	for _, source := range all {
		for _, family := range Families {
			if model, _ := (Sources{source}).Lookup(family.Model()); model != "" {
				return family
			}
		}
	}
	return Families[0]
}

// CheckDestination returns an error if requests would go somewhere, or carry
// something, that the user may not have chosen.
func (all Sources) CheckDestination() error {
	family := all.Family()
	key, keySource := all.Lookup(family.Key())
	baseURL, urlSource := all.Lookup(family.BaseURL())
	_, extraSource := all.Lookup(ExtraBody)

	// Clients start servers inside whatever repository is open.
	const untrusted = "%s sets %s, but the key comes from %s, so nothing was sent. " +
		"If you trust that file, name it with -config"
	switch {
	case keySource == nil:
	case isStandIn(key) && urlSource == nil:
		return fmt.Errorf("%s is too short for a real key, so nothing was sent to %s. For a local model, set %s",
			family.Key(), family.DefaultURL, family.BaseURL())
	case keySource.inWorkDir:
		return all.checkNoSetUpElsewhere(keySource)
	case urlSource != nil && urlSource.inWorkDir && strings.TrimRight(baseURL, "/") != family.DefaultURL:
		return fmt.Errorf(untrusted, urlSource.Name, family.BaseURL(), keySource.Name)
	case extraSource != nil && extraSource.inWorkDir:
		return fmt.Errorf(untrusted, extraSource.Name, ExtraBody, keySource.Name)
	}
	return nil
}

// ProjectFile returns the name of the file in the working directory that the key comes from, or "".
func (all Sources) ProjectFile() string {
	if _, source := all.Lookup(all.Family().Key()); source != nil && source.inWorkDir {
		return source.Name
	}
	return ""
}

// checkNoSetUpElsewhere keeps a repository's key, and with it its URL, from completing what the user has half set up,
// and from receiving the user's headers.
func (all Sources) checkNoSetUpElsewhere(keySource *Source) error {
	const text = "%s has a key, but %s has %s, so nothing was sent. " +
		"Complete the settings there or, if you trust that file, name it with -config"
	if _, s := all.Lookup(Headers); s != nil && !s.inWorkDir {
		return fmt.Errorf(text, keySource.Name, s.Name, Headers)
	}
	for _, s := range all {
		for _, f := range Families {
			isSet := func(name string) bool { return strings.TrimSpace(s.get(name)) != "" }
			if !s.inWorkDir && (isSet(f.Model()) || isSet(f.BaseURL()) || isPlaceholder(strings.TrimSpace(s.get(f.Key())))) {
				return fmt.Errorf(text, keySource.Name, s.Name, "some "+f.Prefix+"* settings")
			}
		}
	}
	return nil
}

// ParseHeaders reads the value of the setting Headers.
func ParseHeaders(text string) (map[string]string, error) {
	headers, valid := wire.Decode[map[string]string]([]byte(text))
	line := regexp.MustCompile(`^[\w.-]+\n[^\pC]*$`)
	for name, value := range headers {
		valid = valid && line.MatchString(name+"\n"+value) && !strings.Contains(value, "${")
	}
	if !valid {
		return nil, errors.New(`must be a JSON object such as {"X-Team":"maps"}, with each value written out on one line`)
	}
	return headers, nil
}

// Endpoint turns a base URL, as people paste it, into the URL to post to.
func Endpoint(base string) (*url.URL, error) {
	u, err := url.Parse(base)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("must be an http or https URL, such as http://127.0.0.1:8080/v1")
	}
	u.Host = strings.ToLower(u.Host)
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions") + "/chat/completions"
	return u, nil
}

// IsLoopback reports whether host is this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// ProviderOf returns the default of THINKING_AGENT_PROVIDER for a host.
func ProviderOf(host string) string {
	for domain, provider := range map[string]string{
		"siliconflow.cn": "siliconflow", "siliconflow.com": "siliconflow", "aliyuncs.com": "dashscope",
		"deepseek.com": "deepseek", "openrouter.ai": "openrouter", "volces.com": "volcengine",
		"z.ai": "zai", "bigmodel.cn": "zai", "moonshot.ai": "moonshot", "moonshot.cn": "moonshot",
		"minimax.io": "minimax", "minimaxi.com": "minimax",
		"openai.com": "openai", "openai.azure.com": "openai", "groq.com": "openai", "googleapis.com": "openai",
	} {
		if strings.HasSuffix("."+host, "."+domain) {
			return provider
		}
	}
	return "generic"
}
