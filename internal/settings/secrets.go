package settings

// Keeping the API key, and the values of the user's headers, out of all text that leaves the server.

import (
	"slices"
	"strings"
)

// Redacted replaces a secret in text.
const Redacted = "[redacted]"

// Secrets are the words to keep back.
type Secrets []string

// NewSecrets returns those words of a key and some headers that are long enough to be secrets.
func NewSecrets(key string, headers map[string]string) Secrets {
	words := Secrets{key}
	for _, value := range headers {
		words = append(words, strings.Fields(value)...) // A provider may quote a token without its "Bearer".
	}
	return slices.DeleteFunc(words, isStandIn)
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
