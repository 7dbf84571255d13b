package price

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// localRunner stands in for the seller of whatever a program such as Ollama serves.
const localRunner = "local runner"

// sellers gives, for each seller in the price book, what Hermes and relays also call it, and the domains of its API.
var sellers = [...]struct{ name, aliases, domains string }{
	{localRunner, "ollama ollama_chat lmstudio lm_studio llamacpp vllm", ""},
	{"anthropic", "claude", "anthropic.com"},
	{"arcee", "", "arcee.ai"},
	{"avian", "", "avian.io"},
	{"aws", "bedrock aws-bedrock amazon-bedrock", ""},
	{"azure", "azure-foundry azure-openai azure_ai",
		"openai.azure.com cognitiveservices.azure.com services.ai.azure.com"},
	{"baseten", "", "baseten.co"},
	{"cerebras", "", "cerebras.ai"},
	{"cloudflare", "", "api.cloudflare.com"},
	{"cohere", "", "cohere.ai cohere.com"},
	{"cursor", "", "cursor.com"},
	{"databricks", "", "databricks.com azuredatabricks.net"},
	{"deepseek", "", "deepseek.com"},
	{"doubleword", "", "doubleword.ai"},
	{"fireworks", "fireworks-ai fireworks_ai", "fireworks.ai"},
	{"github-copilot", "copilot github_copilot", "githubcopilot.com"},
	{"google", "gemini vertex vertex_ai vertex-ai", "googleapis.com"},
	{"groq", "", "groq.com"},
	{"huggingface", "hf", "huggingface.co"},
	{"meta", "", "meta.ai"},
	{"minimax", "minimax-cn", "minimax.io minimax.com minimaxi.com"},
	{"mistral", "mistralai", "mistral.ai"},
	{"modal", "", "modal.run modal.direct"},
	{"moonshotai", "moonshot kimi kimi-coding kimi-coding-cn", "moonshot.ai moonshot.cn"},
	{"novita", "novita-ai", "novita.ai"},
	{"openai", "openai-api", "openai.com"},
	{"openrouter", "", "openrouter.ai"},
	{"ovhcloud", "", "ai.cloud.ovh.net"},
	{"perplexity", "", "perplexity.ai"},
	{"quicksilverpro", "", "quicksilverpro.io"},
	{"together", "together-ai together_ai", "together.xyz together.ai"},
	{"typesafe", "", "typesafe.ai"},
	{"voyageai", "voyage", "voyageai.com"},
	{"x-ai", "xai", "x.ai"},
	{"zai", "z-ai", "z.ai"},
	{"zhipuai", "zhipu", "bigmodel.cn"},
}

// sellerOf returns the price book's name for a seller, or "" if it has none. It trusts the host over the provider,
// which often names only the protocol.
func sellerOf(provider, host string) string {
	if strings.HasPrefix(host, "bedrock") && inDomain(host, "amazonaws.com") {
		return "aws"
	}
	var byProvider string
	provider = strings.ToLower(strings.TrimSpace(provider))
	for _, seller := range sellers {
		if host != "" && inDomain(host, seller.domains) {
			return seller.name
		}
		// The first test spares a catch-up, which looks up a price for every session, the splitting of every list.
		isAlias := strings.Contains(seller.aliases, provider) &&
			slices.Contains(strings.Fields(seller.aliases), provider)
		if provider == seller.name || isAlias {
			byProvider = seller.name
		}
	}
	return byProvider
}

// Local reports whether a model runs at baseURL, and that is this machine or a private network.
// Ollama passes a model such as "glm-5:cloud" or "gpt-oss:120b-cloud" on to its paid service.
func Local(model, baseURL string) bool {
	_, tag, _ := strings.Cut(strings.ToLower(model), ":")
	return isLocalHost(hostOf(baseURL)) && tag != "cloud" && !strings.HasSuffix(tag, "-cloud")
}

// Origin reduces an address to its host, which is all that prices depend on. It returns "" if there is no host.
func Origin(baseURL string) string {
	if host := hostOf(baseURL); host != "" {
		return "http://" + net.JoinHostPort(host, "80")
	}
	return ""
}

func isLocalHost(host string) bool {
	addr, err := netip.ParseAddr(host)
	if err != nil {
		// A name without a dot, such as a container's, exists only on a private network.
		return host != "" && !strings.Contains(host, ".") || inDomain(host, "localhost local lan internal home.arpa")
	}
	addr = addr.Unmap()
	tailscale := netip.MustParsePrefix("100.64.0.0/10")
	return addr.IsLoopback() || addr.IsPrivate() || addr.IsUnspecified() || addr.IsLinkLocalUnicast() ||
		tailscale.Contains(addr)
}

// hostOf returns the host of an HTTP address. Others, such as "moa://local" and "acp://copilot", name no machine.
func hostOf(baseURL string) string {
	baseURL = strings.TrimSpace(baseURL)
	if !strings.Contains(baseURL, "://") {
		baseURL = "http://" + baseURL
	}
	u, err := url.Parse(baseURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

// inDomain reports whether host lies in one of the space-separated domains.
func inDomain(host, domains string) bool {
	for domain := range strings.FieldsSeq(domains) {
		if rest, ok := strings.CutSuffix(host, domain); ok && (rest == "" || strings.HasSuffix(rest, ".")) {
			return true
		}
	}
	return false
}
