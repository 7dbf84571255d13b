package contract

import (
	"maps"
	"slices"
)

// Conditions are where or negate as they are written: for each column a value, a list, or {not: either}.
type Conditions map[string]any

// A Condition is met by a cell that is one of the values or, with Not, none of them.
type Condition struct {
	Column string
	Values []string
	Not    bool
}

// List returns the conditions in the order of their columns' names. One that is malformed has no values.
func (c Conditions) List() []Condition {
	var list []Condition
	for _, column := range slices.Sorted(maps.Keys(c)) {
		condition, written := Condition{Column: column}, c[column]
		if inner, ok := written.(map[string]any); ok && len(inner) == 1 {
			condition.Not, written = true, inner["not"]
		}
		items, isList := written.([]any)
		if !isList {
			items = []any{written}
		}
		for _, item := range items {
			value, isText := item.(string)
			if !isText {
				condition.Values = nil
				break
			}
			condition.Values = append(condition.Values, value)
		}
		list = append(list, condition)
	}
	return list
}

// With returns a copy of the conditions in which the given one replaces any other on its column.
func (c Conditions) With(condition Condition) Conditions {
	var items []any
	for _, value := range condition.Values {
		items = append(items, value)
	}
	var written any = items
	if len(items) == 1 {
		written = items[0]
	}
	if condition.Not {
		written = map[string]any{"not": written}
	}
	changed := Conditions{}
	maps.Copy(changed, c)
	changed[condition.Column] = written
	return changed
}

// Excluding returns conditions that also leave out the records that meet another. It returns nil if that has
// no values, or if its column already has a list of values to keep.
func (c Conditions) Excluding(unwanted Condition) Conditions {
	if len(unwanted.Values) == 0 {
		return nil
	}
	for _, condition := range c.List() {
		if condition.Column != unwanted.Column {
			continue
		}
		if !condition.Not {
			return nil
		}
		unwanted.Values = slices.Concat(condition.Values, unwanted.Values)
	}
	unwanted.Not = true
	return c.With(unwanted)
}
