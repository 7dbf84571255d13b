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
	"strings"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
	"hermes-tools/zambo-receipts/internal/zambotest"
)

const (
	manyCalls    = 100_000
	manySessions = 10_000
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
	r.home.WriteConfig(r, fmt.Sprintf("plugins:\n  entries:\n    zambo-receipts:\n      settings:\n        api_url: %s\n        %s\n", r.zambo.APIURL, setting))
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
	return fmt.Appendf(nil, `{"hook_event_name":"post_tool_call","tool_name":"terminal","tool_input":{"command":"ls -l"},"session_id":%q,`+
		`"extra":{"event_id":"%d","status":"ok","duration_ms":%d,"result":%s}}`+"\n", session, r.events, r.events%900, result)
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

func (r *rig) addCalls(session string, calls int) {
	var events []byte
	for range calls {
		events = append(events, r.event(session, small)...)
	}
	r.run(events, "hook")
}

// addSessions leaves finished sessions, each with its receipt.
func (r *rig) addSessions(sessions int) {
	var events []byte
	for i := range sessions {
		events = append(events, r.event(fmt.Sprint("past-", i), small)...)
		events = fmt.Appendf(events, `{"hook_event_name":"on_session_finalize","session_id":"past-%d"}`+"\n", i)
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

func ms(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }

// BenchmarkRecord records a 4 kB result. E is the time to start an empty Go program.
func BenchmarkRecord(b *testing.B) {
	empty := hermestest.EmptyProgram(b)
	fmt.Printf("\n%-34s %10s %20s %20s\n%-34s %10s %20s %20s\n", "recording a 4 kB result", "E", "running hook", "fresh process", "target", "", "0.25 E", "4 E")
	for _, c := range []struct {
		name    string
		prepare func(*rig)
	}{
		{"publish: false", func(*rig) {}},
		{"new session", func(r *rig) { r.configure("publish: true") }},
		{"100,000 calls in the session", func(r *rig) { r.addCalls("s", manyCalls); r.configure("publish: true") }},
		{"10,000 past sessions", func(r *rig) { r.addSessions(manySessions); r.configure("publish: true") }},
		{"every call sent live", func(r *rig) { r.configure("daily_calls: 100000") }},
		{"journal_results: full", func(r *rig) { r.configure("journal_results: full") }},
		{"Zambo hangs", func(r *rig) { r.zambo.Set(zambotest.Behaviour{Hang: true}); r.configure("publish: true") }},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := newRig(b)
			c.prepare(r)
			record := r.keptHook()
			times := hermestest.Medians(300,
				func() { r.runProgram(r.event("s", usual), empty) },
				func() { record(r.event("s", usual)) },
				func() { r.run(r.event("s", usual), "hook") })
			inE := func(d time.Duration) string { return fmt.Sprintf("%s  %.2f E", ms(d), float64(d)/float64(times[0])) }
			fmt.Printf("%-34s %10s %20s %20s\n", c.name, ms(times[0]), inE(times[1]), inE(times[2]))
		})
	}
}

// BenchmarkVerify checks everything in a receipt while the peer checks only its links.
func BenchmarkVerify(b *testing.B) {
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output() // past any launcher script
	if err != nil {
		b.Skip("the peer is missing: no python3 on PATH")
	}
	r, file := newRig(b), filepath.Join(b.TempDir(), "receipt.json")
	r.addCalls("s", manyCalls)
	r.run(nil, "wrap", "--out", file)
	var ours, theirs []byte
	times := hermestest.Medians(7,
		func() { ours = r.run(nil, "verify", file) },
		func() { theirs = r.runProgram(nil, string(bytes.TrimSpace(python)), "links.py", file) })
	if !bytes.Contains(ours, theirs) {
		b.Fatalf("the peer's final digest %s is not in\n%s", theirs, ours)
	}
	fmt.Printf("\nverifying 100,000 calls: %s; Python, links only: %s; %.1fx (target 2x)\n", ms(times[0]), ms(times[1]), float64(times[1])/float64(times[0]))
}

// BenchmarkCommands times every other command, each as a fresh process.
func BenchmarkCommands(b *testing.B) {
	sizes := []struct{ calls, sessions, rounds int }{{50, 0, 15}, {50, manySessions, 5}, {manyCalls / 10, 0, 5}, {manyCalls, 0, 3}}
	var names []string
	table := map[string]string{}
	for _, size := range sizes {
		r, dir := newRig(b), b.TempDir()
		r.addSessions(size.sessions)
		r.addCalls("s", size.calls)
		r.configure("auto_journal: false")
		page, file := filepath.Join(dir, "r.html"), filepath.Join(dir, "r.json")
		var published struct{ URL string }
		hermestest.Must(b, json.Unmarshal(r.run(nil, "wrap", "--publish", "--json"), &published))
		names = nil
		for _, line := range []string{
			"status", "list", "list --all", "show", "show --json", "wrap --summary NEW", "wrap --summary NEW --publish", "wrap --out JSON", "wrap --out PAGE",
			"verify JSON", "verify PAGE", "verify LINK", "chat", "flush", "key", "install",
		} {
			times := hermestest.Medians(size.rounds, func() {
				r.events++
				fill := strings.NewReplacer("NEW", fmt.Sprint(r.events), "JSON", file, "PAGE", page, "LINK", published.URL)
				command := r.home.Command(r.binary, strings.Fields(fill.Replace(line))...)
				command.Stdout, command.Stderr = io.Discard, os.Stderr
				hermestest.Must(b, command.Run())
			})
			names, table[line] = append(names, line), table[line]+fmt.Sprintf(" %16.1f", times[0].Seconds()*1000)
		}
	}
	fmt.Printf("\n%-30s %16s %16s %16s %16s\n", "milliseconds", "50 calls", "10,000 sessions", "10,000 calls", "100,000 calls")
	for _, name := range names {
		fmt.Printf("%-30s%s\n", name, table[name])
	}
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
