package history

import (
	"bytes"
	"database/sql"
	"fmt"

	"github.com/go-json-experiment/json"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// The texts here are only candidates. Hermes can rewrite its history, so the caller must check each against a digest.

// EachArguments visits, as JSON, the arguments of each tool call in these sessions and in those that came of them.
func (h *History) EachArguments(sessions []string, visit func(arguments []byte)) error {
	return h.eachMessage(sessions, "assistant", "tool_calls", func(toolCalls []byte) {
		for _, call := range rawjson.Value(toolCalls).Array() {
			function := call.Object()
			if function["function"] != nil {
				function = function["function"].Object()
			}
			arguments := parseArguments(function["arguments"])
			visit(arguments)
			if function["name"].Text() == "tool_call" { // Hooks see the tool that this one calls in its place.
				visit(parseArguments(arguments.Get("arguments")))
			}
		}
	})
}

// parseArguments reads arguments as Hermes does: they may be JSON in a string, and absent ones are an empty object.
func parseArguments(value rawjson.Value) rawjson.Value {
	if value.IsString() {
		value, _ = rawjson.Parse(value.Bytes())
	}
	if !value.Exists() {
		return rawjson.Value("{}")
	}
	return value
}

// EachResult visits texts that begin with the results of those calls. Hermes may add lines of its own after a result.
// A text is valid only during the visit.
func (h *History) EachResult(sessions []string, visit func(text []byte)) error {
	return h.eachMessage(sessions, "tool", "content", func(content []byte) {
		visit(content)
		// Hermes puts a warning to the model before the results of web and MCP tools.
		if bytes.HasPrefix(content, []byte("<untrusted_tool_result")) {
			_, result, _ := bytes.Cut(content, []byte("\n\n"))
			visit(result)
		}
	})
}

func (h *History) eachMessage(sessions []string, role, column string, visit func([]byte)) error {
	ids, err := json.Marshal(sessions, rawjson.Lenient)
	if err != nil {
		return err
	}
	rows, err := h.db.Query(fmt.Sprintf(`WITH RECURSIVE family (id) AS (
			SELECT value FROM json_each(?)
			UNION SELECT sessions.id FROM sessions JOIN family ON parent_session_id = family.id)
		SELECT %s FROM messages WHERE session_id IN family AND role = ? AND %[1]s IS NOT NULL`, column),
		string(ids), role)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var text sql.RawBytes
		if err := rows.Scan(&text); err != nil {
			return err
		}
		visit(text)
	}
	return rows.Err()
}
