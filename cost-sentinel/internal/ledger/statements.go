package ledger

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
)

// connection is the driver's own. Each ledger has one for its whole life, so database/sql would add
// only its conversions, which take as long as SQLite does.
type connection interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
}

// statements runs SQL until the first error, which it keeps; later statements do nothing.
type statements struct {
	conn connection
	err  error
}

func named(name string, value any) driver.NamedValue {
	return driver.NamedValue{Name: name, Value: value}
}

// bind takes int64, float64, string, bool, nil and named values.
func bind(args []any) []driver.NamedValue {
	values := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		value, isNamed := arg.(driver.NamedValue)
		if n, isInt := arg.(int); isInt {
			value.Value = int64(n)
		} else if !isNamed {
			value.Value = arg
		}
		value.Ordinal = i + 1
		values[i] = value
	}
	return values
}

// exec returns the number of rows that the statement changed.
func (s *statements) exec(query string, args ...any) (changed int64) {
	if s.err != nil {
		return 0
	}
	result, err := s.conn.ExecContext(context.Background(), query, bind(args))
	if err == nil {
		changed, err = result.RowsAffected()
	}
	s.err = err
	return changed
}

// each scans every row of a query into the given pointers and calls row after it.
func (s *statements) each(query string, args, into []any, row func()) {
	if s.err != nil {
		return
	}
	rows, err := s.conn.QueryContext(context.Background(), query, bind(args))
	if s.Fail(err); err != nil {
		return
	}
	defer rows.Close()
	values := make([]driver.Value, len(rows.Columns()))
	for s.err == nil {
		if s.err = rows.Next(values); errors.Is(s.err, io.EOF) {
			s.err = nil
			return
		}
		for i, target := range into {
			if s.err == nil && !store(target, values[i]) {
				s.err = fmt.Errorf("column %s holds %#v, which is of the wrong type", rows.Columns()[i], values[i])
			}
		}
		if s.err == nil {
			row()
		}
	}
}

func store(target any, value driver.Value) (ok bool) {
	switch target := target.(type) {
	case *string:
		*target, ok = value.(string)
	case *int64:
		*target, ok = value.(int64)
	case *float64:
		*target, ok = value.(float64)
	case *bool:
		*target, ok = value != int64(0), true
	}
	return ok
}

// one is each for a query with at most one row. It reports whether there was one.
func (s *statements) one(query string, args []any, into ...any) (found bool) {
	s.each(query, args, into, func() { found = true })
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

// list returns a copy of item for each row, which into has to scan into item.
func list[T any](s *statements, item *T, into []any, query string, args ...any) (items []T) {
	s.each(query, args, into, func() { items = append(items, *item) })
	return items
}
