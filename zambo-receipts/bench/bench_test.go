// Package bench times the real binary as its callers run it. Each benchmark prints its own table.
package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

const (
	manyCalls    = 100_000
	manySessions = 50_000
)

// fixture is a scratch home with a stand-in Zambo.
type fixture struct {
	*testing.B
	home   hermestest.Home
	binary string
	zambo  *zambotest.Server
	events int
}

func newFixture(b *testing.B) *fixture {
	f := &fixture{B: b, home: hermestest.NewHome(b), zambo: zambotest.New(b)}
	f.binary = hermestest.Build(b, "zambo-receipts")
	f.configure("publish: false")
	b.Cleanup(func() { f.zambo.RemoveData(f.home.DataDir("zambo-receipts")) })
	return f
}

func (f *fixture) configure(setting string) {
	const config = "plugins: {entries: {zambo-receipts: {settings: {api_url: %q, %s}}}}"
	f.home.WriteConfig(f, fmt.Sprintf(config, f.zambo.APIURL, setting))
}

// result is a tool's output as Hermes passes it: JSON inside a string.
func result(size int) []byte {
	line := `-rw-r--r-- 1 user user 4096 Jan  2 10:37 \"résumé\".key\n`
	quoted, _ := json.Marshal(`{"output": "` + strings.Repeat(line, size/len(line)) + `", "exit_code": 0}`)
	return quoted
}

var small, usual = result(100), result(4096)

func (f *fixture) event(session string, result []byte) []byte {
	f.events++
	return fmt.Appendf(nil, `{"hook_event_name":"post_tool_call","tool_name":"terminal","session_id":%q,`+
		`"tool_input":{"command":"ls -l"},"extra":{"event_id":"%d","tool_call_id":"call_%[2]d","status":"ok",`+
		`"duration_ms":%d,"result":%s}}`+"\n", session, f.events, f.events%900, result)
}

func (f *fixture) run(stdin []byte, args ...string) []byte {
	return f.runProgram(stdin, f.binary, args...)
}

func (f *fixture) runProgram(stdin []byte, program string, args ...string) []byte {
	command := f.home.Command(program, args...)
	command.Stdin = bytes.NewReader(stdin)
	output, err := command.Output()
	if err != nil || bytes.Contains(output, []byte(`"error"`)) {
		f.Fatalf("%s %v: %v\n%.500s", program, args, err, output)
	}
	return output
}

func (f *fixture) addCalls(calls int) {
	var events []byte
	for range calls {
		events = append(events, f.event("s", small)...)
	}
	f.run(events, "hook")
}

// addSessions leaves finished sessions, each with its receipt.
func (f *fixture) addSessions(sessions int) {
	var events []byte
	for i := range sessions {
		session := fmt.Sprintf("20260101_%06d_4c1e7a", i)
		events = append(events, f.event(session, small)...)
		events = fmt.Appendf(events, `{"hook_event_name":"on_session_finalize","session_id":%q}`+"\n", session)
	}
	f.run(events, "hook")
}

// keptHook starts a hook and returns a function that has it record one event.
func (f *fixture) keptHook() func(event []byte) {
	command := f.home.Command(f.binary, "hook")
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	hermestest.Must(f, command.Start())
	f.Cleanup(func() { in.Close(); _ = command.Wait() })
	replies := bufio.NewReader(out)
	return func(event []byte) {
		_, _ = in.Write(event)
		if reply, err := replies.ReadString('\n'); reply != "{}\n" {
			f.Fatalf("hook answered %q, %v", reply, err)
		}
	}
}

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

// timeRecording prints how long a 4 kB result takes, beside the start of an empty Go program.
func (f *fixture) timeRecording(name string) {
	empty, record := hermestest.EmptyProgram(f), f.keptHook()
	times := hermestest.Medians(200,
		func() { f.runProgram(f.event("s", usual), empty) },
		func() { record(f.event("s", usual)) },
		func() { f.run(f.event("s", usual), "hook") })
	fmt.Printf("recording, %-28s running hook %s, fresh process %s; an empty Go program %s\n",
		name+":", ms(times[1]), ms(times[2]), ms(times[0]))
}

func BenchmarkRecord(b *testing.B) {
	fmt.Println("\nThe targets are 0.6 and 8 starts of an empty Go program.")
	for _, setting := range []string{"publish: false", "publish: true", "journal_results: full",
		"daily_calls: 100000"} {
		f := newFixture(b)
		f.configure(setting)
		f.timeRecording(setting)
	}
	f := newFixture(b)
	f.zambo.Set(zambotest.Behaviour{Hang: true})
	f.configure("publish: true")
	f.timeRecording("Zambo hangs")
}

// BenchmarkShellHook is a fresh process with no other beside it, so that it must also sync the database as it ends.
func BenchmarkShellHook(b *testing.B) {
	f, empty := newFixture(b), hermestest.EmptyProgram(b)
	times := hermestest.Medians(200,
		func() { f.runProgram(f.event("s", usual), empty) }, func() { f.run(f.event("s", usual), "hook") })
	fmt.Printf("\nrecording, a fresh process alone: %s; an empty Go program %s\n", ms(times[1]), ms(times[0]))
}

// BenchmarkVerify checks everything in a receipt while the peer checks only its links.
func BenchmarkVerify(b *testing.B) {
	// This finds the interpreter itself, past any launcher script.
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		b.Skip("the peer is missing: no python3 on PATH")
	}
	f, file := newFixture(b), filepath.Join(b.TempDir(), "receipt.json")
	f.addCalls(manyCalls)
	f.run(nil, "wrap", "--out", file)
	var ours, theirs []byte
	times := hermestest.Medians(5,
		func() { ours = f.run(nil, "verify", file) },
		func() { theirs = f.runProgram(nil, string(bytes.TrimSpace(python)), "links.py", file) })
	if !bytes.Contains(ours, theirs) {
		b.Fatalf("the peer's final digest %s is not in\n%s", theirs, ours)
	}
	fmt.Printf("\nverifying 100,000 calls: %s; Python, links only: %s; %.1fx (target 2x)\n",
		ms(times[0]), ms(times[1]), float64(times[1])/float64(times[0]))
}

// timeCommands times every other command, each as a fresh process.
func (f *fixture) timeCommands(title string, rounds int) {
	f.configure("auto_journal: false")
	dir := f.TempDir()
	var published struct{ URL string }
	hermestest.Must(f, json.Unmarshal(f.run(nil, "wrap", "--session=s", "--publish", "--json"), &published))
	fmt.Printf("\n%s\n", title)
	for _, line := range []string{
		"status", "list", "list --json", "list acme", "list --all", "show", "wrap OWN --summary NEW",
		"wrap OWN --summary NEW --publish", "wrap OWN --out JSON", "wrap OWN --out PAGE", "verify JSON", "verify PAGE",
		"verify LINK", "chat OWN", "flush", "key",
	} {
		times := hermestest.Medians(rounds, func() {
			f.events++
			fill := strings.NewReplacer("OWN", "--session=s", "NEW", fmt.Sprint(f.events), "LINK", published.URL,
				"JSON", filepath.Join(dir, "r.json"), "PAGE", filepath.Join(dir, "r.html"))
			command := f.home.Command(f.binary, strings.Fields(fill.Replace(line))...)
			command.Stdout, command.Stderr = io.Discard, os.Stderr
			hermestest.Must(f, command.Run())
		})
		fmt.Printf("  %-30s %12s\n", strings.Replace(line, " OWN", "", 1), ms(times[0]))
	}
}

func BenchmarkShortSession(b *testing.B) {
	f := newFixture(b)
	f.addCalls(50)
	f.timeCommands("a session of 50 calls", 15)
}

func BenchmarkManySessions(b *testing.B) {
	f := newFixture(b)
	f.addSessions(manySessions)
	database, err := os.Stat(filepath.Join(f.home.DataDir("zambo-receipts"), "receipts.db"))
	hermestest.Must(b, err)
	fmt.Printf("\na wrapped session of one call takes %d bytes (target 2,500)\n", database.Size()/manySessions)
	f.addCalls(50)
	f.timeCommands("the same among 50,000 sessions", 3)
	fmt.Printf("  %-30s %12s\n", "forget", ms(hermestest.Medians(1, func() {
		f.events++
		f.run(nil, "forget", fmt.Sprintf("20260101_%06d", f.events%manySessions))
	})[0]))
	f.timeRecording("50,000 past sessions")
}

// peakMemory has Python start the command, because a child of ours would start out with our own peak.
const peakMemory = `import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10), end="")`

func BenchmarkLongSession(b *testing.B) {
	f := newFixture(b)
	f.addCalls(manyCalls / 10)
	f.timeCommands("a session of 10,000 calls", 3)
	f.configure("publish: false")
	f.addCalls(2*manyCalls - manyCalls/10)
	start, page := time.Now(), filepath.Join(b.TempDir(), "r.html")
	peak := f.runProgram(nil, "python3", "-c", peakMemory, f.binary, "wrap", "--out", page)
	fmt.Printf("wrapping 200,000 calls as a page: %.1f s, %s MB at most (target 256)\n", time.Since(start).Seconds(),
		peak)
	f.timeRecording("200,000 calls in the session")
}

// BenchmarkBacklog sends the sessions that piled up in an outage, each with a call, a commitment and a page.
func BenchmarkBacklog(b *testing.B) {
	fmt.Println()
	for _, sessions := range []int{50, 500} {
		f := newFixture(b)
		f.zambo.Set(zambotest.Behaviour{Down: true})
		f.configure("daily_calls: 100000")
		f.addSessions(sessions)
		status := hermestest.Medians(5, func() { f.run(nil, "status") })
		f.zambo.Set(zambotest.Behaviour{})
		start := time.Now()
		f.run(nil, "flush")
		fmt.Printf("%d sessions waiting: status %s, flush %s\n", sessions, ms(status[0]), ms(time.Since(start)))
	}
}

// BenchmarkLargeResult records results far past the usual size through a running hook.
func BenchmarkLargeResult(b *testing.B) {
	f := newFixture(b)
	record := f.keptHook()
	fmt.Println()
	for _, megabytes := range []int{5, 50} {
		large := result(megabytes * 1e6)
		events := [][]byte{f.event("s", large), f.event("s", large), f.event("s", large), f.event("s", large)}
		times := hermestest.Medians(len(events)-1, func() { record(events[0]); events = events[1:] })
		fmt.Printf("recording a %d MB result: %s\n", megabytes, ms(times[0]))
	}
}

// BenchmarkChecker runs the browser test that times the checker.
func BenchmarkChecker(b *testing.B) {
	for _, program := range []string{"npm", "chromium"} {
		if _, err := exec.LookPath(program); err != nil {
			b.Skip(err)
		}
	}
	hermestest.Build(b, "zambo-receipts")
	output, err := exec.Command("sh", "../browsertest/run.sh", "--test-name-pattern=a long receipt").CombinedOutput()
	figures := regexp.MustCompile(`10,000 calls took .*`).Find(output)
	if err != nil || figures == nil {
		b.Fatalf("%v\n%s", err, output)
	}
	fmt.Printf("\nin Chromium, %s\n", figures)
}
