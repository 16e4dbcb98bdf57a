// Package settings finds values in the environment, .env and test/config.json,
// and keeps the key from going astray. The server and the lab both use it.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
)

// The settings that both programs read.
const (
	Key      = "SILICONFLOW_API_KEY"
	Model    = "SILICONFLOW_MODEL"
	BaseURL  = "SILICONFLOW_BASE_URL"
	Provider = "THINKING_AGENT_PROVIDER"

	DefaultBaseURL = "https://api.siliconflow.cn/v1"
)

// A Source is one place that may have settings.
type Source struct {
	Name string

	get       func(setting string) string
	inWorkDir bool // Then it may belong to a cloned repository, not to the user.
}

// Sources is every such place, the strongest first.
type Sources []*Source

// Find reads configFile or, without one, the usual files in workDir and exeDir.
// It also says which of them are there but cannot be read.
func Find(getenv func(string) string, configFile, workDir, exeDir string) (found Sources, unreadable []string) {
	found = Sources{{Name: "the environment", get: getenv}}
	add := func(path string, inWorkDir bool) {
		values, err := readFile(path)
		if err == nil {
			get := func(setting string) string { return values[setting] }
			found = append(found, &Source{path, get, inWorkDir})
		} else if configFile != "" || !errors.Is(err, fs.ErrNotExist) {
			unreadable = append(unreadable, fmt.Sprintf("%s cannot be read: %v.", path, err))
		}
	}
	if configFile != "" {
		add(configFile, false)
		return found, unreadable
	}
	for _, name := range []string{".env", "test/config.json"} {
		if workDir != exeDir {
			add(filepath.Join(workDir, name), true)
		}
		add(filepath.Join(exeDir, name), false)
	}
	return found, unreadable
}

// LookUp returns a setting from the first source that has it, or "" and nil.
func (all Sources) LookUp(setting string) (string, *Source) {
	for _, s := range all {
		if value := strings.TrimSpace(s.get(setting)); !IsUnset(value) {
			return value, s
		}
	}
	return "", nil
}

// IsUnset reports whether value is blank, or a placeholder that nobody filled in.
func IsUnset(value string) bool {
	return value == "" || strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}")
}

// Foreign reports whether a repository may have chosen this setting for the
// user's key. Clients start servers inside whatever project is open.
func (all Sources) Foreign(setting string) bool {
	_, from := all.LookUp(setting)
	_, keyFrom := all.LookUp(Key)
	return from != nil && from.inWorkDir && keyFrom != nil && keyFrom != from
}

// CheckKeyRoute refuses to send the user's key to a host that a repository chose.
func (all Sources) CheckKeyRoute() error {
	base, from := all.LookUp(BaseURL)
	endpoint, err := Endpoint(base)
	if err != nil || !all.Foreign(BaseURL) {
		return nil
	}
	if IsLoopback(endpoint.Hostname()) || endpoint.String() == DefaultBaseURL+"/chat/completions" {
		return nil
	}
	_, keyFrom := all.LookUp(Key)
	return fmt.Errorf("%s points %s at %s, but the key comes from %s, so it was not sent. "+
		"If you trust that host, set both in the environment or in one file",
		from.Name, BaseURL, endpoint.Hostname(), keyFrom.Name)
}

// Endpoint turns a base URL, as people paste it, into the URL to post to.
func Endpoint(base string) (*url.URL, error) {
	u, err := url.Parse(base)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("must be an http or https URL, such as " + DefaultBaseURL)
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

// ProviderOf is the default of THINKING_AGENT_PROVIDER for a host.
func ProviderOf(host string) string {
	for domain, provider := range map[string]string{
		"siliconflow.cn": "siliconflow", "siliconflow.com": "siliconflow", "aliyuncs.com": "dashscope",
		"deepseek.com": "deepseek", "openrouter.ai": "openrouter",
		"openai.com": "openai", "openai.azure.com": "openai", "groq.com": "openai", "googleapis.com": "openai",
	} {
		if strings.HasSuffix("."+host, "."+domain) {
			return provider
		}
	}
	return "generic"
}

// Blank hides key in text. A short stand-in such as "none" is no secret, and
// hiding it would damage ordinary words.
func Blank(text, key string) string {
	if len(key) < 12 {
		return text
	}
	return strings.ReplaceAll(text, key, "[API key]")
}
