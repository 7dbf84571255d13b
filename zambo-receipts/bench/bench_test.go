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

// rig is a scratch home with a stand-in Zambo.
type rig struct {
	*testing.B
	home   hermestest.Home
	binary string
	zambo  *zambotest.Server
	events int
}

func newRig(b *testing.B) *rig {
	r := &rig{B: b, home: hermestest.NewHome(b), binary: hermestest.Build(b, "zambo-receipts"), zambo: zambotest.New(b)}
	r.configure("publish: false")
	b.Cleanup(func() { r.zambo.RemoveData(r.home.DataDir("zambo-receipts")) })
	return r
}

func (r *rig) configure(setting string) {
	const config = "plugins: {entries: {zambo-receipts: {settings: {api_url: %q, %s}}}}"
	r.home.WriteConfig(r, fmt.Sprintf(config, r.zambo.APIURL, setting))
}

// result is a tool's output as Hermes passes it: JSON inside a string.
func result(size int) []byte {
	line := `-rw-r--r-- 1 user user 4096 Jan  2 10:37 \"résumé\".key\n`
	quoted, _ := json.Marshal(`{"output": "` + strings.Repeat(line, size/len(line)) + `", "exit_code": 0}`)
	return quoted
}

var small, usual = result(100), result(4096)

func (r *rig) event(session string, result []byte) []byte {
	r.events++
	return fmt.Appendf(nil, `{"hook_event_name":"post_tool_call","tool_name":"terminal","session_id":%q,`+
		`"tool_input":{"command":"ls -l"},"extra":{"event_id":"%d","tool_call_id":"call_%[2]d","status":"ok",`+
		`"duration_ms":%d,"result":%s}}`+"\n", session, r.events, r.events%900, result)
}

func (r *rig) run(stdin []byte, args ...string) []byte { return r.runProgram(stdin, r.binary, args...) }

func (r *rig) runProgram(stdin []byte, program string, args ...string) []byte {
	command := r.home.Command(program, args...)
	command.Stdin = bytes.NewReader(stdin)
	output, err := command.Output()
	if err != nil || bytes.Contains(output, []byte(`"error"`)) {
		r.Fatalf("%s %v: %v\n%.500s", program, args, err, output)
	}
	return output
}

func (r *rig) addCalls(calls int) {
	var events []byte
	for range calls {
		events = append(events, r.event("s", small)...)
	}
	r.run(events, "hook")
}

// addSessions leaves finished sessions, each with its receipt.
func (r *rig) addSessions(sessions int) {
	var events []byte
	for i := range sessions {
		session := fmt.Sprintf("20260101_%06d_4c1e7a", i)
		events = append(events, r.event(session, small)...)
		events = fmt.Appendf(events, `{"hook_event_name":"on_session_finalize","session_id":%q}`+"\n", session)
	}
	r.run(events, "hook")
}

// keptHook starts a hook and returns a function that has it record one event.
func (r *rig) keptHook() func(event []byte) {
	command := r.home.Command(r.binary, "hook")
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	hermestest.Must(r, command.Start())
	r.Cleanup(func() { in.Close(); _ = command.Wait() })
	replies := bufio.NewReader(out)
	return func(event []byte) {
		_, _ = in.Write(event)
		if reply, err := replies.ReadString('\n'); reply != "{}\n" {
			r.Fatalf("hook answered %q, %v", reply, err)
		}
	}
}

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

// timeRecording prints how long a 4 kB result takes, beside the start of an empty Go program.
func (r *rig) timeRecording(name string) {
	empty, record := hermestest.EmptyProgram(r), r.keptHook()
	times := hermestest.Medians(200,
		func() { r.runProgram(r.event("s", usual), empty) },
		func() { record(r.event("s", usual)) },
		func() { r.run(r.event("s", usual), "hook") })
	fmt.Printf("recording, %-28s running hook %s, fresh process %s; an empty Go program %s\n",
		name+":", ms(times[1]), ms(times[2]), ms(times[0]))
}

func BenchmarkRecord(b *testing.B) {
	fmt.Println("\nThe targets are 0.6 and 8 starts of an empty Go program.")
	for _, setting := range []string{"publish: false", "publish: true", "journal_results: full",
		"daily_calls: 100000"} {
		r := newRig(b)
		r.configure(setting)
		r.timeRecording(setting)
	}
	r := newRig(b)
	r.zambo.Set(zambotest.Behaviour{Hang: true})
	r.configure("publish: true")
	r.timeRecording("Zambo hangs")
}

// BenchmarkShellHook is a fresh process with no other beside it, so that it must also sync the database as it ends.
func BenchmarkShellHook(b *testing.B) {
	r, empty := newRig(b), hermestest.EmptyProgram(b)
	times := hermestest.Medians(200,
		func() { r.runProgram(r.event("s", usual), empty) }, func() { r.run(r.event("s", usual), "hook") })
	fmt.Printf("\nrecording, a fresh process alone: %s; an empty Go program %s\n", ms(times[1]), ms(times[0]))
}

// BenchmarkVerify checks everything in a receipt while the peer checks only its links.
func BenchmarkVerify(b *testing.B) {
	// This finds the interpreter itself, past any launcher script.
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		b.Skip("the peer is missing: no python3 on PATH")
	}
	r, file := newRig(b), filepath.Join(b.TempDir(), "receipt.json")
	r.addCalls(manyCalls)
	r.run(nil, "wrap", "--out", file)
	var ours, theirs []byte
	times := hermestest.Medians(5,
		func() { ours = r.run(nil, "verify", file) },
		func() { theirs = r.runProgram(nil, string(bytes.TrimSpace(python)), "links.py", file) })
	if !bytes.Contains(ours, theirs) {
		b.Fatalf("the peer's final digest %s is not in\n%s", theirs, ours)
	}
	fmt.Printf("\nverifying 100,000 calls: %s; Python, links only: %s; %.1fx (target 2x)\n",
		ms(times[0]), ms(times[1]), float64(times[1])/float64(times[0]))
}

// timeCommands times every other command, each as a fresh process.
func (r *rig) timeCommands(title string, rounds int) {
	r.configure("auto_journal: false")
	dir := r.TempDir()
	var published struct{ URL string }
	hermestest.Must(r, json.Unmarshal(r.run(nil, "wrap", "--session=s", "--publish", "--json"), &published))
	fmt.Printf("\n%s\n", title)
	for _, line := range []string{
		"status", "list", "list --json", "list acme", "list --all", "show", "wrap OWN --summary NEW",
		"wrap OWN --summary NEW --publish", "wrap OWN --out JSON", "wrap OWN --out PAGE", "verify JSON", "verify PAGE",
		"verify LINK", "chat OWN", "flush", "key",
	} {
		times := hermestest.Medians(rounds, func() {
			r.events++
			fill := strings.NewReplacer("OWN", "--session=s", "NEW", fmt.Sprint(r.events), "LINK", published.URL,
				"JSON", filepath.Join(dir, "r.json"), "PAGE", filepath.Join(dir, "r.html"))
			command := r.home.Command(r.binary, strings.Fields(fill.Replace(line))...)
			command.Stdout, command.Stderr = io.Discard, os.Stderr
			hermestest.Must(r, command.Run())
		})
		fmt.Printf("  %-30s %12s\n", strings.Replace(line, " OWN", "", 1), ms(times[0]))
	}
}

func BenchmarkShortSession(b *testing.B) {
	r := newRig(b)
	r.addCalls(50)
	r.timeCommands("a session of 50 calls", 15)
}

func BenchmarkManySessions(b *testing.B) {
	r := newRig(b)
	r.addSessions(manySessions)
	database, err := os.Stat(filepath.Join(r.home.DataDir("zambo-receipts"), "receipts.db"))
	hermestest.Must(b, err)
	fmt.Printf("\na wrapped session of one call takes %d bytes (target 2,500)\n", database.Size()/manySessions)
	r.addCalls(50)
	r.timeCommands("the same among 50,000 sessions", 3)
	fmt.Printf("  %-30s %12s\n", "forget", ms(hermestest.Medians(1, func() {
		r.events++
		r.run(nil, "forget", fmt.Sprintf("20260101_%06d", r.events%manySessions))
	})[0]))
	r.timeRecording("50,000 past sessions")
}

// peakMemory has Python start the command, because a child of ours would start out with our own peak.
const peakMemory = `import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10), end="")`

func BenchmarkLongSession(b *testing.B) {
	r := newRig(b)
	r.addCalls(manyCalls / 10)
	r.timeCommands("a session of 10,000 calls", 3)
	r.configure("publish: false")
	r.addCalls(2*manyCalls - manyCalls/10)
	start, page := time.Now(), filepath.Join(b.TempDir(), "r.html")
	peak := r.runProgram(nil, "python3", "-c", peakMemory, r.binary, "wrap", "--out", page)
	fmt.Printf("wrapping 200,000 calls as a page: %.1f s, %s MB at most (target 256)\n", time.Since(start).Seconds(),
		peak)
	r.timeRecording("200,000 calls in the session")
}

// BenchmarkBacklog sends the sessions that piled up in an outage, each with a call, a commitment and a page.
func BenchmarkBacklog(b *testing.B) {
	fmt.Println()
	for _, sessions := range []int{50, 500} {
		r := newRig(b)
		r.zambo.Set(zambotest.Behaviour{Down: true})
		r.configure("daily_calls: 100000")
		r.addSessions(sessions)
		status := hermestest.Medians(5, func() { r.run(nil, "status") })
		r.zambo.Set(zambotest.Behaviour{})
		start := time.Now()
		r.run(nil, "flush")
		fmt.Printf("%d sessions waiting: status %s, flush %s\n", sessions, ms(status[0]), ms(time.Since(start)))
	}
}

// BenchmarkLargeResult records results far past the usual size through a running hook.
func BenchmarkLargeResult(b *testing.B) {
	r := newRig(b)
	record := r.keptHook()
	fmt.Println()
	for _, megabytes := range []int{5, 50} {
		large := result(megabytes * 1e6)
		events := [][]byte{r.event("s", large), r.event("s", large), r.event("s", large), r.event("s", large)}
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
