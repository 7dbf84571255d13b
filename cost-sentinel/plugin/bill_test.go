//go:build hermes

package plugin_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"hermes-tools/shared/hermestest"
)

type step = hermestest.Step

// charged returns what the provider asks for a request, at its published rates.
func charged(t *testing.T, c hermestest.Charge) float64 {
	rates, known := map[string][2]float64{
		"gpt-4o": {2.5, 10}, "gemini-2.5-pro": {1.25, 10}, "anthropic/claude-sonnet-4.5": {3, 15},
		"openrouter/auto": {2.5, 10}, "team-default": {2.5, 10}, // Both lead to gpt-4o.
	}[c.Model]
	if !known {
		t.Fatalf("the provider has no model %s", c.Model)
	} else if c.USD != 0 {
		return c.USD
	} else if c.Model == "anthropic/claude-sonnet-4.5" && c.Input > 200_000 {
		rates = [2]float64{6, 22.5}
	}
	return (float64(c.Input)*rates[0] + float64(c.Output)*rates[1]) / 1e6
}

// day is a Hermes at work, with the provider's bill and the ledger as they were after the last job.
type day struct {
	hermestest.Hermes
	provider *hermestest.Model
	requests int
	recorded float64
}

// compare checks what a job added to the ledger against what it added to the bill. Where a request gave no usage,
// the ledger can only estimate its input, so the bounds on that part are wider.
func (d *day) compare(t *testing.T) {
	var report struct {
		Spend float64 `json:"spend_usd"`
	}
	hermestest.Must(t, json.Unmarshal([]byte(d.Shell("report", "--json")), &report))
	bill := d.provider.Bill()[d.requests:]
	var billed, tolerance float64
	for _, charge := range bill {
		usd, share := charged(t, charge), 0.01
		if charge.Cut || charge.Side && t.Name() == "TestRealHermesMixedDay/the_iteration_limit" {
			share = 0.05
		}
		billed, tolerance = billed+usd, tolerance+share*usd
	}
	recorded := report.Spend - d.recorded
	d.requests, d.recorded = d.requests+len(bill), report.Spend
	t.Logf("%d requests: billed $%.4f, recorded $%.4f", len(bill), billed, recorded)
	if billed == 0 || math.Abs(recorded-billed) > tolerance {
		t.Errorf("the bill is %+v\nand the ledger has:\n%s", bill, d.Shell("log", "--all"))
	}
}

func (d *day) interrupt(t *testing.T) {
	run := d.Prepare("hermes", "chat", "-Q", "-q", "go")
	streaming := make(chan struct{})
	d.provider.Script(step{Text: "Let me", Stall: func() { close(streaming) }})
	hermestest.Must(t, run.Start())
	select {
	case <-streaming:
	case <-time.After(2 * time.Minute):
		t.Fatal("no request arrived")
	}
	time.Sleep(500 * time.Millisecond)
	hermestest.Must(t, run.Process.Signal(os.Interrupt))
	_ = run.Wait()
}

const mixture = `
moa:
  presets:
    default:
      reference_models: [{provider: custom, model: gpt-4o}, {provider: custom, model: gemini-2.5-pro}]
      aggregator: {provider: custom, model: gpt-4o}
`

func TestRealHermesMixedDay(t *testing.T) {
	d := &day{provider: hermestest.NewModel(t)}
	d.provider.CountInput = true
	d.Hermes = hermestest.NewHermes(t, "cost-sentinel", d.provider, "gpt-4o", "chat_completions",
		"compression: {protect_last_n: 2, protect_first_n: 0}\n"+mixture)
	ask := func(args ...string) func(*testing.T) {
		return func(*testing.T) { d.Try(append([]string{"chat", "-Q", "-q", "go"}, args...)...) }
	}
	tool := step{Tool: "skills_list", Args: "{}"}
	long := step{Tool: "terminal", Args: `{"command": "seq 5000"}`, Text: "Counting."}
	full := long
	full.Input = 180_000
	for _, job := range []struct {
		name   string
		script []step
		run    func(*testing.T)
	}{
		{"spend from before we were on", []step{tool}, func(t *testing.T) {
			d.Expect(0, "", "plugins", "disable", "cost-sentinel")
			ask()(t)
			d.Expect(0, "", "plugins", "enable", "cost-sentinel")
		}},
		{"a stated charge", []step{{Tool: tool.Tool, Args: "{}", USD: 2.7}, {Text: "done", USD: 5.4}}, ask()},
		{"a long prompt", []step{{Text: "done", Input: 300_000}}, ask("-m", "anthropic/claude-sonnet-4.5")},
		{"a router", []step{{Text: "done", Model: "gpt-4o", Input: 90_000}}, ask("-m", "openrouter/auto")},
		{"an alias", []step{{Text: "done", Model: "gpt-4o", Input: 90_000}}, ask("-m", "team-default")},
		{"a mixture of agents", []step{tool, tool}, ask("--provider", "moa", "-m", "default")},
		{"thinking", []step{{Text: "done", Thinking: 20_000}}, ask("-m", "gemini-2.5-pro")},
		{"refused requests", []step{{Status: 429}, tool, {Status: 400}}, ask()},
		{"a stream cut in its text", slices.Repeat([]step{{Text: "So", Drop: true}}, 30), ask()},
		{"a stream cut in a tool call",
			slices.Repeat([]step{{Text: "So", Tool: "terminal", Args: `{"comm`, Drop: true}}, 30), ask()},
		{"Ctrl-C", nil, d.interrupt},
		{"the iteration limit", slices.Repeat([]step{long}, 9), ask("--max-turns", "2")},
		{"a subagent", []step{{Tool: "delegate_task", Args: `{"goal": "List the skills, and say how many"}`}, tool},
			func(*testing.T) { d.Try("-z", "go") }},
		{"compression", append(slices.Repeat([]step{long, tool}, 4), full, tool), ask()},
		{"a chat with a title", nil, func(*testing.T) { d.Chat("Plan my week", "done", "And the next", "done") }},
		{"cron", []step{tool}, func(*testing.T) {
			d.Expect(0, "nightly", "cron", "create", "every 1h", "go", "--name", "nightly")
			d.Try("cron", "run", "nightly")
			d.Try("cron", "tick")
		}},
	} {
		t.Run(job.name, func(t *testing.T) {
			d.provider.Script(job.script...)
			job.run(t)
			d.compare(t)
		})
	}
}
