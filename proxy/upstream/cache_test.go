package upstream

import (
	"reflect"
	"testing"

	"spine/configs"
)

type countingCache struct {
	Cache
	values map[string][]byte
	puts   int
}

func (c *countingCache) Get(_, key string) ([]byte, error) { return c.values[key], nil }

func (c *countingCache) Put(_, key string, value []byte) error {
	c.values[key] = value
	c.puts++
	return nil
}

func TestACatalogIsCachedOnlyWhenThatIsNews(t *testing.T) {
	cache := &countingCache{values: map[string][]byte{}}
	for i, start := range []struct {
		capabilities, tools string
		puts                int
	}{
		{`{}`, `[]`, 2},
		{`{}`, `[]`, 0},
		{`{"roots":{}}`, `[]`, 2},
		{`{"roots":{}}`, `[{"name":"new"}]`, 2},
	} {
		pool, hello := NewPool(Deps{Cache: cache, CatalogChanged: func(*Server, Lists) {}}), &Hello{Capabilities: []byte(start.capabilities)}
		pool.hello.Store(hello)
		s, catalog := newServer(pool, configs.DefaultServer(), "key", nil), newCatalog("2025-11-25", nil)
		catalog.Lists[Tools].Items, cache.puts = []byte(start.tools), 0
		catalog.ListedTo = *hello
		pool.config.Store(configs.Default())
		s.configure(configs.DefaultServer())
		s.recall()
		for range 2 {
			s.revise(hello, 0, func(published *Catalog) { *published = *catalog })
		}
		if cached := decodeCatalog(cache.values[s.cacheKeys(hello)[0]]); cache.puts != start.puts || !reflect.DeepEqual(cached, catalog) {
			t.Errorf("start %d: %d writes left %+v", i, cache.puts, cached)
		}
	}
}

func TestEachFolderRecallsItsOwnCatalog(t *testing.T) {
	cache := &countingCache{values: map[string][]byte{}}
	startIn := func(folder string) *Server {
		t.Setenv("FOLDER", folder)
		pool, settings := NewPool(Deps{Cache: cache, CatalogChanged: func(*Server, Lists) {}}), configs.DefaultServer()
		pool.config.Store(configs.Default())
		pool.hello.Store(new(PlainHello()))
		settings.Cwd = "${FOLDER}"
		s := newServer(pool, settings, "key", nil)
		s.configure(settings)
		s.recall()
		return s
	}
	for _, folder := range []string{"shop", "blog"} {
		s := startIn(folder)
		s.revise(s.pool.hello.Load(), 0, func(catalog *Catalog) {
			*catalog = *newCatalog("2025-11-25", []byte(`{"instructions":"`+folder+`"}`))
		})
	}
	for folder, want := range map[string]string{"shop": "shop", "blog": "blog", "new": "blog"} {
		if got := startIn(folder).Catalog().Instructions; got != want {
			t.Errorf("%s recalls the catalog of %s", folder, got)
		}
	}
}
