package setup

import (
	"encoding/csv"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"spine/configs"
)

func hasWindowsExtension(name string) bool {
	return slices.Contains([]string{".exe", ".cmd", ".bat"}, strings.ToLower(path.Ext(name)))
}

// unwrapCmd undoes "cmd /c", which clients on Windows need to start npx, and spine does not.
func unwrapCmd(command string, args []string) (string, []string, error) {
	at := slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(arg, "/c") })
	if configs.ProgramName(command) != "cmd" || at < 0 || at == len(args)-1 {
		return command, args, nil
	}
	words := args[at+1:]
	if line := strings.Join(words, " "); strings.ContainsAny(line, "&|<>^") || strings.Count(line, "%") > 1 {
		return "", nil, errors.New("its command line needs cmd.exe, and spine starts no shell")
	}
	isProgram := configs.Match(`?:\*`, words[0]) && hasWindowsExtension(words[0]) // whose path may hold spaces
	if len(words) == 1 && !isProgram {
		return splitLine(words[0], nil)
	}
	return words[0], append([]string(nil), words[1:]...), nil
}

// splitCommand takes apart a command that holds its own arguments, as Cursor's
// install links write it. A program's path may have spaces too.
func splitCommand(command string, args []string) (string, []string, error) {
	first, _, several := strings.Cut(strings.TrimSpace(command), " ")
	if !several || exists(command) || strings.ContainsAny(first, `/\`) && first[0] != '"' && !exists(first) {
		return command, args, nil
	}
	if strings.ContainsAny(command, "'&|<>") {
		return "", nil, errors.New("its command line may need a shell: move the arguments to args")
	}
	return splitLine(command, args)
}

// splitLine reads a line of words, which may be in double quotes, before args.
func splitLine(line string, args []string) (string, []string, error) {
	reader := csv.NewReader(strings.NewReader(strings.TrimSpace(line)))
	reader.Comma, reader.TrimLeadingSpace = ' ', true
	words, err := reader.Read()
	if err != nil {
		return "", nil, errors.New("the quotes in its command line need a shell, and spine starts none")
	}
	return words[0], slices.Concat(words[1:], args), nil
}

// Words takes apart a command line that a person has typed where there is no shell.
func Words(line string) ([]string, error) {
	if strings.TrimSpace(line) == "" {
		return nil, nil
	}
	first, rest, err := splitLine(line, nil)
	words := append([]string{first}, rest...)
	for i, word := range words {
		if strings.HasPrefix(word, "'") || slices.Contains([]string{"|", "&&", "||", ";", "<", ">"}, word) {
			return nil, fmt.Errorf("%s needs a shell, and spine starts none. Put double quotes around an argument with spaces", word)
		}
		if word == "~" || strings.HasPrefix(word, "~/") {
			words[i] = configs.Resolve("", word)
		}
	}
	return words, err
}
