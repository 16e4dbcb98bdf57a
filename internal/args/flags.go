package args

import (
	"flag"
	"fmt"
	"strings"
	"unicode/utf8"

	"thinking-agent-mcp/internal/wire"
)

// Flags are arguments as they were typed on a command line. One that is repeated makes a list.
type Flags map[string][]string

// Declare adds a flag for each argument.
func (f Flags) Declare(flags *flag.FlagSet, all Set) {
	for _, a := range all {
		if a.Schema.Type == "" { // It is only there to be turned away.
			continue
		}
		flags.Func(a.Name, fmt.Sprintf("(`%s`) %s", a.Schema.Type, a.Schema.Description), func(value string) error {
			f[a.Name] = append(f[a.Name], value)
			return nil
		})
	}
}

// Values returns the flags as a client would have sent them, and every fault.
func (f Flags) Values() (values wire.Object, faults []string) {
	values = wire.Object{}
	for name, list := range f {
		switch text := strings.Join(list, " "); {
		case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
			faults = append(faults, name+" is not UTF-8 text: convert it to UTF-8")
		case len(list) == 1:
			values[name] = wire.Encode(list[0])
		default:
			values[name] = wire.Encode(list)
		}
	}
	return values, faults
}
