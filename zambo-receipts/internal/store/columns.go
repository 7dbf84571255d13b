package store

import (
	"database/sql/driver"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// asJSON stores a value as JSON text.
type asJSON struct{ value any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.value, jsontext.AllowInvalidUTF8(true))
	return string(data), err
}

func (j asJSON) Scan(column any) error {
	text, _ := column.(string)
	return json.Unmarshal([]byte(text), j.value)
}

// asMillis stores a time as milliseconds since 1970.
type asMillis struct{ time *time.Time }

func (m asMillis) Value() (driver.Value, error) { return m.time.UnixMilli(), nil }

func (m asMillis) Scan(column any) error {
	if ms, ok := column.(int64); ok {
		*m.time = time.UnixMilli(ms).UTC()
	}
	return nil
}
