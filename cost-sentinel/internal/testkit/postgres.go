//go:build unix

package testkit

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
)

// Password is that of the server's user, "hermes".
const Password = "s3cret-pw"

// Postgres is a server on loopback, in a scratch folder.
type Postgres struct {
	Address string
	t       testing.TB
	bin     string
	dir     string
	owner   *syscall.Credential // PostgreSQL refuses to run as root.
}

// PostgresBin returns the folder of the server's programs, or "".
func PostgresBin() string {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, _ = filepath.EvalSymlinks(path)
		return filepath.Dir(path)
	}
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1])
	}
	return ""
}

// StartPostgres starts a new server, which stops with the test.
func StartPostgres(t testing.TB) *Postgres {
	p := &Postgres{t: t, bin: PostgresBin()}
	if p.bin == "" {
		t.Fatal("PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql")
	}
	var err error
	p.dir, err = os.MkdirTemp("", "postgres") // Another user could not enter t.TempDir.
	hermestest.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(p.dir) })
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		hermestest.Must(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		hermestest.Must(t, os.Chown(p.dir, uid, gid))
	}
	p.Address = freeAddress(t)
	hermestest.Must(t, os.WriteFile(filepath.Join(p.dir, "password"), []byte(Password), 0o644))
	p.run("initdb", "-D", "data", "-U", "hermes", "--pwfile", "password",
		"-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync")
	p.Start()
	t.Cleanup(func() { _ = p.command("pg_ctl", "-D", "data", "-m", "immediate", "stop").Run() })
	return p
}

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	hermestest.Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(p.bin, program)
	}
	command := exec.Command(program, args...)
	command.Dir, command.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	command.Env = []string{"LC_ALL=C", "PATH=/usr/bin:/bin"}
	return command
}

func (p *Postgres) run(program string, args ...string) string {
	p.t.Helper()
	output, err := p.command(program, args...).CombinedOutput()
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
		p.t.Fatalf("%s: %v\n%s%s", program, err, output, log)
	}
	return string(output)
}

// Start starts the server again after Crash.
func (p *Postgres) Start() {
	_, port, _ := net.SplitHostPort(p.Address)
	p.run("pg_ctl", "-D", "data", "-l", "log", "-w", "-o", "-h 127.0.0.1 -k '' -p "+port, "start")
}

// Crash stops the server without letting it finish anything.
func (p *Postgres) Crash() { p.run("pg_ctl", "-D", "data", "-m", "immediate", "stop") }

// NewDatabase makes a database and returns its URL, with the password.
func (p *Postgres) NewDatabase(name string) string {
	p.SQL(p.url("postgres"), "CREATE DATABASE "+name)
	return p.url(name)
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://hermes:%s@%s/%s", Password, p.Address, database)
}

// SQL returns what psql prints for a statement, without headings.
func (p *Postgres) SQL(url, statement string) string {
	return p.run("psql", "-XAtq", "-F", " ", "-c", statement, url)
}

// Dump saves a database, and returns a function that puts it back as it is now.
func (p *Postgres) Dump(url string) (restore func()) {
	p.run("pg_dump", "--format=custom", "--file=dump", url)
	return func() { p.run("pg_restore", "--clean", "--exit-on-error", "--dbname="+url, "dump") }
}

// StartPool starts a PgBouncer in transaction mode, and returns the URL of a database through it. It has
// one connection to the server, so all its clients meet each other's leftovers.
func (p *Postgres) StartPool(t testing.TB, url string) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer"
	}
	address := freeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	_, serverPort, _ := net.SplitHostPort(p.Address)
	hermestest.Must(t, os.WriteFile(filepath.Join(p.dir, "users"), []byte(`"hermes" "`+Password+`"`), 0o644))
	hermestest.Must(t, os.WriteFile(filepath.Join(p.dir, "pool.ini"), fmt.Appendf(nil, `[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 1
`, serverPort, port), 0o644))
	pool := p.command(program, "pool.ini")
	hermestest.Must(t, pool.Start())
	t.Cleanup(func() { _, _ = pool.Process.Kill(), pool.Wait() })
	url = strings.Replace(url, p.Address, address, 1)
	for tries := 0; p.command("psql", "-Xc", "SELECT", url).Run() != nil; tries++ {
		if time.Sleep(50 * time.Millisecond); tries == 200 {
			t.Fatal("PgBouncer does not answer")
		}
	}
	return url
}
