package access

import (
	"slices"

	"spine/proxy/call"
)

const (
	// getters take whatever follows as their object: get_workflow_run.
	getters = " get read fetch retrieve describe show "
	reads   = getters + "list search find view lookup look inspect count browse grep glob ls cat stat peek" +
		" preview explain compare calculate echo ping geocode whoami "
	// readNouns name a read in a name with no verb, but only after one of the
	// subjects: any other word may be a verb that is not known here.
	readNouns = " status diff log logs blame info details history tree stats directions elevation distance forecast "
	subjects  = " git maps file directory system server user weather status diff info history tree stats "

	// The sure verbs are hardly ever nouns, so they count wherever they stand.
	sureWrites = " create add insert append send submit upsert modify "
	writes     = sureWrites + "update edit patch put post set save store upload download import export copy fork clone" +
		" commit checkout check pull sync reply comment mark assign invite open close start enable toggle trigger" +
		" schedule register generate make new init install apply approve attach link label tag star cancel resolve" +
		" record track report rotate refresh lock unlock archive navigate click change configure" +
		" manage subscribe unsubscribe share duplicate rebuild reindex reorder upgrade pin unpin hide mute fix" +
		" sort dedupe resize accept reject dismiss expire increment decrement activate deactivate "
	sureDestroys = " delete remove destroy purge erase wipe overwrite replace uninstall terminate revoke execute "
	destroys     = sureDestroys + "write merge push move rename drop truncate clear reset revert restore rollback rebase" +
		" prune clean cleanup flush pop discard trash unlink rm rmdir mv del kill stop shutdown reboot restart disable ban" +
		" empty force deploy publish transfer pay refund run exec eval evaluate shell bash "

	conjunctions = " and or then "
)

// byName returns the gravest class among the words of a name that act as
// verbs, and the word that decided.
func byName(name string) (effect call.Effect, decided string) {
	words := call.Words(name)
	first := ""
	for i, word := range words {
		class := classAt(words, i)
		if class == "" {
			continue
		}
		if first == "" {
			first = word
		} else if !actsAfter(first, words, i) {
			continue
		}
		if class.Graver(effect) {
			effect, decided = class, word
		}
	}
	if decided != "" {
		return effect, decided
	}
	if i := slices.IndexFunc(words, func(word string) bool { return call.Among(word, readNouns) }); i >= 0 && call.Among(words[0], subjects) {
		return call.Read, words[i]
	}
	return call.Write, ""
}

// classAt returns the class of words[i] as a verb, or "" if it is none.
func classAt(words []string, i int) call.Effect {
	word, class := words[i], classOf(words[i])
	switch {
	case call.Among(word, " merge pull ") && i+1 < len(words) && call.Among(words[i+1], " request requests "): // a thing
		return ""
	case word == "publish" && call.AnyAmong(words[i:], " note notes comment comments review reviews "): // as posting it would
		return call.Write
	case class == call.Read && i > 0 && call.Among(words[i-1], " to from "): // enrol_to_list
		return ""
	case call.Among(word, " update edit patch modify put save ") && call.AnyAmong(words[i:], " file files "),
		word == "put" && call.AnyAmong(words[i:], " content contents object "):
		return call.Destructive
	case word == "stop" && call.AnyAmong(words, " forward recording trace tracing watch watching search timer "): // what a call began
		return call.Write
	case class == "" && i > 1 && call.Among(words[i-1], conjunctions) && classOf(words[i-2]) != "": // view_and_sign
		return call.Write
	}
	return class
}

// actsAfter reports whether words[i] is a second verb, not the object of the first.
func actsAfter(first string, words []string, i int) bool {
	return call.Among(words[i], sureWrites) || call.Among(words[i], sureDestroys) || call.Among(words[i-1], conjunctions) ||
		words[i-1] == "read" && words[i] == "write" ||
		i == len(words)-1 && classOf(first) == call.Read && !call.Among(first, getters)
}

func classOf(word string) call.Effect {
	switch {
	case call.Among(word, destroys):
		return call.Destructive
	case call.Among(word, writes):
		return call.Write
	case call.Among(word, reads):
		return call.Read
	}
	return ""
}
