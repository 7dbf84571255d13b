package rawjson

import (
	"cmp"
	"strconv"
)

// Int returns n as a JSON number.
func Int[N int | int64](n N) Value { return strconv.AppendInt(nil, int64(n), 10) }

// Value returns o in the canonical form. A nil member is written as null.
func (o Object) Value() Value {
	out, comma := Value("{"), ""
	for name, value := range o {
		out = append(AppendString(append(out, comma...), name), ':')
		out, comma = append(out, cmp.Or(string(value), "null")...), ","
	}
	return append(out, '}').Canonical()
}
