//go:build hermes

package plugin_test

import (
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
)

// awaitText waits until the files that match a pattern hold all the parts between them, and returns their text.
func awaitText(t *testing.T, pattern string, parts ...string) (text string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		text = ""
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			data, _ := os.ReadFile(file)
			text += string(data)
		}
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
			return text
		} else if time.Now().After(deadline) {
			t.Fatalf("%s lacks one of %q:\n%s", pattern, parts, text)
		}
	}
}

// startJob returns a Hermes with an alert and the cron job "digest", a way to run the job, and the alert's file.
func startJob(t *testing.T, limit string, script ...hermestest.Step) (hermestest.Hermes, func(), string) {
	hermes, _ := start(t, "chat_completions", limit, script...)
	alerts := filepath.Join(t.TempDir(), "alerts")
	hermes.Shell("alert", "--", "sh", "-c", `cat >> "$0"`, alerts)
	hermes.Expect(0, "digest", "cron", "create", "every 1h", "go", "--name", "digest")
	return hermes, func() { hermes.Try("cron", "run", "digest"); hermes.Try("cron", "tick") }, alerts
}

func TestRealHermesTellsOfACronJobsWarning(t *testing.T) {
	hermes, runJob, alerts := startJob(t, "0.15", toolCall, hermestest.Step{Text: "[SILENT]"})
	hermes.Shell("warn")
	runJob()
	output := awaitText(t, filepath.Join(hermes.Dir, "cron", "output", "*", "*"), "100% reached")
	if _, response, _ := strings.Cut(output, "## Response"); strings.Contains(response, "[SILENT]") {
		t.Errorf("Hermes would not deliver:\n%s", response)
	}
	awaitText(t, filepath.Join(hermes.Dir, "logs", "agent.log"), "50% reached", "100% reached")
	awaitText(t, alerts, "50% reached", "100% reached", `in profile default, cron job "digest"`)
	hermes.Chat("hello", `cron job "digest"`)
}

func TestRealHermesTellsOfACronJobsRefusal(t *testing.T) {
	hermes, runJob, alerts := startJob(t, "0.15", toolCall, toolCall)
	runJob()
	runJob()
	output := awaitText(t, filepath.Join(hermes.Dir, "cron", "output", "*", "*"), "`cost-sentinel resume 2`")
	if strings.Contains(output, "% reached") {
		t.Errorf("a stale warning follows the refusal:\n%s", output)
	}
	awaitText(t, filepath.Join(hermes.Dir, "logs", "agent.log"), "stopped this request")
	if text := awaitText(t, alerts, "refused a request"); strings.Count(text, "refused a request") != 1 {
		t.Errorf("the alert got:\n%s", text)
	}
	status := hermes.Shell("status")
	if !strings.Contains(status, `2 requests refused today, for cron job "digest"`) {
		t.Errorf("status says:\n%s", status)
	}
	hermes.Chat("hello", "/cost resume 2", "/cost resume 2", "more may be spent", "again", `cron job "digest"`)
	t.Log(hermes.Shell("status"), hermes.Shell("report", "--by", "session"), hermes.Shell("log", "--all"))
}

func TestRealHermesStreamsARefusalFromItsAPIServer(t *testing.T) {
	hermes, model := start(t, "chat_completions", "0.10", toolCall)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	hermestest.Must(t, err)
	hermestest.Must(t, free.Close())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	key := rand.Text() + rand.Text()
	gateway := hermes.WithoutServices("gateway", "run")
	gateway.Env = append(gateway.Env, "API_SERVER_ENABLED=true", "API_SERVER_PORT="+port, "API_SERVER_KEY="+key)
	hermestest.Must(t, gateway.Start())
	t.Cleanup(func() { _ = gateway.Wait() })

	ask := func(body string) string {
		for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
			url := "http://" + free.Addr().String() + "/v1/chat/completions"
			request, err := http.NewRequest("POST", url, strings.NewReader(body))
			hermestest.Must(t, err)
			request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}}
			response, err := http.DefaultClient.Do(request)
			if err != nil && time.Now().Before(deadline) {
				continue // The gateway is still starting.
			}
			hermestest.Must(t, err)
			reply, err := io.ReadAll(response.Body)
			hermestest.Must(t, errors.Join(err, response.Body.Close()))
			return string(reply)
		}
	}
	// The first turn is refused after its tool call, and the others at once.
	for _, stream := range []string{"true", "true", "false"} {
		reply := ask(`{"stream": ` + stream + `, "messages": [{"role": "user", "content": "go"}]}`)
		if strings.Count(reply, refusal) != 1 {
			t.Errorf("with stream %s, the client got:\n%s", stream, reply)
		}
	}
	check(t, hermes, model, 1, "main")
}
