package call

import (
	"io/fs"

	"spine/proxy/localfs"
)

// Access is what one call does, for its arguments and the disk as they are.
// proxy/access fills it in before any guard, and again after an approval.
// Where it cannot tell, it holds the graver case. It is replaced, never modified.
type Access struct {
	Effect Effect
	Reason string // for Effect
	Source Source // of Effect

	// Files are the local files and folders that the call most likely names.
	// A server with jail = false has none.
	Files []File
	// Opaque says that the call runs a command, which may touch more than Files.
	Opaque bool
	// Runs says that it runs the project's code, or a program that is not known.
	Runs bool

	// SideEffects is what the command may change besides Files.
	SideEffects SideEffects

	// Scripts are the files that it has an interpreter run.
	Scripts []string

	// Returns is what its result is.
	Returns Labels
	// Destinations are where it sends anything, be it only the URL that it fetches.
	Destinations []Destination
	// Repository is the hosted one that it works on, named like a Destination, if any.
	Repository string
	// Browser says that it works on a page in a browser.
	Browser bool
	// Computes says that the model's own command or script makes its result.
	Computes bool

	// Streams says that it goes on after its result, and what it prints then reaches the model past spine.
	Streams bool

	// Searches are its command's recursive ones that may escape the filter of its result:
	// all if it Streams, else those that are Saved, or that another command follows, which may fail.
	Searches []Search

	// Staged is what the call adds to the index of a git repository.
	Staged []Pathspec

	Reach Reach
}

// SideEffects says what is worth keeping before a command runs. It serves undo, and no guard.
type SideEffects struct {
	None     bool // Files is all that it changes
	Detaches bool // it leaves a job running
	Guesses  []Guess
	Discards []string // the folders in which it may destroy files that it does not name
}

// Guess is a pattern for files that a command may change, or else move or copy Into a folder.
type Guess struct{ Pattern, Into string }

// Search prints the lines of the files under Folders, which are globs, that match Pattern, in Go's syntax.
type Search struct {
	Pattern          string
	Folders          []string
	Include, Exclude []string // globs for the names of files
	ExcludeFolders   []string
	Saved            bool // what it prints goes into a file
}

// Pathspec is a pattern of git's, and the folder in which git is given it.
type Pathspec struct{ Folder, Pattern string }

// Labels say what a result is.
type Labels uint8

// The labels.
const (
	Untrusted Labels = 1 << iota // a stranger could have written it
	Private                      // it comes from the user's files, databases or accounts
	Unsure                       // with both: nothing says what it is
)

func (l Labels) String() string {
	return [...]string{"", "untrusted", "private", "untrusted and private"}[l&^Unsure]
}

// Op is what a call does to a file.
type Op uint8

// The operations. Those from OpCreate on change the disk.
const (
	OpStat      Op = iota + 1 // lists it, describes it, or works inside it
	OpUse                     // opens it without showing it, as an upload or a search does
	OpRead                    // shows its content
	OpCreate                  // nothing is there yet
	OpEdit                    // changes a part of it, or changes it in a way that is not known
	OpOverwrite               // replaces all of it
	OpRemove                  // deletes it, or moves it away
)

// Changes reports whether o changes the disk.
func (o Op) Changes() bool { return o >= OpCreate }

// File is one use of a local file or folder. A call may use one several times.
type File struct {
	Path    string // absolute, with symbolic links resolved
	Op      Op
	Partial bool   // an OpRead that asks for only a part
	MovedTo string // where an OpRemove puts it, if anywhere
	Operand bool   // it is named inside a command or a query
	Mode    fs.FileMode
	Size    int64
}

// Reach is all that a call may get at. Servers differ in how they read a path,
// so it is wider than Files.
type Reach struct {
	Candidates []Candidate
	// Trees are moved, copied or removed with all that is inside, and Landings
	// are where they go.
	Trees, Landings []Candidate
	// Problem says why a path cannot be followed, if one cannot.
	Problem string
	// Inert reports whether the text under a key, a raw literal or nil, is a
	// file's content or a message, which the server neither runs nor opens.
	Inert func(key []byte) bool
}

// Candidate is a place that some server would take a text in a call for.
type Candidate struct {
	localfs.Place
	Text       string   // as the call has it
	From       string   // the folder that a relative Text was taken from
	Aliases    []string // the names by which Place was reached
	Operand    bool     // Text is inside a command or a query
	Likelihood Likelihood
}

// Likelihood is how probably a call reaches a Candidate.
type Likelihood uint8

// The degrees, in rising order.
const (
	Unlikely Likelihood = iota + 1 // nothing is there, and the text may mean something else
	Possible                       // something is there, but another place is likelier
	Likely
)

// Local reports whether the call sends nothing off this machine, and runs no code that could.
func (a *Access) Local() bool { return len(a.Destinations) == 0 && !a.Runs }

// Paths returns the paths of Files, each once.
func (a *Access) Paths() []string { return a.PathsWhere(func(Op) bool { return true }) }

// PathsWhere returns the paths of the Files whose operation is wanted, each once.
func (a *Access) PathsWhere(wanted func(Op) bool) (paths []string) {
	seen := map[string]bool{}
	for _, file := range a.Files {
		if wanted(file.Op) && !seen[file.Path] {
			seen[file.Path] = true
			paths = append(paths, file.Path)
		}
	}
	return paths
}
