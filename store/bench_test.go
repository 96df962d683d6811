package store

import "testing"

func BenchmarkAppend(b *testing.B) {
	s, e := open(b, newConfig(b)), sampleCall(1)
	for b.Loop() {
		s.Append(e)
	}
	must(b, s.Flush())
}

func BenchmarkCommit(b *testing.B) {
	s, e := open(b, newConfig(b)), sampleCall(1)
	for b.Loop() {
		must(b, s.Commit(e))
	}
}
