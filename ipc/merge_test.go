package ipc

import (
	"reflect"
	"testing"
)

func TestMergedServerIsAsBadAsItsWorstCopy(t *testing.T) {
	got := MergeServers([]State{
		{Servers: []Server{{Name: "a", State: ServerReady, Calls: 2, P95: 9, Tools: 4, Slow: true}}},
		{Servers: []Server{{Name: "b", State: ServerIdle}, {Name: "a", State: ServerDown, Error: "exit", Calls: 1, P95: 3, Restarts: 2}}},
	})
	want := []Server{{Name: "a", State: ServerDown, Error: "exit", Calls: 3, P95: 9, Tools: 4, Restarts: 2, Slow: true}, {Name: "b", State: ServerIdle}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
