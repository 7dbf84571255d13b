package price

import (
	"slices"
	"strings"
	"time"
)

// makers lists the sellers that make their own models. Their list price stands in for that of a relay.
var makers = []string{
	"anthropic", "openai", "google", "x-ai", "deepseek", "moonshotai", "zai", "zhipuai",
	"minimax", "mistral", "cohere", "perplexity", "meta",
}

// Lookup returns the list price, at the given time, of a model as Hermes names it. The provider and baseURL say who
// sells it, and may be empty.
//
// Apart from the prefixes and suffixes that relays add, the name has to equal one in the price book. On a local
// address, a model is found only if it cannot be running there. A model is free only if its own seller says so.
func Lookup(model, provider, baseURL string, at time.Time) (Price, bool) {
	name := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(model)), ".", "-")
	host := hostOf(baseURL)
	seller, name := splitSeller(sellerOf(provider, host), name)
	if seller == localRunner {
		return Price{}, false
	}
	bare := withoutVendor(name)
	reseller := seller != "" && !slices.Contains(makers, seller)
	relayed := seller == "aws" || reseller && bare != name
	if isLocalHost(host) && !relayed && !isHostedOnly(bare) {
		return Price{}, false
	}
	if price, ok := find(at, []string{seller}, name); ok {
		return price, true
	}
	if reseller && !isHostedOnly(bare) {
		return Price{}, false // Each host of open weights asks its own price.
	}
	price, ok := findElsewhere(at, seller, name, bare)
	if !ok || price.Free() {
		return Price{}, false
	}
	return price, true
}

func withoutVendor(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// splitSeller takes a seller out of the name itself, as in "openrouter/qwen/qwen3-32b", a Bedrock id, or
// "qwen/qwen3-32b:groq" on Hugging Face. If the name has none, it returns the given seller and name.
func splitSeller(seller, name string) (string, string) {
	if prefix, rest, ok := strings.Cut(name, "/"); ok && (seller == "" || slices.Contains(makers, seller)) {
		if named := sellerOf(prefix, ""); named != "" && !slices.Contains(makers, named) {
			seller, name = named, rest
		}
	}
	switch bare := withoutVendor(name); {
	case seller == "aws", seller != localRunner && isBedrockID(bare):
		return "aws", bare // An ARN ends in the id.
	case seller == "huggingface":
		name, host, _ := strings.Cut(name, ":")
		return seller + "_" + host, name
	}
	return seller, name
}

// findElsewhere returns a price for a model whose seller is unknown, or does not list it under its full name.
func findElsewhere(at time.Time, seller, name, bare string) (Price, bool) {
	if price, ok := find(at, []string{seller}, bare); ok {
		return price, true
	}
	vendor, _, hasVendor := strings.Cut(name, "/")
	if !hasVendor || isHostedOnly(bare) || slices.Contains(makers, sellerOf(vendor, "")) {
		if price, ok := find(at, makers, withoutBedrockPrefix(bare)); ok {
			return price, true
		}
	}
	if hasVendor {
		return find(at, []string{"openrouter"}, name) // Other relays copy its names and prices.
	}
	return Price{}, false
}

// find returns the first price that one of the sellers lists. It tries the most exact spelling first, since a dated
// snapshot of a model may have a price of its own.
func find(at time.Time, sellers []string, name string) (Price, bool) {
	for _, spelling := range spellings(name) {
		for _, seller := range sellers {
			if price, ok := listed(spelling, seller, at); ok {
				return price, true
			}
		}
	}
	return Price{}, false
}
