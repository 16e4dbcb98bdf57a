package args

import (
	"flag"
	"fmt"
	"strings"
	"unicode/utf8"

	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// Flags are arguments as they were typed on a command line. One that is repeated makes a list.
type Flags map[string][]string

// Declare adds a flag for each argument.
func (f Flags) Declare(flags *flag.FlagSet, all Set) {
	for _, a := range all {
		add := func(value string) error {
			if f[a.Name] != nil && a.Schema.Type != "array" {
				return fmt.Errorf("-%s takes only one value", a.Name)
			}
			f[a.Name] = append(f[a.Name], value)
			return nil
		}
		help := a.Schema.Description
		if a.Schema.Default != 0 {
			help += fmt.Sprintf(" (default %v)", a.Schema.Default)
		}
		switch a.Schema.Type {
		case "boolean":
			flags.BoolFunc(a.Name, help, add)
		case "array":
			flags.Func(a.Name, help+" May be repeated.", add)
		default:
			flags.Func(a.Name, help, add)
		}
	}
}

// Values returns the flags as a client would have sent them, and every problem.
func (f Flags) Values() (values wire.Object, problems fault.List) {
	values = wire.Object{}
	for name, list := range f {
		switch text := strings.Join(list, " "); {
		case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
			problems.Add("%s is not UTF-8 text: convert it to UTF-8", name)
		case len(list) == 1:
			values[name] = wire.Encode(list[0])
		default:
			values[name] = wire.Encode(list)
		}
	}
	return values, problems
}
