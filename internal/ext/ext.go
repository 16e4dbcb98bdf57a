// Package ext is the server's extension. It adds files, long answers, votes, JSON
// and saving to chat_agent, and the tools chat_agent_batch, chat_agent_map and
// chat_agent_wait. The core knows it only as the value that New returns.
//
//	ext.go       settings, folders, and which tools there are
//	agent.go     chat_agent, and a task of a batch
//	batch.go     chat_agent_batch
//	map.go       chat_agent_map
//	table.go     the same tool, on a saved table and without the worker
//	mapcall.go   what those two share
//	next.go      the calls that a saved table leads on to
//	journals.go  where a map keeps its results
//	wait.go      chat_agent_wait
//	commands.go  the flags, and the commands for people
//	files.go     reading and saving for one call
package ext

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/jobs"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/tool"
)

const (
	agentTool = "chat_agent"
	batchTool = "chat_agent_batch"
	mapTool   = "chat_agent_map"
	waitTool  = "chat_agent_wait"
)

// An extension holds what its tools share.
type extension struct {
	dirs settings.Dirs
	host tool.Host

	// From the flags and settings.
	rootFlags []string
	outFlag   string
	limits    jobs.Limits
	flags     *flag.FlagSet
	piped     *pipedText // What a map on the command line has in place of files, or nil.

	marks secret.Numbering // Shared, as a step sees the marks in the answers of other calls.

	roots         []files.Folder
	out           *files.Out // Nil without -out.
	hasItsFolders bool       // No -root or -out was refused.
	jobs          jobs.Store
	journals      jobs.Cache[[]byte] // Used where -out will not do.
	appending     sync.Mutex         // Held while a journal there grows.

	watched atomic.Pointer[mapper.Map] // On the command line, the map whose progress is drawn.
}

// New returns the extension, and what it adds to the command line.
func New(dirs settings.Dirs) (tool.Extension, console.Additions) {
	e := &extension{dirs: dirs}
	const minPage = 2000
	return tool.Extension{
		Settings: []settings.Setting{
			{Name: "THINKING_AGENT_WAIT", Set: settings.Duration(&e.limits.Wait)},
			{Name: "THINKING_AGENT_PAGE", Set: settings.Int(&e.limits.Page, minPage, math.MaxInt)},
		},
		Remedies: cause.Remedies(),
		Start:    e.start,
	}, console.Additions{Usage: usage, Declare: e.declare}
}

func (e *extension) start(host tool.Host) tool.Service {
	e.host = host
	e.jobs = jobs.Store{WaitTool: waitTool, Log: host.Log}
	service := tool.Service{Stop: e.jobs.Close}
	e.openFolders(&service)
	e.hasItsFolders = service.Problems == nil
	if e.roots != nil {
		service.Purpose = " It can also search, classify, summarize, translate and edit many files, which you need not read."
	}
	service.Instructions = e.instructions()
	service.Reserved = e.reservedNames()

	agent := e.chatAgent()
	batch := e.newTool(batchTool, "Run a plan of worker tasks", batchDescription, e.newBatchHandler)
	mapper := e.chatAgentMap()
	if host.ForPerson { // A person wants the whole answer, so there is no job or page.
		service.Tools = []tool.Tool{agent, mapper}
		return service
	}
	// Programs count on one whole reply from the first two, unless the user says
	// otherwise. The others fit the least patient client that we know of.
	cautious := jobs.Limits{Wait: cmp.Or(e.limits.Wait, 45*time.Second), Page: cmp.Or(e.limits.Page, 8000)}
	service.Tools = []tool.Tool{e.jobs.Wrap(agent, e.limits), e.jobs.Wrap(batch, e.limits)}
	if e.roots != nil {
		service.Tools = append(service.Tools, e.jobs.Wrap(mapper, cautious))
	}
	service.Tools = append(service.Tools, e.chatAgentWait(cautious, service.Reserved))
	return service
}

func (e *extension) newTool(name, title, description string, newHandler func() tool.Handler) tool.Tool {
	t := e.host.NewTool(name, title, description, newHandler)
	t.Annotations.ReadOnlyHint = e.out == nil
	return t
}

// openFolders opens the folders of -out and -root, and tells service of each. -out is made first, as it may be a root.
func (e *extension) openFolders(service *tool.Service) {
	fail := func(format, dir string) { service.Problems = append(service.Problems, fmt.Sprintf(format, dir)) }
	if dir := e.dirs.Abs(e.outFlag); dir != "" {
		out, ok := files.OpenOut(dir)
		if ok {
			e.out = out
			service.Summary = append(service.Summary, fmt.Sprintf("New files may be saved below %s.\n", out.Path))
		} else {
			fail("-out %s is not a folder, and cannot be made. Give a full path whose parent exists.", dir)
		}
	}
	for _, value := range e.rootFlags {
		dir := e.dirs.Abs(value)
		root, ok := files.Open(dir)
		switch {
		case dir == "":
		case !ok:
			fail("-root %s is not a folder. Give the full path of one that exists.", dir)
		case e.isTooWide(root):
			fail("-root %s would let the model send nearly any file to the provider. Give a project's folder.", dir)
		default:
			e.roots = append(e.roots, root)
			line := fmt.Sprintf("Files below %s may be sent to %s.\n", root.Path, e.host.Provider.Endpoint.Host)
			service.Summary = append(service.Summary, line)
		}
	}
}

// isTooWide reports whether a folder is the home folder, or any above it.
func (e *extension) isTooWide(f files.Folder) bool {
	return f.Holds(e.dirs.Home) || f.Is(filepath.VolumeName(f.Path)+"/")
}

// readsAnyFile reports whether there is no limit on the files that may be named. Whoever types a path may read it.
func (e *extension) readsAnyFile() bool { return e.host.ForPerson && e.roots == nil }

// canReadOut reports whether a file that has been saved may be read again.
func (e *extension) canReadOut() bool {
	holdsOut := func(root files.Folder) bool { return root.Contains(e.out.Folder) }
	return e.out != nil && (e.readsAnyFile() || slices.ContainsFunc(e.roots, holdsOut))
}

// instructions returns the advice on the tools and arguments that this server has.
func (e *extension) instructions() string {
	text := `

- A step of reasoning whose working you need not read: chat_agent with brief.
  To build on it, put its working in the next call's needs. A chain can have any length.
  Put the whole problem in its first step: every later step sees that. Name files again.
- To check a result: a second step that needs it, or samples. If vote.tally is split, work it out yourself.
- A long draft: chat_agent with max_rounds.
- Several tasks, or steps that feed each other: one chat_agent_batch.`
	if e.roots != nil {
		text += `
- To label, count, search, extract from, sum up or translate big files, or to make one change in many places:
  chat_agent_map. Where grep or a script would do, that is cheaper.
  Judge the rows in unsure yourself, and send your corrections in known.
  Give rows that the user has labelled as examples. Before you rely on a saved table, audit it.
You need not see a file: put its path in files. Never paste or retype one.`
	}
	if e.out != nil {
		text += "\nGive save_to for an answer that belongs in a file."
	}
	return text + "\nIf a result has next, call chat_agent_wait with it, until one has none."
}

// reservedNames returns every argument of every tool, with advice for a caller that gives it to another.
func (e *extension) reservedNames() map[string]string {
	reserved := map[string]string{}
	add := func(owner string, all args.Set) {
		for _, a := range all {
			reserved[a.Name] = a.Name + " is for " + owner
		}
	}
	add(waitTool, waitArgs(&jobs.Wait{}))
	add(batchTool, e.newBatchHandler().Args())
	add("each task of "+batchTool, e.newBatchTask().args())
	add(mapTool, e.newMapHandler().Args())
	add(agentTool+", or each task of a batch", e.newAgentHandler().Args())
	reserved["json_schema"] += "; in a map, name what to extract in fields"
	return reserved
}
