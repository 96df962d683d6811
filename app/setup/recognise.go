package setup

import (
	"slices"
	"strings"

	"spine/configs"
)

// runsSpine reports whether an entry starts spine, or the Python program that it
// replaces, and the config that it runs.
func (e entry) runsSpine() (config string, ok bool) {
	f, _ := e.decode()
	words := f.words()
	at := slices.Index(words, "serve")
	if at < 1 || !isSpine(words[at-1]) && !isPythonSpine(words[at-1]) {
		return "", false
	}
	return configIn(words, f.Cwd), true
}

// configIn returns the config that a command line of spine's runs.
func configIn(words []string, folder string) string {
	config := configs.UserFile()
	for i, word := range words {
		if value, ok := strings.CutPrefix(word, "--config="); ok {
			config = value
		} else if (word == "--config" || word == "-c") && i+1 < len(words) {
			config = words[i+1]
		}
	}
	return configs.Resolve(folder, config)
}

func isSpine(word string) bool {
	return configs.ProgramName(word) == "spine" || configs.ProgramName(word) == configs.ProgramName(executable())
}

func isPythonSpine(word string) bool {
	return configs.ProgramName(word) == "mcp-spine" || word == "spine.cli"
}
