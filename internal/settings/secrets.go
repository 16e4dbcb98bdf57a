package settings

// Keeping the API key, and the values of the user's headers, out of all text that leaves the server.

import (
	"regexp"
	"slices"
	"strings"
)

// Redacted replaces a secret in text.
const Redacted = "[redacted]"

// Secrets are the words to keep back.
type Secrets []string

// NewSecrets returns a key, and those words of some headers that may be secrets.
// To hide any other, such as application/json, would damage answers.
func NewSecrets(key string, headers map[string]string) Secrets {
	secrets := Secrets{key}
	for name, value := range headers {
		// A provider may quote a token without its "Bearer " or "session=".
		parts := regexp.MustCompile(`[^\s"=:;,]+`).FindAllString(value, -1)
		isLogin := regexp.MustCompile(`(?i)auth|key|token|secret|pass|cookie`).MatchString(name)
		for _, word := range append(strings.Fields(value), parts...) {
			if isLogin || strings.ContainsAny(word, "0123456789") {
				secrets = append(secrets, word)
			}
		}
	}
	return slices.DeleteFunc(secrets, isStandIn)
}

// isStandIn reports whether a key is one such as "none" for a local server. To hide that would damage ordinary words.
func isStandIn(key string) bool { return len(key) < 12 }

// Redact hides the secrets in text.
func (all Secrets) Redact(text string) string {
	for _, secret := range all {
		text = strings.ReplaceAll(text, secret, Redacted)
	}
	return text
}
