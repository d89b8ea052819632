package sink

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// tables are Salt's, with JSON in the place of its type, and one that holds how far each stream has been written.
func tables() [][2]string {
	return [][2]string{
		{"jids", `(jid varchar(255) PRIMARY KEY, load JSON NOT NULL)`},
		{"salt_returns", `(fun varchar(50) NOT NULL, jid varchar(255) NOT NULL, return JSON NOT NULL, id varchar(255) NOT NULL,
			success varchar(10) NOT NULL, full_ret JSON NOT NULL, alter_time timestamptz DEFAULT now());
			CREATE INDEX ON salt_returns (id); CREATE INDEX ON salt_returns (jid); CREATE INDEX ON salt_returns (fun)`},
		{"salt_events", `(id bigserial PRIMARY KEY, tag varchar(255) NOT NULL, data JSON NOT NULL, alter_time timestamptz DEFAULT now(),
			master_id varchar(255) NOT NULL); CREATE INDEX ON salt_events (tag)`},
		{cursorTable, `(stream text PRIMARY KEY, position bigint NOT NULL)`},
	}
}

const (
	cursorTable = "brine_cursors"
	notAllowed  = "42501" // PostgreSQL's insufficient_privilege
)

type postgres struct {
	config   *pgconn.Config
	jsonType string
	conn     *pgconn.PgConn
	exact    bool // the database has cursorTable
}

// Postgres writes to Salt's tables jids, salt_returns and salt_events, and creates
// those that are missing, with JSON as jsonb or as text. It notes its cursor in the
// same transaction, and so writes nothing twice, unless it may not create a table for that.
func Postgres(address, password string, jsonb bool) (Sink, error) {
	config, err := pgconn.ParseConfig(address)
	if err != nil || address == "" {
		return nil, errors.New("its address must be such as postgres://salt@db.example.com/salt")
	}
	if password != "" {
		config.Password = password
	}
	p := &postgres{config: config, jsonType: "text"}
	if jsonb {
		p.jsonType = "jsonb"
	}
	return p, nil
}

func (p *postgres) Close() {
	if p.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = p.conn.Close(ctx) // the server rolls back whatever is open
		p.conn = nil
	}
}

func (p *postgres) Write(ctx context.Context, b Batch) error {
	err := p.connect(ctx)
	if err == nil {
		err = p.insert(ctx, b)
	}
	if err != nil {
		p.Close()
	}
	// These classes are faults in the data, and values beyond a limit.
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && (strings.HasPrefix(refusal.Code, "22") || strings.HasPrefix(refusal.Code, "54")) {
		return errors.Join(ErrRejected, err)
	}
	return err
}

func (p *postgres) connect(ctx context.Context) (err error) {
	if p.conn != nil {
		return nil
	}
	if p.conn, err = pgconn.ConnectConfig(ctx, p.config); err != nil {
		return err
	}
	p.exact = true
	for _, table := range tables() {
		name, columns := table[0], strings.ReplaceAll(table[1], "JSON", p.jsonType)
		found, err := p.value(ctx, `SELECT to_regclass($1)::text`, name)
		if err == nil && found == "" {
			err = p.conn.Exec(ctx, "CREATE TABLE "+name+" "+columns).Close()
		}
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == notAllowed {
			p.exact = p.exact && name != cursorTable // of Salt's, only those that are written to must exist
		} else if err != nil {
			return fmt.Errorf("create the table %s: %w", name, err)
		}
	}
	return nil
}

func parameters(texts []string) [][]byte {
	values := make([][]byte, len(texts))
	for i, text := range texts {
		values[i] = []byte(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD"))
	}
	return values
}

// value gives the one value of a query, or "" for null.
func (p *postgres) value(ctx context.Context, query string, args ...string) (string, error) {
	result := p.conn.ExecParams(ctx, query, parameters(args), nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return "", result.Err
	}
	return string(result.Rows[0][0]), nil
}

func (p *postgres) insert(ctx context.Context, b Batch) error {
	if err := p.conn.Exec(ctx, "BEGIN").Close(); err != nil {
		return err
	}
	written, err := p.lockCursor(ctx, b.Stream)
	if err != nil {
		return err
	}
	var statements pgconn.Batch
	add := func(statement string, args ...string) {
		statements.ExecParams(statement, parameters(args), nil, nil, nil)
	}
	for _, r := range b.Records {
		if r.Cursor > written {
			written = r.Cursor
			addRecord(add, b.Master, r)
		}
	}
	if p.exact {
		add(`UPDATE `+cursorTable+` SET position = $2 WHERE stream = $1`, b.Stream, strconv.FormatUint(written, 10))
	}
	add("COMMIT")
	return p.conn.ExecBatch(ctx, &statements).Close()
}

// lockCursor gives the last cursor that was written, and keeps a former leader out until the commit.
func (p *postgres) lockCursor(ctx context.Context, stream string) (uint64, error) {
	if !p.exact {
		return 0, nil
	}
	text, err := p.value(ctx, `INSERT INTO `+cursorTable+` VALUES ($1, 0) ON CONFLICT (stream) DO UPDATE SET stream = $1 RETURNING position`, stream)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(text, 10, 64)
}

// addRecord relies on casts to cut names to the lengths of Salt's columns.
func addRecord(add func(statement string, args ...string), master string, r Record) {
	// jsonb has no NUL. An escaped backslash comes first, so that what follows it is left alone.
	data := strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`).Replace(string(r.Data))
	at := r.Time.Format(time.RFC3339Nano)
	if r.AsEvent {
		add(`INSERT INTO salt_events (tag, data, alter_time, master_id) VALUES ($1::varchar(255), $2, $3, $4::varchar(255))`, r.Tag, data, at, master)
	}
	var job struct {
		JID     string
		Fun     any
		Return  json.RawMessage
		Success bool
	}
	if r.Part == 0 || json.Unmarshal([]byte(data), &job) != nil {
		return
	}
	if r.Part == Load {
		add(`INSERT INTO jids (jid, load) VALUES ($1, $2) ON CONFLICT DO NOTHING`, job.JID, data)
		return
	}
	add(`INSERT INTO salt_returns (fun, jid, return, id, success, full_ret, alter_time) VALUES ($1::varchar(50), $2, $3, $4::varchar(255), $5, $6, $7)`,
		fmt.Sprint(job.Fun), job.JID, cmp.Or(string(job.Return), "null"), cmp.Or(r.Node, master), strconv.FormatBool(job.Success), data, at)
}
