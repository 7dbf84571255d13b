package price

import (
	"slices"
	"strings"
)

// The names in this file are spelled as in the price book: in lower case, with "-" for ".".
var (
	// suffixes can end a name without making it another model. Where a name has several, the one that is listed first
	// comes last. A "#" stands for any digit.
	suffixes = []string{
		":nitro", ":floor", ":exacto", "[1m]", // routing
		"-v#:#", "-v#:#:###k", // Bedrock
		"-v#@20######", "@20######", "@default", "-00#", // Vertex
		"-20######", "-20##-##-##", "-latest",
	}

	bedrockRegions = []string{"us-gov-", "us-", "eu-", "apac-", "au-", "ca-", "in-", "jp-", "global-"}
	bedrockVendors = []string{"anthropic-", "openai-", "amazon-"}

	// hostedFamilies lists how the names begin of models that have closed weights, or are too large to run at home.
	hostedFamilies = []string{
		"claude-", "gpt-3", "gpt-4", "gpt-5", "gpt-6", "gpt-chat", "chatgpt-", "codex-", "o1", "o3", "o4",
		"gemini-", "grok-", "deepseek-chat", "deepseek-reasoner", "deepseek-flash", "deepseek-v4",
		"kimi-k", "kimi-latest", "moonshot-v", "glm-5", "minimax-m", "mistral-medium", "sonar", "nova-", "muse-",
		"qwen-max", "qwen-plus", "qwen-turbo", "qwen3-max",
	}
)

// spellings returns the ways in which the price book may spell a name, the most exact first.
func spellings(name string) []string {
	all := []string{name}
	for _, suffix := range suffixes {
		stem, ok := cutPattern(name, suffix)
		if !ok {
			continue
		}
		if suffix == "-20######" || suffix == "@20######" {
			date := name[len(stem)+1:]
			all = append(all, stem+"-"+date, stem+"-"+date[:4]+"-"+date[4:6]+"-"+date[6:])
		}
		name = stem
		all = append(all, name)
	}
	if stem, ok := cutPattern(name, "-v#"); ok && isBedrockID(name) {
		all = append(all, stem)
	}
	for _, spelling := range all {
		// Bedrock's regions share one price, which the price book may have under "us" or under none.
		if id, ok := cutAnyPrefix(spelling, bedrockRegions); ok && !strings.HasPrefix(spelling, "global-") {
			all = append(all, "us-"+id, id)
		}
	}
	return all
}

// cutPattern removes a suffix in which "#" stands for any digit.
func cutPattern(name, pattern string) (stem string, ok bool) {
	start := len(name) - len(pattern)
	if start <= 0 {
		return name, false
	}
	for i, want := range []byte(pattern) {
		got := name[start+i]
		isDigit := '0' <= got && got <= '9'
		if want == '#' && !isDigit || want != '#' && got != want {
			return name, false
		}
	}
	return name[:start], true
}

func cutAnyPrefix(name string, prefixes []string) (rest string, ok bool) {
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return rest, true
		}
	}
	return name, false
}

// withoutBedrockPrefix turns "us-anthropic-claude-opus-4-7" into "claude-opus-4-7", and leaves other names alone.
func withoutBedrockPrefix(name string) string {
	id, _ := cutAnyPrefix(name, bedrockRegions)
	if model, ok := cutAnyPrefix(id, bedrockVendors); ok {
		return model
	}
	return name
}

// isBedrockID reports whether a name is one of Bedrock's, such as "us-anthropic-claude-opus-4-7" or
// "meta-llama3-8b-instruct-v1:0".
func isBedrockID(name string) bool {
	_, versioned := cutPattern(name, "-v#:#")
	model := withoutBedrockPrefix(name)
	return versioned || model != name && isHostedOnly(model)
}

// isHostedOnly reports whether name is a model that people buy and do not run themselves.
func isHostedOnly(name string) bool {
	name = withoutBedrockPrefix(name)
	return strings.HasSuffix(name, "-latest") || slices.ContainsFunc(hostedFamilies, func(family string) bool {
		return strings.HasPrefix(name, family)
	})
}
