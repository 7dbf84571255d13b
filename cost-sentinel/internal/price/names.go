package price

import (
	"slices"
	"strings"
)

// Names here are spelled as in the book: lower case, with "-" for ".".
var (
	// affixes end a name without making it another model, outermost first. "#" is any digit.
	affixes = []string{
		":nitro", ":floor", ":exacto", "[1m]", // routing
		"-v#:#", "-v#:#:###k", // Bedrock
		"-v#@20######", "@20######", "@default", "-00#", // Vertex
		"-20######", "-20##-##-##", "-latest",
	}

	bedrockRegions = []string{"us-gov-", "us-", "eu-", "apac-", "au-", "ca-", "in-", "jp-", "global-"}
	bedrockVendors = []string{"anthropic-", "openai-", "amazon-"}

	// hostedFamilies have closed weights, or are far too large for a desk.
	hostedFamilies = []string{
		"claude-", "gpt-3", "gpt-4", "gpt-5", "gpt-6", "gpt-chat", "chatgpt-", "codex-", "o1", "o3", "o4",
		"gemini-", "grok-", "deepseek-chat", "deepseek-reasoner", "deepseek-flash", "deepseek-v4",
		"kimi-k", "kimi-latest", "moonshot-v", "glm-5", "minimax-m", "mistral-medium", "sonar", "nova-", "muse-",
		"qwen-max", "qwen-plus", "qwen-turbo", "qwen3-max",
	}
)

// spellings returns name, then name with more and more of its affixes removed.
func spellings(name string) []string {
	all := []string{name}
	for _, affix := range affixes {
		stem, ok := cutShape(name, affix)
		if !ok {
			continue
		}
		if date := name[len(stem):]; affix == "-20######" || affix == "@20######" {
			all = append(all, stem+"-"+date[1:], stem+"-"+date[1:5]+"-"+date[5:7]+"-"+date[7:])
		}
		name = stem
		all = append(all, name)
	}
	if stem, ok := cutShape(name, "-v#"); ok && bedrockID(name) {
		all = append(all, stem)
	}
	for _, spelling := range all {
		// Bedrock's regions share one price, which the book may hold under "us" or under none.
		if id, ok := cutAnyPrefix(spelling, bedrockRegions); ok && !strings.HasPrefix(spelling, "global-") {
			all = append(all, "us-"+id, id)
		}
	}
	return all
}

// cutShape removes a suffix in which "#" stands for any digit.
func cutShape(name, shape string) (stem string, ok bool) {
	start := len(name) - len(shape)
	if start <= 0 {
		return name, false
	}
	for i, want := range []byte(shape) {
		got := name[start+i]
		if got >= '0' && got <= '9' && want == '#' {
			continue
		}
		if got != want || want == '#' {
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

func withoutBedrockPrefix(name string) string {
	id, _ := cutAnyPrefix(name, bedrockRegions)
	if model, ok := cutAnyPrefix(id, bedrockVendors); ok {
		return model
	}
	return name
}

// bedrockID recognises "us-anthropic-claude-opus-4-7" and "meta-llama3-8b-instruct-v1:0".
func bedrockID(name string) bool {
	_, versioned := cutShape(name, "-v#:#")
	model := withoutBedrockPrefix(name)
	return versioned || model != name && hostedOnly(model)
}

// hostedOnly reports whether name is a model that people buy and do not run themselves.
func hostedOnly(name string) bool {
	name = withoutBedrockPrefix(name)
	return strings.HasSuffix(name, "-latest") || slices.ContainsFunc(hostedFamilies, func(family string) bool {
		return strings.HasPrefix(name, family)
	})
}
