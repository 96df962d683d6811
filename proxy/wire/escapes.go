package wire

import "bytes"

// EscapesASCII reports whether a value may write a printable ASCII character as
// a \u escape, which would hide a word from a search of its raw bytes.
func EscapesASCII(value []byte) bool {
	for at := 0; ; at++ {
		next := bytes.IndexByte(value[at:], '0') // in most text it is rarer than \ and u
		if next < 0 {
			return false
		}
		at += next
		if at >= 2 && at+2 < len(value) && string(value[at-2:at+2]) == `\u00` && value[at+2]-'2' < 6 {
			return true
		}
	}
}
