package history

import (
	"bytes"
	"database/sql"
	"io"
	"os"
	"strings"

	"hermes-tools/zambo-receipts/internal/rawjson"
)

// This file finds the texts of tool calls. Hermes can rewrite its history, so they are only candidates, and the caller
// must check each against a digest. A text is valid only during the call of visit.

// EachArguments visits, as JSON, the arguments of each tool call in these sessions and in their descendants.
func (h History) EachArguments(sessions []string, visit func(arguments []byte)) error {
	return h.eachMessage(sessions, "assistant", "tool_calls", func(toolCalls []byte) {
		for _, call := range rawjson.Value(toolCalls).Array() {
			function := call.Object()
			if function["function"] != nil {
				function = function["function"].Object()
			}
			arguments := parseArguments(function["arguments"])
			visit(arguments)
			if function["name"].Text() == "tool_call" { // This tool calls another, and hooks are told of that one.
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
func (h History) EachResult(sessions []string, visit func(text []byte)) error {
	return h.eachMessage(sessions, "tool", "content", func(content []byte) {
		visit(content)
		// Hermes puts a warning to the model before the results of web and MCP tools.
		if bytes.HasPrefix(content, []byte("<untrusted_tool_result")) {
			_, result, _ := bytes.Cut(content, []byte("\n\n"))
			visit(result)
		}
		if bytes.HasPrefix(content, []byte("<persisted-output>")) {
			visit(readPersisted(content))
		}
	})
}

// maxResultBytes is the limit on an event, so no recorded result is longer.
const maxResultBytes = 256 << 20

// readPersisted returns a result that was too large for the model, from the temporary file that the message names.
func readPersisted(message []byte) []byte {
	_, rest, _ := strings.Cut(string(message), "\nFull output saved to: ")
	path, _, _ := strings.Cut(rest, "\n")
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxResultBytes {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	// A tool's result can imitate the message and name any file, and some files of the system never end.
	result, _ := io.ReadAll(io.LimitReader(file, info.Size()))
	return result
}

func (h History) eachMessage(sessions []string, role, column string, visit func([]byte)) error {
	return h.query(func(columns []sql.RawBytes) { visit(columns[0]) }, `WITH RECURSIVE family (id) AS (
			SELECT value FROM json_each(?)
			UNION SELECT sessions.id FROM sessions JOIN family ON parent_session_id = family.id)
		SELECT `+column+` FROM messages WHERE session_id IN family AND role = ? AND `+column+` IS NOT NULL`,
		jsonArray(sessions), role)
}
