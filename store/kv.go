package store

import "context"

const (
	selectValue = "SELECT value FROM kv WHERE bucket = ? AND key = ?"
	putValue    = "INSERT OR REPLACE INTO kv VALUES (?, ?, ?)"
)

// Get returns what Put kept under key on this machine, or nil.
func (s *Store) Get(bucket, key string) (value []byte, err error) {
	err = one(context.Background(), s.local, selectValue, []any{bucket, key}, &value)
	return value, err
}

// All returns a bucket's values by key.
func (s *Store) All(bucket string) (map[string][]byte, error) {
	var key string
	var value []byte
	all := map[string][]byte{}
	err := each(context.Background(), s.local, "SELECT key, value FROM kv WHERE bucket = ?", []any{bucket},
		[]any{&key, &value}, func() { all[key] = value })
	return all, err
}

// Put keeps a value for every process on this machine. A nil value deletes it.
func (s *Store) Put(bucket, key string, value []byte) error {
	return s.PutAll(bucket, map[string][]byte{key: value})
}

// Delete forgets a value, if there is one.
func (s *Store) Delete(bucket, key string) error { return s.Put(bucket, key, nil) }

// PutAll is Put for many values, in one transaction.
func (s *Store) PutAll(bucket string, values map[string][]byte) error {
	var changes script
	for key, value := range values {
		if value == nil {
			changes.add("DELETE FROM kv WHERE bucket = ? AND key = ?", bucket, key)
		} else {
			changes.add(putValue, bucket, key, value)
		}
	}
	return run(context.Background(), s.local, changes)
}

// Update replaces a value with what change makes of it, while no other process
// can. A missing value is nil, and a nil result leaves the value as it is.
// Change must be quick, and must not use the Store.
func (s *Store) Update(bucket, key string, change func(old []byte) ([]byte, error)) error {
	return explain(s.local, s.local.transact(context.Background(), 0, func() error {
		stored, err := s.local.value(selectValue, bucket, key)
		if err != nil {
			return err
		}
		old, _ := stored.([]byte)
		value, err := change(old)
		if err != nil || value == nil {
			return err
		}
		return s.local.exec(putValue, bucket, key, value)
	}))
}
