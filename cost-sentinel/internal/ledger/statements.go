package ledger

import (
	"context"
	"database/sql"
)

// statements runs SQL until the first error, which it keeps. Later statements do nothing.
type statements struct {
	conn *sql.Conn
	err  error
}

// exec returns the number of rows that the statement changed.
func (s *statements) exec(query string, args ...any) (changed int64) {
	if s.err != nil {
		return 0
	}
	var result sql.Result
	if result, s.err = s.conn.ExecContext(context.Background(), query, args...); s.err == nil {
		changed, s.err = result.RowsAffected()
	}
	return changed
}

// each scans every row of a query into the given pointers and calls row after it.
func (s *statements) each(query string, args, into []any, row func()) {
	if s.err != nil {
		return
	}
	rows, err := s.conn.QueryContext(context.Background(), query, args...)
	if s.Fail(err); err != nil {
		return
	}
	defer rows.Close()
	for s.err == nil && rows.Next() {
		if s.err = rows.Scan(into...); s.err == nil {
			row()
		}
	}
	s.Fail(rows.Err())
}

// one is each for a query with at most one row. It reports whether there was one.
func (s *statements) one(query string, args []any, into ...any) (found bool) {
	s.each(query, args, into, func() { found = true })
	return found
}

// exists reports whether a query has a row.
func (s *statements) exists(query string, args ...any) (found bool) {
	s.one("SELECT EXISTS ("+query+")", args, &found)
	return found
}

// Err returns the failure that the transaction has met, if any.
func (s *statements) Err() error { return s.err }

// Fail makes the transaction roll back with err, unless that is nil.
func (s *statements) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// list returns a copy of item for each row. The pointers in into have to point into item.
func list[T any](s *statements, item *T, into []any, query string, args ...any) (items []T) {
	s.each(query, args, into, func() { items = append(items, *item) })
	return items
}
