package price

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	relay = "https://relay.example/v1"
	local = "http://127.0.0.1:4000/v1"
)

func TestLookupKnowsRelaySpellings(t *testing.T) {
	for _, tt := range []struct{ model, provider, baseURL, entry string }{
		{" Claude-Haiku-4.5 ", "Anthropic", "", "claude-haiku-4-5 anthropic"},
		{"claude-haiku-4-5-20251001", "anthropic", "https://api.anthropic.com", "claude-haiku-4-5 anthropic"},
		{"claude-sonnet-4-20250514", "", "", "claude-sonnet-4 anthropic"},
		{"claude-opus-4-6[1m]", "custom", relay, "claude-opus-4-6 anthropic"},
		{"anthropic/claude-haiku-4.5", "anthropic", "", "claude-haiku-4-5 anthropic"},
		{"anthropic/claude-haiku-4.5", "nous", relay, "claude-haiku-4-5 anthropic"},
		{"anthropic/claude-haiku-4.5", "openrouter", "", "anthropic/claude-haiku-4-5 openrouter"},
		{"anthropic/claude-haiku-4.5:nitro", "openai", "https://openrouter.ai/api/v1",
			"anthropic/claude-haiku-4-5 openrouter"},
		{"qwen/qwen3-coder", "nous", relay, "qwen/qwen3-coder openrouter"},
		{"qwen/qwen3-coder:free", "openrouter", "", "qwen/qwen3-coder:free openrouter"},
		{"gpt-4o-2024-11-20", "openai-api", "", "gpt-4o openai"},
		{"gpt-4o-2024-05-13", "openai", "", "gpt-4o-2024-05-13 openai"},
		{"openai/gpt-4o-20240513", "custom", relay, "gpt-4o-2024-05-13 openai"},
		{"gpt-4o", "copilot", "", "gpt-4o github-copilot"},
		{"gpt-5", "custom", "https://corp.openai.azure.com/openai/v1", "gpt-5 openai"},
		{"openai/gpt-oss-120b", "custom", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b groq"},
		{"openai/gpt-oss-120b:groq", "huggingface", "", "openai/gpt-oss-120b huggingface_groq"},
		{"models/gemini-2.5-pro", "gemini", "", "gemini-2-5-pro google"},
		{"gemini-2.0-flash-001", "", "", "gemini-2-0-flash google"},
		{"claude-3-5-sonnet-v2@20241022", "vertex", "", "claude-3-5-sonnet google"},
		{"claude-haiku-4-5@20251001", "vertex", "", "claude-haiku-4-5 anthropic"},
		{"MiniMax-M2", "minimax", "https://api.minimax.io/anthropic", "minimax-m2 minimax"},

		{"us.anthropic.claude-haiku-4-5-20251001-v1:0", "bedrock", "", "us-anthropic-claude-haiku-4-5-20251001 aws"},
		{"global.anthropic.claude-opus-4-5-20251101-v1:0", "", "", "global-anthropic-claude-opus-4-5 aws"},
		{"bedrock/eu.anthropic.claude-opus-4-6-v1", "custom", relay, "eu-anthropic-claude-opus-4-6 aws"},
		{"apac.anthropic.claude-opus-4-8", "", "", "us-anthropic-claude-opus-4-8 aws"},
		{"us.anthropic.claude-3-5-haiku-20241022-v1:0", "bedrock", "", "claude-3-5-haiku anthropic"},
		{"us.meta.llama3-3-70b-instruct-v1:0", "", "https://bedrock-runtime.us-east-1.amazonaws.com",
			"meta-llama3-3-70b-instruct aws"},
		{"arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-pro-v1:0", "bedrock", "", "amazon-nova-pro aws"},

		{"claude-haiku-4-5", "custom", local, "claude-haiku-4-5 anthropic"},
		{"team/gpt-5", "openai", local, "gpt-5 openai"},
		{"deepseek-chat", "custom", local, "deepseek-chat deepseek"},
		{"us.anthropic.claude-opus-4-7", "custom", local, "us-anthropic-claude-opus-4-7 aws"},
		{"openrouter/qwen/qwen3-coder", "custom", local, "qwen/qwen3-coder openrouter"},
		{"qwen/qwen3-coder", "openrouter", local, "qwen/qwen3-coder openrouter"},
	} {
		model, seller, _ := strings.Cut(tt.entry, " ")
		want, ok := listed(model, seller, noon)
		if !ok {
			t.Errorf("the book lacks %s", tt.entry)
		}
		got, _ := Lookup(tt.model, tt.provider, tt.baseURL, noon)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%+v:\n%s", tt, diff)
		}
	}
}

func TestLookupDoesNotGuess(t *testing.T) {
	for _, tt := range []struct{ model, provider, baseURL string }{
		{"", "", ""},
		{"#", "", ""},
		{"claude-opus-4-99", "anthropic", ""},
		{"claude-haiku-4-5-fast", "anthropic", ""},
		{"claude-opus", "anthropic", ""},
		{"gpt-5-nano-ultra", "openai", ""},
		{"deepseek-chat-v9", "deepseek", ""},
		{"gpt-4o openai", "openai", ""},
		{"ft:gpt-4o-mini-2024-07-18:acme::x1", "openai", ""},
		{"my-moderation-agent", "openai", ""},
		{"whisper-1", "openai", ""},
		{"gemma-3-900b", "gemini", ""},
		{"gemma-4-31b-it", "custom", relay},
		{"acme/unheard-of:free", "openrouter", ""},
		{"qwen/qwen3-coder:free", "custom", relay},
		{"acme/gpt-oss-20b", "custom", relay},
		{"mistral-nemo", "groq", ""},
		{"llama3:8b", "custom", relay},

		{"gpt-oss:20b", "custom", local},
		{"gpt-oss-20b", "openai", local},
		{"openai/gpt-oss-20b", "custom", local},
		{"qwen/qwen3-32b", "custom", "http://192.168.1.20:1234/v1"},
		{"deepseek-r1", "custom", local},
		{"deepseek-r1", "openrouter", local},
		{"deepseek-r1:14b", "custom", local},
		{"mistral-small:latest", "custom", local},
		{"kimi-k2:1t", "custom", local},
		{"gpt-4", "ollama", local},
		{"ollama/gpt-4", "custom", local},
		{"mistral-nemo", "lmstudio", ""},
	} {
		if got, ok := Lookup(tt.model, tt.provider, tt.baseURL, noon); ok {
			t.Errorf("%+v is priced as %+v", tt, got)
		}
	}
}

func TestLocal(t *testing.T) {
	for want, urls := range map[bool][]string{
		true: {
			"http://localhost:11434/v1", "localhost:11434", "HTTP://LocalHost./", "http://[::1]:8080",
			"http://0.0.0.0:8000",
			"http://10.1.2.3", "http://172.16.0.1", "http://[::ffff:192.168.0.2]", "http://100.101.102.103:11434",
			"http://ollama:11434", "http://host.docker.internal:11434", "https://studio.local",
		},
		false: {
			"", "moa://local", "acp://copilot", "http://%", "https://api.openai.com/v1", "http://172.32.0.1",
			"http://[2001:db8::1]",
			"https://localhost.example.com", "https://127.0.0.1.example.com", "https://localhost@example.com",
			"https://example.notlocal",
		},
	} {
		for _, url := range urls {
			if Local("llama3", url) != want || Local("llama3", Origin(url)) != want {
				t.Errorf("Local(%q) is %v", url, !want)
			}
		}
	}
	for _, model := range []string{"glm-5:cloud", "gpt-oss:120b-cloud"} {
		if Local(model, "http://localhost:11434") {
			t.Errorf("%s is taken for a local model", model)
		}
	}
}

func FuzzLookup(f *testing.F) {
	f.Add("us.anthropic.claude-haiku-4-5-20251001-v1:0", "bedrock", relay)
	f.Add("openrouter/qwen/qwen3-coder:free", "custom", local)
	f.Add("gpt-4o openai 2.5,10", "", "")
	f.Add("claude-3-5-sonnet-v2@20241022", "vertex", "")
	f.Fuzz(func(t *testing.T, model, provider, baseURL string) {
		p, ok := Lookup(model, provider, baseURL, noon)
		if ok && (p.Seller == "" || !p.Free() && p.Rates.Input <= 0) {
			t.Errorf("got %+v", p)
		}
	})
}
