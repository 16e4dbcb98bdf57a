package ext

// Reading and saving files for one call.

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"thinking-agent-mcp/internal/ext/cause"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

// A fileAccess is one call's use of the -root and -out folders.
type fileAccess struct {
	ext      *extension
	reader   files.Reader
	resuming bool     // The call finishes one that may have been killed while it was saving.
	releases []func() // Each frees paths that the call meant to save to.

	// refusal, if not nil, is why the call must not go on. It is a fault of the settings, and not of the arguments.
	refusal *fault.Error
	private bool // Some file that the call has read cannot be read by everyone.
}

// newFileAccess returns an access whose marks for credentials have their numbers from a numbering.
func (e *extension) newFileAccess(numbering *secret.Numbering) *fileAccess {
	vault := secret.NewVault(e.host.Secrets, numbering)
	f := &fileAccess{ext: e, reader: files.Reader{Roots: e.roots, Out: e.out, Vault: vault}}
	if e.host.ForPerson {
		f.reader.WorkDir = e.dirs.Work
	}
	if e.readsAnyFile() {
		f.reader.AnyFile = true
		if here, ok := files.Open(e.dirs.Work); ok && !e.isTooWide(here) {
			f.reader.Roots = []files.Folder{here}
		}
	}
	// So that a saved file can be read again by the name that it was saved under.
	if e.canReadOut() && !e.readsAnyFile() {
		f.reader.Roots = append(slices.Clip(f.reader.Roots), e.out.Folder)
	}
	return f
}

// missingFlag explains that an argument needs a flag. A model cannot add one, so it needs another way.
func missingFlag(argument, flag, otherWay string) fault.List {
	return fault.List{argument + " is off, because the server was started without " + flag + " DIR: " + otherWay}
}

// read returns the files that some paths stand for, notes on them, and every problem.
func (f *fileAccess) read(ctx context.Context, req files.Request) ([]textfile.File, []string, fault.List) {
	if len(req.Paths) > 0 && f.ext.roots == nil && !f.ext.readsAnyFile() {
		return nil, nil, missingFlag("files", "-root", "paste the text into input_text")
	}
	if piped := f.ext.piped; piped != nil && slices.Equal(req.Paths, []string{piped.name}) {
		return f.reader.ReadPiped(ctx, piped.name, piped.text)
	}
	read, notes, problems := f.reader.Read(ctx, req)
	f.refusal = cmp.Or(f.refusal, f.ext.checkProject(read))
	f.private = f.private || slices.ContainsFunc(read, func(file textfile.File) bool { return file.Access.Private })
	return read, notes, problems
}

// checkProject refuses a call that has read a file outside the working directory, if the key comes from inside it.
// Then so may the base URL, and a cloned repository must not be sent the files of the user's other roots.
func (e *extension) checkProject(read []textfile.File) *fault.Error {
	if e.host.ProjectFile == "" {
		return nil
	}
	project, _ := files.Open(e.dirs.Work)
	for _, f := range read {
		if !project.Holds(filepath.Join(f.Root, f.RealPath)) {
			const text = "The key comes from %s, which may serve only the files in %s, and “%s” is not one. " +
				"Nothing was sent. If that file is yours, name it with -config."
			return fault.New(fault.BadSettings, text, e.host.ProjectFile, project.Path, f.Name)
		}
	}
	return nil
}

// claim reserves paths for the call's answers, until close.
func (f *fileAccess) claim(paths ...string) fault.List {
	if f.ext.out == nil {
		return missingFlag("save_to", "-out", "leave it out, and save content yourself")
	}
	release, problems := f.ext.out.Claim(paths, f.resuming)
	f.releases = append(f.releases, release)
	return problems
}

func (f *fileAccess) hasSecrets() bool { return !f.reader.Vault.IsEmpty() }

func (f *fileAccess) close() {
	for _, release := range f.releases {
		release()
	}
}

const beginsLength = 120

// save writes the outputs of an outcome, which save_to called path, but only if it is whole.
func (f *fileAccess) save(
	ctx context.Context, o work.Outcome, path string, outputs ...textfile.Output,
) (*report.Saved, *fault.Error) {
	ended := fault.FromContext(ctx)
	switch {
	case o.Err != nil:
		return nil, o.Err
	case !o.Whole():
		return nil, fault.New(cause.Incomplete, "Nothing was saved, because the answer is not whole.")
	case ended != nil && ended.Cause != fault.Timeout: // Whoever stopped the call expects no file.
		return nil, ended
	}
	for i := range outputs {
		outputs[i].Access = cmp.Or(outputs[i].Access, &textfile.Access{Private: f.private})
	}
	receipt, err := f.ext.out.Save(outputs, f.resuming)
	if err != nil {
		return nil, fault.New(cause.NotWritten, "Nothing was saved: %v.", err)
	}
	s := &report.Saved{Path: f.ext.out.Locate(path), Bytes: receipt.Bytes, Lines: receipt.Lines}
	s.Begins = fault.Shorten(receipt.Start, beginsLength)
	if files.IsFolder(path) {
		s.Files = len(outputs)
	}
	return s, nil
}
