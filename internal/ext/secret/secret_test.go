package secret_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/rig"
)

// hidden returns text with marks, and its vault.
func hidden(text string) (string, *secret.Vault) {
	vault := secret.NewVault(nil, &secret.Numbering{})
	marked := ""
	done := 0
	for _, s := range (secret.Finder{Keys: []string{rig.Key}}).Find([]byte(text)) {
		if done < s.End {
			start := max(s.Start, done)
			marked += text[done:start] + string(vault.Hide([]byte(text[start:s.End])))
			done = s.End
		}
	}
	return marked + text[done:], vault
}

// The credentials here are made up, and are put together so that this file holds none.
var (
	body  = strings.Repeat("A1b2", 25)
	begin = "-----BEGIN " + "EC PRIVATE KEY-----"
	end   = "-----END " + "EC PRIVATE KEY-----"
)

// In each text, what is to be hidden lies between « and ».
func TestWhatIsHidden(t *testing.T) {
	line := "«" + body[:64] + "»"
	for name, text := range map[string]string{
		"AWS":                      "id=«ASIA" + strings.ToUpper(body[:16]) + "»;",
		"AWS's secret":             `"SecretAccessKey": "«` + body[:40] + `»"`,
		"the server's own":         "my«" + rig.Key + "»",
		"after an escape":          `"a\n«sk-` + body + `»"`,
		"after a long escape":      `\u003d«hf_` + body[:34] + "»",
		"after a colour":           "\x1b[1;32m«glpat-" + body[:20] + "»\x1b[0m",
		"in a URL":                 "key%3D«AIza" + body[:35] + "»&",
		"a key in short runs":      "«sk-ant-" + strings.Repeat(body[:12]+"-", 8) + "»",
		"a JWT":                    "Bearer «eyJ" + "hbGc.eyJ" + "zdWI.c2ln».",
		"a URL's password":         "redis://:«p@ss»,«word»@db/0",
		"a key with headers":       begin + "\n«Proc-Type: 4»,«ENCRYPTED»\n\n«QUJD»\n" + end + "\n",
		"a key in a diff":          "-" + begin + "\n-" + line + "\n-«ab==»\n-" + end,
		"a key in YAML":            "key: |\r\n  " + begin + "\r\n  " + line + "\r\n  " + line + "\r\n  " + end,
		"a key in JSON":            `"` + begin + `\n` + line + `\/«abc»\n«ab»\n` + end + `\n"`,
		"a key on one line":        begin + " «" + body[:64] + " ab=» " + end,
		"a key in a log":           "app " + begin + "\n«app " + body[:64] + "»\n«app ab»\n«app» " + end,
		"a key without an end":     begin + "\n" + line + "\n«ab»\n\nCan you help?",
		"what looks like a mark":   "«{{REDACTED_2}}» «npm_" + body[:36] + "»",
		"a named value":            "POSTGRES_PASSWORD=«" + body[:8] + "» api-key : '«pa$$(w0rd)»' SecretKey := \"«" + body[:9] + "»\"",
		"a named value in JSON":    `{"client_secret":"«` + body[:8] + `»","log":"{\"token\": \"«` + body[:12] + `»\"}"}`,
		"a named value in a list":  "?token=«" + body[:8] + "»&user=5 Password=«a1&bcdefg»;Server=db f(passwd=«" + body[:9] + "»)",
		"a header":                 "> Authorization: Bearer «" + body[:20] + "»\r\n",
		"this year's keys":         "«AQ" + "." + body[:50] + "» «sk" + "-ws-H.A1.b2." + body[:30] + "». «glrt" + "-" + body[:20] + "» «ABSK" + body + "==»",
		"a key in a coloured diff": "\x1b[32m+\x1b[m\x1b[32m" + begin + "\x1b[m\n\x1b[32m+\x1b[m\x1b[32m" + line,
		"a key in JSON lines":      `{"":"` + begin + `\n","stream":"stdout"}` + "\n" + `{"":"` + line + `\n"}`,
		"a name in colour":         "DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=«" + body[:8] + "»\x1b[0m" + ` token: \u001b[32m«` + body[:9] + `»\u001b[0m`,
		"punctuation in a value":   `password: "«Hun'ter2»\"«pass»" token=«Hunter2)pass» **Secret:** «Hunter2pass»`,
		"a header in a list":       `{"Authorization":["Bearer «` + body[:20] + `»"]}`,
		"other URLs":               `smtp://me@a.example:«Hunter2pass»@b "pg:\/\/app:«Hunter2pass»@db\/x"`,
		"after a type":             `password: str = "«Hunter2pass»"; const TOKEN: &str = "«Hunter2pass»"; char secret[] = "«Hunter2pass»"`,
		"a default":                `getenv("SECRET_KEY", "«Hunter2pass»") env.DB_PASS || '«Hunter2pass»' token: ${T:-«Hunter2pass»}`,
		"in XML":                   `<password>«Hunter2pass»</password> <add key="ApiKey" value="«Hunter2pass»"/>`,
		"on the next line":         "- name: DB_PASSWORD\r\n  value: «Hunter2pass»\r\n",
		"after a flag":             "mysql --password «Hunter2pass» -h db\nENV dbPass «Hunter2pass»",
		"as generators make them":  "PASSWORD = '«$k{Tq(Lw!zR»' secret_key_base: «qWzRtKpLmNxVbD» token=«hvs.q7Zr2Kx9Lw4T»",
		"with a backslash":         `{"password":"«Xk»\u0026«9mQ2vL7p»","token":"«Zz9»\\«tQ2vL7p»"}`,
		"in a call":                `secret = []byte("«Xk9mQ2vL7p»") token: str = Field(default="«Xk9mQ2vL7p»")`,
		"a default in a call":      `'password' => env('DB_PASSWORD', '«Hunter2pass»'), token = get("oauth2_name")`,
		"below its name":           "TOKEN = (\n  '«Hunter2pass»'\n)\npassword: |-\n  «Hunter2pass»\nsecret: &a «Hunter2pass»",
		"in other XML":             `<a name="db.password">«Hunter2pass»</a><Password T="x">«Hunter2pass»</Password>`,
		"in a pair of tags":        "<name>fs.password</name>\n<value>«Hunter2pass»</value>",
		"in C, and in Go's log":    `#define WIFI_PASS "«Hunter2pass»" map[Authorization:[Bearer «Hunter2pass»]]`,
		"not a path":               `private_key: certs/server1.pem secret=C:\keys\a1`,
		"not a reference":          `token = cfg.oauth2_token; password = f"{user.pass1}x" secret=$SECRET_2 private_key: /etc/ssl/key2.pem`,
		"not another pass":         "--- PASS: TestSha256/long bypass=abcd12345 --password --verbose2 PublicKeyToken=b77a5c561934e089",
		"not a port":               "https://a.example:8443?mail=a@b.example",
		"not after an empty value": `{"password":"","address1":1,"log":"Password:\nuser1234"}`,
		"not a hash after a title": "It needs " + begin + "\npulled sha256:" + strings.Repeat("a1", 32),
		"not code about secrets":   "password = read(tty2345678)\ntoken := t1[i+1]\nsecret: ${DB_SECRET_2}\nmax_token = 40960000\ntoken == abcd12345",
		"not words about them":     "Password: at least 12 letters. Token: <your-token-1>. tokens=abcd12345 password=\nabcd12345",
		"not AWS's example":        "AKIA" + "IOSFODNN7EXAMPLE",
		"not inside a word":        "task-" + body,
		"not a link's words":       "https://example.org:8080/sk-" + strings.Repeat("opens-in-2024-", 8),
		"not a variable":           "pg://app:${PASSWORD}@db pg://%s:%s@db",
		"not two parts of a JWT":   "eyJ" + "hbGc.eyJ" + "zdWI",
		"not a title in code":      `if line == "` + begin + "\" {\n\treturn\n}",
		"not prose after a title":  "1,It starts with " + begin + " and fails\n2,ORDER77A\n3,It lacks " + end,
		"not a public key":         strings.ReplaceAll(begin+"\nQUJD\n"+end, "PRIVATE", "PUBLIC"),
	} {
		t.Run(name, func(t *testing.T) {
			plain := strings.NewReplacer("«", "", "»", "").Replace(text)
			marked, vault := hidden(plain)
			rig.Equal(t, regexp.MustCompile(`\{\{REDACTED_\d+\}\}`).ReplaceAllString(marked, "…"), regexp.MustCompile("«.*?»").ReplaceAllString(text, "…"))
			rig.Equal(t, vault.Restore(marked), plain)
			rig.Equal(t, secret.HasMark(marked), !vault.IsEmpty())
		})
	}
}

func TestAVaultRestoresOnlyItsOwn(t *testing.T) {
	marked, vault := hidden(rig.Key + " " + rig.Key)
	rig.Equal(t, marked, "{{REDACTED_1}} {{REDACTED_1}}")
	rig.Equal(t, vault.Restore("{{REDACTED_1}} {{REDACTED_9}}"), rig.Key+" {{REDACTED_9}}")
	rig.Equal(t, vault.RestoreCopy(marked, "no mark"), marked)
}

func TestWhichFilesAreSecret(t *testing.T) {
	for name, want := range map[string]bool{
		"prod.env": true, "Secret.YAML": true, "credentials.toml": true, "a.tfvars.json": true, "credentials": true,
		"credentials.go": false, "secretary.json": false, "keys.json": false,
	} {
		rig.Equal(t, secret.IsFileName(name), want, name)
	}
}

// Ten times the size should take ten times as long.
func BenchmarkNearMisses(b *testing.B) {
	for _, unit := range []string{"sk-", "eyJ-", "://a:", "ghp_", "_access_key", begin, begin + " a\n", "\\xhf_", "{{REDACTED_", "hooks.slack.com/", "token=", "token=a,", "token=a1(", ":", "AQ.", "ABSK", "sk-ws-", "token     :", "\x1b[", "token=a'", begin + `\n"a`, "token=$", "token>a", "token a=", `token=a("`, `token=\`, "token \""} {
		for _, size := range []int{400_000, 4_000_000} {
			text := []byte(strings.Repeat(unit, size/len(unit)))
			b.Run(fmt.Sprintf("%.16q/%d", unit, size), func(b *testing.B) {
				for b.Loop() {
					secret.Finder{Keys: []string{rig.Key}, Delimiter: ","}.Find(text)
				}
			})
		}
	}
}

func TestNoCredentialReachesBeyondItsCell(t *testing.T) {
	const text = "a,b,c\nhttps://b.com:80,bug,a@a.com\n5\" token=,abcd1234,x\n1,\"pg://a:b,c@d\",token=abcd1234,y\n"
	var found []string
	for _, s := range (secret.Finder{Delimiter: ","}).Find([]byte(text)) {
		found = append(found, text[s.Start:s.End])
	}
	rig.Equal(t, found, []string{"b,c", "abcd1234"})
}

func TestInAProgramANameIsNoSecret(t *testing.T) {
	const text = "token = oauth2_token\nf(password=password2)\n" +
		"{'token': oauth2_token}\ndsn = 'db password=hunter222'\n# token: hunter222\nDB_PASSWORD=hunter222\n"
	var found []string
	for _, s := range (secret.Finder{IsProgram: secret.IsProgram("a.PY")}).Find([]byte(text)) {
		found = append(found, text[s.Start:s.End])
	}
	rig.Equal(t, found, slices.Repeat([]string{"hunter222"}, 3))
}

func TestWhatIsKnownIsHiddenAnywhere(t *testing.T) {
	vault := secret.NewVault(nil, &secret.Numbering{})
	for _, credential := range []string{"Hunter2pass.", "Hunter2pass1", "postgres", "REDACTED_1", "a1"} {
		vault.Learn([]byte(credential))
	}
	marked, first := vault.HideKnown("a1 -pHunter2pass1 Hunter2pass2 postgres {{REDACTED_1}} Hunter2pas")
	rig.Equal(t, marked, "a1 -p{{REDACTED_1}} {{REDACTED_2}}2 postgres {{REDACTED_1}} Hunter2pas")
	rig.Equal(t, first, 5)
}
