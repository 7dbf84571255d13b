package fleet

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"hermes-tools/cost-sentinel/internal/budget"
)

// membership is a machine's place in a fleet. It is kept in a private file, since it may hold a password.
type membership struct {
	Version int    `json:"version"`
	ID      string `json:"id"` // ID outlives leaving, so that coming back counts nothing twice.
	Machine string `json:"machine,omitzero"`
	URL     string `json:"url,omitzero"` // URL is empty after leaving.
	// Env is the PG* variables as they were at joining. Hermes starts the binary without them.
	Env map[string]string `json:"env,omitzero"`
}

const membershipVersion = 1

// readMembership returns what a file holds, which is nothing for a machine that never joined.
func readMembership(path string) (membership, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return membership{Version: membershipVersion}, nil
	}
	if err != nil {
		return membership{}, err
	}
	var m membership
	switch err := json.Unmarshal(text, &m); {
	case m.Version > membershipVersion:
		return membership{}, fmt.Errorf("%s is newer than this release knows; upgrade cost-sentinel", path)
	case err != nil || m.ID == "": // The parser's own message could quote the password.
		return membership{}, fmt.Errorf("%s is damaged; restore it, "+
			"or delete it and join again as a new machine", path)
	}
	return m, nil
}

// urlParts takes a URL apart as libpq does, into the user, password, host, port and database.
const urlParts = `(?s)^postgres(?:ql)?://(?:([^:@/?]*):?([^@/?]*)@)?(\[[^]]*]|[^:@/?]*)([^@/?]*)/?([^@?]*)[^@]*$`

// at returns the membership for a database, with this process's PG* variables.
func (m membership) at(address string) (membership, error) {
	m.URL, m.Env = strings.TrimSpace(address), map[string]string{}
	if !strings.HasPrefix(m.URL, "postgres://") && !strings.HasPrefix(m.URL, "postgresql://") {
		return m, budget.Invalid("the database is given as postgres://USER@HOST:PORT/DATABASE")
	}
	if home, err := os.UserHomeDir(); err == nil {
		m.Env["PGPASSFILE"] = filepath.Join(home, ".pgpass")
	}
	for name := range variables {
		if value := os.Getenv(name); value != "" {
			m.Env[name] = value
		}
	}
	for _, name := range []string{"PGPASSFILE", "PGSERVICEFILE", "PGSSLCERT", "PGSSLKEY", "PGSSLROOTCERT"} {
		if path, err := filepath.Abs(m.Env[name]); err == nil && m.Env[name] != "" && m.Env[name] != "system" {
			m.Env[name] = path
		}
	}
	_, err := m.config()
	return m, err
}

// variables maps each variable that the driver reads to its key in a URL.
var variables = map[string]string{
	"PGHOST": "host", "PGPORT": "port", "PGDATABASE": "dbname", "PGUSER": "user", "PGPASSWORD": "password",
	"PGPASSFILE": "passfile", "PGSERVICE": "service", "PGSERVICEFILE": "servicefile", "PGOPTIONS": "options",
	"PGAPPNAME": "application_name", "PGCONNECT_TIMEOUT": "connect_timeout", "PGTZ": "timezone",
	"PGSSLMODE": "sslmode", "PGSSLKEY": "sslkey", "PGSSLCERT": "sslcert", "PGSSLCERTMODE": "sslcertmode",
	"PGSSLROOTCERT": "sslrootcert", "PGSSLPASSWORD": "sslpassword", "PGSSLSNI": "sslsni",
	"PGSSLNEGOTIATION": "sslnegotiation", "PGCHANNELBINDING": "channel_binding", "PGREQUIREAUTH": "require_auth",
	"PGTARGETSESSIONATTRS": "target_session_attrs",
	"PGMINPROTOCOLVERSION": "min_protocol_version", "PGMAXPROTOCOLVERSION": "max_protocol_version",
}

// defaults has the keys whose default cannot be written as an empty value.
var defaults = map[string]string{"connect_timeout": "0", "sslcertmode": "allow", "target_session_attrs": "any"}

// config returns the driver's settings, with the stored variables added to the URL. The driver also reads this
// process's variables, which may be meant for another database, so each of those is overridden with its default.
func (m membership) config() (*pgx.ConnConfig, error) {
	parts := regexp.MustCompile(urlParts).FindStringSubmatch(m.URL)
	if parts == nil { // A part of the password would be taken for the host, and be shown as that.
		return nil, budget.Invalid("write @ as %%40, / as %%2F and ? as %%3F in a user or password, " +
			"or give the password in PGPASSWORD")
	}
	base, query, _ := strings.Cut(m.URL, "?")
	usesService := m.Env["PGSERVICE"] != "" || strings.Contains(query, "service=")
	added := url.Values{}
	for name, key := range variables {
		if value := m.Env[name]; value != "" {
			added.Set(key, value)
		} else if !usesService && os.Getenv(name)+os.Getenv("PGSERVICE") != "" && !strings.HasPrefix(key, "service") {
			added.Set(key, defaults[key])
		}
	}
	for i, key := range []string{"user", "password", "host", "port", "dbname"} {
		if parts[i+1] != "" {
			added.Del(key)
		}
	}
	query = strings.Trim(strings.ReplaceAll(added.Encode(), "+", "%20")+"&"+query, "&") // The last value wins.
	config, err := pgx.ParseConfig(base + "?" + query)
	if err != nil { // Its text could hold the password.
		return nil, budget.Invalid("the database's URL cannot be used: check its port, its options and their files, " +
			"and that each %% starts an escape such as %%25")
	}
	maps.DeleteFunc(config.RuntimeParams, func(_, value string) bool { return value == "" })
	return config, nil
}

// address returns where the database is, without the password.
func (m membership) address() string {
	config, err := m.config()
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s:%d/%s", config.Host, config.Port, config.Database)
}
