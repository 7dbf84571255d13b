package history

import (
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hermes-tools/shared/hermes"
)

// A name is only an aid to reading, so whatever cannot be read here is left without one.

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
	titles := make([]string, len(sessions))
	if len(sessions) == 0 {
		return titles
	}
	ids, _ := json.Marshal(sessions, jsontext.AllowInvalidUTF8(true))
	homes, _ := home.Profiles()
	for _, h := range homes {
		if db, _ := Open(h); db != nil {
			_ = db.readTitles(string(ids), titles)
			db.Close()
		}
	}
	return titles
}

// readTitles looks up a JSON array of ids, and puts each title that it finds at the index of its id.
func (db *DB) readTitles(ids string, titles []string) error {
	rows, err := db.sql.Query(`SELECT wanted.key, title FROM json_each(?) wanted
		CROSS JOIN sessions ON sessions.id = wanted.value WHERE title <> ''`, ids)
	if err != nil {
		return err
	}
	defer rows.Close()
	var index int64
	var title string
	for rows.Next() && rows.Scan(&index, &title) == nil {
		titles[index] = title
	}
	return rows.Err()
}
