package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"spine/configs"
)

// A channel's name holds the trail's id, so that trails can share a database.
const postgresTables = `
CREATE TABLE deliveries (process TEXT PRIMARY KEY, number BIGINT NOT NULL);
CREATE TABLE board (
	topic TEXT NOT NULL, name TEXT NOT NULL, body TEXT NOT NULL, seal TEXT NOT NULL, owner BIGINT NOT NULL,
	PRIMARY KEY (topic, name)
);
CREATE FUNCTION spine_channel(topic TEXT) RETURNS TEXT LANGUAGE sql STABLE
	AS 'SELECT ''spine_'' || md5(id || topic) FROM trail';
CREATE FUNCTION spine_spent() RETURNS trigger LANGUAGE plpgsql
	AS 'BEGIN PERFORM pg_notify(spine_channel(''budget''), row_to_json(NEW)::text); RETURN NULL; END';
CREATE TRIGGER spent AFTER INSERT OR UPDATE ON budget FOR EACH ROW EXECUTE FUNCTION spine_spent();
CREATE FUNCTION spine_posted() RETURNS trigger LANGUAGE plpgsql
	AS 'BEGIN PERFORM pg_notify(spine_channel(coalesce(NEW.topic, OLD.topic)), ''''); RETURN NULL; END';
CREATE TRIGGER posted AFTER INSERT OR UPDATE OR DELETE ON board FOR EACH ROW EXECUTE FUNCTION spine_posted()`

const (
	connectWait = 5 * time.Second
	commitWait  = 30 * time.Second
	maxBackoff  = 2 * time.Second
)

// postgresDB is a team's database. It connects and migrates on first use.
type postgresDB struct {
	config   *pgx.ConnConfig
	pool     *sql.DB
	migrated atomic.Bool
	numbered sync.Map // a statement of commit's, with ? → the same with $1, $2…
}

func openPostgres(url string) (*postgresDB, error) {
	url, err := configs.Expand(url)
	if err != nil {
		return nil, fmt.Errorf("[store] url: %w", err)
	}
	config, err := pgx.ParseConfig(url)
	if err != nil { // its text may hold the password
		return nil, errors.New("[store] url is not a valid PostgreSQL URL; special characters in its password must be percent-encoded")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectWait
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "spine"
	}
	db := &postgresDB{config: config, pool: stdlib.OpenDB(*config)}
	db.pool.SetMaxOpenConns(4)
	db.pool.SetConnMaxIdleTime(time.Minute)
	return db, nil
}

func (db *postgresDB) name() string {
	name := "postgres://" + net.JoinHostPort(db.config.Host, strconv.Itoa(int(db.config.Port))) + "/" + db.config.Database
	if schema := db.config.RuntimeParams["search_path"]; schema != "" {
		name += "?search_path=" + schema
	}
	return name
}

func (db *postgresDB) like() string { return "ILIKE" }

func (db *postgresDB) isReference() string {
	return "events.arguments ~ '^" + referencePrefix + "[0-9]{1,18}$'"
}

func (db *postgresDB) ready(ctx context.Context) error {
	if db.migrated.Load() {
		return nil
	}
	err := db.pool.PingContext(ctx)
	if err == nil && !current(ctx, db.pool) {
		err = migrate(ctx, db.pool, dialect{
			words: strings.NewReplacer("{serial}", "BIGSERIAL PRIMARY KEY", "{integer}", "BIGINT", "{bytes}", "BYTEA",
				"{clustered}", "", "{own tables}", postgresTables),
			lock:     "SELECT pg_advisory_xact_lock(hashtext('spine migration'))",
			hasTrail: "SELECT count(*) FROM pg_tables WHERE tablename = 'trail' AND schemaname = current_schema()",
		})
	}
	db.migrated.Store(err == nil)
	return err
}

// number puts $1, $2… for the question marks, and $N for ?N.
func number(query string) string {
	parts, last := strings.Split(query, "?"), 0
	for i := 1; i < len(parts); i++ {
		if strings.IndexAny(parts[i], "123456789") != 0 {
			last++
			parts[i] = strconv.Itoa(last) + parts[i]
		}
	}
	return strings.Join(parts, "$")
}

func (db *postgresDB) query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := db.ready(ctx); err != nil {
		return nil, err
	}
	return db.pool.QueryContext(ctx, number(query), args...)
}

// commit sends the whole script at once, so that the server holds no lock
// while it waits for the network.
func (db *postgresDB) commit(ctx context.Context, rows int, build func(ids []int64) script) error {
	ctx, cancel := context.WithTimeout(ctx, commitWait)
	defer cancel()
	return explain(db, db.withConn(ctx, func(conn *pgx.Conn) error {
		var ids []int64
		if rows > 0 {
			const reserve = "SELECT array_agg(nextval('events_id_seq')) FROM generate_series(1, $1)"
			if err := conn.QueryRow(ctx, reserve, rows).Scan(&ids); err != nil {
				return err
			}
			slices.Sort(ids)
		}
		var batch pgx.Batch
		for _, s := range build(ids) {
			query, known := db.numbered.Load(s.sql)
			if !known {
				query, _ = db.numbered.LoadOrStore(s.sql, number(s.sql))
			}
			batch.Queue(query.(string), s.args...)
		}
		return conn.SendBatch(ctx, &batch).Close()
	}))
}

func (db *postgresDB) withConn(ctx context.Context, use func(*pgx.Conn) error) error {
	if err := db.ready(ctx); err != nil {
		return err
	}
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error { return use(raw.(*stdlib.Conn).Conn()) })
}

// listen follows a topic until ctx ends. Whenever it has connected it calls
// connected, which must catch up with whatever was missed.
func (db *postgresDB) listen(ctx context.Context, topic string, connected func(*pgx.Conn) error, heard func(payload string)) {
	for pause := time.Duration(0); sleep(ctx, pause); pause = backoff(pause) {
		if db.ready(ctx) != nil {
			continue // whoever writes or reads reports it
		}
		conn, err := pgx.ConnectConfig(ctx, db.config)
		if err != nil {
			continue
		}
		var channel string
		err = conn.QueryRow(ctx, "SELECT spine_channel($1)", topic).Scan(&channel)
		if err == nil {
			// The server must notice a laptop that went to sleep.
			_, err = conn.Exec(ctx, "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 5; LISTEN "+pgx.Identifier{channel}.Sanitize())
		}
		if err == nil {
			err = connected(conn)
		}
		for err == nil {
			pause = 0
			notification, failed := conn.WaitForNotification(ctx)
			err = failed
			if err == nil {
				heard(notification.Payload)
			}
		}
		_ = conn.Close(ctx)
	}
}

func backoff(pause time.Duration) time.Duration {
	return min(max(2*pause, 50*time.Millisecond), maxBackoff)
}

// sleep reports whether ctx has outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err() == nil
}
