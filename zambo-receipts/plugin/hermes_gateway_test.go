//go:build hermes

package plugin_test

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
)

// startGateway runs Hermes's gateway against a stand-in IRC server. The function that it returns sends a direct
// message as some user, and returns what the gateway tells that user, up to the line that holds last.
func startGateway(t *testing.T, hermes hermestest.Hermes) func(user, text, last string) string {
	server, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	hermestest.Must(t, err)
	defer server.Close()
	gateway := hermes.WithoutServices("gateway", "run")
	gateway.Env = append(gateway.Env, "IRC_SERVER=127.0.0.1",
		fmt.Sprint("IRC_PORT=", server.Addr().(*net.TCPAddr).Port),
		"IRC_NICKNAME=bot", "IRC_CHANNEL=#work", "IRC_USE_TLS=false", "IRC_ALLOWED_USERS=ann,bob")
	hermestest.Must(t, gateway.Start())
	t.Cleanup(func() { _ = gateway.Wait() })
	deadline := time.Now().Add(4 * time.Minute)
	hermestest.Must(t, server.SetDeadline(deadline))
	connection, err := server.Accept()
	hermestest.Must(t, err)
	hermestest.Must(t, connection.SetDeadline(deadline))
	t.Cleanup(func() { connection.Close() })
	fmt.Fprint(connection, ":server 001 bot :Welcome\r\n")
	lines := bufio.NewScanner(connection)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "JOIN") {
	}
	return func(user, text, last string) (told string) {
		time.Sleep(2 * time.Second) // The gateway turns a command away until it has wound up the turn before.
		fmt.Fprintf(connection, ":%s!u@h PRIVMSG bot :%s\r\n", user, text)
		for !strings.Contains(told, last) {
			if !lines.Scan() {
				t.Fatalf("%s got no %q after %q, but:\n%s", user, last, text, told)
			}
			if line, ok := strings.CutPrefix(lines.Text(), "PRIVMSG "+user+" :"); ok {
				told += line + "\n"
			}
		}
		return told
	}
}

func TestRealHermesGatewayKeepsUsersApart(t *testing.T) {
	hermes, model, zambo := start(t, echo, wrap)
	say := startGateway(t, hermes)
	say("ann", "go", "done")
	say("ann", "/receipt", "this session's 1 tool call is at "+zambo.URL+"/run/")
	say("bob", "/receipt", "No tool calls are recorded for this chat")

	list := hermestest.Step{
		Tool: "terminal", Args: fmt.Sprintf(`{"command": "%s list"}`, hermestest.Build(t, "zambo-receipts")),
	}
	model.Script(wrap, echo, list, hermestest.Step{Tool: "zambo_session_status", Args: "{}"})
	say("bob", "go", "done")
	requests := model.Requests()
	if seen := requests[len(requests)-1]; strings.Contains(seen, zambo.URL) || !strings.Contains(seen, "last_url") ||
		!strings.Contains(seen, "Only this session is listed") {
		t.Errorf("bob's agent saw a link, or no status or list:\n%s", seen)
	}
	say("bob", "/receipt", "There is no link yet for this session's 2 tool calls")
	say("ann", "/receipt", "this session's 1 tool call is at "+zambo.URL+"/run/")
}
