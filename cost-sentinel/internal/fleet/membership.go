package fleet

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"hermes-tools/cost-sentinel/internal/budget"
)

// Membership is an install's place in a fleet. It is kept in a private file, since it may hold a password.
type Membership struct {
	Version int    `json:"version"`
	ID      string `json:"id"` // outlives leaving, so that coming back counts nothing twice
	Machine string `json:"machine,omitzero"`
	URL     string `json:"url,omitzero"` // empty after leaving
	// Env is the PG* variables as they were at joining. Hermes starts the binary without them.
	Env map[string]string `json:"env,omitzero"`
}

const membershipVersion = 1

// ReadMembership returns what a file holds, or where there is none a new install that has not joined.
func ReadMembership(path string) (Membership, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Membership{Version: membershipVersion, ID: rand.Text()}, nil
	} else if err != nil {
		return Membership{}, err
	}
	var m Membership
	switch err := json.Unmarshal(text, &m); {
	case m.Version > membershipVersion:
		return Membership{}, fmt.Errorf("%s has format %d, which is newer than this release knows; upgrade cost-sentinel", path, m.Version)
	case err != nil || m.ID == "": // the parser's own message could quote the password
		return Membership{}, fmt.Errorf("%s is damaged; restore it if you can, since a new one makes this machine's past calls count twice in the same fleet", path)
	}
	return m, nil
}

// Write replaces the file.
func (m Membership) Write(path string) error {
	text, err := json.Marshal(m, json.Deterministic(true))
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".postgres-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(append(text, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// At returns the membership for a database, with this process's PG* variables.
func (m Membership) At(url string) (Membership, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(url), "://")
	login, _, hasLogin := strings.Cut(rest, "@")
	if scheme != "postgres" && scheme != "postgresql" {
		return m, budget.Invalid("the database is given as postgres://USER@HOST:PORT/DATABASE")
	} else if strings.Count(rest, "@") > 1 || hasLogin && strings.ContainsAny(login, "/?") {
		// A part of the password would be taken for the host, and be shown as that.
		return m, budget.Invalid("write @ as %%40, / as %%2F and ? as %%3F in a user or password, or give the password in PGPASSWORD")
	}
	m.URL, m.Env = scheme+"://"+rest, environment()
	if home, err := os.UserHomeDir(); err == nil && m.Env["PGPASSFILE"] == "" {
		m.Env["PGPASSFILE"] = filepath.Join(home, ".pgpass")
	}
	for _, name := range []string{"PGPASSFILE", "PGSERVICEFILE", "PGSSLCERT", "PGSSLKEY", "PGSSLROOTCERT"} {
		if path, err := filepath.Abs(m.Env[name]); err == nil && m.Env[name] != "" && m.Env[name] != "system" {
			m.Env[name] = path
		}
	}
	_, err := m.config()
	return m, err
}

func environment() map[string]string {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PG") {
			env[name] = value
		}
	}
	return env
}

var environmentLock sync.Mutex

// config resolves the URL under the stored variables alone. pgx takes those only from the process.
func (m Membership) config() (*pgx.ConnConfig, error) {
	environmentLock.Lock()
	defer environmentLock.Unlock()
	for name := range environment() {
		os.Unsetenv(name)
	}
	for name, value := range m.Env {
		os.Setenv(name, value)
	}
	config, err := pgx.ParseConfig(m.URL)
	if err != nil { // its text could hold the password
		return nil, budget.Invalid("the database's URL cannot be used: check its port, its options and their files, and that each %% starts an escape such as %%25")
	}
	return config, nil
}

// Database returns where the database is, without the password.
func (m Membership) Database() string {
	config, err := m.config()
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s:%d/%s", config.Host, config.Port, config.Database)
}
