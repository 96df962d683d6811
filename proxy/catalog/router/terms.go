package router

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"

	"spine/proxy/call"
)

// filler is what a request says besides what it wants.
const filler = " a an any are be can could d give help i is kindly know like ll looking m me my need please provide" +
	" show some specific specifically tell that the there ve want which with would you your "

// synonyms leads from everyday words to those that tools use.
const synonyms = `make new add start: create|remove forget erase discard rid: delete|change modify fix correct: update edit|` +
	`find look locate where: search|show view see display: get list read|save store: write|rename relocate: move|` +
	`folder: directory|doc document: file page|photo picture: image screenshot|site website webpage: browser page url|` +
	`bug ticket: issue|pr mr: pull merge request|repo project: repository|send tell dm chat: message post|` +
	`mail inbox: email|meeting appointment schedule: calendar event|remember recall: memory|db sql: database query|` +
	`run launch: execute|people person colleague who: user|customer client: contact|todo: task|news online internet: web`

// gist drops the filler from a request, since the model reads only its start.
func gist(query string) string {
	words := strings.FieldsFunc(query, func(char rune) bool { return unicode.IsSpace(char) || unicode.IsPunct(char) })
	return cmp.Or(strings.Join(slices.DeleteFunc(words, func(word string) bool { return call.Among(strings.ToLower(word), filler) }), " "), query)
}

// stems remembers the term of each word, which is "" for a stop word.
type stems map[string]string

// terms returns the stemmed words of text. Scripts that are written without
// spaces give each pair of characters.
func (s stems) terms(text string) []string {
	var terms []string
	for _, word := range call.Words(text) {
		if strings.ContainsFunc(word, isUnspaced) {
			terms = append(terms, pairs(word)...)
			continue
		}
		term, known := s[word]
		if !known && !english.IsStopWord(word) {
			term = english.Stem(word, false)
			s[word] = term
		}
		if term != "" {
			terms = append(terms, term)
		}
	}
	return terms
}

// weights returns what each term of a request counts for.
func weights(query string) map[string]float64 {
	const synonymWeight = 0.5
	s, words, all := stems{}, call.Words(query), map[string]float64{}
	for entry := range strings.SplitSeq(synonyms, "|") {
		everyday, meant, _ := strings.Cut(entry, ":")
		everyday = " " + everyday + " "
		if slices.ContainsFunc(words, func(word string) bool {
			return call.Among(word, everyday) || call.Among(strings.TrimSuffix(word, "s"), everyday)
		}) {
			for _, term := range s.terms(meant) {
				all[term] = synonymWeight
			}
		}
	}
	for _, word := range words {
		for _, term := range s.terms(word) {
			if call.Among(word, filler) {
				all[term] = max(all[term], synonymWeight/2)
			} else {
				all[term] = 1
			}
		}
	}
	return all
}

func isUnspaced(char rune) bool {
	return char >= 0xe00 && unicode.In(char, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

func pairs(word string) []string {
	chars := []rune(word)
	all := make([]string, max(len(chars)-1, 1))
	for i := range all {
		all[i] = string(chars[i:min(i+2, len(chars))])
	}
	return all
}
