package history

import (
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/shared/hermes"
)

// Nothing is counted from what this file reads, so whatever cannot be read is left out.

// JobNames returns the names of the cron jobs of all the profiles of an install, by their ids.
func JobNames(home hermes.Home) map[string]string {
	names := map[string]string{}
	homes, _ := home.Profiles()
	for _, h := range homes {
		var file struct {
			Jobs []struct {
				ID   string `json:"id"`
				Name string `json:"name"`
			} `json:"jobs"`
		}
		data, _ := os.ReadFile(filepath.Join(h.Dir, "cron", "jobs.json"))
		_ = json.Unmarshal(data, &file)
		for _, job := range file.Jobs {
			names[job.ID] = job.Name
		}
	}
	return names
}

// Titles returns the title of each session, whichever profile of an install it is in, or "" for one without.
func Titles(home hermes.Home, sessions []string) []string {
	return lookUp[string](home, "nullif(title, '')", sessions)
}

// FinishedOneShots reports of each session whether it is a run of `hermes -z` that has ended.
func FinishedOneShots(home hermes.Home, sessions []string) []bool {
	return lookUp[bool](home, "nullif(source = 'cli' AND end_reason = 'agent_close', false)", sessions)
}

// lookUp returns the value of an SQL expression for each session, or the zero value where no profile has one.
func lookUp[T any](home hermes.Home, expression string, sessions []string) []T {
	values := make([]T, len(sessions))
	if len(sessions) == 0 {
		return values
	}
	ids, _ := json.Marshal(sessions, jsontext.AllowInvalidUTF8(true))
	homes, _ := home.Profiles()
	for _, h := range homes {
		if db, _ := Open(h); db != nil {
			_ = readValues(db, expression, string(ids), values)
			db.Close()
		}
	}
	return values
}

// readValues looks up a JSON array of ids, and puts each value that it finds at the index of its id.
func readValues[T any](db *DB, expression, ids string, values []T) error {
	rows, err := db.sql.Query(`SELECT wanted.key, `+expression+` AS found FROM json_each(?) wanted
		CROSS JOIN sessions ON sessions.id = wanted.value WHERE found IS NOT NULL`, ids)
	if err != nil {
		return err
	}
	defer rows.Close()
	var index int64
	var value T
	for rows.Next() && rows.Scan(&index, &value) == nil {
		values[index] = value
	}
	return rows.Err()
}
