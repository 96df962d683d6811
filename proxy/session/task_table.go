package session

import (
	"slices"
	"sync"
)

const maxTasks = 1024

// taskTable holds a session's tasks, oldest first.
type taskTable struct {
	mu    sync.Mutex
	tasks []*task
}

// add makes room by dropping the oldest task that has ended. Those that run
// are bounded by hasRoom.
func (table *taskTable) add(t *task) {
	table.mu.Lock()
	defer table.mu.Unlock()
	if i := slices.IndexFunc(table.tasks, hasEnded); i >= 0 && len(table.tasks) >= maxTasks {
		table.tasks = slices.Delete(table.tasks, i, i+1)
	}
	table.tasks = append(table.tasks, t)
}

func (table *taskTable) hasRoom() bool {
	table.mu.Lock()
	defer table.mu.Unlock()
	return len(table.tasks) < maxTasks || slices.ContainsFunc(table.tasks, hasEnded)
}

func (table *taskTable) all() []*task {
	table.mu.Lock()
	defer table.mu.Unlock()
	return slices.Clone(table.tasks)
}

func (table *taskTable) find(id string) *task {
	table.mu.Lock()
	defer table.mu.Unlock()
	if i := slices.IndexFunc(table.tasks, func(t *task) bool { return t.id == id }); i >= 0 {
		return table.tasks[i]
	}
	return nil
}

// remover returns a function that removes a task, and does not keep its result alive.
func (table *taskTable) remover(id string) func() {
	return func() {
		table.mu.Lock()
		defer table.mu.Unlock()
		table.tasks = slices.DeleteFunc(table.tasks, func(t *task) bool { return t.id == id })
	}
}

// clear frees the results at once, which would otherwise wait for their removers.
func (table *taskTable) clear() {
	table.mu.Lock()
	defer table.mu.Unlock()
	table.tasks = nil
}

func hasEnded(t *task) bool {
	select {
	case <-t.ended:
		return true
	default:
		return false
	}
}
