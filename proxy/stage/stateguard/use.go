package stateguard

import (
	"crypto/sha256"
	"slices"

	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/proxy/wire"
)

// use is what a call does with the files that it names.
type use int

const (
	passes use = iota // it neither shows their content nor changes them
	reads
	writes
)

// Words in the names of tools.
const (
	showWords = " read cat view open show load get fetch retrieve head tail content contents "
	// aboutWords return something about a file, not what is in it.
	aboutWords = " info stat stats metadata meta exists size hash checksum list tree search find grep count status diff log history" +
		" blame symbols outline diagnostics problems permissions "
	// consumeWords, as the first verb, take a file as it is.
	consumeWords = " upload attach send drop run execute test lint build compile analyze navigate "
	moveWords    = " move mv rename "
)

func (s *Stage) useOf(c *call.Call) use {
	u := s.uses.Get(c.Tool, useOfTool)
	switch {
	case u != writes:
	case isViewCommand(c):
		return reads
	case wire.IsTrue(declared(c, "dryRun")) || wire.IsTrue(declared(c, "dry_run")):
		return passes
	}
	return u
}

func useOfTool(t *call.Tool) use {
	words := call.Words(t.Name)
	shows := call.AnyAmong(words, showWords) && !call.AnyAmong(words, aboutWords)
	switch {
	case t.Effect == call.Read && shows:
		return reads
	case t.Effect == call.Read:
		return passes
	case t.Effect == call.Write && shows && call.Among(words[0], " open load "):
		return reads
	case call.AnyAmong(words, " write edit replace save patch "):
		return writes
	case call.AnyAmong(words, consumeWords) || len(words) > 1 && words[0] == "git" && call.Among(words[1], " add commit "):
		return passes
	}
	return writes
}

// contentSum returns the hash that a file has if c gave the whole of it.
func contentSum(c *call.Call) (localfs.Sum, bool) {
	for key, value := range wire.Members(c.Args) {
		if wire.IsString(value) && call.Among(key, " content contents text file_text ") {
			return sha256.Sum256(wire.AppendText(nil, value)), true
		}
	}
	return localfs.Sum{}, false
}

// isViewCommand recognises the read of a tool that both reads and writes, such
// as an editor with command = "view".
func isViewCommand(c *call.Call) bool {
	return slices.ContainsFunc([]string{"command", "operation", "action"}, func(key string) bool {
		value := declared(c, key)
		return wire.TextIs(value, "view") || wire.TextIs(value, "read")
	})
}

// declared returns an argument if the tool's schema has it. A server ignores any other.
func declared(c *call.Call, key string) []byte {
	if wire.Get(c.Tool.Definition, "inputSchema", "properties", key) == nil {
		return nil
	}
	return wire.Get(c.Args, key)
}
