package store

// A row's project is not a column of events, since a proxy of schema 1 that
// still runs inserts there by position, and since it would repeat a long path.
// An entry in projects holds for its writer's rows of its session from its id
// on. The MAC of each row covers its project, wherever that is kept.
const projectOfRow = `coalesce((SELECT project FROM projects AS p
	WHERE p.session_id = events.session_id AND p.writer = events.writer AND p.id <= events.id ORDER BY p.id DESC LIMIT 1), '')`

const projectOfSession = `coalesce((SELECT project FROM projects AS p
	WHERE p.session_id = sessions.session_id AND project <> '' ORDER BY p.id DESC LIMIT 1), '')`

const pruneProjects = "DELETE FROM projects WHERE id < (SELECT min(id) - min(id) % ? FROM events)"

// projectWriter knows the project that was last entered for each session. It
// enters each anew in each block, so that Prune can remove the older entries.
type projectWriter struct {
	block   int64
	entered map[string]string
}

func (w *projectWriter) add(s *script, r *record) {
	if block := r.id / blockSize; w.entered == nil || block != w.block {
		w.block, w.entered = block, map[string]string{}
	}
	session, project := r.text[colSession], r.text[colProject]
	if known, ok := w.entered[session]; !ok || known != project {
		w.entered[session] = project
		s.add("INSERT INTO projects VALUES (?, ?, ?, ?)", session, r.writer, r.id, project)
	}
}
