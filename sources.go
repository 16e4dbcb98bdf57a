package main

// Where settings come from: the environment, .env and test/config.json.
//
// The lab must read the same places, and one main package cannot import
// another. So lab/sources.go is a copy of sources.go, and a test compares them.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

const (
	keySetting      = "SILICONFLOW_API_KEY"
	modelSetting    = "SILICONFLOW_MODEL"
	baseURLSetting  = "SILICONFLOW_BASE_URL"
	providerSetting = "THINKING_AGENT_PROVIDER"
	defaultBaseURL  = "https://api.siliconflow.cn/v1"

	maxSettingsFile = 1 << 20
	bom             = "\ufeff"
)

// A source is one place that may have settings.
type source struct {
	name      string
	get       func(setting string) string
	inWorkDir bool // Then it may belong to a cloned repository, not to the user.
}

// sources is every such place, the strongest first.
type sources []*source

// findSources reads configFile or, without one, the usual files in workDir and
// exeDir. It also says which of them are there but cannot be read.
func findSources(getenv func(string) string, configFile, workDir, exeDir string) (found sources, unreadable []string) {
	found = sources{{name: "the environment", get: getenv}}
	add := func(path string, inWorkDir bool) {
		values, err := readSettings(path)
		if err == nil {
			found = append(found, &source{path, func(setting string) string { return values[setting] }, inWorkDir})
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

// lookUp returns a setting from the first source that has it, or "" and nil.
func (all sources) lookUp(setting string) (string, *source) {
	for _, s := range all {
		if value := strings.TrimSpace(s.get(setting)); !isUnset(value) {
			return value, s
		}
	}
	return "", nil
}

// isUnset reports whether value is blank, or a placeholder that nobody filled in.
func isUnset(value string) bool {
	return value == "" || strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}")
}

// checkKeyRoute refuses to send the user's key to a host that a repository
// chose. Clients start servers inside whatever project is open.
func (all sources) checkKeyRoute() error {
	base, baseFrom := all.lookUp(baseURLSetting)
	_, keyFrom := all.lookUp(keySetting)
	endpoint, err := chatEndpoint(base)
	if err != nil || !baseFrom.inWorkDir || keyFrom == nil || keyFrom == baseFrom {
		return nil
	}
	host := endpoint.Hostname()
	if isLoopback(host) || endpoint.String() == defaultBaseURL+"/chat/completions" {
		return nil
	}
	return fmt.Errorf("%s points %s at %s, but the key comes from %s, so it was not sent. If you trust that host, set both in the environment or in one file",
		baseFrom.name, baseURLSetting, host, keyFrom.name)
}

// chatEndpoint turns a base URL, as people paste it, into the URL to post to.
func chatEndpoint(base string) (*url.URL, error) {
	u, err := url.Parse(base)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("must be an http or https URL, such as " + defaultBaseURL)
	}
	u.Host = strings.ToLower(u.Host)
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions") + "/chat/completions"
	return u, nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// providerOf is the default of THINKING_AGENT_PROVIDER for a host.
func providerOf(host string) string {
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

// blankKey hides key in text. A short stand-in such as "none" is no secret,
// and hiding it would damage ordinary words.
func blankKey(text, key string) string {
	if len(key) < 12 {
		return text
	}
	return strings.ReplaceAll(text, key, "[API key]")
}

// readSettings reads a file in either format.
func readSettings(path string) (map[string]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxSettingsFile {
		return nil, errors.New("it must be a regular file of at most 1 MiB")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	text := strings.TrimSpace(strings.TrimPrefix(string(data), bom))
	switch {
	case strings.Contains(text, "\x00"):
		return nil, errors.New("it looks like UTF-16; save it as UTF-8")
	case strings.HasPrefix(text, "{") || strings.EqualFold(filepath.Ext(path), ".json"):
		return parseConfigJSON(text)
	}
	return parseDotenv(text), nil
}

func parseConfigJSON(text string) (map[string]string, error) {
	var file struct{ APIKey, Model, BaseURL string }
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return nil, fmt.Errorf("it must be a JSON object with the strings apiKey, model and baseUrl, and no comment or trailing comma (%w)", err)
	}
	return map[string]string{keySetting: file.APIKey, modelSetting: file.Model, baseURLSetting: file.BaseURL}, nil
}

// parseDotenv takes each line by itself, so that nothing in another program's
// lines can spoil ours. Of two values for one name, the later wins.
func parseDotenv(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		i := strings.IndexAny(line, "=:")
		if i < 0 {
			continue
		}
		name := strings.Trim(strings.ToUpper(line[:i]), bom+" \t")
		name = strings.TrimSpace(strings.TrimPrefix(name, "EXPORT"))
		if value := dotenvValue(line[i+1:]); value != "" {
			values[name] = value
		}
	}
	return values
}

// dotenvValue removes the quotes round a value, and the comment after it.
func dotenvValue(text string) string {
	value := strings.TrimSpace(text)
	for _, q := range [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}} {
		inner, quoted := strings.CutPrefix(value, q[0])
		for end := 0; quoted && end < len(inner); end++ {
			// A JSON value has quotes of its own: ours is the one that only a comment follows.
			after, closed := strings.CutPrefix(inner[end:], q[1])
			if closed && (after == "" || strings.HasPrefix(strings.TrimLeftFunc(after, unicode.IsSpace), "#")) {
				if q[0] == `"` {
					return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(inner[:end])
				}
				return inner[:end]
			}
			if q[0] == `"` && inner[end] == '\\' {
				end++
			}
		}
	}
	text, _, _ = strings.Cut(text, " #")
	text, _, _ = strings.Cut(text, "\t#")
	return strings.TrimSpace(text)
}
