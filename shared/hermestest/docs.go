package hermestest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// example is one command of a console block, with what the page says that it does.
type example struct {
	line    int
	command string
	output  []string
}

var exitsComment = regexp.MustCompile(`# exits (\d)`)

// RunDocs runs the commands in the ```console blocks of a tool's README.md and docs/*.md.
//
// Each page gets one shell, a scratch home, a copy of the tool's examples/ in its working folder
// and a `hermes` that does nothing; setup is shell text that runs there first. "$ " starts a command
// and "> " continues it. A command must exit 0 unless it says "# exits N", and each other line
// must occur in its output, where … matches any text and spacing does not count.
func RunDocs(t *testing.T, name, setup string) {
	binary := Build(t, name)
	pages, err := filepath.Glob(filepath.Join(Root(), name, "docs", "*.md"))
	Must(t, err)
	for _, page := range append(pages, filepath.Join(Root(), name, "README.md")) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			Must(t, err)
			commands := consoleCommands(string(text))
			results := runExamples(t, binary, setup, commands)
			for i, c := range commands {
				output, _ := os.ReadFile(filepath.Join(results, fmt.Sprint(i)))
				status, _ := os.ReadFile(filepath.Join(results, fmt.Sprint(i, ".status")))
				if problem := c.compare(string(output), strings.TrimSpace(string(status))); problem != "" {
					t.Errorf("%s:%d: $ %s\n%s; the output was:\n%s", page, c.line, c.command, problem, output)
				}
			}
		})
	}
}

func consoleCommands(page string) []example {
	var commands []example
	inBlock := false
	for i, line := range strings.Split(page, "\n") {
		line = strings.TrimLeft(line, " ")
		last := len(commands) - 1
		switch {
		case strings.HasPrefix(line, "```"):
			inBlock = line == "```console"
		case !inBlock:
		case strings.HasPrefix(line, "$ "):
			commands = append(commands, example{line: i + 1, command: line[2:]})
		case line == ">" || strings.HasPrefix(line, "> "):
			commands[last].command += "\n" + strings.TrimPrefix(line[1:], " ")
		default:
			commands[last].output = append(commands[last].output, line)
		}
	}
	return commands
}

// runExamples returns a folder with each command's output and exit status.
func runExamples(t *testing.T, binary, setup string, commands []example) string {
	home, results, name := NewHome(t), t.TempDir(), filepath.Base(binary)
	work := filepath.Join(home.User, name)
	Must(t, os.CopyFS(filepath.Join(work, "examples"), os.DirFS(filepath.Join(Root(), name, "examples"))))
	Must(t, os.WriteFile(filepath.Join(results, "hermes"), []byte("#!/bin/sh\n"), 0o700))
	script := "PATH=$1:$2:$PATH; results=$2; unset HERMES_HOME\n" + setup + "\n"
	for i, c := range commands {
		script += fmt.Sprintf("{ %s\n} >\"$results/%d\" 2>&1; echo $? >\"$results/%[2]d.status\"\n", c.command, i)
	}
	shell := home.Command("sh", "-c", script, "sh", filepath.Dir(binary), results)
	shell.Dir = work
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return results
}

func (c example) compare(output, status string) (problem string) {
	want := "0"
	if comment := exitsComment.FindStringSubmatch(c.command); comment != nil {
		want = comment[1]
	}
	if status != want {
		return fmt.Sprintf("exit status %s, want %s", status, want)
	}
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for _, line := range c.output {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(line)), "…", ".*")
		if !regexp.MustCompile(pattern).MatchString(squeeze(output)) {
			return fmt.Sprintf("no line like %q", line)
		}
	}
	return ""
}
