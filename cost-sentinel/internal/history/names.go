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

// Titles returns the titles of sessions of any profile of an install, by their ids.
func Titles(home hermes.Home, sessions []string) map[string]string {
	titles := map[string]string{}
	if len(sessions) == 0 {
		return titles
	}
	ids, _ := json.Marshal(sessions, jsontext.AllowInvalidUTF8(true))
	homes, _ := home.Profiles()
	for _, h := range homes {
		if db, _ := Open(h); db != nil {
			_ = db.addTitles(titles, string(ids))
			db.Close()
		}
	}
	return titles
}

func (db *DB) addTitles(titles map[string]string, ids string) error {
	rows, err := db.sql.Query(
		"SELECT s.id, title FROM json_each(?) CROSS JOIN sessions s ON s.id = value WHERE title <> ''", ids)
	if err != nil {
		return err
	}
	defer rows.Close()
	var id, title string
	for rows.Next() && rows.Scan(&id, &title) == nil {
		titles[id] = title
	}
	return rows.Err()
}
